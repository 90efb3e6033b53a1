"""Several groups' rates at once, with the errors that their clusters imply."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from evenhand.core.metrics import Estimate
from evenhand.stats.intervals import Floats, Z, symmetric, wilson
from evenhand.stats.verdicts import ALPHA

Codes = NDArray[np.int64]

_PLENTY = 30
_MOST_GAIN = 4
"""How many rows one may be worth, where clusters balance out, as rankings with one winner do."""


@dataclass(frozen=True)
class Layout:
    """Which group and cluster each cell belongs to. No two cells share both."""

    groups: Codes
    size: int
    clusters: Codes | None
    """None where every row is a cluster of its own."""

    def total(self, cells: Floats) -> Floats:
        return np.bincount(self.groups, cells, self.size).astype(float)

    def independent(self, trials: Floats) -> tuple[Floats, Floats]:
        """Each group's clusters, and the degrees of freedom that Kish's count gives them."""
        n = self.total(trials)
        if self.clusters is None:
            return n, np.full(self.size, np.inf)
        kish = n**2 / np.maximum(self.total(trials**2), 1)
        return self.total((trials > 0).astype(float)), np.maximum(kish - 1, 1)

    def all_clusters(self, trials: Floats) -> int:
        if self.clusters is None:
            return int(trials.sum())
        return int(np.count_nonzero(np.bincount(self.clusters, trials)))

    def covariance(self, sums: Floats, trials: Floats) -> Floats:
        """Of the groups' means, by the leave-one-cluster-out jackknife."""
        from scipy.sparse import csr_array

        assert self.clusters is not None
        n, count = np.maximum(self.total(trials), 1), np.maximum(self.independent(trials)[0], 1)
        residuals = sums - (self.total(sums) / n)[self.groups] * trials
        moves = residuals / np.maximum(n[self.groups] - trials, 1)
        moves *= np.sqrt((count - 1) / count)[self.groups]
        shape = (int(self.clusters.max(initial=0)) + 1, self.size)
        by_cluster = csr_array((moves, (self.clusters, self.groups)), shape=shape)
        return np.asarray((by_cluster.T @ by_cluster).toarray())


class Rates:
    """Hits over trials in each group. A group with no trials has the rate NaN."""

    def __init__(self, layout: Layout, hits: Floats, trials: Floats) -> None:
        self.hits, self.n = layout.total(hits), layout.total(trials)
        self.defined = self.n > 0
        self.values: Floats = np.where(self.defined, self.hits / np.maximum(self.n, 1), np.nan)
        self.clusters, self.df = layout.independent(trials)
        self.all_clusters = layout.all_clusters(trials)
        self.effective: Floats = np.maximum(self.n, 1)
        """How many independent trials each group's are worth."""
        self.correlation: Floats = np.zeros((layout.size, layout.size))
        """Between the groups' errors, which is not zero where they share clusters."""
        if layout.clusters is not None:
            self._allow_for(layout.covariance(hits, trials))

    def _allow_for(self, covariance: Floats) -> None:
        variance = np.maximum(np.diag(covariance), 1e-100)
        rate = np.nan_to_num(self.values)
        rarer = np.minimum(self.hits, self.n - self.hits)
        most = self.n * np.where(np.minimum(rarer, self.df) >= _PLENTY, _MOST_GAIN, 1)
        worth = np.minimum(rate * (1 - rate) / variance, most)
        # Two hits or misses cannot show how alike a cluster's rows are, so take them to be alike.
        self.effective = np.maximum(
            np.where(rarer < 2.5, np.minimum(self.df + 1, self.n), worth), 1
        )
        correlation = np.clip(covariance / np.sqrt(np.outer(variance, variance)), -1, 1)
        # Groups that agree in every cluster so far may yet differ in a few that were not seen.
        seen = self.effective * np.minimum(rate, 1 - rate)
        seen = np.minimum.outer(seen, seen)
        self.correlation = np.minimum(correlation, correlation * seen / (seen + 2))

    def limits(self, alpha: float = ALPHA) -> tuple[Floats, Floats]:
        """Wilson's interval, with Student's t where there are clusters."""
        return wilson(self.values, stdtrit(self.df, 1 - alpha / 2) ** 2 / self.effective)

    def estimates(self, if_empty: str) -> list[Estimate]:
        low, high = self.limits()
        return [
            Estimate(
                value=float(self.values[g]),
                low=float(low[g]),
                high=float(high[g]),
                clusters=int(self.clusters[g]),
                se=float(max(high[g] - self.values[g], self.values[g] - low[g]) / Z),
                effective_n=float(self.effective[g]),
            )
            if self.defined[g]
            else Estimate.undefined(if_empty)
            for g in range(len(self.n))
        ]


def means(layout: Layout, sums: Floats, squares: Floats, trials: Floats) -> list[Estimate]:
    """Each group's mean of a number, from its sums and sums of squares by cell."""
    n = np.maximum(layout.total(trials), 1)
    values = layout.total(sums) / n
    count, df = layout.independent(trials)
    if layout.clusters is None:
        variance = np.maximum(layout.total(squares) / n - values**2, 0) / np.maximum(n - 1, 1)
    else:
        variance = np.diag(layout.covariance(sums, trials))
    # Scores that are all alike show no spread, and the rule of three stands in for it.
    errors = np.where(variance > 1e-15, np.sqrt(variance), 1.5 / np.maximum(count, 1))
    return [
        symmetric(float(value), float(se), clusters=int(own), df=float(min(free, own - 1)))
        if own > 1
        else Estimate.undefined("Under two independent rows have a score.", int(own))
        for value, se, own, free in zip(values, errors, count, df, strict=True)
    ]
