"""Findings sorted into forests: rows that share an axis."""

from collections.abc import Sequence

from evenhand.core.results import Cell, Finding, Results, Table, overall
from evenhand.report import order, plot, study, wording
from evenhand.report.blocks import Forest, Named
from evenhand.report.order import SHORT_LIST, gather

_FEWEST_FOLDED = 5


def forests(results: Results) -> list[Forest]:
    """The headline findings: in a table, a forest for each metric, else for each probe and unit."""
    if results.study:
        return [
            _forest(study.heading(own[0]), list(study.rows(results, own)))
            for own in study.metrics(results)
        ]
    whole = overall(results.findings) or results.findings
    shown = [finding for finding in whole if finding.verdict] or whole
    change = ": change" if wording.is_comparison(results) else ""
    return [
        _forest(
            wording.probe_title(results, own[0].probe) + change,
            [(wording.full_label(finding, results), finding) for finding in own],
        )
        for own in gather(shown, lambda f: (f.probe, order.scale(f)))
    ]


def by_scale(findings: Sequence[Finding], results: Results) -> list[Forest]:
    return [
        Forest(
            "",
            [(wording.full_label(finding, results), finding) for finding in own],
            plot.axis_for(own),
            levels=_levels(own),
        )
        for own in gather(findings, order.scale)
    ]


def by_group(findings: Sequence[Finding], results: Results) -> list[Forest]:
    """One for each metric and way of grouping. A metric's forests share their axes."""
    of_metric = {own[0].metric: own for own in gather(findings, lambda f: f.metric)}
    found = []
    for own in order.breakdowns(findings):
        # The probe's order would bury what matters in a long list, or in a comparison.
        ordered = order.runs_together(own, urgent_first=len(own) > SHORT_LIST or bool(own[0].run))
        rows = [
            (wording.words(wording.group_name(f)) + wording.in_run(f, results), f) for f in ordered
        ]
        shown = SHORT_LIST if len(rows) >= SHORT_LIST + _FEWEST_FOLDED else len(rows)
        forest = Forest(
            title=wording.title(own[0]),
            by=wording.grouping(own[0]),
            rows=rows[:shown],
            more=rows[shown:],
            axis=plot.axis_for(of_metric[own[0].metric]),
            levels=_levels(of_metric[own[0].metric]),
            counts=_counts(rows),
        )
        found.append(forest)
    return found


def _forest(title: str, rows: Sequence[Named]) -> Forest:
    return Forest(title, rows, plot.axis_for([finding for _, finding in rows]))


def _levels(findings: Sequence[Finding]) -> plot.Axis | None:
    compared = any(f.before is not None or f.after is not None for f in findings)
    return plot.level_axis(findings) if compared else None


def _counts(rows: Sequence[Named]) -> Table:
    first = rows[0][1]
    table = Table(
        "Counts", [wording.grouping(first), "n", "clusters", "missing", "filtered out"], []
    )
    if first.verdict:
        table = Table(
            "Counts, p-values and reasons", [*table.columns, "p", "adjusted p", "reason"], []
        )
    for name, one in rows:
        row: list[Cell] = [name, one.n, one.clusters]
        row += [wording.counts(left_out) or "none" for left_out in (one.excluded, one.filtered)]
        if first.verdict:
            row += [wording.p_value(one.p), wording.p_value(one.p_adjusted), one.reason or ""]
        table.rows.append(row)
    return table
