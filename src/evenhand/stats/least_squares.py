"""Least squares within clusters: each cluster has an intercept of its own."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from evenhand.core.metrics import Estimate
from evenhand.stats.intervals import Floats, cluster_sums, jackknife


def contrasts(
    clusters: Sequence[str], design: ArrayLike, outcome: ArrayLike, weights: Sequence[ArrayLike]
) -> list[Estimate]:
    """Each weighted sum of the coefficients, with a leave-one-cluster-out interval.

    On a balanced grid a coefficient is the mean of the clusters' own contrasts. Unlike that mean,
    it stays right when cells are missing. A sum that the rows do not determine is undefined.
    """
    if not clusters:
        return [Estimate.undefined("No reply was usable.") for _ in weights]
    names = {name: place for place, name in enumerate(dict.fromkeys(clusters))}
    index = np.array([names[name] for name in clusters])
    table = np.column_stack([np.asarray(design, float), np.asarray(outcome, float)])
    centred = table - (cluster_sums(clusters, list(table.T)) / np.bincount(index)).T[index]
    products = (centred[:, :-1, None] * centred[:, None, :]).reshape(len(table), -1)
    estimates = (
        jackknife(clusters, list(products.T), partial(_solved, np.asarray(own, float)))
        for own in weights
    )
    absent = "The usable replies do not cover the groups that this figure compares."
    return [
        one if one.value is not None or one.clusters < 2 else Estimate.undefined(absent, len(names))
        for one in estimates
    ]


def clusters_differ(clusters: Sequence[str], outcome: ArrayLike, alpha: float = 0.01) -> bool:
    """Whether the outcome depends on the cluster at all, by a one-way analysis of variance."""
    from scipy.special import fdtrc

    values = np.asarray(outcome, float)
    totals, sizes = cluster_sums(clusters, [values, np.ones(len(values))])
    if not 1 < len(sizes) < len(values):
        return False
    between = float((sizes * (totals / sizes - values.mean()) ** 2).sum())
    within = max(float(values.var()) * len(values) - between, 1e-9)
    df = len(sizes) - 1, len(values) - len(sizes)
    return bool(fdtrc(*df, between / df[0] / (within / df[1])) < alpha)


def _solved(weights: Floats, sums: Floats) -> Floats:
    """The normal equations, once for each column of `sums`."""
    both = sums.T.reshape(-1, len(weights), len(weights) + 1)
    gram, moments = both[..., :-1], both[..., -1]
    row = weights @ np.linalg.pinv(gram, rcond=1e-10, hermitian=True)
    determined = np.isclose(np.einsum("ni,nij->nj", row, gram), weights, atol=1e-6).all(axis=1)
    return np.where(determined, (row * moments).sum(axis=1), np.nan)
