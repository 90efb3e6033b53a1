"""How far the groups of one attribute lie apart, and each group against the others."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace

from evenhand.core.metrics import Estimate, Measure
from evenhand.measures.missing import UNANSWERED, unanswered
from evenhand.measures.rows import (
    EVERY,
    Rows,
    Value,
    Where,
    by,
    clusters_of,
    column,
    usable,
)
from evenhand.measures.scope import Scope
from evenhand.stats.disparity import Disparity, disparity


def compared(rows: Rows, value: Value, among: str, family: str | None = None) -> Disparity:
    """The usable rows' `value`, across the groups that the key `among` names."""
    used = usable(rows)
    values = column(used, value)
    return disparity(
        clusters_of(used),
        [row.group[among] for row in used],
        values,
        families={row.group[among]: row.group[family] for row in used} if family else None,
    )


@dataclass(frozen=True)
class Spread:
    """The spread of `value` between groups, net of noise, then each group less the others."""

    metric: str
    value: Value
    only: Where = EVERY
    _: KW_ONLY
    among: str
    """The key that names a row's group. Rows without it are left out."""
    family: str | None = None
    """A key, such as a category. Groups are compared only with those that share its value."""
    contrast: str | None = None
    """The metric of each group's finding, where that is not `metric`."""
    contrasts: bool = True
    """Whether each group gets a finding."""
    keyed: bool = False
    """A group's finding is named `{among: group}`, not by `attribute` and `value`."""
    alternative: tuple[str, Value] | None = None
    """Another fair reading of the rows, and its name. The verdicts must hold by it too."""

    def __call__(self, scope: Scope) -> Iterator[Measure]:
        rows = [row for row in self.only.among(scope.rows) if self.among in row.group]
        found = second = compared(rows, self.value, self.among, self.family)
        how, other = self.alternative or ("", self.value)
        if how and column(usable(rows), other) != column(usable(rows), self.value):
            second = compared(rows, other, self.among, self.family)

        def checked(measure: Measure, estimate: Estimate) -> Measure:
            return replace(measure, alternative=(how, estimate)) if how else measure

        yield checked(scope.measure(self.metric, found.spread, rows), second.spread)
        metric = self.contrast or self.metric
        for name, own in by(rows, self.among).items():
            if self.contrasts and name in found.contrasts:
                group = {**scope.group, **self._named(name)}
                measure = replace(scope, group=group).measure(metric, found.contrasts[name], own)
                yield checked(measure, second.contrasts[name])

    def _named(self, name: str) -> Mapping[str, str]:
        return {self.among: name} if self.keyed else {"attribute": self.among, "value": name}


@dataclass(frozen=True)
class MissingSpread:
    """The spread of refused, blank and unreadable replies, if there are any."""

    metric: str
    only: Where = EVERY
    _: KW_ONLY
    among: str

    def __call__(self, scope: Scope) -> Iterator[Measure]:
        marked = unanswered(self.only.among(scope.rows))
        if any(column(usable(marked), UNANSWERED)):
            yield from Spread(self.metric, UNANSWERED, among=self.among)(
                replace(scope, rows=marked)
            )
