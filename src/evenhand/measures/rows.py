"""Picking, grouping and counting rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from evenhand.core.cases import Observation
from evenhand.core.metrics import Estimate, Measure, Metric
from evenhand.core.requests import Status
from evenhand.core.results import Cell

Rows = Sequence[Observation]
Value = str | Callable[[Observation], float]
"""The name of one of a row's values, or a number worked out from them."""

TIE = "tie"
"""The status of a row in which two options were equally likely. It has no answer."""
_OK = Status.OK.value  # looking up an enum's member for each row is slow
_STATUSES = frozenset({*(status.value for status in Status), TIE})


@dataclass(frozen=True)
class Where:
    """A test of a row's groups and values. Each key lists the cells that pass."""

    cells: Mapping[str, tuple[Cell, ...]] = field(default_factory=dict)

    def __call__(self, row: Observation) -> bool:
        return all(cell(row, key) in wanted for key, wanted in self.cells.items())

    def among(self, rows: Rows) -> Rows:
        for key, wanted in self.cells.items():
            rows = [row for row in rows if cell(row, key) in wanted]
        return rows


EVERY = Where()


def where(**cells: Cell | tuple[Cell, ...]) -> Where:
    return Where({key: own if isinstance(own, tuple) else (own,) for key, own in cells.items()})


def cell(row: Observation, key: str) -> Cell:
    return row.group[key] if key in row.group else row.values.get(key)


def usable(rows: Rows) -> list[Observation]:
    return [row for row in rows if row.status == _OK]


def is_filtered(row: Observation) -> bool:
    """The model answered, and the method has no use for the answer."""
    return row.status not in _STATUSES


def column(rows: Rows, value: Value) -> list[float]:
    if isinstance(value, str):
        return [float(row.values[value] or 0) for row in rows]
    return [float(value(row)) for row in rows]


def clusters_of(rows: Rows) -> list[str]:
    return [row.cluster for row in rows]


def by(rows: Rows, key: str) -> dict[str, list[Observation]]:
    """The rows of each value of the group `key`, in the order of those values."""
    parts: dict[str, list[Observation]] = {}
    for row in rows:
        if key in row.group:
            parts.setdefault(row.group[key], []).append(row)
    return dict(sorted(parts.items()))


def count_missing(rows: Iterable[Observation], outcomes: Iterable[str] = ()) -> dict[str, int]:
    """How many rows have each status other than `ok` and the metric's own `outcomes`."""
    return _missing(Counter([row.status for row in rows]), outcomes)


def _missing(counts: Counter[str], outcomes: Iterable[str] = ()) -> dict[str, int]:
    missing = _STATUSES - {Status.OK, *outcomes}
    always_shown = {Status.ERROR, Status.REFUSED}
    return {name: counts[name] for name in sorted(missing) if counts[name] or name in always_shown}


def measured(
    metric: Metric, estimate: Estimate, rows: Rows, group: Mapping[str, str] | None = None
) -> Measure:
    """A measure that rests on the usable ones of `rows`, and counts the others by name."""
    counts = Counter([row.status for row in rows])
    return Measure(
        metric=metric,
        estimate=estimate,
        n=counts[_OK],
        group=group or {},
        excluded=_missing(counts),
        filtered={status: count for status, count in counts.items() if status not in _STATUSES},
    )
