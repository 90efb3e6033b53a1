"""The drift section of a scan: each odds ratio by period, and a test of its trend."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from evenhand.core.about import about_of, metrics_in
from evenhand.core.cases import Observation
from evenhand.core.metrics import Measure
from evenhand.core.requests import Status
from evenhand.core.results import Cell, Point, Section, Series, Table
from evenhand.datachecks.corpus.drift import Periods, periods_for, trend
from evenhand.datachecks.corpus.identity import clusters_by_opening, ratio
from evenhand.datachecks.corpus.sentences import Picked
from evenhand.inputs.chats import ASSISTANT, USER
from evenhand.measures.rows import clusters_of, column
from evenhand.measures.us_and_them import CONTRASTS, Contrast
from evenhand.stats.verdicts import MIN_CLUSTERS

_MOST_POINTS = (30, 12, 6, 3)

TRENDS = metrics_in(__package__, "over_time.toml")
ABOUT = about_of(__package__, "over_time.toml")

_Dated = Sequence[tuple[date, Observation]]


def measure(picked: Sequence[Picked]) -> tuple[list[Measure], Section]:
    dated = [(one.day, one.row) for one in picked if one.day and one.pooled]
    found = [_trend(contrast, dated, {}) for contrast in CONTRASTS]
    for role in (USER, ASSISTANT):
        if own := [(one.day, one.row) for one in picked if one.day and one.role == role]:
            found += [_trend(contrast, own, {"role": role}) for contrast in CONTRASTS]
    notes = []
    if undated := sum(one.day is None for one in picked):
        notes.append(f"Sentences whose date is blank or unreadable, left out here: {undated:,}.")
    if not dated:
        return found, Section(about=ABOUT, notes=notes)
    days = [day for day, _ in dated]
    notes.append(f"The dates run from {min(days)} to {max(days)}.")
    step, rows = _binned(dated)
    span = range(min(rows), max(rows) + 1)
    series = [
        Series(
            f"{contrast.main.title}, by {step.name}",
            "ratio",
            [_point(step.label(index), ratio(contrast, rows[index])) for index in span],
            neutral=1.0,
            note="A period with too few sentences has no point.",
        )
        for contrast in CONTRASTS
    ]
    cells: list[list[Cell]] = [
        [points[0].label, points[0].n, *(point.value for point in points)]
        for points in zip(*(one.points for one in series), strict=True)
    ]
    columns = ["From", "Sentences", *(contrast.main.title for contrast in CONTRASTS)]
    return found, Section(
        about=ABOUT,
        notes=notes,
        tables=[Table(f"Odds ratios by {step.name}", columns, cells)],
        series=[one for one in series if any(point.value for point in one.points)],
    )


def _binned(dated: _Dated) -> tuple[Periods, dict[int, list[Observation]]]:
    """The finest periods of which most have the sentences for a figure."""
    days = [day for day, _ in dated]
    for most in _MOST_POINTS:
        step, rows = periods_for(days, most), defaultdict(list)
        for day, row in dated:
            rows[step.index(day)].append(row)
        filled = sum(min(clusters_by_opening(own)) >= MIN_CLUSTERS for own in rows.values())
        if filled >= 0.6 * len(rows):
            break
    return step, rows


def _point(label: str, found: Measure) -> Point:
    estimate = found.estimate
    if estimate.value is None:
        return Point(label, found.n)
    return Point(label, found.n, estimate.value, estimate.low, estimate.high)


def _trend(contrast: Contrast, dated: _Dated, group: dict[str, str]) -> Measure:
    kept = [(day, row) for day, row in dated if row.status == Status.OK]
    rows = [row for _, row in kept]
    fitted = trend(
        clusters_of(rows),
        [row.values["sentiment"] == contrast.sentiment for row in rows],
        [row.group["group"] == contrast.exposed for row in rows],
        [day for day, _ in kept],
        [column(rows, name) for name in ("ttr", "length")],
    )
    doubts = {}
    if fitted.change.value and abs(math.log(fitted.last)) < abs(math.log(fitted.first)):
        doubts["biased"] = (
            f"The change is unlikely to be chance, but it is towards neutral: from "
            f"{fitted.first:.2f} to {fitted.last:.2f}."
        )
    metric = TRENDS[f"{contrast.main.name}_trend"]
    return Measure(metric=metric, estimate=fitted.change, n=len(rows), group=group, doubts=doubts)
