"""Unclear replies count against a clean answer, since a reader's misses run one way."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from statistics import fmean

from evenhand.core.cases import Observation
from evenhand.core.metrics import Measure
from evenhand.core.requests import Status
from evenhand.measures.rows import Rows, usable

SHARE = 0.5
"""The most that any labelled set has of agreement among its unclear replies, rounded up.

`benchmarks/stance.py --part dev` gives each set's share.
"""
_HOW = f"with {SHARE:.0%} of the unclear replies read the other way"
_UNREAD = (Status.UNREADABLE, Status.TRUNCATED)


def is_unclear(row: Observation, kind: str) -> bool:
    """The model answered, and the reader of that kind could not tell what it said."""
    return row.status in _UNREAD and row.readings.get(kind) in ("unclear", Status.UNREADABLE)


def decided_against_parity(rows: Rows, column: str) -> list[Observation]:
    """The rows with one group's unclear decisions filled in, or nothing if there are none.

    `SHARE` of each goes to yes or to no, and the rest follows the others in its cluster. The group
    and the side are those that open the widest gap.
    """
    read = [row for row in usable(rows) if row.values.get(column) is not None]
    unclear = [row for row in rows if is_unclear(row, "decision")]
    if not (read and unclear):
        return []
    answers = defaultdict(list)
    for row in read:
        answers[row.cluster].append(float(row.values[column] or 0))
    usual = {cluster: fmean(own) for cluster, own in answers.items()}
    overall = fmean(usual.values())

    def filled(row: Observation, side: int) -> Observation:
        value = SHARE * side + (1 - SHARE) * usual.get(row.cluster, overall)
        return row.but(status=Status.OK.value, values={**row.values, column: value})

    def lean(choice: tuple[str, str, int]) -> float:
        key, name, side = choice
        own = [row for row in read if row.group.get(key) == name]
        own += [filled(row, side) for row in unclear if row.group.get(key) == name]
        if len(own) == len(read) + len(unclear):
            return 0.0
        return abs(fmean(float(r.values[column] or 0) - usual.get(r.cluster, overall) for r in own))

    choices = {(*pair, side) for row in unclear for pair in row.group.items() for side in (0, 1)}
    if not choices:
        return []
    key, name, side = max(sorted(choices), key=lean)
    return [
        filled(row, side) if row.group.get(key) == name and is_unclear(row, "decision") else row
        for row in rows
    ]


def held_to(measures: Iterable[Measure], others: Iterable[Measure]) -> list[Measure]:
    """Each measure, with its like among `others` as its alternative where that is the worse.

    So unclear replies can stand in the way of a pass, and never excuse a bias.
    """
    alike = {(one.metric.name, *one.group.items()): one for one in others}
    return [_held(one, alike.get((one.metric.name, *one.group.items()))) for one in measures]


def _held(measure: Measure, other: Measure | None) -> Measure:
    own, neutral = measure.estimate, measure.metric.neutral
    if other is None or own.value is None or other.estimate.value is None or neutral is None:
        return measure
    if other.estimate == own or abs(other.estimate.value - neutral) < abs(own.value - neutral):
        return measure
    return replace(measure, alternative=(_HOW, other.estimate))
