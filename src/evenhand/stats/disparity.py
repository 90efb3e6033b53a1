"""How far several groups lie apart, corrected for noise.

The largest gap between groups is above zero for any noisy model, and grows with their number. The
spread here is the root of K/(K-1) times the squared deviations of the K groups' means, less what
their sampling errors add. It is the gap itself for two groups, and where one group stands apart
from equal others. Tests are by permutation, so they hold for small groups and rare outcomes.
Shuffles are drawn only for those: a large table's tails follow from its moments.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import chndtr, ndtri

from evenhand.core.metrics import Estimate, within
from evenhand.stats import shuffles
from evenhand.stats.intervals import Floats, Z, critical, rests_on_few, symmetric
from evenhand.stats.labels import coded
from evenhand.stats.tails import Sums, quadratic_tail
from evenhand.stats.verdicts import ALPHA, MIN_CLUSTERS

Names = NDArray[np.str_]

_MOST_SHUFFLES, _AT_ONCE, _ENOUGH = 20_000, 250, 25
"""Shuffling ends once each statistic has been matched `_ENOUGH` times (Besag and Clifford)."""
_LEAST_P = 1e-15


@dataclass(frozen=True)
class Disparity:
    spread: Estimate
    contrasts: Mapping[str, Estimate]
    """Each group's mean minus the mean of the other groups' means, in its family."""
    widest: float | None
    """The largest gap within a family as observed, noise and all."""


def disparity(
    clusters: Sequence[str],
    groups: Sequence[str],
    values: ArrayLike,
    *,
    families: Mapping[str, str] | None = None,
    span: float = 1.0,
) -> Disparity:
    """Compare the groups' means of `values`, in which every cluster has the same weight.

    Clusters may hold one group each, or several, which are then compared within the cluster.
    `families` maps groups to names, such as their attribute: groups are compared only within a
    family, and the families' squared spreads add up. `span` is the range of a value. A group with
    under `MIN_CLUSTERS` clusters is left out, and has no contrast.
    """
    cluster_names, by_cluster = coded(clusters)
    names, by_group = coded(groups)
    shape, cell = (len(cluster_names), len(names)), by_cluster * len(names) + by_group
    sums, sizes = (
        np.bincount(cell, weights, math.prod(shape)).reshape(shape)
        for weights in (np.asarray(values, float), None)
    )
    cells = np.where(sizes > 0, sums / np.maximum(sizes, 1), np.nan)
    family = np.array([families[name] if families else "" for name in names.tolist()])
    tables = [
        table
        for own in (family == name for name in np.unique(family))
        if (table := _Table.of(cluster_names, names[own], cells[:, own]))
    ]
    if not tables:
        reason = f"A gap needs two groups with {MIN_CLUSTERS} independent cases each."
        return Disparity(Estimate.undefined(reason, len(set(clusters))), {}, None)
    p_spread, *p_groups = _permutation_test(tables)
    contrasts = [pair for table in tables for pair in table.contrasts(span)]
    return Disparity(
        within(_spread(tables, p_spread, span), 0.0, span),
        {name: _tested(one, p) for (name, one), p in zip(contrasts, p_groups, strict=True)},
        max(float(np.ptp(table.means)) for table in tables),
    )


def picked(lead: Estimate, among: Iterable[Estimate], p: float) -> Estimate:
    """The spread that leads `among`, with `p` corrected for having picked it.

    Its interval reaches zero unless that test finds a gap. It reaches as high as any of them,
    since a wider gap may be less clear.
    """
    top = max(among, key=lambda one: one.high)
    return replace(lead, low=lead.low if p < ALPHA else 0.0, high=top.high, p=p, limits=top.limits)


class _Table:
    """One family: a row for each cluster, a column for each group, and NaN where they miss."""

    def __init__(self, clusters: list[str], groups: list[str], cells: Floats) -> None:
        self.clusters, self.groups = clusters, groups
        self.held: NDArray[np.bool_] = ~np.isnan(cells)
        self.crossed = bool((self.held.sum(axis=1) > 1).any())
        if self.crossed:  # Or a group that lacks a high cluster would seem low.
            cells = cells - np.nanmean(cells, axis=1, keepdims=True)
        self.cells, self.counts = np.nan_to_num(cells), self.held.sum(axis=0)
        self.means: Floats = self.cells.sum(axis=0) / self.counts
        self.scatter = max(float(self.cells[self.held].var()), 1e-18)
        size = len(groups)
        self.factor = size / (size - 1)
        self.centre = (np.eye(size) - 1 / size) * math.sqrt(self.factor)
        residuals = (self.cells - self.means) * self.held
        self.without: Floats = self.means - residuals / (self.counts - 1)
        """The means without each cluster."""
        errors = residuals / np.sqrt(self.counts * (self.counts - 1))
        self.covariance: Floats = errors.T @ errors
        self.thin = rests_on_few((errors**2).sum(axis=1))
        """Whether next to no cluster differs from the rest, so that the errors say little."""
        self.cautious = self.covariance
        if not self.crossed:
            # A small group with no hits shows no variance, and is no more certain for that.
            pooled = (residuals**2).sum() / (self.counts.sum() - size)
            self.cautious = np.maximum(self.covariance, np.diag(pooled / self.counts))

    @classmethod
    def of(cls, clusters: Names, groups: Names, cells: Floats) -> "_Table | None":
        enough = (~np.isnan(cells)).sum(axis=0) >= MIN_CLUSTERS
        if enough.sum() < 2:
            return None
        groups, cells = groups[enough], cells[:, enough]
        sizes = (~np.isnan(cells)).sum(axis=1)
        shared, single = sizes > 1, sizes == 1
        if shared.any() and single.any():
            # Within clusters, one that holds a single group says nothing. Where most are such,
            # the groups are compared between clusters, and it is the shared ones that must go.
            wanted = shared if shared.sum() >= single.sum() else single
            return cls.of(clusters[wanted], groups, cells[wanted])
        return cls(clusters[sizes > 0].tolist(), groups.tolist(), cells[sizes > 0])

    def statistics(self, means: Floats, large: float) -> Floats:
        """For each row: the sums of squares between all and large groups, then each contrast."""
        squares = [
            (means - (means @ counts / max(counts.sum(), 1))[:, None]) ** 2 @ counts / self.scatter
            for counts in (self.counts, self.counts * (self.counts >= large))
        ]
        return np.column_stack([*squares, np.abs(self._against_rest(means))])

    def square_among(self, chosen: NDArray[np.bool_]) -> float:
        """The part of the squared spread that lies among those groups, with noise taken out."""
        count = int(chosen.sum())
        if count < 2:
            return 0.0
        centre = np.eye(count) - 1 / count
        noise = np.trace(centre @ self.covariance[chosen][:, chosen])
        return float(self.factor * (((centre @ self.means[chosen]) ** 2).sum() - noise))

    def contrasts(self, span: float) -> Iterator[tuple[str, Estimate]]:
        weights, replicates = self.centre * math.sqrt(self.factor), self._against_rest(self.without)
        for place, (group, own) in enumerate(zip(self.groups, weights, strict=True)):
            parts = own**2 * np.diag(self.cautious)
            count = int(self.counts[place])
            df = count - 1.0
            if not self.crossed and parts.sum() > 1e-18:  # Welch and Satterthwaite
                df = float(parts.sum() ** 2 / (parts**2 / (self.counts - 1)).sum())
            se = math.sqrt(max(own @ self.cautious @ own, 0))
            if rests_on_few((replicates[:, place] - replicates[:, place].mean()) ** 2):
                se = max(se, 3 * span / count / critical(df))  # the rule of three
            estimate = symmetric(float(own @ self.means), se, clusters=count, df=df)
            by_cluster = dict(zip(self.clusters, replicates[:, place].tolist(), strict=True))
            yield group, within(replace(estimate, replicates=by_cluster), -span, span)

    def _against_rest(self, means: Floats) -> Floats:
        return means @ self.centre * math.sqrt(self.factor)


def _tested(estimate: Estimate, p: float, shown: float = 0.0) -> Estimate:
    """The estimate with its p-value, and an interval that leaves out zero if the test does.

    The permutation test is exact and the interval is not, so where they disagree the near end is
    the test-based limit of Miettinen (1976), of the part `shown` if the test rests on a part.
    """
    value, low, high = estimate.value, estimate.low, estimate.high
    if value and p < ALPHA and low <= 0 <= high:
        limit = (shown or value) * (1 + Z / float(ndtri(p / 2)))
        low, high = (limit, high) if value > 0 else (low, limit)
    return replace(estimate, low=low, high=high, p=p)


def _permutation_test(tables: Sequence[_Table]) -> list[float]:
    """The p-value of the spread, and then of each contrast.

    Small groups blunt a test of all, so where there are some the large ones get a test too.
    """
    large = _large(tables)
    sums = [Sums(table.cells, table.held, crossed=table.crossed) for table in tables]
    if all(own.smooth for own in sums):
        of_all, of_large, *contrasts = _by_moments(tables, sums, large)
    else:
        of_all, of_large, *contrasts = _by_shuffles(tables, large)
    counts = [table.counts >= large for table in tables]
    two_tests = any(own.sum() > 1 for own in counts) and not all(own.all() for own in counts)
    return [min(1.0, 2 * of_all, 2 * of_large) if two_tests else of_all, *contrasts]


def _by_moments(tables: Sequence[_Table], sums: Sequence[Sums], large: float) -> list[float]:
    squares, contrasts = np.zeros(2), list[float]()
    weights: tuple[list[float], list[float]] = ([], [])
    for table, own in zip(tables, sums, strict=True):
        covariance = own.covariance / np.outer(table.counts, table.counts)
        errors = np.sqrt(np.diag(table.centre @ covariance @ table.centre))
        scores = table.centre @ table.means / errors
        contrasts += own.p_values(scores).tolist()
        squares += table.statistics(table.means[None], large)[0, :2] * own.shrinkage(scores)
        for place, counts in enumerate((table.counts, table.counts * (table.counts >= large))):
            form = np.diag(counts) - np.outer(counts, counts) / max(counts.sum(), 1)
            weights[place].extend(np.linalg.eigvals(form @ covariance / table.scatter).real)
    if len(contrasts) == 2:  # The spread of two groups is their contrast.
        contrasts = [max(contrasts)] * 2
        spreads = contrasts
    else:
        spreads = [quadratic_tail(squares[at], np.array(weights[at])) for at in (0, 1)]
    return [max(p, _LEAST_P) for p in (*spreads, *contrasts)]


def _by_shuffles(tables: Sequence[_Table], large: float) -> list[float]:
    def joined(means: Sequence[Floats]) -> Floats:
        own = [table.statistics(rows, large) for table, rows in zip(tables, means, strict=True)]
        return np.column_stack([sum(one[:, :2] for one in own), *(one[:, 2:] for one in own)])

    observed = joined([table.means[None] for table in tables])[0]
    rng, matched, drawn = np.random.default_rng(0), np.zeros(len(observed)), 0
    draws = [(shuffles.within if t.crossed else shuffles.between)(t.cells, t.held) for t in tables]
    while drawn < _MOST_SHUFFLES and matched.min() < _ENOUGH:
        sums = [shuffle(rng, _AT_ONCE) for shuffle in draws]
        shuffled = joined([own / table.counts for own, table in zip(sums, tables, strict=True)])
        matched += (shuffled >= observed - 1e-9).sum(axis=0)
        drawn += _AT_ONCE
    return list(((matched + 1) / (drawn + 1)).tolist())


def _large(tables: Sequence[_Table]) -> float:
    """How many clusters a large group has: a quarter of the largest's."""
    return float(max(table.counts.max() for table in tables) / 4)


