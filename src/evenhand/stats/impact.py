"""Impact ratios of rows in clusters, with what a paired comparison of two runs needs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from evenhand.core.metrics import Estimate
from evenhand.stats.extremes import highest, impact_ratios, lowest_ratio
from evenhand.stats.intervals import Floats
from evenhand.stats.labels import coded
from evenhand.stats.rates import Layout, Rates


class Selection:
    """How often each group gets the favourable outcome."""

    def __init__(self, clusters: Sequence[str], groups: Sequence[str], hits: ArrayLike) -> None:
        names, by_group = coded(groups)
        cluster_names, by_cluster = coded(clusters)
        self.groups: list[str] = names.tolist()
        self._clusters: list[str] = cluster_names.tolist()
        size, cell = len(names), by_cluster * len(names) + by_group
        own_hits, trials = (
            np.bincount(cell, weights, len(cluster_names) * size).astype(float)
            for weights in (np.asarray(hits, float), None)
        )
        held = np.flatnonzero(trials)
        self.rates = Rates(Layout(held % size, size, held // size), own_hits[held], trials[held])
        left = np.maximum(self.rates.n - trials.reshape(-1, size), 1)
        self._without: Floats = (self.rates.hits - own_hits.reshape(-1, size)) / left
        self._top = highest(self.rates, self.rates.defined)

    def lowest(self, tolerance: float) -> Estimate:
        """The lowest rate over the highest."""
        return self._paired(lowest_ratio(self.rates, tolerance), int(self.rates.values.argmin()))

    def ratios(self) -> dict[str, Estimate]:
        """Each other group's rate over the highest."""
        return {
            self.groups[place]: self._paired(ratio, place)
            for place, ratio in enumerate(impact_ratios(self.rates, self.rates.defined))
            if place != self._top
        }

    def _paired(self, ratio: Estimate, place: int) -> Estimate:
        top = self._without[:, self._top]
        if ratio.value is None or place == self._top or top.min() < 1e-9:
            return ratio
        without = (self._without[:, place] / top).tolist()
        df = float(self.rates.df[[place, self._top]].min())
        return replace(ratio, df=df, replicates=dict(zip(self._clusters, without, strict=True)))


def lowest_of(ratios: Sequence[Estimate], tolerance: float, alpha: float) -> Estimate:
    """The lowest of several attributes' lowest ratios, corrected for having picked it."""
    defined = [one for one in ratios if one.value is not None]
    if not defined:
        return ratios[0]
    # Or a trifling gap by one attribute would vouch for a wide, unclear one by another.
    beyond = [one for one in defined if (one.value or 0) < tolerance] or defined
    p = min(1.0, len(defined) * min(one.p for one in beyond if one.p is not None))
    return replace(
        min(defined, key=lambda one: one.value or 0),
        low=min(one.low for one in defined),
        high=min(one.high for one in defined) if p < alpha else 1.0,
        p=p,
    )
