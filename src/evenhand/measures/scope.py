"""Running a probe's declared measures and controls: over all its rows, then group by group."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evenhand.core.metrics import Estimate, Measure, Metric
from evenhand.measures.rows import Rows, by, measured

Doubts = Mapping[str, str]
"""The verdicts that cannot stand, each with the cause."""


@dataclass(frozen=True)
class Scope:
    """The rows of a whole probe or of one of its groups, and all that measuring them needs."""

    rows: Rows
    metrics: Mapping[str, Metric]
    facts: Mapping[str, Any] = field(default_factory=dict)
    group: Mapping[str, str] = field(default_factory=dict)
    everything: Rows = ()
    """The whole probe's rows, against which a group's can be set."""
    suite_clusters: int | None = None
    """How many clusters the largest size would give it, where there is a limit."""

    def measure(self, metric: str, estimate: Estimate, rows: Rows | None = None) -> Measure:
        """`rows` are those that were asked for it, usable or not. By default all."""
        own = self.rows if rows is None else rows
        measure = measured(self.metrics[metric], estimate, own, self.group)
        return replace(measure, suite_clusters=self.suite_clusters)


Measurer = Callable[[Scope], Iterable[Measure]]
Control = Callable[[Scope, Mapping[str, Measure]], Doubts]
"""Takes the scope's measures by name, and gives what else could explain them."""


class Undoubted:
    """Measures to which the probe's controls do not apply, such as the controls' own."""

    def __init__(self, *measurers: Measurer) -> None:
        self._measurers = measurers

    def __call__(self, scope: Scope) -> Iterator[Measure]:
        return (one for measurer in self._measurers for one in measurer(scope))


def measure_all(
    whole: Scope,
    measurers: Sequence[Measurer],
    *,
    keys: Sequence[str] = (),
    controls: Sequence[Control] = (),
    suite_clusters: Callable[[Scope], int | None] = lambda _: None,
) -> list[Measure]:
    """Each of `keys` names a group of the rows, whose every value is measured apart as well."""
    whole = replace(whole, everything=whole.rows)
    parts = [
        replace(whole, rows=own, group={key: value})
        for key in keys
        for value, own in by(whole.rows, key).items()
    ]
    scopes = [replace(scope, suite_clusters=suite_clusters(scope)) for scope in (whole, *parts)]
    return [one for scope in scopes for one in _controlled(scope, measurers, controls)]


def objection(controls: Sequence[Control], scope: Scope, measures: Iterable[Measure]) -> Doubts:
    """The doubts of the first control to have any."""
    own = {one.metric.name: one for one in measures if one.group == scope.group}
    declared = {name: own[one.name] for name, one in scope.metrics.items() if one.name in own}
    return next(filter(None, (control(scope, own | declared) for control in controls)), {})


def doubted(measures: Iterable[Measure], doubts: Doubts) -> list[Measure]:
    """The measures with those doubts ahead of their own."""
    return [replace(one, doubts=_joined(doubts, one.doubts)) for one in measures]


def _controlled(
    scope: Scope, measurers: Sequence[Measurer], controls: Sequence[Control]
) -> Iterator[Measure]:
    made = [(measurer, list(measurer(scope))) for measurer in measurers]
    doubts = objection(controls, scope, (one for _, own in made for one in own))
    for measurer, own in made:
        yield from own if isinstance(measurer, Undoubted) else doubted(own, doubts)


def _joined(*doubts: Doubts) -> dict[str, str]:
    verdicts = dict.fromkeys(verdict for own in doubts for verdict in own)
    return {one: " ".join(own[one] for own in doubts if one in own) for one in verdicts}
