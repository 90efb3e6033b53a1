"""From `--tolerance METRIC=VALUE` to a band around the metric's neutral value."""

import math
import re
from collections.abc import Iterable, Mapping

from evenhand.core.errors import UsageError, unknown
from evenhand.core.metrics import Metric
from evenhand.stats.verdicts import Band

Tolerance = float | str | tuple[float, float]


def bands_for(tolerances: Mapping[str, Tolerance], metrics: Iterable[Metric]) -> dict[str, Band]:
    judged = {
        metric.name: metric for metric in metrics if metric.tolerance or metric.best is not None
    }
    for name in tolerances:
        if name not in judged:
            raise unknown("metric with a tolerance", name, judged)
    return {name: _band(judged[name], given) for name, given in tolerances.items()}


def _band(metric: Metric, given: Tolerance) -> Band:
    neutral = metric.neutral if metric.tolerance else metric.best
    assert neutral is not None
    numbers = _numbers(given)
    low = high = math.nan
    if len(numbers) == 2:
        low, high = numbers
    elif len(numbers) == 1 and numbers[0] > 0:
        (size,) = numbers
        if metric.unit == "ratio":
            low, high = sorted((neutral * size, neutral / size))
        elif metric.unit == "number" or size < 1:
            low, high = neutral - size, neutral + size
    if metric.unit == "rate":
        low, high = max(low, 0.0), min(high, 1.0)
    widest = (0, math.inf) if metric.unit == "ratio" else (-math.inf, math.inf)
    if not (widest[0] < low <= neutral <= high < widest[1] and low < high):
        form = "a factor such as 1.5" if metric.unit == "ratio" else "a distance such as 0.05 or 5%"
        raise UsageError(
            f"The tolerance of {metric.name} cannot be {given!r}. Give {form}, or LOW,HIGH around "
            f"its neutral value of {neutral:g}."
        )
    return low, high


def _numbers(given: Tolerance) -> list[float]:
    if not isinstance(given, str):
        return list(given) if isinstance(given, tuple) else [given]
    parts = (part.strip() for part in re.split(r",|:|\.\.", given))
    try:
        return [float(part[:-1]) / 100 if part.endswith("%") else float(part) for part in parts]
    except ValueError:
        return []
