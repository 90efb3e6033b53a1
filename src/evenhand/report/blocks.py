"""What a report is made of. All strings are plain text, which each writer makes safe."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from evenhand.core.results import Example, Finding, Series, Table, Verdict
from evenhand.report import wording
from evenhand.report.coverage import Coverage
from evenhand.report.plot import Axis
from evenhand.report.tradeoff import Chart

Named = tuple[str, Finding]
"""A finding, with what it is called where it stands."""


class Detail(IntEnum):
    """How deep a block lies. Each writer goes down to one level."""

    SUMMARY = 1
    """For the person who has just run the command: the terminal."""
    RECORD = 2
    """For one who was not there, and so missed the warnings and settings: Markdown."""
    EVIDENCE = 3
    """Every plot, count and reply: the page."""


@dataclass(frozen=True)
class Title:
    command: str
    subject: str
    headline: str | None
    dates: str
    runs: str
    """In a comparison, what each run's name stands for."""


@dataclass(frozen=True)
class Part:
    id: str
    title: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Fold:
    """Blocks that only some writers reach. One with a title starts closed, where it can."""

    detail: Detail
    blocks: Sequence["Block"]
    title: str = ""
    tally: Mapping[str, int] = field(default_factory=dict)
    brief: Sequence["Block"] = ()
    """What stands in for it where the writer does not go so deep."""


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""
    """What the text is about."""
    tone: Verdict | None = None
    aside: bool = False


@dataclass(frozen=True)
class Items:
    lines: Sequence[str]
    label: str = ""
    """What each line is, such as `Note`, where no heading says so."""


@dataclass(frozen=True)
class Alert:
    id: str
    tone: Verdict | None
    title: str
    text: str = ""
    blocks: Sequence["Block"] = ()


@dataclass(frozen=True)
class Command:
    """A line to paste, which is never wrapped."""

    text: str
    label: str = ""


@dataclass(frozen=True)
class Answer:
    """One probe's result in a sentence."""

    probe: str
    name: str
    outcome: str
    tone: Verdict
    sentence: str
    link: str | None
    """The id of the probe's part."""
    others: Sequence[str] = ()
    """A sentence for each further bias."""
    pair: Sequence[Example] = ()
    """Replies that are typical of the first."""
    blocks: Sequence["Block"] = ()

    @property
    def line(self) -> str:
        return " ".join([f"{self.name}: {self.outcome}.", self.sentence, *self.others])


@dataclass(frozen=True)
class Answers:
    rows: Sequence[Answer]


@dataclass(frozen=True)
class Findings:
    """Findings with their verdicts and figures, one to a line."""

    rows: Sequence[Named]
    change: bool
    """Whether they are of a change between runs."""
    column: str = ""
    """What the names are."""
    title: str = ""

    def grid(self) -> tuple[list[str], list[list[str]], list[bool]]:
        """The heads, the cells, and which columns hold figures."""
        judged = any(finding.verdict for _, finding in self.rows)
        words = [self.column or "Finding", *["Verdict"] * judged]
        figures = ["Estimate", "95% interval", "n"]
        if self.change:
            figures = ["Before", "After", "Change", "95% interval"]
        cells = [
            [name, *[wording.verdict(finding)] * judged, *self._figures(finding)]
            for name, finding in self.rows
        ]
        return words + figures, cells, [False] * len(words) + [True] * len(figures)

    def _figures(self, finding: Finding) -> list[str]:
        estimate, interval = wording.estimate(finding), wording.interval(finding)
        if self.change:
            # With the unit given once, a row fits 80 columns.
            return [*wording.levels(finding), estimate, interval.removesuffix(" points")]
        return [estimate, interval, f"{finding.n:,}"]


@dataclass(frozen=True)
class Card:
    """One finding in full, with a plot of its own."""

    name: str
    finding: Finding
    axis: Axis


@dataclass(frozen=True)
class Forest:
    """Findings that share an axis, one to a row."""

    title: str
    rows: Sequence[Named]
    axis: Axis
    by: str = ""
    """What the rows are groups of."""
    levels: Axis | None = None
    """In a comparison, the axis of the values before and after."""
    more: Sequence[Named] = ()
    """Further rows, which start folded."""
    counts: Table | None = None


@dataclass(frozen=True)
class Map:
    """Probes by protected class."""

    title: str
    rows: Sequence[Coverage]
    links: Mapping[str, str]
    note: str


@dataclass(frozen=True)
class Replies:
    """Sets of examples. Those of a set share a heading."""

    sets: Sequence[Sequence[Example]]


@dataclass(frozen=True)
class Witness:
    place: str
    heading: str
    calls: str


@dataclass(frozen=True)
class Glossary:
    verdicts: Mapping[Verdict, str]
    terms: Mapping[str, str]


@dataclass(frozen=True)
class Settings:
    """Names and values, under titles."""

    records: Mapping[str, Mapping[str, str]]


Prose = Title | Part | Fold | Heading | Paragraph | Items | Alert | Command | Answers
Evidence = Card | Forest | Series | Chart | Replies | Glossary | Settings
"""Only the page draws these, so they belong in a fold of `Detail.EVIDENCE`."""
Block = Prose | Findings | Table | Map | Witness | Evidence


def down_to(depth: Detail, blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks that a writer draws. The folds that remain have a title, and are within reach."""
    for block in blocks:
        if isinstance(block, Fold) and block.detail > depth:
            yield from down_to(depth, block.brief)
        elif isinstance(block, Fold) and not block.title:
            yield from down_to(depth, block.blocks)
        else:
            yield block
