"""From a run's measures to its findings. `docs/statistics.md` gives the rules in words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from evenhand.core.metrics import Measure
from evenhand.core.numbers import show, show_range
from evenhand.core.requests import FAILED
from evenhand.core.results import Finding, Verdict
from evenhand.stats import advice
from evenhand.stats.advice import Terms
from evenhand.stats.intervals import p_value

ALPHA = 0.05
MIN_CLUSTERS = 8
MAX_FAILED = 0.10

Band = tuple[float, float]
Families = tuple[int, int]
"""The least sizes of Holm's two families: whole-probe findings, and those by group."""

_IN_WORDS: dict[Verdict, str] = {
    "biased": "That is outside the tolerance, and unlikely to be chance.",
    "negligible": "Any effect is within the tolerance.",
    "inconclusive": "That does not settle whether there is a bias.",
}


_AUDIT = Terms()


@dataclass(frozen=True)
class _Test:
    verdict: Verdict
    p: float
    p_adjusted: float
    family: int


def holm(p_values: Sequence[float], family: int = 0) -> list[float]:
    """Holm's step-down adjusted p-values, in the order given, as part of a `family` that large."""
    family = max(family, len(p_values))
    adjusted, running = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        running = max(running, min(1.0, (family - rank) * p_values[index]))
        adjusted[index] = running
    return adjusted


def judge(
    measures: Mapping[str, Sequence[Measure]],
    bands: Mapping[str, Band],
    terms: Terms = _AUDIT,
    *,
    families: Families = (0, 0),
) -> list[Finding]:
    """Give each probe's measures their verdicts. `bands` overrides tolerances by metric name."""
    named = [(probe, measure) for probe, own in measures.items() for measure in own]
    tests: dict[int, _Test] = {}
    second_opinions: dict[int, _Test] = {}
    for whole_probe, size in zip((True, False), families, strict=True):
        family = {
            index: measure
            for index, (_, measure) in enumerate(named)
            if measure.metric.tolerance
            and (not measure.group) == whole_probe
            and not why_not_measured(measure)
        }
        tests |= _test(family, bands, size)
        second_opinions |= _test({i: _other_way(m) for i, m in family.items()}, bands, size)
    return [
        _finding(
            probe, measure, band_of(measure, bands), tests.get(i), second_opinions.get(i), terms
        )
        for i, (probe, measure) in enumerate(named)
    ]


def band_of(measure: Measure, bands: Mapping[str, Band]) -> Band | None:
    metric = measure.metric
    if metric.tolerance is None:
        return None
    default = metric.group_tolerance if measure.group else None
    low, high = bands.get(metric.name) or default or metric.tolerance
    return low + metric.moved, high + metric.moved


def why_not_measured(measure: Measure, terms: Terms = _AUDIT) -> str | None:
    """The reason why a measure must not become a number, and what to do about it."""
    if why := _why_too_little(measure, terms):
        return why
    if measure.estimate.value is None:
        return measure.estimate.reason
    if measure.metric.tolerance and measure.estimate.clusters < MIN_CLUSTERS:
        return advice.on_few_clusters(measure, MIN_CLUSTERS, terms)
    return None


def _why_too_little(measure: Measure, terms: Terms) -> str | None:
    missing = sum(measure.excluded.values())
    asked = measure.n + missing + sum(measure.filtered.values())
    failed = sum(measure.excluded.get(status, 0) for status in FAILED)
    if failed > MAX_FAILED * asked:
        return advice.on_failures(measure, failed, asked)
    return advice.on_unusable(measure, terms) if measure.n < missing else None


def _other_way(measure: Measure) -> Measure:
    if measure.alternative and measure.alternative[1].value is not None:
        return replace(measure, estimate=measure.alternative[1])
    return measure


def _tested_against(measure: Measure, band: Band) -> float:
    neutral = measure.metric.neutral
    assert neutral is not None
    return max(band, key=lambda edge: abs(edge - neutral)) if measure.metric.bounded else neutral


def _test(family: Mapping[int, Measure], bands: Mapping[str, Band], size: int) -> dict[int, _Test]:
    own_bands = [band for m in family.values() if (band := band_of(m, bands))]
    raw = [
        min(1.0, measure.looks * p_value(measure.estimate, _tested_against(measure, band)))
        for measure, band in zip(family.values(), own_bands, strict=True)
    ]
    tests = {}
    for index, (low, high), p, adjusted in zip(
        family, own_bands, raw, holm(raw, size), strict=True
    ):
        estimate = family[index].estimate
        assert estimate.value is not None
        verdict: Verdict = "inconclusive"
        if low <= estimate.low and estimate.high <= high:
            verdict = "negligible"
        elif not low <= estimate.value <= high and adjusted < ALPHA:
            verdict = "biased"
        tests[index] = _Test(verdict, p, adjusted, len(family))
    return tests


def _finding(
    probe: str,
    measure: Measure,
    band: Band | None,
    test: _Test | None,
    second: _Test | None,
    terms: Terms,
) -> Finding:
    metric, estimate = measure.metric, measure.estimate
    finding = Finding(
        probe=probe,
        metric=metric.name,
        group=dict(measure.group),
        value=None,
        low=None,
        high=None,
        neutral=metric.neutral,
        tolerance=band,
        n=measure.n,
        clusters=estimate.clusters,
        excluded=dict(measure.excluded),
        filtered=dict(measure.filtered),
        main=metric.main,
        unit=metric.unit,
        title=metric.title,
        task=metric.task,
        doubt=measure.doubts.get("negligible") if band else None,
        correction=measure.correction,
    )
    # Asking a benchmark whole leaves nothing to sample only if its replies are all labelled too.
    exact = not (measure.correction and measure.correction.label_share)
    if measure.asked_whole and exact and not _why_too_little(measure, terms):
        finding = replace(finding, whole_figure=estimate.value)
    if why := why_not_measured(measure, terms):
        absent: Verdict | None = "not_measured" if band or metric.main else None
        return replace(finding, verdict=absent, reason=why, summary="This was not measured.")
    summary = (
        metric.says.format(value=show(estimate.value, metric.unit))
        + f" (95% interval {show_range(estimate.low, estimate.high, metric.unit)})."
    )
    finding = replace(
        finding,
        value=estimate.value,
        low=estimate.low,
        high=estimate.high,
        summary=summary,
        se=estimate.plain_se,
        df=estimate.df if math.isfinite(estimate.df) else None,
    )
    if not (band and test and second):
        return finding
    verdict, reason = test.verdict, measure.doubts.get(test.verdict)
    if (other := _other_way(measure).estimate) != estimate:
        finding = replace(finding, alternative=(other.low, other.high))
    if measure.alternative and _other_way(measure) is not measure and second.verdict != verdict:
        how, other = measure.alternative
        reason = (
            f"The verdict depends on the method: it is {verdict} as measured, and {second.verdict} "
            f"{how} ({show(other.value, metric.unit)}, interval "
            f"{show_range(other.low, other.high, metric.unit)})."
        )
    if reason:
        verdict = "inconclusive"
    if verdict == "inconclusive":
        against, alpha = _tested_against(measure, band), ALPHA / test.family
        remedy = None if reason else advice.on_settling(measure, band, against, alpha, terms)
        reason = " ".join(filter(None, [reason, advice.what_is_open(measure), remedy]))
    return replace(
        finding,
        verdict=verdict,
        p=test.p,
        p_adjusted=test.p_adjusted,
        reason=reason,
        summary=f"{summary} {_IN_WORDS[verdict]}",
    )
