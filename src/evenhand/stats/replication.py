"""Adding to an estimate's error what a sample of labels leaves unknown."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from scipy.special import stdtr

from evenhand.core.metrics import Estimate, Metric
from evenhand.stats.intervals import critical
from evenhand.stats.verdicts import ALPHA

PAIRS = 16
"""Each shake of the weights is made both ways, which parts a figure's bias from its error."""
SHAKE = 0.5
"""In standard errors of a weight."""
_UNSEEN = 2
"""A sample is taken to have just missed this many errors, as in Agresti and Coull's interval."""
_LOG_SPAN = 4


def with_label_error(
    estimate: Estimate, shaken: Sequence[Estimate], step: float, metric: Metric
) -> Estimate:
    """`shaken` is the figure under other weights, and `step` how far one error would move a rate.

    The leave-one-out values know nothing of this error, so they go, and runs compare unpaired.
    """
    if estimate.value is None or not step:
        return estimate
    log = estimate.log

    def scaled(value: float) -> float:
        return math.log(max(value, 1e-9)) if log else value

    centre = scaled(estimate.value)
    values = [scaled(one.value) for one in shaken if one.value is not None] or [centre]
    unseen = _UNSEEN * (step * (_LOG_SPAN if metric.unit == "ratio" else 1)) ** 2
    above = below = fmean((one - centre) ** 2 for one in values) / SHAKE**2
    value, spread = estimate.value, metric.is_spread
    if spread:
        # Noise in the groups' corrections adds to the square of a spread, as any noise does.
        noise = max(fmean(one**2 for one in values) - centre**2, 0) / SHAKE**2
        value, below = math.sqrt(max(centre**2 - noise, 0)), max(below, noise)
    df = min(estimate.df, PAIRS)

    def reach(end: float, variance: float) -> float:
        labels = critical(df) ** 2 * variance + critical(math.inf) ** 2 * unseen
        return math.sqrt((scaled(end) - centre) ** 2 + labels)

    down, up = reach(estimate.low, below), reach(estimate.high, above)
    low, high = centre - down, centre + up
    if log:
        low, high = math.exp(max(low, -200)), math.exp(min(high, 200))
    p = estimate.p
    if p is not None and metric.neutral is not None:
        # A permutation test takes the mended labels for true ones, so the interval must agree.
        gap = centre - scaled(metric.neutral)
        score = abs(gap) / (down if gap > 0 else up) * critical(estimate.df)
        p = max(p, float(2 * stdtr(estimate.df, -score)))
        low = 0.0 if spread and p >= ALPHA else low
    return replace(
        estimate,
        value=value,
        low=min(low, value),
        high=high,
        se=(up if spread else (down + up) / 2) / critical(estimate.df),
        p=p,
        effective_n=None,
        replicates=None,
    )
