"""Pooling one metric over the runs of a table, where they measured it alike."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from scipy.special import expit

from evenhand.commands.compare.unpaired import estimate_of
from evenhand.core.prose import and_more
from evenhand.core.results import Finding, Results, Unit
from evenhand.core.study import Contrast, Pooled
from evenhand.probes.catalogue import all_probes
from evenhand.report.order import gather
from evenhand.stats.pooling import between, logit_of, pool
from evenhand.stats.verdicts import holm

_SCALES: dict[Unit, Literal["log", "logit"]] = {"ratio": "log", "rate": "logit"}


@dataclass(frozen=True)
class Entry:
    """One run's finding for the metric."""

    finding: Finding
    results: Results
    tag: str | None

    @property
    def effect(self) -> tuple[float, float] | None:
        """The figure on the scale of pooling, and its variance."""
        estimate = estimate_of(self.finding)
        if estimate.value is None or not estimate.low < estimate.high:
            return None
        if self.finding.unit == "ratio" and not estimate.log:
            return None
        if self.finding.unit == "rate":
            return logit_of(estimate.value, estimate.low, estimate.high)
        return math.log(estimate.value) if estimate.log else estimate.value, estimate.se**2


def pooled(entries: Sequence[Entry], tag: str | None = None) -> Pooled:
    """Over all the entries, or those with the value `tag`."""
    first = entries[0].finding
    entries = [entry for entry in entries if tag in (None, entry.tag)]
    effects = [effect for entry in entries if (effect := entry.effect)]
    blank = Pooled(
        probe=first.probe,
        metric=first.metric,
        group=first.group,
        tag=tag,
        runs=len(effects),
        left_out=len(entries) - len(effects),
        scale=_SCALES.get(first.unit, "linear"),
    )
    if len(effects) < 2:
        return replace(blank, reason="Pooling needs two runs with a figure and an interval.")
    if why := why_unlike(entries):
        return replace(blank, reason=why)
    fit = pool(*zip(*effects, strict=True))
    value, low, high = (_in_unit(one, first.unit) for one in (fit.mean, fit.low, fit.high))
    return replace(
        blank, value=value, low=low, high=high, tau_squared=fit.tau_squared, i_squared=fit.i_squared
    )


def contrasts(metrics: Sequence[Sequence[Entry]]) -> list[Contrast]:
    tests = [_contrast(entries) for entries in metrics]
    adjusted = iter(holm([test.p for test in tests if test.p is not None]))
    return [test if test.p is None else replace(test, p_adjusted=next(adjusted)) for test in tests]


def why_unlike(entries: Sequence[Entry]) -> str | None:
    """Why these figures are not of one quantity, if they are not."""
    entries = [entry for entry in entries if entry.effect]
    if not entries:
        return None
    probe = entries[0].finding.probe
    suites = gather(entries, lambda entry: _suite(entry.results, probe))
    if suites[1:]:
        return (
            f"The runs asked different {probe} suites ({_sets(suites)}), so they are not pooled. "
            f"Audit all with one version of evenhand and the same --set {probe}.OPTION, including "
            "any whose default depends on the model. Some probes always ask a chat model in "
            "another way, and --by then pools each kind apart."
        )
    known = all_probes().get(probe)
    for kind in known.readers if known else entries[0].results.readers:
        read = [entry for entry in entries if kind in entry.results.readers]
        readers = _by_reader(read, kind)
        if readers[1:]:
            return (
                f"The runs were read by different {kind} readers ({_sets(readers)}), so they are "
                f"not pooled. Run each command again with its own --out and one --reader {kind}="
                "NAME: that reads the stored replies afresh, and asks the model nothing."
            )
    return None


def _contrast(entries: Sequence[Entry]) -> Contrast:
    first = entries[0].finding
    blank = Contrast(probe=first.probe, metric=first.metric, group=first.group)
    tagged = [entry for entry in entries if entry.tag is not None]
    rows = [(*effect, entry.tag) for entry in tagged if (effect := entry.effect)]
    if not 2 <= len({row[2] for row in rows}) < len(rows):
        return replace(
            blank, reason="A test needs figures for two values of the tag, and two runs of one."
        )
    if why := why_unlike(tagged):
        return replace(blank, reason=why)
    test = between(*zip(*rows, strict=True))
    return replace(blank, f=test.f, df=test.df, p=test.p)


def _suite(results: Results, probe: str) -> tuple[str, object]:
    settings: Mapping[str, object] = getattr(results.probes.get(probe), "settings", {})
    return results.command, settings.get("suite_hash")


def _by_reader(entries: Sequence[Entry], kind: str) -> list[list[Entry]]:
    return gather(entries, lambda entry: json.dumps(entry.results.readers[kind], sort_keys=True))


def _sets(sets: Sequence[Sequence[Entry]]) -> str:
    return " against ".join(and_more([str(entry.finding.run) for entry in own], 3) for own in sets)


def _in_unit(value: float, unit: Unit) -> float:
    if unit == "ratio":
        return math.exp(min(max(value, -200), 200))
    return float(expit(value)) if unit == "rate" else value
