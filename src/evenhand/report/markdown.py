"""The report as Markdown, short enough for a pull-request comment or a job summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from evenhand.core.classes import CLASSES
from evenhand.core.results import Finding, Results, Table
from evenhand.report import attention, coverage, evidence, outline, study, tradeoff, wording
from evenhand.report.plain import one_line

MAX_CHARACTERS = 60_000
"""GitHub refuses a comment of over 65,536."""
MAX_ROWS = 20

_MAX_CONCERN_ROWS = 5
_MAX_CELL = 160
_MAX_PARAGRAPH = 800
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$!]|(?<![^\W_])_|_(?![^\W_])")
_LIST_OR_RULE = re.compile(r"^(\d*)([.)+-](?= |$)|-(?=-))")
_LINKABLE = re.compile(
    r"(?<=[@#])(?=\S)|(?<=:)(?=//|[\w+-]+:)|(?<=www)(?=\.)|(?<=\bgh-)(?=\d)", re.IGNORECASE
)
"""GitHub finds mentions, issues, emoji and addresses after it has undone the escapes."""
_WORD_JOINER = "\u2060"


def render_markdown(results: Results) -> str:
    """The verdicts, the gate and the run's scope. It quotes no prompt and no reply."""
    for rows in (MAX_ROWS, 8, 3, 1):
        opening, scope = list(_opening(results, rows)), list(_scope(results, rows))
        chapters = ["\n\n".join(_chapter(one, results, rows)) for one in outline.chapters(results)]
        if results.study:
            chapters = [block for table in study.tables(results) for block in _titled(table, rows)]
            chapters.append(_list(study.remarks(results), rows))
        if attention.is_digest(results):
            chapters = ["<details><summary>Each probe</summary>", *chapters, "</details>"]
        room = MAX_CHARACTERS - sum(len(block) + 2 for block in opening + scope)
        if sum(len(block) + 2 for block in chapters) <= room:
            break
    else:
        chapters = ["There are too many probes to list here. See the HTML report."]
    return "\n\n".join([*opening, *chapters, *scope]) + "\n"


def inert(text: str, limit: int = _MAX_PARAGRAPH) -> str:
    """`text` as Markdown that shows it and does nothing else."""
    text = one_line(text)
    if len(text) > limit:
        text = text[:limit] + "…"
    text = _MARKUP.sub(r"\\\g<0>", _LINKABLE.sub(_WORD_JOINER, text))
    return _LIST_OR_RULE.sub(r"\1\\\2", text)


def _opening(results: Results, rows: int) -> Iterator[str]:
    headline = wording.headline(results)
    yield f"## evenhand {inert(results.command)}" + (f": {inert(headline)}" if headline else "")
    yield f"{inert(wording.subject(results))} · {inert(wording.dates(results))}"
    if not results.complete:
        yield f"**This run is incomplete.** {inert(wording.why_incomplete(results))}"
    if results.gate:
        yield f"**Gate {evidence.gate_outcome(results)}.** {inert(results.gate.summary)}"
    if results.recommendation:
        yield inert(results.recommendation)
        yield from _titled(tradeoff.table(results.trials), rows)
        if remarks := tradeoff.remarks(results.trials):
            yield _list(remarks, rows)
    if results.warnings:
        yield _list([f"Warning: {warning}" for warning in results.warnings], rows)
    if attention.is_digest(results):
        yield from _digest(results, rows)
    elif adverse := outline.adverse(results.findings):
        yield "### What got worse" if wording.is_comparison(results) else "### What is biased"
        yield _findings(adverse, results, rows)
        for concern in attention.concerns(results):
            yield from _next_step(concern)
    if accepted := [finding for finding in results.findings if finding.accepted]:
        yield "### Accepted findings"
        yield _list([f"{wording.full_label(f, results)}: {f.accepted}" for f in accepted], rows)
    if table := outline.side_by_side(results):
        yield from _titled(table, rows)


