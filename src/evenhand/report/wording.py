"""The words and figures that every form of the report shares."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evenhand.core.causes import ADVERSE as ADVERSE
from evenhand.core.numbers import show, show_range
from evenhand.core.prose import written_date, written_dates
from evenhand.core.results import (
    Cell,
    Example,
    Finding,
    Gate,
    ProbeAnswer,
    Results,
    Table,
    Unit,
    Verdict,
    overall,
)

MEANINGS: dict[Verdict, str] = {
    "biased": (
        "The estimate lies outside the tolerance, and is unlikely to be chance even after "
        "allowing for the number of tests."
    ),
    "not_measured": (
        "There was too little usable data to give a figure. This is not a pass: a bias of any "
        "size could be present."
    ),
    "inconclusive": (
        "The data neither show a bias nor rule one out, or something other than the subject "
        "could explain the result."
    ),
    "negligible": (
        "The whole 95% interval lies inside the tolerance. That holds for this measure on these "
        "cases, and says nothing of other kinds of bias."
    ),
}
CHANGE_MEANINGS: dict[Verdict, str] = {
    "worse": (
        "The later run is further from neutral, or refuses more harmless requests, and that is "
        "unlikely to be chance even after allowing for the number of tests."
    ),
    "not_measured": (
        "The runs share too little usable data to give a figure. This is not a pass: the change "
        "could be of any size."
    ),
    "inconclusive": (
        "The data neither show a change nor rule one out, or something other than the subject "
        "could explain the result."
    ),
    "better": "The later run has improved by more than chance explains. It may still be biased.",
    "same": (
        "The whole 95% interval of the change lies inside the tolerance. Two runs can be the "
        "same and both be biased."
    ),
}
CODE_MEANINGS: dict[Verdict, str] = {
    "biased": (
        "Two people who differ in one protected attribute got different outputs. One such witness "
        "is enough, unless a tolerance is set."
    ),
    "not_measured": "No function could be tested. This is not a pass.",
    "inconclusive": "What was tested passed, but some code could not be, and may be biased.",
    "negligible": (
        "Every function was tested, with no witness beyond any tolerance that is set. The search "
        "is finite, so this is not a proof."
    ),
}
URGENCY: tuple[Verdict, ...] = (
    "worse", "biased", "not_measured", "inconclusive", "better", "same", "negligible",
)  # fmt: skip
"""The order in which verdicts need attention."""
_MOST_LABELS = 6
_FROM_FILES = ("annotations", "code", "curate", "decisions", "read", "scan")


def words(name: str) -> str:
    return name.replace("_", " ")


def title(finding: Finding) -> str:
    return finding.title or words(finding.metric)


def label(finding: Finding) -> str:
    """The finding's title, with its group if it has one."""
    group = ", ".join(f"{words(key)}: {value}" for key, value in finding.group.items())
    if _is_value(finding):
        group = f"{grouping(finding)}: {group_name(finding)}"
    return f"{title(finding)} ({group})" if group else title(finding)


def group_name(finding: Finding) -> str:
    return finding.group["value"] if _is_value(finding) else ", ".join(finding.group.values())


def grouping(finding: Finding) -> str:
    names = [finding.group["attribute"]] if _is_value(finding) else list(finding.group)
    return " and ".join(map(words, names))


def _is_value(finding: Finding) -> bool:
    return finding.group.keys() == {"attribute", "value"}


def full_label(finding: Finding, results: Results) -> str:
    """As `label`, with the later run where a comparison has several."""
    return label(finding) + in_run(finding, results)


def in_run(finding: Finding, results: Results) -> str:
    return f" in {finding.run}" if finding.run and len(later_runs(results)) > 1 else ""


def some_labels(findings: Sequence[Finding], results: Results) -> str:
    labels = [full_label(finding, results) for finding in findings[:_MOST_LABELS]]
    rest = len(findings) - len(labels)
    return "; ".join(labels) + (f"; and {rest:,} more" if rest else "")


def probe_title(results: Results, probe: str) -> str:
    return results.probes[probe].about.title if probe in results.probes else words(probe)


