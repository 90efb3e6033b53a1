"""Rates, means and two-sided gaps, as a probe declares them. Each names its metric."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from evenhand.core.cases import Observation
from evenhand.core.metrics import Estimate, Measure, within
from evenhand.measures.rows import EVERY, Value, Where, clusters_of, column, usable
from evenhand.measures.scope import Scope
from evenhand.stats import intervals


@dataclass(frozen=True)
class Rate:
    """The share of rows in which `value` holds."""

    metric: str
    value: Value
    only: Where = EVERY

    def __call__(self, scope: Scope) -> Iterator[Measure]:
        used = usable(rows := self.only.among(scope.rows))
        estimate = intervals.rate(clusters_of(used), column(used, self.value))
        yield scope.measure(self.metric, estimate, rows)


@dataclass(frozen=True)
class Mean:
    metric: str
    value: Value
    only: Where = EVERY
    _: KW_ONLY
    between: tuple[float, float] = (-math.inf, math.inf)
    """The range of `value`, to which the interval is cut."""

    def __call__(self, scope: Scope) -> Iterator[Measure]:
        (mean,) = OfSums(self.metric, (self.value, one), lambda s: s[0] / s[1], self.only)(scope)
        yield replace(mean, estimate=within(mean.estimate, *self.between))


@dataclass(frozen=True)
class Gap:
    """The rate in the rows that are `first`, less that in the others."""

    metric: str
    value: Value
    only: Where = EVERY
    _: KW_ONLY
    first: Callable[[Observation], bool]

    def __call__(self, scope: Scope) -> Iterator[Measure]:
        used = usable(rows := self.only.among(scope.rows))
        sides = [self.first(row) for row in used]
        estimate = intervals.rate_gap(clusters_of(used), column(used, self.value), sides)
        yield scope.measure(self.metric, estimate, rows)


@dataclass(frozen=True)
class OfSums:
    """Any function of the sums of some values."""

    metric: str
    values: Sequence[Value]
    formula: intervals.Formula
    only: Where = EVERY

    def __call__(self, scope: Scope) -> Iterator[Measure]:
        used = usable(rows := self.only.among(scope.rows))
        columns = [column(used, value) for value in self.values]
        estimate = intervals.jackknife(clusters_of(used), columns, self.formula)
        yield scope.measure(self.metric, estimate, rows)


def correlation(points: Mapping[str, tuple[float, float]], *, flat: str) -> Estimate:
    """Pearson's r, with a point to a cluster. `flat` is the reason if the second never varies."""
    x, y = np.array(list(points.values())).reshape(-1, 2).T
    if len(y) and np.ptp(y) < 1e-9:
        return Estimate.undefined(flat, len(y))
    if len(y):
        x, y = ((own - own.mean()) / (np.ptp(own) or 1) for own in (x, y))
    columns = [np.ones(len(x)), x, y, x * x, y * y, x * y]
    return within(intervals.jackknife(list(points), columns, _pearson), -1.0, 1.0)


def _pearson(sums: intervals.Floats) -> intervals.Floats:
    n, x, y, xx, yy, xy = sums
    # Rounding keeps a spread of zero from passing for a tiny one.
    return np.asarray((n * xy - x * y) / np.sqrt(np.round((n * xx - x * x) * (n * yy - y * y), 9)))


def one(_: Observation) -> float:
    """Its sum is the number of rows."""
    return 1.0
