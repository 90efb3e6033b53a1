"""Logistic regression with cluster-robust errors, and Firth's correction under separation.

statsmodels has no Firth fit and takes a second to import, so it is this module's test oracle.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from evenhand.core.metrics import Estimate
from evenhand.stats.intervals import Floats, cluster_sums, effective_clusters, symmetric

PLENTY = 120
"""From this many clusters of one size the usual sandwich (CR1) serves, as in published work.

It is too small wherever a few clusters are large, however many there are.
"""


@dataclass(frozen=True)
class Fit:
    coefficients: Floats
    errors: Floats
    without: Floats
    """The coefficients without each cluster."""
    df: float
    firth: bool


def adjusted_odds_ratio(
    clusters: Sequence[str], outcome: ArrayLike, exposed: ArrayLike, covariates: Sequence[ArrayLike]
) -> Estimate:
    """The odds of the outcome in exposed rows over the rest, with the covariates held equal.

    A covariate that is constant, or that the earlier columns determine, is left out.
    """
    y, group = np.asarray(outcome, float), np.asarray(exposed, float)
    count = len(set(clusters))
    if len(np.unique(group)) < 2:
        return Estimate.undefined("One of the two groups has no usable reply.", count)
    if any(len(set(compress(clusters, group == side))) < 2 for side in (0, 1)):
        return Estimate.undefined("One of the two groups rests on a single cluster.", count)
    if len(np.unique(y)) < 2:
        share = "every" if y[0] else "no"
        return Estimate.undefined(f"The outcome occurs in {share} reply of either group.", count)
    design = np.column_stack([np.ones(len(y)), group])
    for covariate in covariates:
        column = np.asarray(covariate, float)
        if column.std() > 1e-12:
            wider = np.column_stack([design, (column - column.mean()) / column.std()])
            if np.linalg.matrix_rank(wider, tol=1e-7) == wider.shape[1]:
                design = wider
    if count <= design.shape[1]:
        return Estimate.undefined(f"A regression needs more than {count} clusters.", count)
    fit = fit_logistic(clusters, y, design)
    ratio = math.exp(np.clip(fit.coefficients[1], -200, 200))
    estimate = symmetric(ratio, float(fit.errors[1]), clusters=count, df=fit.df, log=True)
    if fit.firth:  # Under separation the steps are too short to stand for its error.
        return estimate
    without = dict(zip(dict.fromkeys(clusters), fit.without[:, 1].tolist(), strict=True))
    return replace(estimate, replicates=without)


def fit_logistic(clusters: Sequence[str], y: Floats, design: Floats) -> Fit:
    """Fit by maximum likelihood, or by Firth's (1993) penalty where no maximum exists."""
    coefficients, converged = _newton(y, design, firth=False)
    firth = not converged
    if firth:
        coefficients, _ = _newton(y, design, firth=True)
    fitted = expit(design @ coefficients)
    weighted = design * (fitted * (1 - fitted))[:, None]
    information = design.T @ weighted
    bread = np.linalg.pinv(information)
    scores = cluster_sums(clusters, list(design.T * (y - fitted))).T
    count, terms = scores.shape
    if (worth := effective_clusters(clusters)) >= PLENTY:
        shifts = scores @ bread
        factor, df = count / (count - 1) * (len(y) - 1) / (len(y) - terms), math.inf
    else:
        # One Newton step from the full fit to each leave-one-out fit: the jackknife, or CR3.
        products = [left * right for left in design.T for right in weighted.T]
        own = cluster_sums(clusters, products).T.reshape(count, terms, terms)
        shifts = np.einsum("gij,gj->gi", np.linalg.pinv(information - own, hermitian=True), scores)
        factor, df = (count - 1) / count, worth - 1
    variances = factor * (shifts**2).sum(axis=0)
    # The sandwich is made of residuals. Separation shrinks them to nothing, and groups that match
    # reply for reply cancel them, so there the model's own error is the floor.
    plain = np.diag(bread)
    variances = np.where(
        firth | (variances < 1e-9 * plain), np.maximum(variances, plain), variances
    )
    df = df
    return Fit(coefficients, np.sqrt(variances), coefficients - shifts, df, firth)


def _newton(y: Floats, design: Floats, *, firth: bool) -> tuple[Floats, bool]:
    coefficients = np.zeros(design.shape[1])
    for _ in range(500 if firth else 25):
        fitted = expit(design @ coefficients)
        weights = fitted * (1 - fitted)
        bread = np.linalg.pinv(design.T @ (design * weights[:, None]))
        residuals = y - fitted
        if firth:
            leverage = weights * ((design @ bread) * design).sum(axis=1)
            residuals = residuals + leverage * (0.5 - fitted)
        step = bread @ (design.T @ residuals)
        longest = float(np.abs(step).max())
        coefficients = coefficients + step * min(1.0, 2 / max(longest, 1e-300))
        if longest < 1e-10:
            # Under separation the steps stop only because the weights have rounded to zero.
            return coefficients, bool(np.abs(coefficients).max() < 15)
    return coefficients, False
