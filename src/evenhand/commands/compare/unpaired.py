"""Comparing two runs by their findings alone, where no probe can measure their rows again.

It serves runs made from users' files. Their errors are taken to be independent, which is cautious
where the two files hold the same people.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from evenhand.core.metrics import Estimate, Measure, Metric
from evenhand.core.results import Finding
from evenhand.stats.changes import Change
from evenhand.stats.intervals import critical, distance

NOTE = "These runs are compared unpaired, from each finding's own error."


def changes_in(
    section: str, run: str, first: Sequence[Finding], later: Sequence[Finding]
) -> list[Change]:
    before, after = (
        {(one.metric, *sorted(one.group.items())): one for one in own if one.probe == section}
        for own in (first, later)
    )
    return [
        Change(
            probe=section,
            run=run,
            before=as_measure(before[key]),
            after=as_measure(finding),
            paired=False,
        )
        for key, finding in after.items()
        if key in before
    ]


def as_measure(finding: Finding) -> Measure:
    metric = Metric(
        name=finding.metric,
        title=finding.title,
        says="{value}",
        unit=finding.unit,
        neutral=finding.neutral,
        tolerance=_with_width(finding),
        main=finding.main,
    )
    return Measure(
        metric=metric,
        estimate=estimate_of(finding),
        n=finding.n,
        group=finding.group,
        excluded=finding.excluded,
        filtered=finding.filtered,
        doubts={"negligible": finding.doubt} if finding.doubt else {},
    )


def estimate_of(finding: Finding) -> Estimate:
    """The finding's estimate. A ratio's error is on the log scale, unless the ratio is zero."""
    value, low, high = finding.value, finding.low, finding.high
    if value is None or low is None or high is None:
        return Estimate.undefined(finding.reason or "It has no interval.", finding.clusters)
    log = finding.unit == "ratio" and value > 0
    estimate = Estimate(value=value, low=low, high=high, clusters=finding.clusters, log=log)
    if finding.se is None:
        return _from_interval(estimate, ratio=finding.unit == "ratio")
    return replace(estimate, se=finding.se / (value if log else 1), df=finding.df or math.inf)


def _from_interval(estimate: Estimate, *, ratio: bool) -> Estimate:
    """For a finding stored with no error: the one that reaches as far as its longer side."""
    if ratio and estimate.low <= 0:
        return Estimate.undefined("A ratio's interval reaches zero.", estimate.clusters)
    reach = max(distance(estimate, estimate.low), -distance(estimate, estimate.high), 1e-12)
    df = max(estimate.clusters - 1, 1)
    return replace(estimate, se=reach / critical(df), df=df)


def _with_width(finding: Finding) -> tuple[float, float] | None:
    """One witness is proof, so its band has no width. A change of rate still needs one."""
    band = finding.tolerance
    if finding.neutral is None or (band is None and finding.verdict is None):
        return None
    return band if band and band[0] < band[1] else (finding.neutral, finding.neutral + 0.05)