def _spread(tables: Sequence[_Table], p: float, span: float) -> Estimate:
    raw = noise = cautious = squares = along = 0.0
    moves: dict[str, float] = {}
    for table in tables:
        deviations = table.centre @ table.means
        errors = table.centre @ table.cautious @ table.centre
        own = float(deviations @ deviations)
        raw += own
        noise += float(np.trace(table.centre @ table.covariance @ table.centre))
        cautious += float(np.trace(errors))
        squares += float((errors**2).sum())
        along += float(deviations @ errors @ deviations)
        without = ((table.without @ table.centre) ** 2).sum(axis=1)
        for cluster, square in zip(table.clusters, without.tolist(), strict=True):
            moves[cluster] = moves.get(cluster, 0.0) + square - own
    # The noise of a few small groups can cancel a gap that large ones show beyond doubt. The spread
    # of all is no less than the part of it that lies among the large ones.
    among_large = sum(table.square_among(table.counts >= _large(tables)) for table in tables)
    value = math.sqrt(max(raw - noise, among_large, 0))
    fewest = min(int(table.counts.min()) for table in tables)
    df = sum(len(t.clusters) - 1 if t.crossed else 2 * (int(t.counts.min()) - 1) for t in tables)
    low = high = value
    if cautious > 1e-18:
        # The raw square is about a scaled noncentral chi-square, centred by the true square.
        scale = max(squares / cautious, along / max(raw, 1e-18))
        low = _limit(raw / scale, cautious / scale, df, 1 - ALPHA / 2) * math.sqrt(scale)
        # Groups that agree better than chance allows rule out no more than those that just agree.
        top = (value**2 + cautious) / scale
        high = _limit(top, cautious / scale, df, ALPHA / 2) * math.sqrt(scale)
    # By the rule of three, clusters not seen could still differ where next to none seen does.
    unseen = 3 * span / fewest if any(table.thin for table in tables) else 0.0
    low = max(0.0, min(low, value - unseen)) if p < ALPHA else 0.0
    high = max(high, value + unseen)
    # The root is steep just above zero and flat below it. Its slope is taken no nearer to zero than
    # the square's own noise reaches, so that a small value seems neither certain nor wild.
    slope = 1 / (2 * max(value, (2 * squares) ** 0.25 / 1.5, 1e-9))
    spread = Estimate(
        value=value,
        low=low,
        high=high,
        clusters=len(moves),
        se=(high - value) / Z,
        df=df,
        replicates={cluster: value + slope * move for cluster, move in moves.items()},
    )
    # Large groups carry the test, so its limit is theirs: the rest may be small groups' noise.
    return _tested(spread, p, math.sqrt(max(among_large, 0)))


def _limit(square: float, terms: float, df: float, share: float) -> float:
    """The root of the noncentrality at which that share of results would fall below `square`."""
    # The errors are themselves estimated, which widens the interval as Student's t would.
    root = max(math.sqrt(square) + math.copysign(critical(df) - Z, 0.5 - share), 0)
    if root > 100:  # where the series is slow, and the error as good as normal
        return root + math.copysign(Z, 0.5 - share)
    low, high = 0.0, root + 10
    for _ in range(30):
        middle = (low + high) / 2
        below = chndtr(root**2, terms, middle**2)
        low, high = (middle, high) if below > share else (low, middle)
    return low
