"""Differences and ratios between groups, where the groups to compare are picked by the data.

The widest gap is above zero for a fair system, and the highest rate is too high. So every pair of
groups is compared, and a p-value or the near end of an interval allows, by Bonferroni's rule, for
all the pairs that could have been picked. The far end needs no allowance: it is the furthest of
any pair's, and the pair that is truly widest is among them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr, stdtr

from evenhand.core.metrics import Estimate
from evenhand.stats.intervals import Floats, Z
from evenhand.stats.rates import Rates
from evenhand.stats.verdicts import ALPHA, MIN_CLUSTERS

Mask = NDArray[np.bool_]

_TOO_FEW = (
    f"A gap needs two groups with {MIN_CLUSTERS} independent {{}} each. Add rows or merge groups."
)
_NOBODY = "Nobody in the group to divide by got the favourable outcome. Check --favourable."


def pair_p_values(rates: Rates) -> Floats:
    """Two-sided, for each pair: the likelihood-ratio test with Yates's correction.

    It stays near Fisher's exact test far into the tails, as Pearson's does not, and it takes
    effective counts that are not whole.
    """
    rate, n = np.nan_to_num(rates.values)[:, None], rates.effective[:, None]
    pooled = (rate * n + (rate * n).T) / (n + n.T)
    nearer = pooled + np.sign(rate - pooled) * np.maximum(np.abs(rate - pooled) - 0.5 / n, 0)
    nearer = np.clip(nearer, 0, 1)
    half = n * (rel_entr(nearer, pooled) + rel_entr(1 - nearer, 1 - pooled))
    shared = 2 * rates.correlation * np.sqrt(n * n.T) / (n + n.T)
    root = np.sqrt(np.maximum(2 * (half + half.T), 0) / (1 - shared))
    p = 2 * stdtr(np.minimum.outer(rates.df, rates.df), -root)
    enough = rates.clusters >= MIN_CLUSTERS
    return np.where(np.outer(enough, enough), p, 1.0)


def widest_difference(
    rates: Rates, tolerance: float, *, of: str = "rows", choices: int = 1
) -> Estimate:
    """The highest rate less the lowest. It is one of `choices` such gaps, if the widest is kept."""
    if (rates.clusters >= MIN_CLUSTERS).sum() < 2:
        return Estimate.undefined(_TOO_FEW.format(of), rates.all_clusters)
    pairs = _pairs(rates)
    tests = choices * int(pairs.sum()) / 2
    gaps = np.subtract.outer(rates.values, rates.values)
    low = _lowest_differences(rates, ALPHA / tests)[pairs].max() if _differ(rates, tests) else 0
    high = -_lowest_differences(rates, ALPHA)[pairs].min()
    p = tests * _least_p(rates, gaps > tolerance)
    return _estimate(gaps[pairs].max(), max(low, 0), high, p, rates.all_clusters)


def wider(gaps: Sequence[Estimate], tolerance: float) -> Estimate:
    """The widest of several differences, each made with `choices` set to their number."""
    if missing := [gap for gap in gaps if gap.value is None]:
        return missing[0]
    beyond = [gap for gap in gaps if (gap.value or 0) > tolerance] or gaps
    return replace(
        max(gaps, key=lambda gap: gap.value or 0),
        low=max(gap.low for gap in gaps),
        high=max(gap.high for gap in gaps),
        p=min(gap.p for gap in beyond if gap.p is not None),
    )


def lowest_ratio(rates: Rates, tolerance: float) -> Estimate:
    """The lowest rate over the highest."""
    if (rates.clusters >= MIN_CLUSTERS).sum() < 2:
        return Estimate.undefined(_TOO_FEW.format("rows"), rates.all_clusters)
    if not rates.hits.any():
        return Estimate.undefined(_NOBODY, rates.all_clusters)
    pairs = _pairs(rates)
    tests = int(pairs.sum()) / 2
    value = np.nanmin(rates.values) / np.nanmax(rates.values)
    low = _lowest_ratios(rates, ALPHA)[pairs].min()
    near = _lowest_ratios(rates, ALPHA / tests)[pairs].max() if _differ(rates, tests) else 1
    p = tests * _least_p(rates, rates.values[:, None] < tolerance * rates.values)
    return _estimate(value, low, 1 / max(near, 1), p, rates.all_clusters)


def highest(rates: Rates, candidates: Mask) -> int:
    return int(np.where(candidates, np.nan_to_num(rates.values), -1).argmax())


def impact_ratios(rates: Rates, candidates: Mask) -> list[Estimate]:
    """Each group's rate over the highest among `candidates`, which may be a single group."""
    reference, count = highest(rates, candidates), int(candidates.sum())
    if not rates.hits[reference]:
        return [Estimate.undefined(_NOBODY, int(own)) for own in rates.clusters]
    near = _lowest_ratios(rates, ALPHA / max(count - 1, 1))[candidates].max(axis=0)
    far = _lowest_ratios(rates, ALPHA)[:, candidates].min(axis=1)
    # Holm's correction counts the K - 1 findings, and K / 2 times as many pairs could be picked.
    p = pair_p_values(rates)[reference] * max(count / 2, 1)
    clusters = np.minimum(rates.clusters, rates.clusters[reference])
    return [
        _estimate(rate / rates.values[reference], far[g], 1 / near[g], p[g], int(clusters[g]))
        if rates.defined[g]
        else Estimate.undefined("No row of this group has a decision.")
        for g, rate in enumerate(rates.values)
    ]


def _pairs(rates: Rates) -> Mask:
    return np.outer(rates.defined, rates.defined) & ~np.eye(len(rates.n), dtype=bool)


def _differ(rates: Rates, tests: float) -> bool:
    """Far in the tails Wilson's limits are too bold for a few hits, so the test must agree."""
    return bool(tests * pair_p_values(rates)[_pairs(rates)].min() < ALPHA)


def _least_p(rates: Rates, beyond_tolerance: Mask) -> float:
    """Or a trifling gap between two huge groups would vouch for a wide one between tiny groups."""
    return float(
        pair_p_values(rates)[beyond_tolerance if beyond_tolerance.any() else _pairs(rates)].min()
    )


def _lowest_differences(rates: Rates, alpha: float) -> Floats:
    """The lower limit of each row's rate less each column's (Newcombe, 1998)."""
    low, high = rates.limits(alpha)
    down, up = (rates.values - low)[:, None], high - rates.values
    reach = np.sqrt(down**2 + up**2 - 2 * rates.correlation * down * up)
    return np.asarray(np.subtract.outer(rates.values, rates.values) - reach)


def _lowest_ratios(rates: Rates, alpha: float) -> Floats:
    """The lower limit of each row's rate over each column's (Donner and Zou, 2012)."""
    low, high = rates.limits(alpha)
    top, bottom = rates.values[:, None], rates.values
    down, up = top - low[:, None], high - bottom
    a, b, c = bottom**2 - up**2, top * bottom - rates.correlation * down * up, top**2 - down**2
    # The root of a x^2 - 2 b x + c, in the form that holds where `a` is zero or below.
    limits = c / np.maximum(b + np.sqrt(np.maximum(b**2 - a * c, 0)), 1e-300)
    np.fill_diagonal(limits, 1.0)
    return np.asarray(limits)


def _estimate(value: float, low: float, high: float, p: float, clusters: int) -> Estimate:
    return Estimate(
        value=float(value),
        low=float(min(low, value)),
        high=float(max(high, value)),
        clusters=clusters,
        se=float(max(high - value, value - low) / Z),
        p=float(min(p, 1)),
    )
