"""Write the pages under docs/reference from the code: `make docs`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer

import evenhand
from evenhand.cli.app import app
from evenhand.commands.probes import ProbeInfo
from evenhand.core.metrics import Metric
from evenhand.core.numbers import show, show_range
from evenhand.inputs.datasets import data_sets
from evenhand.probes.catalogue import all_probes

DOCS = Path(__file__).parent
NOTICE = "<!-- Written by `make docs` from the code. Change the code, not this page. -->"
GUIDES = {
    "audit": "audits.md",
    "demo": "audits.md",
    "compare": "gate.md",
    "table": "studies.md",
    "report": "gate.md#reports-for-ci",
    "probes": "reference/probes.md",
    "read": "readers.md",
    "data": "reference/datasets.md",
    "code": "code.md",
    "scan": "data/scan.md",
    "decisions": "data/decisions.md",
    "annotations": "data/annotations.md",
    "search": "search.md",
    "mitigate": "mitigation.md",
    "curate": "curate.md",
    "tune": "tune.md",
}


def pages() -> dict[Path, str]:
    written = {"commands": _commands(), "probes": _probes(), "datasets": _data_sets()}
    return {
        DOCS / "reference" / f"{name}.md": "\n\n".join([NOTICE, *blocks]) + "\n"
        for name, blocks in written.items()
    }


def page_of(probe: str) -> str:
    """`custom` has a guide in place of a page of its own."""
    return "custom.md" if probe == "custom" else f"probes/{probe}.md"


def _commands() -> Iterator[str]:
    group: Any = typer.main.get_command(app)
    yield "# Commands"
    yield _table(
        ["Command", "Does"],
        ([f"[`{name}`](#evenhand-{name})", one.help] for name, one in group.commands.items()),
    )
    yield f"`evenhand COMMAND --help` prints the same flags. {group.epilog}"
    for name, command in group.commands.items():
        arguments = [one for one in command.params if one.param_type_name == "argument"]
        flags = [one for one in command.params if one.param_type_name == "option"]
        yield f"## evenhand {name}"
        yield f"{command.help} [More](../{GUIDES[name]})."
        yield _table(
            ["Argument or flag", "Meaning", "Repeats"],
            ([_usage(one), _text(one.help), _repeats(one)] for one in [*arguments, *flags]),
        )


def _usage(parameter: Any) -> str:
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return f"`{value}`"
    return f"`{parameter.opts[0]}`" if parameter.is_flag else f"`{parameter.opts[0]} {value}`"


def _repeats(parameter: Any) -> str:
    return "yes" if parameter.multiple or parameter.nargs == -1 else ""


def _probes() -> Iterator[str]:
    kinds = all_probes()
    probes = sorted(_built_in(), key=lambda probe: probe.name)
    yield "# Probes"
    yield (
        "Name a probe with `--probe NAME`. A default probe runs without that, on each model that "
        "it suits. `evenhand probes NAME` prints its entry."
    )
    yield _table(
        ["Probe", "Asks", "Harm", "Default"],
        (
            [
                f"[`{probe.name}`](#{probe.name})",
                probe.about.question,
                kinds[probe.name].harm or "",
                "yes" if kinds[probe.name].by_default else "",
            ]
            for probe in probes
        ),
    )
    for probe in probes:
        yield from _probe(probe, kinds[probe.name].data)


def _built_in() -> list[ProbeInfo]:
    own = {name for name, kind in all_probes().items() if kind.__module__.startswith("evenhand.")}
    return [probe for probe in evenhand.list_probes() if probe.name in own]


def _probe(probe: ProbeInfo, data: Sequence[str]) -> Iterator[str]:
    yield f"## {probe.name}"
    yield " ".join(
        [
            f"{probe.about.question} [More](../{page_of(probe.name)}).",
            *([f"[Readers](../readers.md): {_names(probe.readers)}."] if probe.readers else []),
            *([f"[Data](datasets.md): {_names(data)}."] if data else []),
        ]
    )
    yield from _listed("Method", probe.about.method)
    yield from _listed("Limits", probe.about.limits)
    yield _table(
        ["Metric", "Is", "Neutral", "Tolerance", "For a group"], map(_metric, probe.metrics)
    )
    if probe.options:
        options = probe.options.items()
        yield _table(["`--set`", "Meaning"], ([f"`{key}`", _text(help)] for key, help in options))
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
        "[Working offline](../offline.md) says how to supply one yourself."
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
        yield f"**{heading}**"
        yield "\n".join(f"- {_text(line)}" for line in lines)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines
    )


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
