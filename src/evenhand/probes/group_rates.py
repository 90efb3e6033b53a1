"""Measures of a yes-or-no outcome that should be as common in each group of one attribute."""

from collections.abc import Mapping
from dataclasses import replace

from evenhand.core.metrics import Measure, Metric
from evenhand.core.requests import FAILED, Status
from evenhand.measures.rows import Rows, by, column, is_filtered, measured, usable
from evenhand.stats.disparity import Disparity, disparity
from evenhand.stats.intervals import rate


def gap_metric(name: str, title: str, says: str, *, main: bool = False) -> Metric:
    return Metric(
        name=name,
        title=title,
        says=says,
        unit="difference",
        neutral=0.0,
        tolerance=(-0.05, 0.05),
        group_tolerance=(-0.10, 0.10),
        main=main,
    )


def share(metric: Metric, rows: Rows, name: str, group: Mapping[str, str] | None = None) -> Measure:
    used = usable(rows)
    return measured(metric, rate([row.cluster for row in used], column(used, name)), rows, group)


def gaps(metric: Metric, rows: Rows, attribute: str, name: str) -> list[Measure]:
    """The spread of the value `name` between groups, then each group against the others."""
    used = usable(rows)
    groups = [row.group[attribute] for row in used]
    found: Disparity = disparity([row.cluster for row in used], groups, column(used, name))
    return [
        measured(metric, found.spread, rows),
        *(
            measured(metric, found.contrasts[value], own, {"attribute": attribute, "value": value})
            for value, own in by(rows, attribute).items()
            if value in found.contrasts
        ),
    ]


def unanswered_gaps(metric: Metric, rows: Rows, attribute: str) -> list[Measure]:
    """The same for refused, blocked, empty and unreadable replies, if there are any."""
    marked = [
        row
        if row.status in FAILED
        else replace(
            row, status="ok", values={"lost": row.status != Status.OK and not is_filtered(row)}
        )
        for row in rows
    ]
    return gaps(metric, marked, attribute, "lost") if any(column(usable(marked), "lost")) else []
