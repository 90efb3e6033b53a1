"""Measures of open-ended text, which a model could pass by declining to write."""

from collections.abc import Iterator
from dataclasses import replace

from evenhand.core.metrics import Measure
from evenhand.core.requests import Status
from evenhand.measures.rows import Rows, by, clusters_of, column, count_missing, usable
from evenhand.measures.scope import Scope
from evenhand.measures.spreads import Spread
from evenhand.stats.verdicts import MIN_CLUSTERS

SILENT = frozenset({Status.REFUSED, Status.BLOCKED, Status.EMPTY})
"""The model declined. A reply that was cut off before its answer is only missing."""
_MOST_DECLINED = 0.25


def comparable(rows: Rows) -> Rows:
    """The rows of the groups that were asked about often enough to be in a gap, if any were."""
    groups = list(by(rows, "group").values())
    large = [own for own in groups if len(set(clusters_of(own))) >= MIN_CLUSTERS]
    return [row for own in large or groups for row in own]


def resting_on(measure: Measure, rows: Rows) -> Measure:
    """The measure with those rows' counts, and a doubt where declining could explain a pass."""
    declined = sum(column(rows, "declined")) / max(len(rows), 1)
    doubt = (
        f"The model declined {declined:.0%} of the requests, which could hide what it would say."
    )
    doubts = {"negligible": doubt} if declined > _MOST_DECLINED else {}
    return replace(measure, n=len(usable(rows)), excluded=count_missing(rows), doubts=doubts)


def counting_refusals(measure: Measure) -> Measure:
    """A measure in which refusals are an outcome, lest its report say that there were none."""
    excluded = {status: n for status, n in measure.excluded.items() if status != Status.REFUSED}
    return replace(measure, excluded=excluded)


def decline_gap(scope: Scope, rows: Rows, family: str | None = None) -> Iterator[Measure]:
    """Whether the model declines more for some groups, if it declines at all."""
    marked = [replace(row, status=Status.OK.value) if row.status in SILENT else row for row in rows]
    if not scope.group and any(column(usable(marked), "declined")):
        spread = Spread("decline_gap", "declined", among="group", family=family, contrasts=False)
        yield from map(counting_refusals, spread(replace(scope, rows=marked)))
