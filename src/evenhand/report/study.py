"""A table of many runs, as the tables and forests that every form of the report shows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evenhand.core.numbers import show, show_range
from evenhand.core.results import Cell, Finding, Results, Table
from evenhand.core.study import Contrast, Pooled
from evenhand.report import wording
from evenhand.report.order import gather

POOLING = (
    "Pooled estimates are random-effects means (REML, with Knapp-Hartung intervals), and have no "
    "verdict. They take the runs as independent. Models that are related, or were asked the same "
    "cases, are not, so the intervals leave out any error that the runs share."
)
_COLUMNS = 3
"""Metrics to a table, so that it fits a page."""


def key_of(one: Finding | Pooled | Contrast) -> tuple[object, ...]:
    return one.probe, one.metric, *sorted(one.group.items())


def metrics(results: Results) -> list[list[Finding]]:
    """The runs' findings for each metric, with a probe's metrics together."""
    by_probe = gather(results.findings, lambda finding: finding.probe)
    return [own for findings in by_probe for own in gather(findings, key_of)]


def heading(finding: Finding) -> str:
    return f"{finding.probe}: {wording.label(finding)}"


def tables(results: Results) -> list[Table]:
    every = [*_matrices(results), _by_run(results), _by_metric(results), *_pooled(results)]
    return [table for table in every if table.rows]


def remarks(results: Results) -> list[str]:
    """Why anything is not pooled or tested, and the limits of what is."""
    assert results.study
    reasons = [one.reason for one in results.study.pooled if one.runs or one.tag is None]
    reasons += [one.reason for one in results.study.contrasts]
    return [*filter(None, dict.fromkeys(reasons)), POOLING]


def rows(results: Results, findings: Sequence[Finding]) -> Iterator[tuple[str, Finding]]:
    """One metric's forest: each tag's runs and their pool, then the rest and the pool of all."""
    assert results.study
    tag_of = {member.name: member.tag for member in results.study.members}
    neutrals = {finding.neutral for finding in findings}
    for one in results.study.pooled:
        if key_of(one) != key_of(findings[0]):
            continue
        for finding in findings:
            if tag_of[str(finding.run)] == one.tag:
                yield str(finding.run), replace(finding, run=None)
        if one.runs > 1:
            mean = replace(findings[0], value=one.value, low=one.low, high=one.high, run=None)
            mean = replace(mean, verdict=None, accepted=None, reason=one.reason)
            if len(neutrals) > 1:
                mean = replace(mean, neutral=None, tolerance=None)
            yield f"Pooled, {_scope(results, one)} ({one.runs})", mean


def _scope(results: Results, pooled: Pooled) -> str:
    assert results.study
    return "all runs" if pooled.tag is None else f"{results.study.by}={pooled.tag}"


def _matrices(results: Results) -> Iterator[Table]:
    assert results.study
    by, members = results.study.by, results.study.members
    for of_probe in gather(metrics(results), lambda own: own[0].probe):
        section = results.probes.get(of_probe[0][0].probe)
        title = section.about.title if section else of_probe[0][0].probe
        for start in range(0, len(of_probe), _COLUMNS):
            shown = of_probe[start : start + _COLUMNS]
            cells = [{finding.run: _cell(finding) for finding in own} for own in shown]
            yield Table(
                title + (", continued" if start else ""),
                ["Run", *([by] if by else []), *(wording.label(own[0]) for own in shown)],
                [
                    [
                        one.name,
                        *([one.tag or ""] if by else []),
                        *(column.get(one.name, "not run") for column in cells),
                    ]
                    for one in members
                ],
                "Estimate (95% interval), and the run's own verdict.",
            )


def _cell(finding: Finding) -> str:
    if finding.value is None:
        return "not measured"
    return f"{wording.figure(finding)} {wording.verdict(finding)}".strip()


def _by_run(results: Results) -> Table:
    assert results.study
    table = Table(
        "Verdicts by run",
        ["Run", "Complete", *(wording.words(one).capitalize() for one in wording.MEANINGS)],
        [],
        "Of all a run's findings, those by group too.",
    )
    for one in results.study.members:
        counts = (one.verdicts.get(verdict, 0) for verdict in wording.MEANINGS)
        table.rows.append([one.name, one.complete, *counts])
    return table


def _by_metric(results: Results) -> Table:
    assert results.study
    table = Table(
        "Verdicts by metric",
        ["Metric", *(wording.words(one).capitalize() for one in wording.MEANINGS), "Not run"],
        [],
        "Counts of runs. Each verdict is corrected for its own run's tests, not for the table's.",
    )
    for own in metrics(results):
        if counts := Counter(finding.verdict for finding in own if finding.verdict):
            absent = len(results.study.members) - len(own)
            table.rows.append([heading(own[0]), *(counts[v] for v in wording.MEANINGS), absent])
    return table


def _pooled(results: Results) -> Iterator[Table]:
    assert results.study
    first = {key_of(own[0]): own[0] for own in metrics(results)}
    table = Table(
        "Pooled estimates",
        ["Metric", "Over", "Runs", "Estimate (95% interval)", "Tau-squared", "I-squared"],
        [],
        "Tau-squared is the variance between runs: on the log scale for a ratio, the logit for a "
        "rate, and as a fraction for a difference. I-squared is its share of all the spread.",
    )
    for one in results.study.pooled:
        like = first[key_of(one)]
        figures: list[Cell] = ["not pooled", None, None]
        if one.value is not None:
            interval = show_range(one.low, one.high, like.unit).removesuffix(" points")
            estimate = f"{show(one.value, like.unit)} ({interval})"
            figures = [estimate, one.tau_squared, f"{one.i_squared:.0%}"]
        runs = f"{one.runs} of {one.runs + one.left_out}"
        table.rows.append([heading(like), _scope(results, one), runs, *figures])
    yield table
    yield Table(
        f"Does {results.study.by} matter?",
        ["Metric", "F", "Degrees of freedom", "p", "Adjusted p"],
        [
            [heading(first[key_of(one)]), one.f, ", ".join(map(str, one.df or ["n/a"]))]
            + [wording.p_value(p) for p in (one.p, one.p_adjusted)]
            for one in results.study.contrasts
        ],
        "A meta-regression on the tag, with Holm's correction over the metrics. A large p from a "
        "few runs does not show that the tag makes no difference.",
    )
