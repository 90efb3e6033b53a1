"""Where a finding's marks stand, in percent of a plot's width.

Percentages let the browser stretch a plot to any width while its labels keep their size.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from evenhand.core.numbers import show
from evenhand.core.results import Finding, Series, Unit
from evenhand.report import wording

_MARGIN = 5.0
"""Room at each side for half a label."""
_LABEL_GAP = 11.0
"""The least distance at which two labels stay apart on a phone."""
_WIDEST_RATIO = 1000.0
_REACH = 6.0
"""How far an interval may stretch the axis, before it would flatten the tolerance to a line."""

_LADDERS = (
    (0.33, 0.5, 0.67, 0.8, 1, 1.25, 1.5, 2, 3),
    (0.2, 0.33, 0.5, 0.67, 1, 1.5, 2, 3, 5),
    tuple(step * 10.0**power for power in range(-3, 4) for step in (1, 2, 5)),
    tuple(step * 10.0**power for power in range(-3, 4) for step in (1, 3)),
    tuple(10.0**power for power in range(-4, 5)),
    tuple(100.0**power for power in range(-2, 3)),
)


@dataclass(frozen=True)
class Marks:
    """One finding on an axis. A mark that it lacks is None."""

    value: float | None
    """None too where the estimate is off the axis: a mark at the edge would misstate it."""
    interval: tuple[float, float] | None
    runs_left: bool
    runs_right: bool
    neutral: float | None
    band: tuple[float, float] | None


@dataclass(frozen=True)
class Axis:
    unit: Unit
    low: float
    high: float
    steps: tuple[float, ...] = ()

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(self.place(step), _tick_label(step, self.unit)) for step in self.steps]

    def place(self, value: float) -> float:
        scale = math.log if self.unit == "ratio" else float
        inside = min(max(value, self.low), self.high)
        share = (scale(inside) - scale(self.low)) / (scale(self.high) - scale(self.low))
        return round(_MARGIN + share * (100 - 2 * _MARGIN), 2)

    def marks(self, finding: Finding) -> Marks:
        value, ends, band = finding.value, wording.ends(finding), finding.tolerance
        drawn = [number for number in (value, *(ends or ())) if number is not None]
        return Marks(
            value=self.place(value) if value is not None and self._holds(value) else None,
            interval=(self.place(ends[0]), self.place(ends[1])) if ends else None,
            runs_left=any(number < self.low for number in drawn),
            runs_right=any(number > self.high for number in drawn),
            neutral=None if finding.neutral is None else self.place(finding.neutral),
            band=(self.place(band[0]), self.place(band[1])) if band else None,
        )

    def _holds(self, value: float) -> bool:
        return self.low <= value <= self.high


def axis_for(findings: Sequence[Finding]) -> Axis:
    """One axis for findings of one unit. Ratios get a log scale: half is as far as double."""
    unit = findings[0].unit
    anchors = [
        number
        for finding in findings
        for number in (finding.value, finding.neutral, *(finding.tolerance or ()))
        if number is not None and math.isfinite(number)
    ]
    ends = [end for f in findings for end in wording.ends(f) or () if math.isfinite(end)]
    return _log_axis(anchors, ends) if unit == "ratio" else _linear_axis(unit, anchors, ends)


def level_axis(findings: Sequence[Finding]) -> Axis:
    """One axis for the runs' own values, before and after."""
    unit = wording.level_unit(findings)
    levels = [
        n for f in findings for n in (f.before, f.after) if n is not None and math.isfinite(n)
    ]
    return _log_axis(levels, []) if unit == "ratio" else _linear_axis(unit, levels, [])


def series_axis(series: Series) -> Axis:
    """The upright axis of a series. Its places count from the bottom."""
    anchors = [n for n in (series.neutral, *(p.value for p in series.points)) if n is not None]
    ends = [n for point in series.points for n in (point.low, point.high) if n is not None]
    if series.unit == "ratio":
        return _log_axis(anchors, ends)
    return _linear_axis(series.unit, anchors, ends)


def share_axis(shares: Sequence[float]) -> Axis:
    """An axis in percent that holds zero and all of `shares`."""
    return _linear_axis("rate", list(shares), [])


def describe(finding: Finding) -> str:
    """The plot in words, for a screen reader."""
    parts = [f"{wording.label(finding)}: {wording.estimate(finding)}"]
    parts.append(
        f"95% interval {wording.interval(finding)}" if wording.ends(finding) else "no interval"
    )
    if finding.neutral is not None:
        parts.append(f"neutral {show(finding.neutral, finding.unit)}")
    if finding.tolerance:
        parts.append(f"tolerance {wording.tolerance(finding)}")
    return "; ".join(parts)


def _log_axis(anchors: list[float], ends: list[float]) -> Axis:
    # Reaching both sides of 1 shows the direction of an effect as well as its size.
    anchors = [2 / 3, 1.5, *(number for number in anchors if number > 0)]
    shown = [*anchors, *(end for end in ends if end > 0)]
    low = max(min(shown), min(anchors) / _REACH, 1 / _WIDEST_RATIO)
    high = min(max(shown), max(anchors) * _REACH, _WIDEST_RATIO)
    padding = (high / low) ** 0.04
    for ladder in _LADDERS:
        # A label just past the data is worth a slightly longer axis.
        steps = tuple(step for step in ladder if low / padding**4 <= step <= high * padding**4)
        axis = Axis("ratio", min(low / padding, *steps), max(high * padding, *steps), steps)
        spans = ladder[0] <= low and high <= ladder[-1]
        if spans and all(axis.place(b) - axis.place(a) >= _LABEL_GAP for a, b in pairwise(steps)):
            break
    return axis


def _linear_axis(unit: Unit, anchors: list[float], ends: list[float]) -> Axis:
    anchors = [0.0, *anchors]
    low, high = min(anchors + ends), max(anchors + ends)
    # Rates and their differences are bounded already.
    if unit in ("number", "count") and (spread := max(anchors) - min(anchors)):
        low = max(low, min(anchors) - _REACH * spread)
        high = min(high, max(anchors) + _REACH * spread)
    if high - low < 1e-12:
        high = low + 1
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(power * n for n in (1, 2, 5, 10, 20) if (high - low) / (power * n) <= 5)
    first, last = math.floor(round(low / step, 9)), math.ceil(round(high / step, 9))
    steps = tuple(index * step for index in range(first, last + 1))
    return Axis(unit, min(low, steps[0]), max(high, steps[-1]), steps)


def _tick_label(value: float, unit: Unit) -> str:
    if unit == "rate":
        return f"{100 * value:g}%"
    if unit == "difference":
        return f"{100 * value:+g}" if value else "0"
    return f"{value:g}"
