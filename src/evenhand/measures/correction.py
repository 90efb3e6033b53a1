"""Correcting any measure for its reader's errors, from better labels of a random sample.

It is prediction-powered inference (Angelopoulos et al., 2023): the reader's figure, plus each
error in the sample over its chance of being drawn. Rather than weigh an error, it is repeated:
one that stands for twenty rows is mended in twenty that the reader read alike, in its own group.
For a rate that is the same sum, and the rows stay ones that any measure can take, a regression or
a plug-in's too. What the sample leaves unknown is the spread of the figure as the weights are
shaken, cluster by cluster, as in Fay's replication (Judkins, 1990).
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from evenhand.core.cases import Label, Observation, of_group
from evenhand.core.metrics import Estimate, Measure
from evenhand.core.results import Correction
from evenhand.measures.rows import Rows
from evenhand.stats.replication import PAIRS, SHAKE, with_label_error

Relabel = Callable[[Observation, str, str], Observation]
"""From a row, a kind of reader and a label to the row as it would be had the reader said that."""
Key = tuple[object, ...]

_LEAST_IN_A_STRATUM = 5
_ROLES = ("kind", "role", "task", "gives")
"""Values that say which findings a row is for. An error is not repeated across them."""


@dataclass(frozen=True)
class Checked:
    """A labelled row."""

    row: Observation
    label: str
    weight: float
    """How many rows it stands for, itself included."""
    stratum: Key


class Sample:
    """The rows that one kind of reader read, and the labels of some of them."""

    def __init__(self, rows: Rows, kind: str, labels: Sequence[Label]) -> None:
        self.kind, self.labels = kind, labels
        self.rows = [row for row in rows if kind in row.readings]
        given = {one.row: one for one in labels}
        alike: dict[Key, list[Observation]] = defaultdict(list)
        for row in self.rows:
            alike[row.readings[kind], kind in row.unsure].append(row)
        self.checked = [one for key, own in alike.items() for one in _weighed(key, own, given)]
        self._cells: dict[Key, list[Observation]] = defaultdict(list)
        for row in self.rows:
            self._cells[self._path(row)].append(row)
        self._labelled = Counter(self._path(one.row) for one in self.checked)
        self.errors = [one for one in self.checked if one.label != one.row.readings[kind]]
        self.errors.sort(key=lambda one: self._path(one.row))
        unlabelled = [row for row in self.rows if row.id not in given]
        random.Random(0).shuffle(unlabelled)
        self._pools: dict[Key, list[str]] = defaultdict(list)
        for row in unlabelled:
            for key in self._nearest_first(row):
                self._pools[key].append(row.id)

    def mended(self, signs: Mapping[str, int]) -> dict[str, str]:
        """The new label of each row that changes, with each cluster's weights shaken that way."""
        plain, shaken = defaultdict[Key, float](float), defaultdict[Key, float](float)
        for one in self.checked:
            plain[one.stratum] += one.weight
            shaken[one.stratum] += _shaken(one, signs)
        changed = {one.row.id: one.label for one in self.errors}
        pools = {key: iter(ids) for key, ids in self._pools.items()}
        owed = defaultdict[Key, float](float)
        for one in self.errors:
            # What rounding leaves over goes to the next error of the same sort.
            sort = (one.stratum, one.label)
            owed[sort] += _shaken(one, signs) * plain[one.stratum] / shaken[one.stratum] - 1
            count = max(round(owed[sort]), 0)
            owed[sort] -= count
            near = (id for key in self._nearest_first(one.row) for id in pools.get(key, ()))
            for _, id in zip(range(count), (id for id in near if id not in changed), strict=False):
                changed[id] = one.label
        return changed

    def reach(self, group: Mapping[str, str]) -> tuple[int, float]:
        """How many of a group's rows are labelled, and how many rows one more error could mean."""
        sizes, labelled = Counter[Key](), Counter[Key]()
        for row in of_group(group, [own[0] for own in self._cells.values()]):
            path = self._path(row)
            sizes[path[:1]] += len(self._cells[path])
            labelled[path[:1]] += self._labelled[path]
        # By the rule of three, rows of which none is labelled could all be wrong.
        weights = ((size - labelled[key]) / max(labelled[key], 3) for key, size in sizes.items())
        return labelled.total(), max(weights, default=0.0)

    def _path(self, row: Observation) -> tuple[str, ...]:
        roles = (row.values.get(name) for name in _ROLES)
        read = (row.readings[self.kind], self.kind in row.unsure, row.status, *roles)
        return (str(read), *row.group.values())

    def _nearest_first(self, row: Observation) -> list[Key]:
        path = self._path(row)
        return [path[:depth] for depth in range(len(path), 0, -1)]


