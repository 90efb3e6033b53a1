"""The price of looking at a growing sample again and again."""

import math
from dataclasses import replace

from evenhand.core.metrics import Estimate, Measure
from evenhand.stats.intervals import Z

_TELLING = 6


def among_looks(measure: Measure, looks: int) -> Measure:
    """The measure at one of that many looks, at any of which asking may stop.

    Its test gets an even share of the error, and its interval is widened.
    """
    other = measure.alternative
    return replace(
        measure,
        looks=looks,
        estimate=widened(measure.estimate, looks),
        alternative=other and (other[0], widened(other[1], looks)),
    )


def widened(estimate: Estimate, looks: int) -> Estimate:
    """An interval neither of whose ends passes the truth, at any look, in over 5% of runs."""
    if estimate.value is None:
        return estimate
    value, factor = estimate.value, max(1.0, critical_value(looks) / Z)
    if estimate.log and min(estimate.low, value) > 0:
        low, high = (value * (end / value) ** factor for end in (estimate.low, estimate.high))
    else:
        low, high = (value + (end - value) * factor for end in (estimate.low, estimate.high))
    # An end that stands at zero is that of a figure which cannot pass it, such as a spread.
    return replace(estimate, low=0.0 if estimate.low == 0 else low, high=high)


def critical_value(looks: int) -> float:
    """Pocock's (1977) one-sided constant at 5%, fitted for looks that each grow by a third.

    Only the last few looks can rule anything out: before them the interval is wider than the band.
    """
    return 1.6 + 0.32 * math.log(min(looks, _TELLING))
