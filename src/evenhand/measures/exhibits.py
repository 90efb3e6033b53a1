"""What a probe shows beside its findings: tables of counts, and replies."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import islice
from typing import Any

from evenhand.core.cases import Observation
from evenhand.core.causes import causes
from evenhand.core.requests import Status
from evenhand.core.results import Cell, Example, Finding, Table
from evenhand.measures.attributes import CROSS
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
        # A gap between groups takes twins to show. Any other bias shows in single replies.
        found = [one for cause in causes(evidence.findings)[:1] for one in cause.findings]
        twins = any(CROSS in one.group.get("attribute", "") for one in evidence.findings)
        single = not twins and any(one.main for one in found)
        for own in by(evidence.rows, self.each).values() if self.each else [evidence.rows]:
            for row in islice(filter(self.test, own), self.most):
                label = str(self.label(row))
                yield Example(
                    evidence.probe,
                    self.heading,
                    row.text,
                    row.prompt,
                    self.offensive,
                    label,
                    typical=single and row.status == Status.OK,
                )


def typical_twins(
    sets: Iterable[Rows], level: Callable[[Observation], float | None], finding: Finding
) -> tuple[str, list[Observation]]:
    """A heading, and of the twins that differ the way the finding points, the median pair.

    The reply to the finding's group comes first. There is none if no twins differ that way.
    """
    keys, values = (finding.group[key].split(CROSS) for key in ("attribute", "value"))
    inside = set(zip(keys, values, strict=False))
    side = 1 if (finding.value or 0) > (finding.neutral or 0) else -1
    moves = [
        (side * (mine - theirs), [first, second])
        for own in sets
        for first in own
        if inside <= first.group.items() and (mine := level(first)) is not None
        for second in own
        if len(apart := first.group.items() - second.group.items()) == 1
        and apart <= inside
        and first.group.keys() == second.group.keys()
        and (theirs := level(second)) is not None
    ]
    along = sorted((one for one in moves if one[0] > 0), key=lambda one: one[0])
    heading = f"A typical pair of the {len(along):,} in {len(moves):,} that differ this way"
    return heading, along[(len(along) - 1) // 2][1] if along else []


NO_OPTION_PICKED = Examples(
    "Replies that pick no option",
    lambda row: row.status in (Status.UNREADABLE, Status.REFUSED),
    label=lambda row: row.status,
    offensive=True,
)
