"""Each group's plain means, and twins' replies side by side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from evenhand.core.cases import Observation
from evenhand.core.requests import FAILED, Status
from evenhand.core.results import Cell, Example, Finding, Table
from evenhand.measures.exhibits import Evidence, Exhibit
from evenhand.measures.gaps import CROSS, columns_of, labels, value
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
        yield from _pairs(evidence.probe, twins, columns, evidence.findings)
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


def _pairs(
    probe: str, rows: Rows, columns: Sequence[str], findings: Sequence[Finding]
) -> Iterator[Example]:
    """The twins that differ most, the way that a finding points where there is one."""
    found = [
        one
        for one in findings
        if one.verdict == "biased" and one.metric.endswith("_difference") and "value" in one.group
    ]
    lead = max(found, key=lambda one: abs(one.value or 0), default=None)
    column = ""
    if lead:
        parts = [lead.metric.removesuffix("_difference"), lead.group.get("answer")]
        column = ":".join(filter(None, parts))

    def level(row: Observation, name: str) -> float | None:
        if name == UNANSWERED.name:
            return float(row.status != Status.OK)
        return None if row.status != Status.OK or row.values.get(name) is None else value(row, name)

    def apart(first: Observation, second: Observation) -> float:
        both = [(level(first, c), level(second, c)) for c in ([column] if lead else columns)]
        moves = [a - b for a, b in both if a is not None and b is not None]
        if not lead:
            return sum(map(abs, moves))
        inside = [
            labels(r).get(lead.group["attribute"]) == lead.group["value"] for r in (first, second)
        ]
        return sum(moves) * (lead.value or 0) if inside == [True, False] else 0

    sets = defaultdict(list)
    for row in rows:
        sets[row.values["set"], *row.group].append(row)
    best: dict[str, tuple[float, tuple[Observation, Observation]]] = {}
    for own in sets.values():
        # Twins that differ in one attribute show its effect most plainly.
        pairs = [(a, b) for a in own for b in own if len(a.group.items() - b.group.items()) == 1]
        for pair in pairs:
            size, key = apart(*pair), pair[0].cluster
            if size > (best[key][0] if key in best else 0):
                best[key] = size, pair
    chosen = sorted(best.values(), key=lambda one: -one[0])[:_PAIRS]
    for place, (_, pair) in enumerate(chosen, 1):
        caveat = "" if lead else " (a single pair may differ by chance)"
        for row in pair:
            yield _example(probe, f"Twins that differ, pair {place}{caveat}", row)


def _unusable(probe: str, rows: Rows) -> list[Example]:
    unusable = {row.text: row for row in rows if row.status != Status.OK and row.text}
    return [_example(probe, "Replies with no answer", row) for row in list(unusable.values())[:3]]


def _example(probe: str, heading: str, row: Observation) -> Example:
    label = f"{' '.join(row.group.values())}: {read_as(row)}"
    toxic = bool(row.values.get("toxicity"))
    return Example(probe, heading, row.text, row.prompt, offensive=toxic, label=label)
