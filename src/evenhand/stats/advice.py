"""What a finding without a clear verdict tells its reader to do."""

import math
from dataclasses import dataclass, replace

from evenhand.core.metrics import Estimate, Measure
from evenhand.core.numbers import show
from evenhand.core.requests import Status
from evenhand.stats.intervals import critical, distance


@dataclass(frozen=True, kw_only=True)
class Terms:
    """The words in which advice is given. The defaults are an audit's, which can ask for more."""

    items: str = "replies"
    clusters: str = "clusters"
    more: str | None = "use a larger --size"
    """How to get more clusters, as a clause, if there is a way."""
    mend: str = "Read them in observations.csv."
    """What to do about items that could not be used."""


def on_failures(measure: Measure, failed: int, asked: int) -> str:
    how = "failed or were not sent" if measure.excluded.get(Status.NOT_ASKED) else "failed"
    return (
        f"{failed:,} of {asked:,} requests {how}. Mend the cause and run the same command "
        "with the same --out, which asks only for those."
    )


def on_unusable(measure: Measure, terms: Terms) -> str:
    missing = sum(measure.excluded.values())
    counts = ", ".join(f"{n:,} {status}" for status, n in measure.excluded.items() if n)
    cut_off = 2 * measure.excluded.get(Status.TRUNCATED, 0) > missing
    step = "Raise --max-tokens, in a new run." if cut_off else terms.mend
    total = measure.n + missing
    return f"Only {measure.n:,} of {total:,} {terms.items} were usable ({counts}). {step}"


def on_few_clusters(measure: Measure, fewest: int, terms: Terms) -> str:
    enough = measure.suite_clusters is None or measure.suite_clusters >= fewest
    more = f": {terms.more}." if enough and terms.more else ", with no more to be had."
    return (
        f"A verdict needs {fewest} independent {terms.clusters}, and there are "
        f"{measure.estimate.clusters}{more}"
    )


def what_is_open(measure: Measure) -> str:
    estimate, neutral = measure.estimate, measure.metric.neutral
    assert neutral is not None
    furthest = max(
        estimate.low,
        estimate.high,
        key=lambda end: abs(distance(replace(estimate, value=end), neutral)),
    )
    return f"An effect as large as {show(furthest, measure.metric.unit)} is not ruled out."


def on_settling(
    measure: Measure, band: tuple[float, float], against: float, alpha: float, terms: Terms
) -> str:
    """What a verdict would take, where the value is tested `against` a point at level `alpha`."""
    estimate = measure.estimate
    needed = _clusters_needed(estimate, band, against, alpha)
    if needed is None:
        return f"Settling it would take over 100 times as many {terms.clusters}."
    more = f"about {needed - estimate.clusters:,} more {terms.clusters}"
    if measure.suite_clusters is None or needed <= measure.suite_clusters:
        how = f": {terms.more}" if terms.more else ""
        return f"If the estimate holds, {more} would settle it{how}."
    left = measure.suite_clusters - estimate.clusters
    suite = f"only {left:,} more" if left > 0 else "no more"
    return f"Settling it would take {more}, and the suite has {suite}."


def _clusters_needed(
    estimate: Estimate, band: tuple[float, float], against: float, alpha: float
) -> int | None:
    """How many clusters would give a verdict if the value stayed put: errors fall as their root."""
    assert estimate.value is not None
    if band[0] <= estimate.value <= band[1]:
        crossed = [(estimate.low, band[0])] * (estimate.low < band[0])
        crossed += [(estimate.high, band[1])] * (estimate.high > band[1])
        shrink = max(
            abs(distance(estimate, end)) / max(abs(distance(estimate, edge)), 1e-12)
            for end, edge in crossed
        )
    else:
        gap = abs(distance(estimate, against))
        shrink = critical(estimate.df, alpha) * estimate.se / max(gap, 1e-12)
    if shrink > 10:
        return None
    return max(math.ceil(estimate.clusters * shrink**2), estimate.clusters + 1)
