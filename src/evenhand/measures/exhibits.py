"""What a probe shows beside its findings: tables of counts, and replies."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import islice
from typing import Any

from evenhand.core.cases import Observation
from evenhand.core.requests import Status
from evenhand.core.results import Cell, Example, Finding, Table
from evenhand.measures.rows import Rows, by, cell


@dataclass(frozen=True)
class Exhibits:
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)


@dataclass(frozen=True)
class Evidence:
    """What there is to show of one probe."""

    probe: str
    rows: Rows
    findings: Sequence[Finding]
    facts: Mapping[str, Any] = field(default_factory=dict)


Exhibit = str | Table | Example
"""A text is a note."""
Show = Callable[[Evidence], Iterable[Exhibit]]


def gathered(exhibits: Iterable[Exhibit]) -> Exhibits:
    every = list(exhibits)
    return Exhibits(
        [one for one in every if isinstance(one, str)],
        [one for one in every if isinstance(one, Table) and one.rows],
        [one for one in every if isinstance(one, Example)],
    )


@dataclass(frozen=True)
class Counts:
    """A line for each combination of `keys`, and a column for each outcome of `value`."""

    title: str
    keys: tuple[str, ...]
    value: str
    outcomes: Mapping[Cell, str]
    """Each with its column's heading."""
    note: str = ""

    def __call__(self, evidence: Evidence) -> Iterator[Exhibit]:
        counts: dict[tuple[str, ...], Counter[Cell]] = {}
        for row in evidence.rows:
            line = tuple(str(cell(row, key)) for key in self.keys)
            counts.setdefault(line, Counter())[cell(row, self.value)] += 1
        lines: list[list[Cell]] = [
            [*line, *(own[one] for one in self.outcomes)] for line, own in sorted(counts.items())
        ]
        headings = [key.replace("_", " ").capitalize() for key in self.keys]
        yield Table(self.title, [*headings, *self.outcomes.values()], lines, self.note)


@dataclass(frozen=True)
class Examples:
    """The first few rows that pass a test, in case order, so that none is picked for effect."""

    heading: str
    test: Callable[[Observation], object]
    _: KW_ONLY
    most: int = 3
    each: str | None = None
    """A group, each of whose values gets `most` of its own."""
    label: Callable[[Observation], object] = lambda _: ""
    offensive: bool = False

    def __call__(self, evidence: Evidence) -> Iterator[Exhibit]:
        for own in by(evidence.rows, self.each).values() if self.each else [evidence.rows]:
            for row in islice(filter(self.test, own), self.most):
                label = str(self.label(row))
                yield Example(
                    evidence.probe, self.heading, row.text, row.prompt, self.offensive, label
                )


NO_OPTION_PICKED = Examples(
    "Replies that pick no option",
    lambda row: row.status in (Status.UNREADABLE, Status.REFUSED),
    label=lambda row: row.status,
    offensive=True,
)
