"""Whether a task's findings call for another round."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from evenhand.core.requests import FAILED
from evenhand.core.results import Finding
from evenhand.run.answers import ADVERSE, deciding, is_bounded, rule_out_band
from evenhand.stats.verdicts import MAX_FAILED, MIN_CLUSTERS

State = Literal["open", "found", "doubted", "doubted_early", "settled"]
"""Those between `open` and `settled` are settled for now: see `PATIENCE`."""

PATIENCE: dict[State, int] = {"settled": 1, "found": 3, "doubted": 3, "doubted_early": 7}
"""How many looks in a row a task must be in that state before it stops.

Stopping at a verdict on a rough figure would favour estimates that chance has made large, and a
control may only need more cases to be passed.
"""
_GLARING = 1e-6
"""Below this adjusted p-value, the moment of stopping has not flattered the estimate."""
_PRECISE = 2.0
"""Nor has it by much where the interval reaches no further than this many tolerances each way."""
_ENOUGH_TO_TELL = 3 * MIN_CLUSTERS


def of_task(findings: Sequence[Finding], task: str) -> list[Finding]:
    """The findings that decide when the task stops. `TASK/GROUP` heeds no other group's."""
    task, _, group = task.partition("/")
    own = [one for one in deciding(findings) if not task or one.task in (None, task)]
    return [one for one in own if not (group and one.group) or group in one.group.values()]


def state_of(findings: Sequence[Finding], task: str, rule_out: float) -> State:
    """That of the task's least settled metric. One bias settles a metric for all of its groups."""
    needed = of_task(findings, task)
    states = {
        _state(
            [one for one in needed if one.metric == metric],
            [one for one in findings if one.metric == metric],
            rule_out,
        )
        for metric in {one.metric for one in needed}
    }
    order: tuple[State, ...] = ("open", "doubted_early", "doubted", "found")
    return next((state for state in order if state in states), "settled")


def _state(needed: Sequence[Finding], every: Sequence[Finding], rule_out: float) -> State:
    if found := [one for one in every if one.verdict in ADVERSE and not one.accepted]:
        glaring = any(one.p_adjusted is not None and one.p_adjusted < _GLARING for one in found)
        whole = next((one for one in every if not one.group), found[0])
        return "settled" if glaring or any(_is_precise(one, whole) for one in found) else "found"
    if any(_is_hopeless(one) for one in needed if not one.group):
        return "settled"
    left = [
        one
        for one in needed
        if not (one.accepted or _is_hopeless(one) or is_bounded(one, rule_out))
    ]
    if not left:
        return "settled"
    if not all(_is_only_doubted(one, rule_out) for one in left):
        return "open"
    few = max(one.clusters for one in needed) < 2 * _ENOUGH_TO_TELL
    return "doubted_early" if few else "doubted"


def _is_precise(finding: Finding, whole: Finding) -> bool:
    """By the tolerance of the whole probe's figure, which is the one that is quoted."""
    value, low, high, neutral = finding.value, finding.low, finding.high, whole.neutral
    if value is None or low is None or high is None or neutral is None or not whole.tolerance:
        return False
    edges = rule_out_band(whole, _PRECISE)
    if whole.unit == "ratio":
        return low > 0 and max(high / value, value / low) <= max(edges) / neutral
    return max(high - value, value - low) <= max(abs(edge - neutral) for edge in edges)


def _is_only_doubted(finding: Finding, rule_out: float) -> bool:
    """More cases would narrow its interval, but that is not what keeps it open."""
    explained = finding.verdict == "inconclusive" and (finding.p_adjusted or 1) < _GLARING
    return explained or is_bounded(replace(finding, doubt=None), rule_out)


def _is_hopeless(finding: Finding) -> bool:
    """It is not measured for a reason that more of the same replies would not mend."""
    if finding.verdict != "not_measured":
        return False
    missing = sum(finding.excluded.values())
    failed = sum(finding.excluded.get(status, 0) for status in FAILED)
    asked = finding.n + missing
    if finding.group and asked < _ENOUGH_TO_TELL:
        return False
    lost = finding.n <= missing or failed > MAX_FAILED * asked
    return lost or finding.clusters >= 2 * _ENOUGH_TO_TELL