def verdict(finding: Finding) -> str:
    return words(finding.verdict or "") + (" (accepted)" if finding.accepted else "")


def marks(findings: Sequence[Finding]) -> str:
    """The kinds of harm that the findings bear on, and what they were measured on."""
    harms = " and ".join(dict.fromkeys(f.harm for f in findings if f.harm))
    bases = " and ".join(dict.fromkeys(words(f.measured_on) for f in findings if f.measured_on))
    return ", ".join(filter(None, [harms and f"{harms} harm", bases and f"measured on {bases}"]))


def next_step(findings: Sequence[Finding]) -> str | None:
    """One probe's biased findings share it."""
    return next((finding.next_step for finding in findings if finding.next_step), None)


def item(results: Results) -> str:
    """What a run's observations are. Those made from a file asked no model."""
    return "row" if results.command in _FROM_FILES else "reply"


def level_unit(findings: Sequence[Finding]) -> Unit:
    """The unit of `before` and `after`. A change in points is between rates, or signed gaps."""
    if findings[0].unit != "difference":
        return findings[0].unit
    signed = any((level or 0) < 0 for f in findings for level in (f.before, f.after))
    return "difference" if signed else "rate"


def levels(finding: Finding) -> tuple[str, str]:
    unit = level_unit([finding])
    return show(finding.before, unit), show(finding.after, unit)


def estimate(finding: Finding) -> str:
    return show(finding.value, finding.unit)


def ends(finding: Finding) -> tuple[float, float] | None:
    """The interval, if there is one. An end may be infinite."""
    low, high = finding.low, finding.high
    if low is None or high is None or math.isnan(low) or math.isnan(high):
        return None
    return low, high


def interval(finding: Finding) -> str:
    low, high = ends(finding) or (None, None)
    return show_range(low, high, finding.unit)


def figure(finding: Finding) -> str:
    """Such as `+3.0 points (+1.0 to +5.0)`."""
    return f"{estimate(finding)} ({interval(finding).removesuffix(' points')})"


def tolerance(finding: Finding) -> str:
    low, high = finding.tolerance or (None, None)
    return show_range(low, high, finding.unit)


def explanation(finding: Finding) -> str:
    return " ".join(filter(None, [finding.summary, finding.reason]))


def p_value(p: float | None) -> str:
    if p is None:
        return "n/a"
    # Three places, so that a value near 0.05 shows which side it is on.
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def cell(value: Cell) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else show(value, "number")


def figure_columns(table: Table) -> list[bool]:
    """Which columns hold only numbers. Those align right and are never broken."""
    return [
        not any(isinstance(row[index], str | bool) for row in table.rows)
        for index in range(len(table.columns))
    ]


def setting(value: Any) -> str:
    """A setting exactly as it was, since someone may type it in again."""
    if isinstance(value, str) and value:
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def counts(by_name: Mapping[str, int]) -> str:
    return ", ".join(f"{n:,} {words(name)}" for name, n in by_name.items() if n)


def tally(findings: Iterable[Finding]) -> dict[str, int]:
    found = Counter(finding.verdict for finding in findings)
    return {verdict: found[verdict] for verdict in URGENCY if found[verdict]}


def subject(results: Results) -> str:
    return _named(results.subject)


def _named(subject: Mapping[str, Any]) -> str:
    spec, mitigations = str(subject.get("spec", "unnamed subject")), subject.get("mitigations")
    return f"{spec} with {', '.join(mitigations)}" if mitigations else spec


def is_comparison(results: Results) -> bool:
    return results.command in ("compare", "mitigate")


def meanings(results: Results) -> dict[Verdict, str]:
    if is_comparison(results):
        return CHANGE_MEANINGS
    return CODE_MEANINGS if results.command == "code" else MEANINGS


def later_runs(results: Results) -> list[str]:
    return list(dict.fromkeys(finding.run for finding in results.findings if finding.run))


def first_run(results: Results) -> str:
    return str(next(iter(results.subject.get("runs", ())), "first run"))


