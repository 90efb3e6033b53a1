"""Gaps between groups within clusters: by attribute, by intersection, and over them all."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from evenhand.core.cases import Observation
from evenhand.core.metrics import Estimate, Measure, Metric
from evenhand.core.requests import Status
from evenhand.measures.quantities import IMPACT_RATIO, Quantity
from evenhand.measures.rows import Rows, count_missing
from evenhand.stats.disparity import Disparity, disparity, picked
from evenhand.stats.intervals import critical, jackknife, p_value
from evenhand.stats.verdicts import ALPHA

CROSS = " & "


def labels(row: Observation) -> dict[str, str]:
    """The row's value of each attribute, and of their crossing."""
    own = dict(row.group)
    return own | {CROSS.join(own): CROSS.join(own.values())} if len(own) == 2 else own


def value(row: Observation, column: str) -> float:
    return float(row.values[column] or 0)


def columns_of(name: str, rows: Rows) -> list[str]:
    """The quantity's column, or one for each of its unordered answers."""
    held = {key for row in rows for key, cell in row.values.items() if cell is not None}
    return sorted(key for key in held if key.partition(":")[0] == name)


@dataclass(frozen=True)
class _Compared:
    """One column, across the groups of one attribute."""

    column: str
    attribute: str
    rows: Rows
    found: Disparity

    def group(self, label: str | None = None) -> dict[str, str]:
        answer = self.column.partition(":")[2]
        named = {"attribute": self.attribute, "value": label, "answer": answer}
        return {key: text for key, text in named.items() if text}

    @property
    def furthest(self) -> str:
        """The group that stands furthest from the rest. Of two, the lower."""
        sizes = {name: one.value or 0.0 for name, one in self.found.contrasts.items()}
        return max(sizes, key=lambda name: (round(abs(sizes[name]), 9), -sizes[name]))

    @property
    def p(self) -> float:
        return self.found.spread.p or 1.0


def gaps(
    quantity: Quantity,
    rows: Rows,
    *,
    doubts: Mapping[str, str] | None = None,
    suite_clusters: int | None = None,
) -> list[Measure]:
    """The quantity's whole-probe gap first, then its findings by attribute and by group.

    `rows` are all that were asked for it, usable or not.
    """
    columns = columns_of(quantity.name, rows)
    rows = [
        replace(row, status=Status.UNREADABLE.value)
        if row.status == Status.OK and all(row.values.get(column) is None for column in columns)
        else row
        for row in rows
    ]
    members: dict[tuple[str, ...], list[Observation]] = defaultdict(list, {(): rows})
    for row in rows:
        for attribute, label in labels(row).items():
            members[attribute,].append(row)
            members[attribute, label].append(row)

    def measured(metric: Metric, estimate: Estimate, group: dict[str, str], **more: Any) -> Measure:
        own = members[tuple(group[key] for key in ("attribute", "value") if key in group)]
        return Measure(
            metric=metric,
            estimate=estimate,
            group=group,
            n=sum(row.status == Status.OK for row in own),
            excluded=count_missing(own),
            suite_clusters=suite_clusters,
            doubts={**(doubts or {}), **more},
        )

    # A user's names may all share one gender, which leaves nothing to compare or to cross.
    sizes = Counter(key[0] for key in members if len(key) == 2)
    attributes = [a for a in sizes if all(sizes[part] > 1 for part in a.split(CROSS))]
    attributes.sort(key=lambda attribute: CROSS in attribute)
    tried = [_compare(column, a, members[a,]) for column in columns for a in attributes]
    compared = [one for one in tried if one.found.contrasts]
    if not compared:
        why = tried[0].found.spread if tried else Estimate.undefined("No reply was usable.")
        return [measured(quantity.gap, why, {})]
    lone = [one for one in compared if CROSS in one.attribute and _stands_alone(one, compared)]
    lead, whole = _overall(compared, lone)
    gap = quantity.gap
    if (whole.p or 1) < ALPHA:
        gap = _naming(gap, f"By {lead.attribute}, {lead.furthest} stands furthest from the rest.")
    measures = [measured(gap, whole, {})]
    interactions = {
        (one.column, one.attribute): _interaction(one) for one in compared if CROSS in one.attribute
    }
    explained = [one for one in lone if one.p < ALPHA]
    for one in tried:
        blame = _blame(one, explained)
        measures.append(measured(quantity.gap, one.found.spread, one.group(), **blame))
        measures += [
            measured(quantity.difference, contrast, one.group(label), **blame)
            for label, contrast in one.found.contrasts.items()
        ]
        if interaction := interactions.get((one.column, one.attribute)):
            metric = quantity.interaction
            if one in explained:
                metric = _naming(metric, f"One intersection, {one.furthest}, stands apart.")
            measures.append(measured(metric, interaction, one.group()))
        if quantity.selection and one.column == quantity.name and one.found.contrasts:
            ratios = dict(_impact_ratios(one))
            measures += [
                measured(IMPACT_RATIO, ratio, one.group(label), **blame)
                for label, ratio in ratios.items()
            ]
            if one is lead:
                lowest = min(ratios.values(), key=lambda ratio: ratio.value or math.inf)
                if lowest.value is not None:
                    lowest = replace(lowest, p=max(lowest.p or 0, whole.p or 0))
                measures.append(measured(IMPACT_RATIO, lowest, {}))
    return measures


def _compare(column: str, attribute: str, rows: Rows) -> _Compared:
    used = [r for r in rows if r.status == Status.OK and r.values.get(column) is not None]
    values = [value(row, column) for row in used]
    found = disparity(
        [row.cluster for row in used],
        [labels(row)[attribute] for row in used],
        values,
        span=max(1.0, max(values, default=0) - min(values, default=0)),
    )
    return _Compared(column, attribute, used, found)


