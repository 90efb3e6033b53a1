"""What the report says beside the findings: references, small groups, trade-offs and tables."""

from collections.abc import Iterator, Sequence

import numpy as np

from evenhand.core.about import about_of
from evenhand.core.results import Cell, Finding, Section, Table
from evenhand.datachecks.decisions.cells import SMALL, Breakdown
from evenhand.datachecks.decisions.rows import DecisionTable
from evenhand.stats import extremes
from evenhand.stats.rates import Rates
from evenhand.stats.verdicts import ALPHA, MIN_CLUSTERS

_LEAST_SHARE = 0.02
_FOUR_FIFTHS = 0.8 - 1e-12  # exactly four-fifths passes, however it rounds
_BANDS = 5


def section(
    rows: DecisionTable,
    breakdowns: Sequence[Breakdown],
    findings: Sequence[Finding],
    notes: Sequence[str],
) -> Section:
    held = [one for one in breakdowns if one.reference is not None]
    single = [one for one in held if len(one.attributes) == 1]
    said = [*rows.notes, *_references(held), *_small(held), *_blanks(rows), *_unknown(single)]
    tables = [*_four_fifths(findings)]
    if not rows.score_cuts:
        tables += [_law_table(one, one.selection, "Selection", "Selected") for one in held]
    if rows.has("score"):
        tables += [_scoring_table(one, rows) for one in held]
    if rows.has("truth"):
        said += [*_errors(rows, single), *_trade_offs(single)]
        tables.append(_base_rates(single))
    if rows.can_calibrate:
        tables.append(_calibration(rows))
    elif rows.has("score"):
        said.append("Calibration is not measured: it needs --truth, and scores from 0 to 1.")
    return Section(about=about_of(__package__), notes=[*said, *notes], tables=tables)


def _references(breakdowns: Sequence[Breakdown]) -> Iterator[str]:
    for named, how in ((True, "as given"), (False, "by highest selection rate (--reference)")):
        own = [one for one in breakdowns if one.named_reference.any() == named]
        if listed := "; ".join(f"'{o.groups[o.reference or 0]}' for {o.name}" for o in own):
            yield f"The reference group, {how}, is {listed}."


def _small(breakdowns: Sequence[Breakdown]) -> Iterator[str]:
    small = [one.groups[g] for one in breakdowns for g in np.flatnonzero(one.small)]
    if small:
        rest = f", and {len(small) - 5} more" if small[5:] else ""
        yield (
            f"Small groups, with under {SMALL} decisions or {MIN_CLUSTERS} clusters, can widen a "
            f"gap by chance: {', '.join(small[:5])}{rest}."
        )


def _blanks(rows: DecisionTable) -> Iterator[str]:
    names = {"selected": "decision", "truth": "truth", "score": "score"}
    if rows.score_cuts:
        del names["selected"]
    counts = [
        f"{blank:,} with no {name}"
        for column, name in names.items()
        if rows.has(column) and (blank := rows.frame[column].null_count())
    ]
    if counts:
        yield f"Rows left out of the figures that need what they lack: {', '.join(counts)}."


def _unknown(breakdowns: Sequence[Breakdown]) -> Iterator[str]:
    for one in breakdowns:
        if one.unknown:
            yield (
                f"Rows of unknown {one.name} are in none of its groups: {one.unknown:,}, of which "
                f"{one.unknown_selected:,} got the favourable outcome."
            )


def _errors(rows: DecisionTable, breakdowns: Sequence[Breakdown]) -> Iterator[str]:
    truth, decision = rows.truth, rows.decision
    for name, has, got, counts in (
        ("positive", truth.negative, decision.positive, ("false_positives", "negatives")),
        ("negative", truth.positive, decision.negative, ("false_negatives", "positives")),
    ):
        text = f"A false {name} here is someone with {has} who got {got}."
        for one in breakdowns:
            rates = one.rates(*counts)
            shown = np.flatnonzero(rates.defined & ~one.small)
            if len(shown) > 1:
                low, high = shown[np.argsort(rates.values[shown], kind="stable")[[0, -1]]]
                text += (
                    f" By {one.name} the rate runs from {rates.values[low]:.1%} for "
                    f"'{one.groups[low]}' to {rates.values[high]:.1%} for '{one.groups[high]}'."
                )
        yield text
    yield (
        "Positive means the favourable outcome, so a false negative is the error that harms the "
        "person. Studies of risk scores call being flagged positive, which swaps the two names."
    )