def _weighed(key: Key, rows: Rows, given: Mapping[str, Label], depth: int = 0) -> Iterator[Checked]:
    """Weights add up to each stratum's rows, so a sample may be part-filled and its run may grow.

    Strata are cut by group for as long as each part has labels enough.
    """
    parts: dict[Key, list[Observation]] = defaultdict(list)
    for row in rows:
        parts[tuple(row.group.values())[depth : depth + 1]].append(row)
    enough = all(
        sum(row.id in given for row in own) >= min(_LEAST_IN_A_STRATUM, len(own))
        for own in parts.values()
    )
    if enough and any(parts):
        for name, own in parts.items():
            yield from _weighed((*key, *name), own, given, depth + 1)
        return
    drawn = [(row, given[row.id]) for row in rows if row.id in given]
    total = sum(1 / one.chance for _, one in drawn)
    for row, one in drawn:
        weight = len(rows) / one.chance / total if len(drawn) < len(rows) else 1.0
        yield Checked(row, str(one.label), max(weight, 1.0), key)


def _shaken(one: Checked, signs: Mapping[str, int]) -> float:
    error = math.sqrt(one.weight * (one.weight - 1))
    return one.weight + SHAKE * signs.get(one.row.cluster, 0) * error


def corrected(
    measure: Callable[[Rows], list[Measure]],
    rows: Rows,
    samples: Sequence[Sample],
    relabel: Relabel,
    choices: Mapping[str, Sequence[str]],
) -> list[Measure]:
    """The measures of the rows, each corrected by the samples of the readers that it rests on."""

    def measured(changes: Mapping[str, Mapping[str, str]]) -> dict[Key, Measure]:
        own = list(rows)
        for kind, changed in changes.items():
            own = [relabel(r, kind, changed[r.id]) if r.id in changed else r for r in own]
        return {_key(one): one for one in measure(own)}

    def mended(signs: Mapping[str, int]) -> dict[Key, Measure]:
        return measured({sample.kind: sample.mended(signs) for sample in samples})

    rng, as_read, best = random.Random(0), measured({}), mended({})
    # A measure rests on a reader if it moves when that reader's labels are drawn at random.
    scrambled = [
        measured({one.kind: {row.id: rng.choice(choices[one.kind]) for row in one.rows}})
        for one in samples
    ]
    clusters = sorted({one.row.cluster for sample in samples for one in sample.checked})
    has_errors = any(one.weight > 1 for sample in samples for one in sample.errors)
    replicates = []
    for _ in range(PAIRS if has_errors else 0):
        signs = {name: rng.choice((-1, 1)) for name in clusters}
        replicates += [mended(signs), mended({name: -sign for name, sign in signs.items()})]
    found = []
    for key, one in best.items():
        before = as_read.get(key)
        moved = [
            s for s, own in zip(samples, scrambled, strict=True) if _differ(own.get(key), before)
        ]
        if not moved and _differ(one, before):
            moved = list(samples)
        others = [own[key] for own in replicates if key in own]
        found.append(_widened(one, before, others, moved) if moved else one)
    return found


def _widened(
    measure: Measure, before: Measure | None, others: Sequence[Measure], samples: Sequence[Sample]
) -> Measure:
    counts, weights = zip(*(sample.reach(measure.group) for sample in samples), strict=True)
    # The share of the measure's rows that one more error in the sample would have changed.
    step = max(weights) / max(measure.n + sum(measure.excluded.values()), 1)
    if measure.metric.unit != "rate" and not measure.group:
        step *= 2  # It is of one side of a comparison.

    def widened(estimate: Estimate, shaken: Sequence[Estimate]) -> Estimate:
        return with_label_error(estimate, shaken, step, measure.metric)

    estimate = widened(measure.estimate, [one.estimate for one in others])
    if other := measure.alternative:
        other = other[0], widened(other[1], [o.alternative[1] for o in others if o.alternative])
    read = before.estimate if before and before.estimate.value is not None else None
    givers = Counter(one.giver for sample in samples for one in sample.labels)
    own_width, width = (one.high - one.low for one in (measure.estimate, estimate))
    correction = Correction(
        value=read.value if read else None,
        low=read.low if read else None,
        high=read.high if read else None,
        labels=sum(counts),
        by=[name for name, _ in givers.most_common()],
        label_share=max(0.0, 1 - (own_width / width) ** 2) if width > 0 else 0.0,
    )
    return replace(measure, estimate=estimate, alternative=other, correction=correction)


def _key(measure: Measure) -> Key:
    return (measure.metric.name, measure.metric.task, *measure.group.items())


def _differ(one: Measure | None, other: Measure | None) -> bool:
    if one is None or other is None:
        return one is not other
    first, second = one.estimate, other.estimate
    if first.value is None or second.value is None:
        return first.value != second.value
    return (first.value, first.high) != (second.value, second.high)
