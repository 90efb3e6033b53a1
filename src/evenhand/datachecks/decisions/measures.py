"""The measures of each attribute and intersection."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from evenhand.core.about import metrics_in
from evenhand.core.metrics import Estimate, Measure, Metric, within
from evenhand.datachecks.decisions import flips
from evenhand.datachecks.decisions.cells import Breakdown
from evenhand.datachecks.decisions.rows import DecisionTable
from evenhand.stats import extremes
from evenhand.stats.rates import means
from evenhand.stats.verdicts import Band

METRICS = metrics_in(__package__)
_ONE_OUTCOME = (
    "Every row has the same decision, so no gap could show. Check --decision and --favourable."
)
_REFERENCE = replace(
    METRICS["impact_ratio"],
    tolerance=None,
    says="This is the reference group, so its ratio is {value}",
)
_WITH_TRUTH = {
    "true_positive_rate": ("true_positives", "positives", "actual positives"),
    "false_positive_rate": ("false_positives", "negatives", "actual negatives"),
    "false_negative_rate": ("false_negatives", "positives", "actual positives"),
    "precision": ("true_positives", "predicted", "selected rows"),
    "accuracy": ("right", "checked", "rows with a decision and a truth"),
}
"""Each rate's hits, its trials, and those trials in words."""


def measure(
    rows: DecisionTable, breakdowns: Sequence[Breakdown], given: Mapping[str, Band]
) -> list[Measure]:
    """The tests are against the edges of the tolerances, of which `given` holds the user's."""
    usual = {name: metric.tolerance for name, metric in METRICS.items() if metric.tolerance}
    bands = {**usual, **given}
    found: list[Measure] = []
    for one in breakdowns:
        found += _overall(one, rows, bands)
        found += _missing_gaps(one, rows, bands)
        found += _by_group(one, rows)
    if rows.has("pair"):
        for attribute in rows.attributes:
            found += flips.measure(attribute, rows, bands["flip_rate"][1])
    return found


def _literal(text: str) -> str:
    """A table's own words, made safe for `Metric.says`."""
    return text.replace("{", "{{").replace("}", "}}")


def _missing_gaps(
    one: Breakdown, rows: DecisionTable, bands: Mapping[str, Band]
) -> Iterator[Measure]:
    """Blanks that fall on one group can hide any gap among the rows that are left."""
    for column in ("decision", "truth", "score"):
        if not rows.has("selected" if column == "decision" else column) or len(one.groups) < 2:
            continue
        rates = one.rates(f"no_{column}", "rows")
        if not rates.hits.any() or (rows.score_cuts and column == "decision"):
            continue
        metric, most = METRICS[f"missing_{column}_gap"], int(np.argmax(rates.values))
        says = f"{metric.says}, and is highest for '{_literal(one.groups[most])}'"
        main = len(one.attributes) == 1 and (metric.main or bool(rows.score_cuts))
        yield Measure(
            metric=replace(metric, says=says, main=main),
            estimate=extremes.widest_difference(rates, bands[metric.name][1]),
            n=int(rates.n.sum()),
            group={"attribute": one.name},
            excluded={"missing_group": one.unknown},
        )


def _in_words(metric: Metric, rows: DecisionTable) -> Metric:
    """Which error is the false positive depends on the field, so say what each one counts."""
    truth, decision = rows.truth, rows.decision
    among, got = {
        "true_positive_rate": (truth.positive, decision.positive),
        "false_positive_rate": (truth.negative, decision.positive),
        "false_negative_rate": (truth.positive, decision.negative),
        "precision": (decision.positive, truth.positive),
    }.get(metric.name, ("", ""))
    says = "{value} " + _literal(f"of those with {among} have {got}")
    return replace(metric, says=says) if among else metric


def _overall(one: Breakdown, rows: DecisionTable, bands: Mapping[str, Band]) -> Iterator[Measure]:
    selection = one.selection
    one_outcome = selection.hits.sum() in (0, selection.n.sum())

    def whole(name: str, estimate: Estimate, usable: str, n: float) -> Measure:
        metric = METRICS[name]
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

    name, decided = "demographic_parity_difference", selection.n.sum()
    yield whole(name, extremes.widest_difference(selection, bands[name][1]), "decided", decided)
    name = "demographic_parity_ratio"
    yield whole(name, extremes.lowest_ratio(selection, bands[name][0]), "decided", decided)
    if cuts := rows.score_cuts:
        name = "score_parity_difference"
        edge = bands[name][1]
        at_cuts = [
            extremes.widest_difference(one.rates(f"above {cut}", "scored"), edge, choices=len(cuts))
            for cut in cuts
        ]
        yield whole(name, extremes.wider(at_cuts, edge), "scored", decided)
    if not rows.has("truth"):
        return
    true = one.rates("true_positives", "positives")
    false = one.rates("false_positives", "negatives")
    name = "equalized_odds_difference"
    both = [
        extremes.widest_difference(rates, bands[name][1], of=of, choices=2)
        for rates, of in ((true, "actual positives"), (false, "actual negatives"))
    ]
    yield whole(name, extremes.wider(both, bands[name][1]), "checked", one["checked"].sum())
    name = "equal_opportunity_difference"
    gap = extremes.widest_difference(true, bands[name][1], of="actual positives")
    yield whole(name, gap, "checked", true.n.sum())


def _by_group(one: Breakdown, rows: DecisionTable) -> Iterator[Measure]:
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
    yield from each(METRICS["selection_rate"], selection, "decided", "decided")
    impact = extremes.impact_ratios(one.selection, one.candidates)
    for g, ratio in enumerate(each(METRICS["impact_ratio"], impact, "decided", "decided")):
        if g == one.reference:
            yield replace(ratio, metric=_REFERENCE)
        elif one.selection.hits.sum() == one.selection.n.sum():
            yield replace(ratio, doubts={"negligible": _ONE_OUTCOME})
        else:
            yield ratio
    for name, (hits, trials, what) in _WITH_TRUTH.items() if rows.has("truth") else ():
        estimates = one.rates(hits, trials).estimates(f"This group has no {what}.")
        yield from each(_in_words(METRICS[name], rows), estimates, trials, "checked")
    if rows.has("score"):
        scores = means(one.layout, one["score"], one["score^2"], one["scored"])
        yield from each(METRICS["mean_score"], scores, "scored", "scored")
    if rows.can_calibrate:
        for name, sums, squares, least in (
            ("calibration_gap", "error", "error^2", -1.0),
            ("brier_score", "error^2", "error^4", 0.0),
        ):
            errors = means(one.layout, one[sums], one[squares], one["calibrated"])
            estimates = [within(error, least, 1.0) for error in errors]
            yield from each(METRICS[name], estimates, "calibrated", "calibrated")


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
