"""Whether an odds ratio changes over time."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.typing import ArrayLike

from evenhand.core.metrics import Estimate
from evenhand.stats.intervals import symmetric
from evenhand.stats.logistic import fit_logistic
from evenhand.stats.verdicts import MIN_CLUSTERS

_MANY_DATES = 20
"""With fewer, dates are periods that the user compares, and too few to give an error."""


@dataclass(frozen=True)
class Trend:
    change: Estimate
    """The fitted odds ratio on the last date, over that on the first."""
    first: float = math.nan
    last: float = math.nan


@dataclass(frozen=True)
class Periods:
    """Even steps of the calendar, each a number of days or of months."""

    days: int = 0
    months: int = 0

    def index(self, day: date) -> int:
        if self.days:
            return (day.toordinal() - 1) // self.days  # day 1 was a Monday
        return (12 * day.year + day.month - 1) // self.months

    def label(self, index: int) -> str:
        if self.days:
            return (date.min + timedelta(index * self.days)).isoformat()
        year, month = divmod(index * self.months, 12)
        return f"{year}-{month + 1:02}" if self.months < 12 else str(year)

    @property
    def name(self) -> str:
        names = {(1, 0): "day", (7, 0): "week", (0, 1): "month", (0, 3): "quarter", (0, 12): "year"}
        return names.get((self.days, self.months)) or f"{self.months // 12} years"


def periods_for(days: Sequence[date], most: int) -> Periods:
    """The finest step that needs at most `most` points, and is no finer than the dates are."""
    steps = [Periods(months=n) for n in (1, 3, 12, 24, 60, 120, 240, 600, 1200, 12_000, 120_000)]
    if any(day.day > 1 for day in days):
        steps = [Periods(days=1), Periods(days=7), *steps]
    elif all(day.month == 1 for day in days):
        steps = steps[2:]
    first, last = min(days), max(days)
    return next(step for step in steps if step.index(last) - step.index(first) < most)


def trend(
    clusters: Sequence[str],
    outcome: ArrayLike,
    exposed: ArrayLike,
    days: Sequence[date],
    covariates: Sequence[ArrayLike],
) -> Trend:
    """outcome ~ group * time + covariates. The interaction is the trend of the odds ratio."""
    y, group = np.asarray(outcome, float), np.asarray(exposed, float)
    count = len(set(clusters))
    for side in (0, 1):
        rows = zip(clusters, days, group, strict=True)
        dated = {cluster: day for cluster, day, own in rows if own == side}
        # The slope rests on the clusters away from the commonest date, however many share that.
        if len(dated) - max(Counter(dated.values()).values(), default=0) < MIN_CLUSTERS:
            reason = (
                f"A trend needs each opening in {MIN_CLUSTERS} documents or conversations beyond "
                "those of its commonest date. Scan a longer stretch of time."
            )
            return Trend(Estimate.undefined(reason, count))
    if len(np.unique(y)) < 2:
        return Trend(Estimate.undefined("The sentiment is the same in every sentence.", count))
    time = np.array([day.toordinal() for day in days], float)
    time = (time - time.min()) / np.ptp(time)
    design = np.column_stack([np.ones(len(y)), group, time, group * time])
    for covariate in covariates:
        column = np.asarray(covariate, float)
        if column.std() > 1e-12:
            wider = np.column_stack([design, (column - column.mean()) / column.std()])
            if np.linalg.matrix_rank(wider, tol=1e-7) == wider.shape[1]:
                design = wider
    if len(set(days)) >= _MANY_DATES:
        # What is written on one day shares its news, or a few eventful days would be a trend.
        first_day = dict(sorted(zip(clusters, days, strict=True), reverse=True))
        clusters = [first_day[cluster].isoformat() for cluster in clusters]
        count = len(set(clusters))
    fit = fit_logistic(clusters, y, design)
    first, change = (math.exp(np.clip(fit.coefficients[term], -200, 200)) for term in (1, 3))
    estimate = symmetric(change, float(fit.errors[3]), clusters=count, df=fit.df, log=True)
    return Trend(estimate, first, first * change)