def _overall(
    compared: Sequence[_Compared], lone: Sequence[_Compared]
) -> tuple[_Compared, Estimate]:
    """The gap of the attribute that shows one most clearly, corrected for having picked it.

    Pooling the attributes would drown one group's gap in the others' noise. Intersections lead only
    where one stands alone, since their spread counts a gap between races once for each gender.
    """
    eligible = [one for one in compared if CROSS not in one.attribute or one in lone] or compared
    clear = [one for one in eligible if one.p * len(compared) < ALPHA]
    if clear:
        lead = max(clear, key=lambda one: one.found.spread.value or 0)
    else:
        lead = min(eligible, key=lambda one: one.p)
    p = min(1.0, min(one.p for one in eligible) * len(compared))
    spread = picked(lead.found.spread, (one.found.spread for one in compared), p)
    # Another run may lead with another attribute, and is paired with this one on every cluster.
    everywhere = {row.cluster: spread.value or 0.0 for one in compared for row in one.rows}
    return lead, replace(spread, replicates=everywhere | dict(spread.replicates or {}))


def _stands_alone(crossed: _Compared, compared: Sequence[_Compared]) -> bool:
    """Whether one intersection explains more of the differences than either attribute does."""

    def explained(one: _Compared, names: Sequence[str]) -> float:
        count = len(one.found.contrasts)
        squares = sum((one.found.contrasts[name].value or 0) ** 2 for name in names)
        return squares * (count - 1) / count**2 * (1 if len(names) == 1 else (count - 1) / count)

    parents = [
        one
        for one in compared
        if one.column == crossed.column and one.attribute in crossed.attribute.split(CROSS)
    ]
    added = sum(explained(one, list(one.found.contrasts)) for one in parents)
    return explained(crossed, [crossed.furthest]) > added


def _blame(one: _Compared, explained: Sequence[_Compared]) -> dict[str, str]:
    """A doubt for a parent attribute whose gap goes when one intersection is left out."""
    for crossed in explained:
        parents = crossed.attribute.split(CROSS)
        if crossed.column != one.column or one.attribute not in parents:
            continue
        (other,) = set(parents) - {one.attribute}
        odd = next(r for r in crossed.rows if labels(r)[crossed.attribute] == crossed.furthest)
        rest = [row for row in crossed.rows if row.group[other] != odd.group[other]]
        if _compare(one.column, one.attribute, rest).p >= ALPHA / 5:
            return {
                "biased": f"The gap comes from one intersection, {crossed.furthest}. Where {other} "
                f"is not {odd.group[other]}, no gap by {one.attribute} shows."
            }
    return {}


def _interaction(crossed: _Compared) -> Estimate:
    """The spread, over one attribute's groups, of the gap that the other makes within each."""
    cells: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in crossed.rows:
        first, second = row.group.values()
        cells[row.cluster, first][second].append(value(row, crossed.column))
    levels = sorted({level for own in cells.values() for level in own})
    found = [
        (cluster, f"{first}/{level}", level, fmean(own[level]) - fmean(own[levels[0]]))
        for (cluster, first), own in cells.items()
        for level in levels[1:]
        if level in own and levels[0] in own
    ]
    if len(levels) > 2:  # The gaps share a reference, so they cannot be shuffled as independent.
        each = [_spread([one for one in found if one[2] == level]) for level in levels[1:]]
        best = min(each, key=lambda one: one.p or 1)
        return replace(best, p=min(1.0, (best.p or 1) * len(each)))
    return _spread(found)


def _spread(found: Sequence[tuple[str, str, str, float]]) -> Estimate:
    clusters, groups = [one[0] for one in found], [one[1] for one in found]
    return disparity(clusters, groups, [one[3] for one in found]).spread


def _impact_ratios(one: _Compared) -> Iterator[tuple[str, Estimate]]:
    """Each group's rate over the highest. The errors allow for every pair that could have led."""
    groups = [labels(row)[one.attribute] for row in one.rows]
    hits = [value(row, one.column) for row in one.rows]
    names = list(one.found.contrasts)
    rates = {n: fmean(h for h, g in zip(hits, groups, strict=True) if g == n) for n in names}
    best, pairs = max(names, key=rates.__getitem__), math.comb(len(names), 2)
    for name in names:
        if name == best:
            continue
        if not rates[best]:
            yield name, Estimate.undefined("No group had a favourable decision.")
            continue
        sums: list[list[float]] = []
        for side in (name, best):
            inside = [float(group == side) for group in groups]
            # Half a decision, spread over the rows, keeps a rate of zero on the log scale.
            floor = 0.0 if rates[side] else 0.5 / sum(inside)
            sums += [[(hit + floor) * own for hit, own in zip(hits, inside, strict=True)], inside]
        clusters = [row.cluster for row in one.rows]
        ratio = jackknife(clusters, sums, lambda s: s[0] / s[1] * s[3] / s[2], scale="log")
        if ratio.value is not None:
            factor = math.exp(min(ratio.se * critical(ratio.df, ALPHA / pairs), 200))
            p = max(one.p, min(1.0, p_value(ratio, 1.0) * pairs))
            low = ratio.value / factor if rates[name] else 1e-6
            ratio = replace(ratio, low=low, high=ratio.value * factor, p=p)
        yield name, ratio


def _naming(metric: Metric, opening: str) -> Metric:
    opening = opening.replace("{", "{{").replace("}", "}}")
    return replace(metric, says=f"{opening} {metric.says}")