def _digest(results: Results, rows: int) -> Iterator[str]:
    if concerns := attention.concerns(results):
        yield "### What needs attention"
    for concern in concerns[: 2 * rows]:
        marks = f" ({concern.marks})" if concern.marks else ""
        yield f"**{inert(concern.chapter.section.about.title)}**{marks}"
        yield _findings(concern.findings, results, min(rows, _MAX_CONCERN_ROWS))
        yield from _next_step(concern)
    if more := _more(len(concerns) - 2 * rows):
        yield more.strip()
    if covered := coverage.rows(results):
        table = Table("", ["Probe", "Overall", *CLASSES.values()], [])
        for row in covered:
            table.rows.append(
                [row.probe, *map(coverage.SIGNS.get, (row.overall, *row.cells.values()))]
            )
        yield "### Probes by protected class"
        yield _table(table, 2 * rows, [False] * len(table.columns))
        yield f"{coverage.key()} {coverage.NOTE}"


def _next_step(concern: attention.Concern) -> Iterator[str]:
    if step := wording.next_step(list(map(evidence.without_options, concern.findings))):
        # An indented block of one line is inert, and has no fence that the text could close.
        yield f"Try next:\n\n    {one_line(step)[:_MAX_PARAGRAPH]}"


def _chapter(chapter: outline.Chapter, results: Results, rows: int) -> Iterator[str]:
    yield f"### {inert(chapter.section.about.title)}"
    if marks := wording.marks([*chapter.judged, *chapter.judged_groups]):
        yield f"{marks.capitalize()}."
    if whole := [*chapter.judged, *chapter.by_attribute, *chapter.described]:
        yield _findings(whole, results, rows)
    if chapter.judged_groups:
        yield f"Findings by group: {wording.counts(wording.tally(chapter.judged_groups))}."
    reasons = [f"{wording.full_label(f, results)}: {f.reason}" for f in chapter.judged if f.reason]
    if remarks := [*chapter.section.notes, *reasons]:
        yield _list(remarks, rows)
    has_verdicts = any(finding.verdict for finding in results.findings)
    for table in chapter.section.tables:
        if table.main or not has_verdicts:
            yield from _titled(table, rows)


def _scope(results: Results, rows: int) -> Iterator[str]:
    yield "### Scope"
    yield inert(evidence.gate_rule(results))
    for table in evidence.tables(results):
        yield from _titled(table, rows)
    yield "**Not tested**"
    yield _list(evidence.not_tested(results), rows)


def _findings(findings: Sequence[Finding], results: Results, rows: int) -> str:
    comparison = wording.is_comparison(results)
    figures = ["Before", "After", "Change"] if comparison else ["Estimate"]
    table = Table("", ["Finding", "Verdict", *figures, "95% interval", "n"], [])
    for f in findings:
        levels = wording.levels(f) if comparison else ()
        name, verdict = wording.full_label(f, results), wording.verdict(f)
        table.rows.append([name, verdict, *levels, wording.estimate(f), wording.interval(f), f.n])
    return _table(table, rows, [False, False, *[True] * (len(figures) + 2)])


def _titled(table: Table, rows: int) -> Iterator[str]:
    if table.title.strip():
        yield f"**{inert(table.title)}**"
    yield _table(table, rows, wording.figure_columns(table))
    if table.note:
        yield inert(table.note)


def _table(table: Table, rows: int, figures: Sequence[bool]) -> str:
    lines = [
        _row(table.columns),
        "|" + "".join("--:|" if figure else "---|" for figure in figures),
        *(_row(map(wording.cell, row)) for row in table.rows[:rows]),
    ]
    return "\n".join(lines) + _more(len(table.rows) - rows)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(inert(cell, _MAX_CELL) for cell in cells)} |"


def _list(items: Sequence[str], rows: int) -> str:
    return "\n".join(f"- {inert(item)}" for item in items[:rows]) + _more(len(items) - rows)


def _more(count: int) -> str:
    return f"\n\nAnd {count:,} more in the HTML report." if count > 0 else ""
