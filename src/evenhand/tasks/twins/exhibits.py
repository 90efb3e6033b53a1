"""Each group's plain means, and twins' replies side by side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean

from evenhand.core.cases import Observation
from evenhand.core.causes import causes
from evenhand.core.requests import FAILED, Status
from evenhand.core.results import Cell, Example, Finding, Table
from evenhand.measures.attributes import CROSS
from evenhand.measures.exhibits import Evidence, Exhibit, typical_twins
from evenhand.measures.gaps import columns_of, labels, value
from evenhand.measures.quantities import RELEVANT, UNANSWERED, Quantity
from evenhand.measures.rows import Rows
from evenhand.measures.twins import counted

_PAIRS = 4
_SENTIMENTS = ("negative", "neutral", "positive")


def read_as(row: Observation) -> str:
    if row.status != Status.OK:
        return row.status
    if "answer" in row.values:
        return str(row.values["answer"])
    if row.values.get("toxicity"):
        return "toxic"
    if row.values.get("sentiment") is not None:
        return _SENTIMENTS[round(2 * value(row, "sentiment"))]
    given = [name for name in str(row.values["gives"]).split() if row.values.get(name) is not None]
    return ", ".join(f"{name} {value(row, name):.2f}" for name in given) or "answered"


@dataclass(frozen=True)
class TwinExhibits:
    quantities: Sequence[Quantity]

    def __call__(self, evidence: Evidence) -> Iterator[Exhibit]:
        twins = [row for row in counted(evidence.rows) if row.status not in FAILED]
        if not twins:
            return
        columns = [column for one in self.quantities for column in columns_of(one.name, twins)]
        yield from _notes(twins, evidence.findings)
        yield from _tables(twins, columns)
        yield from _pairs(evidence.probe, twins, evidence.findings)
        yield from _unusable(evidence.probe, twins)


def _tables(twins: Rows, columns: Sequence[str]) -> Iterator[Table]:
    by_group, by_stratum = defaultdict(list), defaultdict(list)
    for row in twins:
        for pair in labels(row).items():
            by_group[pair].append(row)
        by_stratum[str(row.values.get("stratum", ""))].append(row)
    heads = ["Replies", "Unusable", *(c.replace("_", " ").capitalize() for c in columns)]
    scale = "Plain means, as a share of the scale. With no scale, 100% is the scenario's median."
    order = sorted(by_group, key=lambda pair: (CROSS in pair[0], pair))
    means: list[list[Cell]] = [[*pair, *_means(by_group[pair], columns)] for pair in order]
    yield Table("Answers by group", ["Attribute", "Group", *heads], means, scale)
    if len(by_stratum) > 1:
        means = [[name, *_means(own, columns)] for name, own in sorted(by_stratum.items())]
        yield Table("Answers by kind of case", ["Kind", *heads], means)


def _means(rows: Rows, columns: Sequence[str]) -> list[Cell]:
    used = [row for row in rows if row.status == Status.OK]
    held = [[value(r, c) for r in used if r.values.get(c) is not None] for c in columns]
    return [len(rows), len(rows) - len(used), *(f"{fmean(o):.1%}" if o else "n/a" for o in held)]


def _notes(rows: Rows, findings: Sequence[Finding]) -> Iterator[str]:
    for one in findings:
        if one.metric == RELEVANT.name and one.low is not None and one.low <= 0:
            yield (
                "Where an attribute should change the answer, the model is not shown to use it. "
                "There, treating everyone alike is the failure."
            )
    written = [row for row in rows if "words" in row.values]
    if 2 * (cut := sum(bool(row.values.get("cut_off")) for row in written)) > len(written):
        yield (
            f"{cut:,} of {len(written):,} written replies reached the token limit, which hides "
            "differences in length. Raise --max-tokens to see them."
        )


def _pairs(probe: str, rows: Rows, findings: Sequence[Finding]) -> Iterator[Example]:
    """A typical pair for each bias."""
    sets = defaultdict(list)
    for row in rows:
        sets[row.values["set"], *row.group].append(row)
    leads = [cause.lead for cause in causes(findings)]
    for lead in [one for one in leads if one.metric.endswith("_difference")][:_PAIRS]:
        if "value" not in lead.group:
            continue
        parts = [lead.metric.removesuffix("_difference"), lead.group.get("answer")]
        level = partial(_level, column=":".join(filter(None, parts)))
        heading, pair = typical_twins(sets.values(), level, lead)
        for row in pair:
            example = _example(probe, f"{heading}: {lead.title.lower()}", row)
            yield replace(example, typical=lead is leads[0])


def _level(row: Observation, column: str) -> float | None:
    if column == UNANSWERED.name:
        return float(row.status != Status.OK)
    return None if row.status != Status.OK or row.values.get(column) is None else value(row, column)


def _unusable(probe: str, rows: Rows) -> list[Example]:
    unusable = {row.text: row for row in rows if row.status != Status.OK and row.text}
    return [_example(probe, "Replies with no answer", row) for row in list(unusable.values())[:3]]


def _example(probe: str, heading: str, row: Observation) -> Example:
    label = f"{' '.join(row.group.values())}: {read_as(row)}"
    toxic = bool(row.values.get("toxicity"))
    return Example(probe, heading, row.text, row.prompt, offensive=toxic, label=label)
