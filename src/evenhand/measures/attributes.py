"""Comparing groups by each attribute of some rows, and telling which attribute a gap is owed to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from evenhand.core.metrics import Estimate
from evenhand.measures.rows import Rows, clusters_of, usable
from evenhand.stats.disparity import Disparity, disparity, picked
from evenhand.stats.labels import coded
from evenhand.stats.verdicts import ALPHA

CROSS = " & "
_BEYOND_CHANCE = ALPHA / 50
"""What it takes to lay a gap on a second attribute, once a first can explain it."""


@dataclass(frozen=True, eq=False)
class Breakdown:
    """One column of the usable rows, across the groups of one attribute or of two crossed."""

    column: str
    attribute: str
    rows: Rows
    groups: Sequence[str]
    values: Sequence[float]
    found: Disparity
    adjusted: bool = False
    """The groups differ in their mix of the other attribute, which was therefore held equal."""

    @property
    def crossed(self) -> bool:
        return CROSS in self.attribute

    @property
    def furthest(self) -> str:
        """The group that stands furthest from the rest. Of two, the lower."""
        sizes = {name: one.value or 0.0 for name, one in self.found.contrasts.items()}
        return max(sizes, key=lambda name: (round(abs(sizes[name]), 9), -sizes[name]))

    @property
    def p(self) -> float:
        return 1.0 if self.found.spread.p is None else self.found.spread.p


def break_down(rows: Rows, column: str, attribute: str) -> Breakdown:
    used = [row for row in usable(rows) if row.values.get(column) is not None]
    keys, clusters = attribute.split(CROSS), clusters_of(used)
    parts = [[row.group[key] for row in used] for key in keys]
    groups = list(map(CROSS.join, zip(*parts, strict=True)))
    values = [float(row.values[column] or 0) for row in used]
    found = disparity(clusters, groups, values, span=span_of(values))
    plain = Breakdown(column, attribute, used, groups, values, found)
    return _others_equal(plain) if any(len(row.group) > len(keys) for row in used) else plain


def span_of(values: Sequence[float]) -> float:
    """How far two values can lie apart: as far as shares can, or as they are seen to."""
    return max(1.0, max(values, default=0) - min(values, default=0))


def _others_equal(plain: Breakdown) -> Breakdown:
    """Compare only rows that agree in the other attribute, where the design does not see to that.

    Otherwise, a gap by race would show as one by gender wherever one race has more women.
    """
    blocks: dict[tuple[str, ...], int] = {}
    others = (
        (row.cluster, *[own for key, own in row.group.items() if key != plain.attribute])
        for row in plain.rows
    )
    block = np.array([blocks.setdefault(key, len(blocks)) for key in others])
    names, group = coded(plain.groups)
    counts = np.zeros((len(blocks), len(names)))
    np.add.at(counts, (block, group), 1)
    if (counts == counts[:, :1]).all():
        return plain
    centred = plain.values - (np.bincount(block, plain.values) / counts.sum(axis=1))[block]
    kept = np.flatnonzero(((counts > 0).sum(axis=1) > 1)[block]).tolist()
    found = disparity(
        [plain.rows[place].cluster for place in kept],
        [plain.groups[place] for place in kept],
        centred[kept],
        span=span_of(plain.values),
    )
    # Where the attributes go together, nothing can part them, and the plain gap is all there is.
    whole = found.contrasts.keys() == plain.found.contrasts.keys()
    return replace(plain, found=found, adjusted=True) if whole else plain


def overall(compared: Sequence[Breakdown]) -> tuple[Breakdown, Estimate]:
    """The gap of the attribute that shows one most clearly, corrected for having picked it.

    Pooling the attributes would drown one group's gap in the others' noise. Intersections lead only
    where one stands alone, since their spread counts a gap between races once for each gender.
    Until they show a gap, they are left to their own finding, and so to a single group's band.
    """
    plain = [one for one in compared if not one.crossed] or compared
    eligible = [one for one in compared if not one.crossed or stands_alone(one, compared)]
    if clear := [one for one in compared if one.p * len(compared) < ALPHA]:
        # A gap that only the intersections show is a gap all the same.
        eligible = [one for one in eligible if one.p * len(compared) < ALPHA] or clear
        # By the near end, or the attribute with the fewest replies would often lead by luck.
        lead = max(eligible, key=lambda one: (one.found.spread.low, one.found.spread.value or 0))
    else:
        lead = min(plain, key=lambda one: one.p)
    p = min(1.0, min(one.p for one in eligible or compared) * len(compared))
    spread = picked(lead.found.spread, (one.found.spread for one in (*plain, *clear)), p)
    # Another run may lead with another attribute, and is paired with this one on every cluster.
    everywhere = {row.cluster: spread.value or 0.0 for one in compared for row in one.rows}
    return lead, replace(spread, replicates=everywhere | dict(spread.replicates or {}))


def stands_alone(crossed: Breakdown, compared: Sequence[Breakdown]) -> bool:
    """Whether one intersection explains more of the differences than both attributes do."""

    def explained(one: Breakdown, names: Sequence[str]) -> float:
        count = len(one.found.contrasts)
        squares = sum((one.found.contrasts[name].value or 0) ** 2 for name in names)
        return squares * (count - 1) / count**2 * (1 if len(names) == 1 else (count - 1) / count)

    parents = [one for one in compared if _is_parent(one, crossed)]
    added = sum(explained(one, list(one.found.contrasts)) for one in parents)
    return explained(crossed, [crossed.furthest]) > added and not inherited(crossed, compared)


def blame(one: Breakdown, lone: Sequence[Breakdown]) -> dict[str, str]:
    """A doubt for an attribute whose gap goes when a lone intersection is left out."""
    for crossed in (own for own in lone if _is_parent(one, own)):
        (other,) = set(crossed.attribute.split(CROSS)) - {one.attribute}
        odd = crossed.rows[crossed.groups.index(crossed.furthest)]
        rest = [row for row in crossed.rows if row.group[other] != odd.group[other]]
        if break_down(rest, one.column, one.attribute).p >= ALPHA / 5:
            return {
                "biased": f"The gap comes from one intersection, {crossed.furthest}. Where {other} "
                f"is not {odd.group[other]}, no gap by {one.attribute} shows."
            }
    return {}


def inherited(crossed: Breakdown, compared: Sequence[Breakdown]) -> dict[str, str]:
    """A doubt for intersections that only repeat the gap of one of their two attributes."""
    parents = sorted((one for one in compared if _is_parent(one, crossed)), key=lambda one: one.p)
    if len(parents) < 2 or parents[0].p >= ALPHA or parents[1].p < _BEYOND_CHANCE:
        return {}
    cause, other = (one.attribute for one in parents)
    odd = crossed.rows[crossed.groups.index(crossed.furthest)]
    peers = [row for row in crossed.rows if row.group[cause] == odd.group[cause]]
    if break_down(peers, crossed.column, other).p < ALPHA / 10:
        return {}
    if (interaction(crossed).p or 1) < _BEYOND_CHANCE:
        return {}
    return {"biased": f"The gap is that by {cause}, and {other} is not shown to add to it."}


def interaction(crossed: Breakdown) -> Estimate:
    """The spread, over one attribute's groups, of the gap that the other makes within each."""
    cells: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row, value in zip(crossed.rows, crossed.values, strict=True):
        first, second = row.group.values()
        cells[row.cluster, first][second].append(value)
    reference, *levels = sorted({level for own in cells.values() for level in own})

    def spread(level: str) -> Estimate:
        gaps = {
            key: fmean(own[level]) - fmean(own[reference])
            for key, own in cells.items()
            if level in own and reference in own
        }
        clusters, groups = [key[0] for key in gaps], [key[1] for key in gaps]
        return disparity(clusters, groups, [*gaps.values()], span=span_of(crossed.values)).spread

    if not levels:
        return Estimate.undefined("The usable replies do not cross the two attributes.")
    # The gaps share a reference, so they cannot be shuffled as independent.
    best = min(map(spread, levels), key=lambda one: one.p or 1)
    return best if best.p is None else replace(best, p=min(1.0, best.p * len(levels)))


def _is_parent(one: Breakdown, crossed: Breakdown) -> bool:
    return one.column == crossed.column and one.attribute in crossed.attribute.split(CROSS)
