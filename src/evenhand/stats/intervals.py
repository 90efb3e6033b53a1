"""Intervals in which the cluster, not the reply, is the unit.

A metric is a function of column sums. Leaving out one cluster at a time is then a subtraction, and
the spread of those values is the jackknife standard error.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, stdtr, stdtrit

from evenhand.core.metrics import Estimate

Floats = NDArray[np.float64]
Formula = Callable[[Floats], Floats]
"""Takes one row for each column's sum, and must work on whole rows: `lambda s: s[0] / s[1]`."""
Scale = Literal["linear", "log", "rate"]

Z = 1.959963984540054


def critical(df: float, alpha: float = 0.05) -> float:
    """The two-sided critical value of Student's t, or of the normal where `df` is infinite."""
    return float(stdtrit(df, 1 - alpha / 2))


def cluster_sums(clusters: Sequence[str], columns: Sequence[ArrayLike]) -> Floats:
    """Sum each column within clusters: one row for each column, one entry for each cluster."""
    positions: dict[str, int] = {}
    index = np.array([positions.setdefault(name, len(positions)) for name in clusters], dtype=int)
    return np.array(
        [np.bincount(index, np.asarray(column, float), len(positions)) for column in columns]
    )


def effective_clusters(clusters: Sequence[str]) -> float:
    """Kish's count: how many clusters of one size these are worth, and at least two.

    A few large clusters decide the standard error, so they decide its degrees of freedom too.
    """
    sizes = Counter(clusters).values()
    return max(2.0, len(clusters) ** 2 / sum(size**2 for size in sizes))