def _trade_offs(breakdowns: Sequence[Breakdown]) -> Iterator[str]:
    """Worked for the two groups whose base rates lie furthest apart, beyond chance."""
    clearest = []
    for one in breakdowns:
        base = one.rates("positives", "checked")
        p = extremes.pair_p_values(base) * max(len(one.groups) * (len(one.groups) - 1) / 2, 1)
        spread = np.where(p < ALPHA, np.subtract.outer(base.values, base.values), 0)
        high, low = np.unravel_index(spread.argmax(), spread.shape)
        clearest.append((spread[high, low], one, base.values[[high, low]], (high, low)))
    if not clearest or not max(spread for spread, *_ in clearest):
        yield (
            "No two groups' base rates are shown to differ. Where they do, equal selection rates, "
            "equal error rates and equal precision cannot all hold."
        )
        return
    _, one, base_rates, pair = max(clearest, key=lambda own: own[0])
    true = one["true_positives"].sum() / one["positives"].sum()
    false = one["false_positives"].sum() / one["negatives"].sum()
    selected = true * base_rates + false * (1 - base_rates)
    text = (
        f"These criteria conflict, because base rates differ: {base_rates[0]:.1%} of "
        f"'{one.groups[pair[0]]}' are actual positives, and {base_rates[1]:.1%} of "
        f"'{one.groups[pair[1]]}'."
    )
    if selected.all():
        precision = true * base_rates / selected
        text += (
            f" Given the same true and false positive rates ({true:.1%} and {false:.1%}, as "
            f"overall), they would be selected at {selected[0]:.1%} and {selected[1]:.1%}, with a "
            f"precision of {precision[0]:.1%} and {precision[1]:.1%}."
        )
    yield f"{text} No rule that selects anyone equalises all three: choose which matters here."


def _four_fifths(findings: Sequence[Finding]) -> Iterator[Table]:
    below: list[list[Cell]] = [
        [*f.group.values(), f.value, f.low, f.high, f.verdict]
        for f in findings
        if f.metric == "impact_ratio" and f.value is not None and f.value < _FOUR_FIFTHS
    ]
    if below:
        yield Table(
            "Groups below four-fifths, beside the test",
            ["Attribute", "Group", "Impact ratio", "95% from", "To", "Verdict"],
            below,
            "Chance alone often breaks the four-fifths rule, so go by the verdict.",
        )


def _scoring_table(one: Breakdown, rows: DecisionTable) -> Table:
    side = "Below" if rows.low_is_favourable else "Above"
    return _law_table(one, one.rates("beyond_median", "scored"), "Scoring", f"{side} the median")


def _law_table(one: Breakdown, rates: Rates, kind: str, hits: str) -> Table:
    counted = rates.n >= _LEAST_SHARE * rates.n.sum()
    top = extremes.highest(rates, counted if counted.any() else rates.defined)
    table = Table(
        f"{kind} rates and impact ratios by {one.name}",
        ["Group", "People", hits, f"{kind} rate (%)", "Impact ratio", "Remarks"],
        [],
        "Laid out for Local Law 144: each rate is divided by the highest among groups that make up "
        f"2% of the data or more. Unknown {one.name.replace(' & ', ' or ')}: {one.unknown:,}.",
    )
    for g, group in enumerate(one.groups):
        rate = float(rates.values[g]) if rates.defined[g] else None
        ratio = rate / float(rates.values[top]) if rate is not None and rates.hits[top] else None
        remarks = {
            "highest": g == top and ratio is not None,
            "below four-fifths": ratio is not None and ratio < _FOUR_FIFTHS,
            "under 2%, may be excluded": not counted[g],
            "small group": one.small[g],
        }
        said = "; ".join(remark for remark, holds in remarks.items() if holds)
        percent = None if rate is None else 100 * rate
        table.rows.append([group, int(rates.n[g]), int(rates.hits[g]), percent, ratio, said])
    return table


def _base_rates(breakdowns: Sequence[Breakdown]) -> Table:
    rows: list[list[Cell]] = [
        [one.name, group, int(n), int(positives), float(100 * positives / n) if n else None]
        for one in breakdowns
        for group, n, positives in zip(
            one.groups, one.total("checked"), one.total("positives"), strict=True
        )
    ]
    return Table(
        "Base rates", ["Attribute", "Group", "People", "Actual positives", "Base rate (%)"], rows
    )


def _calibration(rows: DecisionTable) -> Table:
    import polars as pl

    table = Table(
        "Calibration",
        ["Attribute", "Group", "Scores", "People", "Mean score (%)", "Actual positives (%)"],
        [],
        "Where the score is calibrated, the last two columns agree but for chance.",
    )
    band = (pl.col("score") * _BANDS).floor().clip(0, _BANDS - 1).alias("band")
    for one in rows.attributes:
        known = rows.frame.select(one.column, "truth", score=rows.merit).drop_nulls()
        cells = known.group_by(one.column, band).agg(pl.len(), pl.mean("score"), pl.mean("truth"))
        for group, step, n, score, truth in cells.sort(one.column, "band").rows():
            span = f"{step / _BANDS:.1f} to {(step + 1) / _BANDS:.1f}"
            table.rows.append([one.name, group, span, n, round(100 * score, 6), 100 * truth])
    return table