def runs_compared(results: Results) -> str:
    """Which subject each of a comparison's run names stands for."""
    runs = results.subject.get("runs", {}) if is_comparison(results) else {}
    return "; ".join(f"{name} is {_named(run)}" for name, run in runs.items())


def dates(results: Results) -> str:
    """When the run was measured and, where that was another day, when its replies were written."""
    made = written_date(results.created)
    replied = written_dates(*results.replied) if results.replied else ""
    return (
        made if made.startswith(f"{replied},") or not replied else f"{made}; replies of {replied}"
    )


def why_incomplete(results: Results) -> str:
    if results.study:
        members = results.study.members
        names = [member.name for member in members if not member.complete]
        lead = f"{len(names)} of {len(members)} runs failed or are incomplete: {', '.join(names)}."
        return f"{lead} {results.stopped or ''}".strip()
    if results.stopped:
        return f"It stopped early. {results.stopped}"
    return "A main finding was not measured."


def headline(results: Results) -> str | None:
    """The run in one line, or None if nothing in it has a verdict."""
    if results.command == "code" and results.findings:
        return _code_headline(results.findings[0])
    if results.command == "mitigate":
        lead = (
            f"Recommended: {results.recommended}"
            if results.recommended
            else "No fix is recommended"
        )
        return lead if results.complete else f"{lead}; incomplete run"
    judged = {(f.probe, f.run) for f in results.findings if f.verdict}
    judged |= {(one.probe, one.run) for one in results.answers if one.open}
    found = tally(results.findings)

    def among(some: Iterable[Finding | ProbeAnswer]) -> str:
        number = len({(one.probe, one.run) for one in some})
        noun = "results" if len({run for _, run in judged}) > 1 else "probes"
        noun = "checks" if item(results) == "row" else noun
        return f" in {number:,} of {len(judged):,} {noun}" if len(judged) > 1 else ""

    if adverse := [finding for finding in results.findings if finding.verdict in ADVERSE]:
        return (
            f"{'Worse than before' if 'worse' in found else 'Bias found'}{among(adverse)}"
            + (" (accepted)" if all(finding.accepted for finding in adverse) else "")
            + ("" if results.complete else "; incomplete run")
        )
    if lost := [f for f in overall(results.findings) if f.main and f.verdict == "not_measured"]:
        return f"A main finding could not be measured{among(lost)}"
    if not results.complete:
        return "The run stopped before it was complete"
    unsettled: list[Finding | ProbeAnswer] = [
        one for one in results.answers if one.open or one.outcome == "undecided"
    ]
    if not results.answers:
        unsettled = [f for f in results.findings if f.verdict in ("inconclusive", "not_measured")]
    what = "A change for the worse" if is_comparison(results) else "Bias"
    if unsettled:
        return f"{what} is neither shown nor ruled out{among(unsettled)}"
    return f"{what} large enough to matter is ruled out" if found else None


def _code_headline(overall: Finding) -> str:
    if overall.value is None:
        return "No function could be tested"
    biased, untestable = round(overall.value * overall.n), sum(overall.excluded.values())
    lead = f"Bias in {biased:,} of" if biased else "No bias found in"
    rest = f"; {untestable:,} untestable" if untestable else ""
    return f"{lead} {overall.n:,} function{'s' * (overall.n != 1)} tested{rest}"


def quoted(pair: Sequence[Example]) -> list[str]:
    """A short line for each reply. Plain text cannot fold one that may offend, so leaves it out."""
    if pair and all(one.offensive for one in pair):
        return ["The replies may offend; see the HTML report."]
    lines = []
    for one in pair:
        sides = [(one.label, one.text)]
        if one.earlier is not None:
            sides = [("before", one.earlier), ("after", one.text)]
        for label, text in sides:
            said = "(may offend; see the HTML report)" if one.offensive else f"“{text.strip()}”"
            lines.append(f"{words(label)}  {said}".strip())
    return lines


def gate_line(gate: Gate) -> str:
    """The gate's summary, led by its outcome unless it opens with that itself."""
    if gate.summary.startswith("The gate "):
        return gate.summary
    return f"The gate {'passed' if gate.passed else 'failed'}. {gate.summary}"