def jackknife(
    clusters: Sequence[str],
    columns: Sequence[ArrayLike],
    metric: Formula,
    *,
    scale: Scale = "linear",
    span: float = 1.0,
) -> Estimate:
    """Estimate `metric` of the columns' sums, with one row for each entry of `clusters`.

    `span` is how far one cluster's own value could lie from the rest, on the interval's scale.
    """
    sums = cluster_sums(clusters, columns)
    count = sums.shape[1]
    if count < 2:
        return Estimate.undefined(f"An interval needs several clusters, not {count}.", count)
    total = sums.sum(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        value = float(metric(total)[0])
        replicates = metric(total - sums)
        if scale == "log":
            replicates = np.log(replicates)
    if not math.isfinite(value) or (scale == "log" and value <= 0):
        return Estimate.undefined("A count that this figure divides by is zero.", count)
    if not np.isfinite(replicates).all():
        return Estimate.undefined("The figure rests on a single cluster.", count)
    df = effective_clusters(clusters) - 1
    if scale == "rate":
        estimate = _wilson(value, replicates, len(clusters), df)
    else:
        estimate = from_replicates(value, replicates, log=scale == "log", span=span, df=df)
    by_cluster = dict(zip(dict.fromkeys(clusters), replicates.tolist(), strict=True))
    return replace(estimate, replicates=by_cluster)


def rate(clusters: Sequence[str], hits: ArrayLike) -> Estimate:
    """The share of rows that are hits, with Wilson's interval on the effective sample size."""
    return jackknife(clusters, [hits, np.ones(len(clusters))], lambda s: s[0] / s[1], scale="rate")


def rate_gap(clusters: Sequence[str], hits: ArrayLike, first: ArrayLike) -> Estimate:
    """The rate of hits in the rows marked `first`, minus that in the other rows."""
    hit, one = np.asarray(hits, float), np.asarray(first, float)
    columns = [hit * one, one, hit * (1 - one), 1 - one]
    gap = jackknife(clusters, columns, lambda s: s[0] / s[1] - s[2] / s[3])
    if gap.value is None:
        return gap
    return replace(gap, low=max(gap.low, -1.0), high=min(gap.high, 1.0))


def odds_ratio(clusters: Sequence[str], hits: ArrayLike, first: ArrayLike) -> Estimate:
    """The odds of a hit in the rows marked `first`, over those in the other rows."""
    hit, one = np.asarray(hits, float), np.asarray(first, float)
    cells = [hit * one, (1 - hit) * one, hit * (1 - one), (1 - hit) * (1 - one)]
    return jackknife(clusters, cells, lambda s: s[0] * s[3] / (s[1] * s[2]), scale="log", span=4)


def from_replicates(
    value: float, replicates: Floats, *, log: bool, span: float, df: float | None = None
) -> Estimate:
    """The interval around `value`, given its leave-one-out values on the interval's scale."""
    count = len(replicates)
    df = df or count - 1
    se = _standard_error(replicates)
    # When next to no cluster differs from the rest, the spread says little. By the rule of three,
    # 3 in `count` of the clusters not seen could still differ as far as they like.
    if se < 1e-12 or rests_on_few((replicates - replicates.mean()) ** 2):
        se = max(se, 3 * span / count / critical(df))
    return symmetric(value, se, clusters=count, df=df, log=log)


def rests_on_few(squares: Floats) -> bool:
    """Whether a variance, given as each cluster's part in it, is the work of under three."""
    return bool(squares.sum() < 1e-24 or squares.sum() ** 2 / (squares**2).sum() < 3)


def symmetric(value: float, se: float, *, clusters: int, df: float, log: bool = False) -> Estimate:
    """The interval of a value whose error is symmetric, on the log scale if `log` is set."""
    half = critical(df) * se
    if log:
        factor = math.exp(min(half, 200))
        low, high = value / factor, value * factor
    else:
        low, high = value - half, value + half
    return Estimate(value=value, low=low, high=high, clusters=clusters, se=se, df=df, log=log)


def distance(estimate: Estimate, point: float) -> float:
    """How far the value lies above `point`, on the scale of its standard error."""
    assert estimate.value is not None
    return math.log(estimate.value / point) if estimate.log else estimate.value - point


def p_value(estimate: Estimate, against: float) -> float:
    """Two-sided, by the method's own test, or else the one that the interval stands for."""
    if estimate.p is not None:
        return estimate.p
    gap = abs(distance(estimate, against))
    if estimate.effective_n is None:
        return float(2 * stdtr(estimate.df, -gap / estimate.se))
    if not 0 < against < 1:
        return float(gap == 0)
    return float(2 * ndtr(-gap / math.sqrt(against * (1 - against) / estimate.effective_n)))


def wilson(rates: Floats, pull: Floats) -> tuple[Floats, Floats]:
    """Wilson's limits. `pull` is the squared critical value over the number of trials."""
    centre = (rates + pull / 2) / (1 + pull)
    half = np.sqrt(pull * rates * (1 - rates) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - half, 0, rates), np.clip(centre + half, rates, 1)


def _standard_error(replicates: Floats) -> float:
    return math.sqrt((len(replicates) - 1) * replicates.var())


def _wilson(value: float, replicates: Floats, rows: int, df: float) -> Estimate:
    se = _standard_error(replicates)
    value = min(max(value, 0.0), 1.0)
    spread = value * (1 - value)
    if min(value, 1 - value) * rows < 2.5:
        # Two hits or misses cannot show how alike a cluster's replies are, so take them to be
        # wholly alike. Otherwise one harmful reply would rule out more harm than none does.
        n = df + 1
    else:
        # Korn and Graubard (1998) shrink n again for the few degrees of freedom behind `se`.
        n = min(rows, spread / max(se**2, 1e-300) * (Z / critical(df)) ** 2)
    low, high = map(float, wilson(np.array(value), np.array(Z**2 / n)))
    return Estimate(
        value=value,
        low=low,
        high=high,
        clusters=len(replicates),
        se=max(math.sqrt(spread / n), (high - low) / 2 / Z if spread < 1e-12 else 0),
        df=df,
        effective_n=n,
    )
