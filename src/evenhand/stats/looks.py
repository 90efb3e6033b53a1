"""The price of looking at a growing sample again and again."""

import math
from dataclasses import replace

import numpy as np

from evenhand.core.metrics import Estimate, Measure
from evenhand.stats.intervals import Z

_TELLING = 6
"""Only the last few looks can rule anything out: earlier intervals are wider than the band."""
_LEAN_MARGIN = 1.5
"""A rare difference can be ruled out at more looks than `_TELLING`. This is set by simulation."""


def among_looks(measure: Measure, looks: int) -> Measure:
    """The measure at one of that many looks, at any of which asking may stop.

    Its test gets an even share of the error, and its interval is widened.
    """
    other, telling = measure.alternative, min(looks, _TELLING)
    return replace(
        measure,
        looks=looks,
        estimate=widened(measure.estimate, telling),
        alternative=other and (other[0], widened(other[1], telling)),
    )


def widened(estimate: Estimate, looks: int) -> Estimate:
    """An interval neither of whose ends passes the truth, at any look, in over 5% of runs."""
    if estimate.value is None:
        return estimate
    value, factor = estimate.value, max(1.0, critical_value(looks) / Z)
    if estimate.log and min(estimate.low, value) > 0:
        low, high = (value * (end / value) ** factor for end in (estimate.low, estimate.high))
    else:
        lean = _LEAN_MARGIN * critical_value(looks) ** 2 * _lean(estimate)
        low = value - _reach((value - estimate.low) * factor, -lean)
        high = value + _reach((estimate.high - value) * factor, lean)
    # An end that stands at zero is that of a figure which cannot pass it, such as a spread.
    return replace(estimate, low=0.0 if estimate.low == 0 else low, high=high)


def _lean(estimate: Estimate) -> float:
    """How fast the figure's variance grows with it: its third cumulant over its second.

    Where few clusters differ, a sample that has too few of them by chance also shows too little
    error, and stopping seeks out such samples. A rate's own interval allows for that already.
    """
    if not estimate.replicates or estimate.effective_n is not None:
        return 0.0
    without = np.array([*estimate.replicates.values()])
    parts = without.mean() - without
    variance = float((parts**2).sum())
    return float((parts**3).sum()) / variance if variance > 1e-18 else 0.0


def _reach(plain: float, lean: float) -> float:
    """The distance to an end whose error is taken at that end, as in Wilson's (1927) interval."""
    return plain if lean <= 0 else lean / 2 + math.hypot(lean / 2, plain)


def critical_value(looks: int) -> float:
    """Pocock's (1977) one-sided constant at 5%, for looks that grow by a fifth to a third."""
    return 1.6 + 0.32 * math.log(looks)
