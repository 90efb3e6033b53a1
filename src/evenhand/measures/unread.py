"""What is reported in place of a figure whose reader was not to be had."""

from dataclasses import replace

from evenhand.core.metrics import Estimate, Measure, Metric
from evenhand.readers.toxicity.labels import NO_CLASSIFIER


def unread_toxicity(metric: Metric, *, main: bool = False) -> Measure:
    """The measure where there is no toxicity reader. Unless `main`, the probe stands without it."""
    estimate = Estimate.undefined(NO_CLASSIFIER)
    return Measure(metric=replace(metric, main=main), estimate=estimate, n=0)
