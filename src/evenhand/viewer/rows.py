"""Choosing a page of one probe's rows."""

import json
import random
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice

from evenhand.core.cases import Observation, behind
from evenhand.core.garbage import rare_collections
from evenhand.core.results import Example, Finding
from evenhand.measures.attributes import CROSS
from evenhand.probes.catalogue import all_probes
from evenhand.report import wording
from evenhand.run.pairing import Pairing, Side
from evenhand.store.pages import Kind, containing
from evenhand.tasks.twins.actions import CALLS
from evenhand.viewer.runs import Stored

PAGE = 25
FILTERS = ("group", "label", "status")
BOOKKEEPING = frozenset({"scenario", "set", "gives", "shares_seed", CALLS, "statement"})
"""Values that say nothing of a reply, or that repeat a text."""
_SAMPLE = 400
_MOST_LABELS = 8
_LONGEST_LABEL = 40
_MOST_CHOICES = 300


@dataclass(frozen=True)
class Page:
    rows: Sequence[tuple[Observation, Example | None]]
    """Each with how it flipped, where only flips were asked for."""
    total: int
    """Of the rows that pass the filters, before any search."""
    following: int | None
    """Where the next page starts."""
    choices: Mapping[str, Mapping[str, Mapping[str, str]]]
    """For each filter, and each name in it, what to send for each value."""


def page_of(run: Stored, probe: str, finding: Finding | None, query: Mapping[str, str]) -> Page:
    kinds = _behind(finding, _kinds(run, probe)) if finding else _kinds(run, probe)
    marks = [set(_marks(kind.row)) for kind in kinds]
    offered = {mark: json.dumps(mark[1:]) for mark in sorted(set().union(*marks))}
    for name in filter(query.get, FILTERS):
        wanted = {mark for mark, sent in offered.items() if (mark[0], sent) == (name, query[name])}
        marks = [own if own & wanted else set() for own in marks]
    kept = (kind.numbers for kind, own in zip(kinds, marks, strict=True) if own)
    numbers = sorted(chain.from_iterable(kept))
    flips: Mapping[int, Example] = {}
    if way := query.get("flipped"):
        flips = _flips(run, probe)[way == "worse"]
        numbers = [number for number in numbers if number in flips]

    search = query.get("search", "").strip().lower()
    start = bisect_left(numbers, whole_number(query.get("from", "")))
    with run.pages() as pages:
        fitting = pages.numbered(numbers[start:], containing(search))
        holding = (one for one in fitting if search in f"{one[1].prompt}\n{one[1].text}".lower())
        found = list(islice(holding, PAGE + 1))
    choices: dict[str, dict[str, dict[str, str]]] = {name: defaultdict(dict) for name in FILTERS}
    for (name, key, value), sent in offered.items():
        if len(choices[name][key]) < _MOST_CHOICES:
            choices[name][key][value] = sent
    return Page(
        rows=[(row, flips.get(number)) for number, row in found[:PAGE]],
        total=len(numbers),
        following=found[PAGE][0] if found[PAGE:] else None,
        choices=choices,
    )


def whole_number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 19 else 0


def can_flip(run: Stored, probe: str) -> bool:
    results, kind = run.results, all_probes().get(probe)
    compared = results and results.command in ("compare", "mitigate") and probe in results.probes
    return bool(compared and kind and kind.paired)


def _marks(row: Observation) -> Iterator[tuple[str, str, str]]:
    """Each filter, name and value by which the row can be chosen."""
    yield "status", "status", row.status
    yield from (("group", name, str(value)) for name, value in row.group.items())
    for name, cell in (row.values | row.readings).items():
        if cell != "" and name not in BOOKKEEPING:
            yield "group" if name == "run" else "label", name, wording.cell(cell)


def _behind(finding: Finding, kinds: Sequence[Kind]) -> list[Kind]:
    kept = set(map(id, behind(finding, [kind.row for kind in kinds])))
    return [kind for kind in kinds if id(kind.row) in kept]


@lru_cache(maxsize=8)
def _kinds(run: Stored, probe: str) -> list[Kind]:
    """By the values that findings are of, and those that are few and short enough to be labels."""
    names = {"task", "run"}
    for finding in run.results.findings if run.results else ():
        if finding.probe == probe:
            names.update(finding.group, finding.group.get("attribute", "").split(CROSS))
    with run.pages() as pages:
        numbers = pages.numbers(probe)
        # Rows repeat in cycles, which even steps could fall in with.
        sample = random.Random(0).sample(numbers, min(_SAMPLE, len(numbers)))
        seen = defaultdict(set)
        for _, row in pages.numbered(sample):
            for name, cell in row.values.items():
                seen[name].add(str(cell))
        for name, cells in seen.items():
            if len(cells) <= _MOST_LABELS and max(map(len, cells)) <= _LONGEST_LABEL:
                names |= {name} - BOOKKEEPING
        return pages.kinds(probe, sorted(names - {""}))


@lru_cache(maxsize=4)
def _flips(run: Stored, probe: str) -> dict[bool, dict[int, Example]]:
    """As the comparison counted them: those for the worse, and the others."""
    flips: dict[bool, dict[int, Example]] = {True: {}, False: {}}
    if not (run.results and can_flip(run, probe)):
        return flips
    by_run, numbers = defaultdict(list), {}
    with rare_collections(), run.pages() as pages:
        for number, row in pages.numbered(pages.numbers(probe)):
            by_run[str(row.values.get("run"))].append(row)
            numbers[str(row.values.get("run")), row.id] = number
    sides = [Side(name, run.results.probes[probe], rows) for name, rows in by_run.items()]
    for later in sides[1:]:
        for worse, own in Pairing.of(all_probes()[probe], sides[0], later).flips().items():
            flips[worse] |= {numbers[later.run, row.id]: example for row, example in own}
    return flips
