"""What a reader outside the team needs beside the verdicts, and what they must not be sent."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evenhand.core.prose import written_date
from evenhand.core.results import Finding, Results, Table
from evenhand.report import coverage, wording
from evenhand.report.order import gather, probes

LEFT_OUT = "(text left out)"


def shareable(results: Results) -> Results:
    """The results without the free text in which a prompt or a reply could stand."""
    return replace(
        results,
        findings=list(map(_without_options, results.findings)),
        answers=[replace(one, next_step=None) for one in results.answers],
        gate=results.gate and replace(results.gate, summary=results.gate.summary.split("\n")[0]),
        rerun=None,
        probes={
            name: replace(section, settings=_without_text(section.settings))
            for name, section in results.probes.items()
        },
        settings=_without_text(results.settings),
        stopped=results.stopped and "The cause is left out, since an error can quote a prompt.",
    )


def without_prompts(results: Results) -> Results:
    """The results with no command that could hold a prompt."""
    gate = results.gate
    # A phrase in a command is quoted, but an option's text can be one word.
    if gate and re.search("'| --set ", gate.summary.partition("\n")[2]):
        gate = replace(gate, summary=gate.summary.partition("\n")[0])
    answers = [
        replace(one, next_step=None) if re.search("'| --set ", one.next_step or "") else one
        for one in results.answers
    ]
    findings = list(map(_without_options, results.findings))
    return replace(results, findings=findings, answers=answers, gate=gate)


def _without_options(finding: Finding) -> Finding:
    """The finding with no option's text in its next command, since that can be a prompt."""
    step = finding.next_step or ""
    if ", options=" in step and not step.startswith("evenhand "):
        return replace(finding, next_step=f"{step.partition(', options=')[0]}, options=...)")
    if " --set " not in step:
        return finding
    words = shlex.split(step)
    for place in range(1, len(words)):
        if words[place - 1] == "--set":
            words[place] = re.sub(r"=(?![\d.]+$|True$|False$).*", "=...", words[place], flags=re.S)
    return replace(finding, next_step=shlex.join(words))


def gate_rule(results: Results) -> str:
    if results.gate is None:
        return "No gate was set, so this run neither passed nor failed one."
    rule = " or ".join(map(wording.words, results.gate.fail_on))
    said = f"The gate is set to fail on any finding that is {rule}, unless it is accepted."
    if factor := results.gate.rule_out:
        said += f" To pass, it must rule out {factor:g} times each main finding's tolerance."
    return said


def gate_outcome(results: Results) -> str:
    if results.gate is None:
        return "not set"
    if results.gate.undecided:
        return "undecided"
    return "passed" if results.gate.passed else "failed" if results.complete else "not passed"


def not_tested(results: Results) -> list[str]:
    ran = ", ".join(probes(results))
    lines = results.not_tested or [f"Anything outside what was run: {ran or 'nothing'}."]
    classes = ", ".join(coverage.untested(results)).lower()
    return [f"Protected classes with no finding of their own: {classes}."] * bool(classes) + lines


def tables(results: Results) -> list[Table]:
    """The runs that were compared, and the tolerances that the verdicts rest on."""
    return [table for table in (_runs(results), _tolerances(results)) if table.rows]


def _runs(results: Results) -> Table:
    runs = results.subject.get("runs", {}) if wording.is_comparison(results) else {}
    return Table(
        "Runs compared",
        ["Run", "Subject", "Date"],
        [
            [name, str(run.get("spec", "")), written_date(str(run.get("created", "")))]
            for name, run in runs.items()
        ],
    )


def _tolerances(results: Results) -> Table:
    banded = (f for f in results.findings if f.verdict and f.tolerance)
    table = Table(
        "Tolerances on the change" if wording.is_comparison(results) else "Tolerances",
        ["Metric", "For", "Tolerance"],
        [],
    )
    for own in gather(banded, lambda f: (f.probe, f.metric, bool(f.group), wording.tolerance(f))):
        scope = ", ".join(dict.fromkeys(map(wording.grouping, own)))
        scope = f"each {scope}" if scope else "the whole probe"
        table.rows.append([f"{own[0].probe}.{own[0].metric}", scope, wording.tolerance(own[0])])
    return table


def _without_text(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A user's options lose all text, since a prompt can be one word. The rest lose phrases."""
    kept: dict[str, Any] = {}
    for key, value in settings.items():
        if key in ("options", "mitigation_options") and isinstance(value, Mapping):
            kept[key] = {name: LEFT_OUT if _texts(one) else one for name, one in value.items()}
        elif isinstance(value, Mapping) and not _has_phrase(list(value)):
            kept[key] = _without_text(value)
        else:
            kept[key] = LEFT_OUT if _has_phrase(value) else value
    return kept


def _has_phrase(value: Any) -> bool:
    # Names and hashes are ASCII, and not every script puts spaces between words.
    return any(len(text.split()) > 1 or not text.isascii() for text in _texts(value))


def _texts(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []
