"""Group fairness: the measures of one attribute or intersection."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from evenhand.core.metrics import Estimate, Measure, Metric, within
from evenhand.datachecks.decisions import metrics
from evenhand.datachecks.decisions.cells import Breakdown
from evenhand.datachecks.decisions.rows import DecisionTable
from evenhand.stats import extremes
from evenhand.stats.rates import Rates, means
from evenhand.stats.verdicts import Band

_ONE_OUTCOME = (
    "Every row has the same decision, so no gap could show. Check --decision and --favourable."
)
_REFERENCE = replace(
    metrics.IMPACT_RATIO,
    tolerance=None,
    says="This is the reference group, so its ratio is {value}",
)
_WITH_TRUTH = (
    (metrics.TRUE_POSITIVE_RATE, "true_positives", "positives", "actual positives"),
    (metrics.FALSE_POSITIVE_RATE, "false_positives", "negatives", "actual negatives"),
    (metrics.FALSE_NEGATIVE_RATE, "false_negatives", "positives", "actual positives"),
    (metrics.PRECISION, "true_positives", "predicted", "selected rows"),
    (metrics.ACCURACY, "right", "checked", "rows with a decision and a truth"),
)


def measure(one: Breakdown, rows: DecisionTable, bands: Mapping[str, Band]) -> list[Measure]:
    errors = {
        metric: one.rates(hits, trials)
        for metric, hits, trials, _ in (_WITH_TRUTH if rows.has("truth") else ())
    }
    return [
        *_overall(one, errors, rows, bands),
        *_missing_gaps(one, rows, bands),
        *_by_group(one, errors, rows),
    ]


def _band(metric: Metric, bands: Mapping[str, Band]) -> Band:
    assert metric.tolerance
    return bands.get(metric.name, metric.tolerance)


def _literal(text: str) -> str:
    """A table's own words, made safe for `Metric.says`."""
    return text.replace("{", "{{").replace("}", "}}")


def _missing_gaps(
    one: Breakdown, rows: DecisionTable, bands: Mapping[str, Band]
) -> Iterator[Measure]:
    """Blanks that fall on one group can hide any gap among the rows that are left."""
    for column, metric in metrics.MISSING_GAPS.items():
        if not rows.has("selected" if column == "decision" else column) or len(one.groups) < 2:
            continue
        rates = one.rates(f"no_{column}", "rows")
        if not rates.hits.any() or (rows.score_cuts and column == "decision"):
            continue
        most = int(np.argmax(rates.values))
        says = f"{metric.says}, and is highest for '{_literal(one.groups[most])}'"
        main = len(one.attributes) == 1 and (metric.main or bool(rows.score_cuts))
        yield Measure(
            metric=replace(metric, says=says, main=main),
            estimate=extremes.widest_difference(rates, _band(metric, bands)[1]),
            n=int(rates.n.sum()),
            group={"attribute": one.name},
            excluded={"missing_group": one.unknown},
        )


def _in_words(metric: Metric, rows: DecisionTable) -> Metric:
    """Which error is the false positive depends on the field, so say what each one counts."""
    truth, decision = rows.truth, rows.decision
    among, got = {
        metrics.TRUE_POSITIVE_RATE: (truth.positive, decision.positive),
        metrics.FALSE_POSITIVE_RATE: (truth.negative, decision.positive),
        metrics.FALSE_NEGATIVE_RATE: (truth.positive, decision.negative),
        metrics.PRECISION: (decision.positive, truth.positive),
    }.get(metric, ("", ""))
    says = "{value} " + _literal(f"of those with {among} have {got}")
    return replace(metric, says=says) if among else metric


def _overall(
    one: Breakdown, errors: Mapping[Metric, Rates], rows: DecisionTable, bands: Mapping[str, Band]
) -> Iterator[Measure]:
    selection = one.selection
    one_outcome = selection.hits.sum() in (0, selection.n.sum())

    def whole(metric: Metric, estimate: Estimate, usable: str, n: float) -> Measure:
        blanks = {why: sum(counts) for why, counts in _blanks(one, usable).items()}
        return Measure(
            # The user asked for each attribute. An intersection may well be too thin.
            metric=replace(metric, main=metric.main and len(one.attributes) == 1),
            estimate=estimate,
            n=int(n),
            group={"attribute": one.name},
            excluded={"missing_group": one.unknown, **blanks},
            filtered={"actual_negative": rest} if (rest := int(one[usable].sum() - n)) else {},
            doubts={"negligible": _ONE_OUTCOME} if one_outcome else {},
        )

    metric, decided = metrics.PARITY_DIFFERENCE, selection.n.sum()
    yield whole(
        metric, extremes.widest_difference(selection, _band(metric, bands)[1]), "decided", decided
    )
    metric = metrics.PARITY_RATIO
    yield whole(
        metric, extremes.lowest_ratio(selection, _band(metric, bands)[0]), "decided", decided
    )
    if cuts := rows.score_cuts:
        metric = metrics.SCORE_PARITY
        edge = _band(metric, bands)[1]
        at_cuts = [
            extremes.widest_difference(one.rates(f"above {cut}", "scored"), edge, choices=len(cuts))
            for cut in cuts
        ]
        yield whole(metric, extremes.wider(at_cuts, edge), "scored", decided)
    if not errors:
        return
    true, false = errors[metrics.TRUE_POSITIVE_RATE], errors[metrics.FALSE_POSITIVE_RATE]
    metric = metrics.EQUALIZED_ODDS
    both = [
        extremes.widest_difference(rates, _band(metric, bands)[1], of=of, choices=2)
        for rates, of in ((true, "actual positives"), (false, "actual negatives"))
    ]
    yield whole(
        metric, extremes.wider(both, _band(metric, bands)[1]), "checked", one["checked"].sum()
    )
    metric = metrics.EQUAL_OPPORTUNITY
    gap = extremes.widest_difference(true, _band(metric, bands)[1], of="actual positives")
    yield whole(metric, gap, "checked", true.n.sum())


def _by_group(
    one: Breakdown, errors: Mapping[Metric, Rates], rows: DecisionTable
) -> Iterator[Measure]:
    def each(metric: Metric, estimates: list[Estimate], trials: str, usable: str) -> list[Measure]:
        n, rest, blanks = one.total(trials), one.total(usable), _blanks(one, usable)
        marked = replace(metric, says=f"{metric.says}, in a small group")
        return [
            Measure(
                metric=marked if one.small[g] else metric,
                estimate=estimate,
                n=int(n[g]),
                group={"attribute": one.name, "value": one.groups[g]},
                # A rate of few rows, such as precision, is not spoilt by blanks among the many.
                excluded={why: counts[g] for why, counts in blanks.items() if trials == usable},
                filtered={}
                if trials == usable
                else {"other_outcome": int(rest[g] - n[g])} | {w: c[g] for w, c in blanks.items()},
            )
            for g, estimate in enumerate(estimates)
        ]

    if one.reference is None:
        return
    selection = one.selection.estimates("No row of this group has a decision.")
    yield from each(metrics.SELECTION_RATE, selection, "decided", "decided")
    impact = extremes.impact_ratios(one.selection, one.candidates)
    for g, ratio in enumerate(each(metrics.IMPACT_RATIO, impact, "decided", "decided")):
        if g == one.reference:
            yield replace(ratio, metric=_REFERENCE)
        elif one.selection.hits.sum() == one.selection.n.sum():
            yield replace(ratio, doubts={"negligible": _ONE_OUTCOME})
        else:
            yield ratio
    for metric, _, trials, what in _WITH_TRUTH if errors else ():
        estimates = errors[metric].estimates(f"This group has no {what}.")
        yield from each(_in_words(metric, rows), estimates, trials, "checked")
    numbers = [(metrics.MEAN_SCORE, "score", "score^2", "scored")] * rows.has("score")
    if rows.can_calibrate:
        numbers.append((metrics.CALIBRATION_GAP, "error", "error^2", "calibrated"))
        numbers.append((metrics.BRIER_SCORE, "error^2", "error^4", "calibrated"))
    for metric, sums, squares, trials in numbers:
        estimates = means(one.layout, one[sums], one[squares], one[trials])
        if metric is not metrics.MEAN_SCORE:
            least = -1.0 if metric is metrics.CALIBRATION_GAP else 0.0
            estimates = [within(e, least, 1.0) for e in estimates]
        yield from each(metric, estimates, trials, trials)


def _blanks(one: Breakdown, usable: str) -> dict[str, list[int]]:
    """Each group's rows that are not `usable`, by the first thing that they lack."""
    steps = {
        "decided": {"missing_decision": "decided"},
        "checked": {"missing_decision": "decided", "missing_truth": "checked"},
        "scored": {"missing_score": "scored"},
        "calibrated": {"missing_score": "scored", "missing_truth": "calibrated"},
    }[usable]
    blanks, before = {}, one.total("rows")
    for why, left in steps.items():
        blanks[why] = [int(count) for count in before - one.total(left)]
        before = one.total(left)
    return blanks
