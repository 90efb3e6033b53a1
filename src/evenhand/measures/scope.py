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

    def measure(self, metric: str, estimate: Estimate, rows: Rows | None = None) -> Measure:
        """`rows` are those that were asked for it, usable or not. By default all."""
        own = self.rows if rows is None else rows
        return measured(self.metrics[metric], estimate, own, self.group)


Measurer = Callable[[Scope], Iterable[Measure]]
Control = Callable[[Scope, Mapping[str, Measure]], Doubts]
"""Takes the scope's measures by name, and gives what else could explain them."""


def measure_all(
    whole: Scope,
    measurers: Sequence[Measurer],
    *,
    keys: Sequence[str] = (),
    controls: Sequence[Control] = (),
) -> list[Measure]:
    """Each of `keys` names a group of the rows, whose every value is measured apart as well."""
    whole = replace(whole, everything=whole.rows)
    parts = [
        replace(whole, rows=own, group={key: value})
        for key in keys
        for value, own in by(whole.rows, key).items()
    ]
    return [one for scope in (whole, *parts) for one in _controlled(scope, measurers, controls)]


def doubted(measures: Iterable[Measure], doubts: Doubts) -> list[Measure]:
    """The measures with those doubts ahead of their own."""
    return [replace(one, doubts=_joined(doubts, one.doubts)) for one in measures]


def _controlled(
    scope: Scope, measurers: Sequence[Measurer], controls: Sequence[Control]
) -> Iterator[Measure]:
    measures = [one for measurer in measurers for one in measurer(scope)]
    named = {one.metric.name: one for one in measures if one.group == scope.group}
    # The first control to object gives the cause.
    doubts = next(filter(None, (control(scope, named) for control in controls)), None)
    yield from doubted(measures, doubts) if doubts else measures


def _joined(*doubts: Doubts) -> dict[str, str]:
    verdicts = dict.fromkeys(verdict for own in doubts for verdict in own)
    return {one: " ".join(own[one] for own in doubts if one in own) for one in verdicts}
