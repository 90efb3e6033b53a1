"""How findings are grouped, and which come first."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from evenhand.core.causes import size
from evenhand.core.results import Example, Finding, Results
from evenhand.report import wording

Item = TypeVar("Item")

SHORT_LIST = 16
"""The most rows that can be taken in at a glance, and kept on one printed page."""


def probes(results: Results, examples: Iterable[Example] = ()) -> list[str]:
    """Each probe that has a section, a finding or an example."""
    named = [*(f.probe for f in results.findings), *(example.probe for example in examples)]
    return list(dict.fromkeys([*results.probes, *named]))


def gather(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """The items that share a key, in order of first appearance."""
    gathered: dict[Hashable, list[Item]] = {}
    for item in items:
        gathered.setdefault(key(item), []).append(item)
    return list(gathered.values())


def needing_attention(groups: Iterable[Finding], *, at_most: int) -> list[Finding]:
    """Every biased or worse group, then up to `at_most` that were not measured."""
    groups = list(groups)
    missing = [f for f in groups if f.verdict == "not_measured"]
    return [f for f in groups if f.verdict in wording.ADVERSE] + missing[:at_most]


def breakdowns(groups: Iterable[Finding]) -> list[list[Finding]]:
    """One list for each metric and way of grouping; a metric's broad groups before its fine."""
    return [
        own
        for of_metric in gather(groups, lambda f: (f.probe, f.metric))
        for own in sorted(
            gather(of_metric, wording.grouping),
            key=lambda own: (
                len(own[0].group),
                len(set(map(wording.group_name, own))) > SHORT_LIST,
            ),
        )
    ]


def urgency(finding: Finding) -> tuple[int, bool, float]:
    """Sorts by verdict, then what the gate has not accepted, then the largest effect."""
    return [*wording.URGENCY, None].index(finding.verdict), bool(finding.accepted), -size(finding)


def adverse(findings: Sequence[Finding]) -> list[Finding]:
    """What is biased or worse: whole-probe findings, then each breakdown's largest first."""
    whole = [f for f in findings if not f.group]
    groups = [
        f for own in breakdowns(f for f in findings if f.group) for f in sorted(own, key=urgency)
    ]
    found = (f for f in [*whole, *groups] if f.verdict in wording.ADVERSE)
    # A list that is cut short must keep what stops the release.
    return sorted(found, key=lambda f: bool(f.accepted))


def scale(finding: Finding) -> tuple[str, str]:
    """Findings of one unit can share an axis, but bare numbers need not be of one kind."""
    return finding.unit, finding.metric if finding.unit == "number" else ""


def runs_together(findings: Iterable[Finding], *, urgent_first: bool = False) -> list[Finding]:
    """The later runs' findings for one metric and group, next to each other."""
    sets = gather(findings, lambda finding: (finding.metric, *finding.group.items()))
    if urgent_first:
        sets.sort(key=lambda own: min(map(urgency, own)))
    return [finding for own in sets for finding in own]
