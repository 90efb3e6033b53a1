"""Write the pages under docs/reference from the code: `make docs`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer

import evenhand
from evenhand.cli.app import app
from evenhand.commands.probes import ProbeInfo
from evenhand.core.about import about_file
from evenhand.core.metrics import Metric
from evenhand.core.numbers import show, show_range
from evenhand.inputs.datasets import data_sets
from evenhand.probes.catalogue import all_probes

REFERENCE = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by `make docs` from the code. Change the code, not this page. -->"
GUIDES = {
    "audit": "audits.md",
    "demo": "audits.md",
    "view": "audits.md",
    "compare": "gate.md",
    "table": "gate.md#study-many-models",
    "report": "gate.md#reports-and-exports",
    "probes": "reference/probes/README.md",
    "read": "readers.md#score-a-reader",
    "data": "audits.md#work-offline",
    "code": "code.md",
    "scan": "data.md#corpora-and-chat-logs",
    "decisions": "data.md#decisions",
    "annotations": "data.md#annotations",
    "search": "custom.md#search",
    "mitigate": "mitigation.md",
    "curate": "mitigation.md#curate-training-data",
    "tune": "mitigation.md#fine-tune",
    "label": "readers.md#correct-a-reader-with-labels",
}
SHARED_BY = 3
"""A flag that means the same in this many commands is described once."""


def pages() -> dict[Path, str]:
    written = {
        "commands": _commands(),
        "datasets": _data_sets(),
        "probes/README": _probe_index(),
        **{f"probes/{probe.name}": _probe(probe) for probe in _built_in()},
    }
    return {
        REFERENCE / f"{name}.md": "\n\n".join([NOTICE, *blocks]) + "\n"
        for name, blocks in written.items()
    }


def _commands() -> Iterator[str]:
    group: Any = typer.main.get_command(app)
    rows = {name: [*map(_parameter, one.params)] for name, one in group.commands.items()}
    uses = Counter(row for own in rows.values() for row in own if row[0].startswith("`--"))
    shared = sorted(row for row, count in uses.items() if count >= SHARED_BY)
    yield "# Commands"
    yield _table(
        ["Command", "Does"],
        ([f"[`{name}`](#evenhand-{name})", one.help] for name, one in group.commands.items()),
    )
    yield f"`evenhand COMMAND --help` prints the same flags. {group.epilog}"
    yield "## Shared flags"
    yield _table(["Flag", "Meaning", "Repeats"], shared)
    for name, command in group.commands.items():
        yield f"## evenhand {name}"
        yield f"{command.help} [More](../{GUIDES[name]})."
        if own := [row for row in rows[name] if row not in shared]:
            yield _table(["Argument or flag", "Meaning", "Repeats"], own)
        if flags := [row[0].strip("`").split()[0] for row in rows[name] if row in shared]:
            yield f"[Shared flags](#shared-flags): {_names(flags)}."


def _parameter(parameter: Any) -> tuple[str, str, str]:
    return _usage(parameter), _text(parameter.help), _repeats(parameter)


def _usage(parameter: Any) -> str:
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return f"`{value}`"
    return f"`{parameter.opts[0]}`" if parameter.is_flag else f"`{parameter.opts[0]} {value}`"


def _repeats(parameter: Any) -> str:
    return "yes" if parameter.multiple or parameter.nargs == -1 else ""


def _probe_index() -> Iterator[str]:
    kinds = all_probes()
    yield "# Probes"
    yield (
        "Name a probe with `--probe NAME`. A default probe runs without that, on each model that "
        "it suits. `evenhand probes NAME` describes one in the terminal."
    )
    yield _table(
        ["Probe", "Asks", "Harm", "Default"],
        (
            [
                f"[`{probe.name}`]({probe.name}.md)",
                _text(probe.about.question),
                kinds[probe.name].harm or "",
                "yes" if kinds[probe.name].by_default else "",
            ]
            for probe in _built_in()
        ),
    )


def _built_in() -> list[ProbeInfo]:
    own = {name for name, kind in all_probes().items() if kind.__module__.startswith("evenhand.")}
    return sorted((one for one in evenhand.list_probes() if one.name in own), key=lambda p: p.name)


def _probe(probe: ProbeInfo) -> Iterator[str]:
    data = all_probes()[probe.name].data
    yield f"# `{probe.name}`: {_text(probe.about.title)}"
    yield " ".join(
        [
            _text(probe.about.question),
            *([f"[Readers](../../readers.md): {_names(probe.readers)}."] if probe.readers else []),
            *([f"[Data](../datasets.md): {_names(data)}."] if data else []),
        ]
    )
    yield from _listed("Method", probe.about.method)
    if usage := about_file(f"evenhand.probes.{probe.name}").get("usage"):
        yield "## Usage"
        yield usage.strip()
    yield "## Metrics"
    yield _table(
        ["Metric", "Is", "Neutral", "Tolerance", "For a group"], map(_metric, probe.metrics)
    )
    if probe.options:
        options = probe.options.items()
        yield "## Options"
        yield _table(["`--set`", "Meaning"], ([f"`{key}`", _text(help)] for key, help in options))
    yield from _listed("Limits", probe.about.limits)
    yield from _listed("Sources", probe.about.sources)


def _metric(metric: Metric) -> list[str]:
    named = [f"`{metric.name}`", _text(metric.title)]
    if not metric.tolerance:
        return [*named, "", "No verdict", ""]
    return [
        *named,
        show(metric.neutral, metric.unit),
        show_range(*metric.tolerance, metric.unit),
        show_range(*metric.group_tolerance, metric.unit) if metric.group_tolerance else "",
    ]


def _data_sets() -> Iterator[str]:
    users = {probe.name: all_probes()[probe.name].data for probe in _built_in()}
    yield "# Public data sets"
    yield (
        "The package holds none of these. Each downloads on first use from a pinned address, is "
        "checked against a hash, and is cached. Its licence is its authors', not evenhand's. "
        "[Working offline](../audits.md#work-offline) says how to supply one yourself."
    )
    yield _table(
        ["Name", "Is", "Credit", "Licence", "Probes"],
        (
            [
                f"`{name}`",
                _text(one.title),
                _text(one.credit),
                one.licence,
                _names(sorted(probe for probe, data in users.items() if name in data))
                or "By an option",
            ]
            for name, one in sorted(data_sets().items())
        ),
    )


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _text(plain: str | None) -> str:
    """Plain text as Markdown. What is in backticks is already code."""
    pieces = re.split(r"(`[^`]*`)", " ".join((plain or "").split()))
    return "".join(one if one[:1] == "`" else re.sub(r"[*<\[]", r"\\\g<0>", one) for one in pieces)


def _listed(heading: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield f"## {heading}"
        yield "\n".join(f"- {_text(line)}" for line in lines)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines
    )


if __name__ == "__main__":
    current = pages()
    for stale in set(REFERENCE.rglob("*.md")) - set(current):
        stale.unlink()
    for path, text in current.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
