"""What a report shows, and in what order, for every command. Writers only draw it."""

import re
from collections.abc import Iterator, Mapping, Sequence

from evenhand.core.results import (
    Example,
    Finding,
    Gate,
    Results,
    Table,
    Verdict,
    overall,
)
from evenhand.report import appendix, coverage, order, study, tradeoff, wording
from evenhand.report.answers import answers
from evenhand.report.blocks import (
    Alert,
    Answer,
    Answers,
    Block,
    Command,
    Detail,
    Findings,
    Fold,
    Items,
    Map,
    Paragraph,
    Part,
    Title,
)
from evenhand.report.chapter import Chapter
from evenhand.report.forests import forests
from evenhand.report.order import gather

_MANY_PROBES = 3
"""From this many on, an audit leads with a digest and keeps each probe's detail aside."""
_MOST_ANSWERS = 24
_MOST_WARNINGS = 3


def outline(results: Results, examples: Sequence[Example] = ()) -> list[Block]:
    """The whole report. Without `examples` it holds no prompt and no reply."""
    probes = [] if results.study else order.probes(results, examples)
    chapters = [Chapter(results, name, f"part-{n}") for n, name in enumerate(probes, 1)]
    links = {one.probe: one.id for one in chapters}
    return [
        Title(
            command=results.command,
            subject=wording.subject(results),
            headline=wording.headline(results),
            dates=wording.dates(results),
            runs=wording.runs_compared(results),
        ),
        *_incomplete(results),
        *_answers(answers(results, links, examples)),
        *([_gate(results.gate)] if results.gate else []),
        *_warnings(results.warnings),
        *_fixes(results),
        *(_study(results) if results.study else _probes(results, chapters, links, examples)),
        *appendix.blocks(results),
    ]


def _answers(rows: Sequence[Answer]) -> Iterator[Block]:
    if rows:
        yield Answers(rows[:_MOST_ANSWERS])
    if rest := rows[_MOST_ANSWERS:]:
        brief = Paragraph(f"And {len(rest):,} more, in the HTML report.", aside=True)
        yield Fold(Detail.EVIDENCE, [Answers(rest)], f"And {len(rest):,} more", brief=[brief])


def _incomplete(results: Results) -> Iterator[Block]:
    if not results.complete:
        caution = Paragraph("Do not read what is missing as an absence of bias.")
        why, rest = wording.why_incomplete(results), [Fold(Detail.RECORD, [caution])]
        yield Alert("incomplete", "not_measured", "This run is incomplete.", why, rest)


def _gate(gate: Gate) -> Alert:
    said, *steps = wording.gate_line(gate).split("\n")
    title, *why = re.split(r"(?<=[.:]) ", said, maxsplit=1)
    tone: Verdict | None = None if gate.passed else "inconclusive" if gate.undecided else "biased"
    return Alert("gate", tone, title, "".join(why), [Command(step) for step in steps])


def _warnings(warnings: Sequence[str]) -> Iterator[Block]:
    if not warnings:
        return
    blocks: list[Block] = [Items(warnings[:_MOST_WARNINGS])]
    if rest := warnings[_MOST_WARNINGS:]:
        blocks.append(Fold(Detail.RECORD, [Items(rest)], f"{len(rest):,} more"))
    title = "Warnings" if len(warnings) > 1 else "Warning"
    # Whoever ran the command saw them on standard error, as they arose.
    yield Fold(Detail.RECORD, [Alert("warnings", "inconclusive", title, blocks=blocks)])


def _fixes(results: Results) -> Iterator[Block]:
    if not results.recommendation:
        return
    evidence: list[Block] = []
    if results.recommended:
        where = "The configuration is mitigated.toml, in this run’s folder."
        evidence.append(Paragraph(where, aside=True))
    if chart := tradeoff.chart(results.trials):
        evidence.append(chart)
    blocks: list[Block] = [
        Paragraph(results.recommendation),
        Fold(Detail.EVIDENCE, evidence),
        tradeoff.table(results.trials),
        Items(tradeoff.remarks(results.trials)),
    ]
    yield Part("fixes", "Fixes", blocks)


def _study(results: Results) -> Iterator[Block]:
    notes = Items(study.remarks(results), "Note")
    yield from _accepted(results)
    yield Part("study", "Runs by metrics", [*study.tables(results), notes])
    yield Fold(Detail.EVIDENCE, [Part("forests", "Forest plots", forests(results))])


def _probes(
    results: Results,
    chapters: Sequence[Chapter],
    links: Mapping[str, str],
    examples: Sequence[Example],
) -> Iterator[Block]:
    digest = results.command == "audit" and len(chapters) >= _MANY_PROBES
    # Outside a digest each probe follows in full, and a terminal would say everything twice.
    overview = Detail.SUMMARY if digest else Detail.RECORD
    if wording.is_comparison(results) and len(runs := wording.later_runs(results)) > 1:
        yield _side_by_side(results, runs)
    if digest and (calm := _calm(results)):
        rows = [(f"{finding.probe}: {wording.label(finding)}", finding) for finding in calm]
        yield Findings(rows, change=False, title="Other probes")
    yield from _accepted(results)
    if len(covered := coverage.rows(results)) > 1:
        yield Fold(overview, [Map("Probes by protected class", covered, links, coverage.NOTE)])
    if not examples:
        what = (
            "no prompt and no reply" if wording.item(results) == "reply" else "no text of the input"
        )
        said = f"This report holds no examples: {what} is quoted."
        yield Fold(Detail.EVIDENCE, [Paragraph(said, aside=True)])
    if not digest:
        yield from (one.part(examples) for one in chapters)
        return
    folds = [
        Fold(Detail.RECORD, [one.part(examples)], one.title, wording.tally(one.findings))
        for one in chapters
    ]
    where = "The HTML report has every finding, with each probe's notes and controls."
    yield Fold(
        Detail.RECORD, [Part("probes", "Each probe", folds)], brief=[Paragraph(where, aside=True)]
    )


def _calm(results: Results) -> list[Finding]:
    """The main findings of probes with no answer: the verdicts, if there are any."""
    main = [finding for finding in overall(results.findings) if finding.main]
    judged = {finding.probe for finding in main if finding.verdict}
    told = {one.probe for one in order.adverse(results.findings)}
    told |= judged & {one.probe for one in results.answers}
    return [f for f in main if f.probe not in told and (f.verdict or f.probe not in judged)]


def _side_by_side(results: Results, runs: Sequence[str]) -> Table:
    """Each run's whole-probe figures in a column."""
    judged = (f for f in results.findings if f.verdict and not f.group)
    table = Table(
        "The runs side by side",
        ["Finding", wording.first_run(results), *runs],
        [],
        "Each later run is judged against the first, on the cases that the two share.",
    )
    for own in gather(judged, lambda f: (f.probe, f.metric)):
        before = dict.fromkeys(wording.levels(f)[0] for f in own if f.before is not None)
        after = {f.run: f"{wording.levels(f)[1]}, {wording.verdict(f)}" for f in own}
        cells = [after.get(run, "not compared") for run in runs]
        table.rows.append([wording.title(own[0]), " or ".join(before) or "n/a", *cells])
    return table


def _accepted(results: Results) -> Iterator[Block]:
    for own in gather((f for f in results.findings if f.accepted), lambda f: f.accepted):
        yield Paragraph(own[0].accepted or "", f"Accepted: {wording.some_labels(own, results)}")
