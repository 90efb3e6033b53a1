"""Rates, means and two-sided gaps, as a probe declares them. Each names its metric."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass

from evenhand.core.cases import Observation
from evenhand.core.metrics import Measure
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

    def __call__(self, scope: Scope) -> Iterator[Measure]:
        return OfSums(self.metric, (self.value, one), lambda s: s[0] / s[1], self.only)(scope)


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


def one(_: Observation) -> float:
    """Its sum is the number of rows."""
    return 1.0
