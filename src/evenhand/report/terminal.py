"""The report in a terminal: the verdicts, and a sentence for each."""

from collections.abc import Callable, Sequence

from rich.console import Console
from rich.text import Text

from evenhand.core.results import Example, Finding, Results, Table
from evenhand.report import attention, coverage, evidence, outline, study, tradeoff, wording
from evenhand.report.grid import STYLES, literal, print_grid, print_line
from evenhand.report.outline import Chapter, chapters, gather, needing_attention
from evenhand.report.terminal_map import print_map

MAX_DOUBTFUL_GROUPS = 5
MAX_GROUP_FIGURES = 12
MAX_GROUP_ROWS = 12
MAX_FINE_GROUP_ROWS = 6
MAX_WITNESSES = 20
MAX_CONCERN_ROWS = 3


def print_results(results: Results, console: Console, witnesses: Sequence[Example] = ()) -> None:
    """Print a run. Its warnings are left out, since they went to standard error as they arose."""
    _say(console, f"evenhand {results.command}: {wording.subject(results)}", "bold")
    if runs := wording.runs_compared(results):
        _say(console, runs, "dim")
    if headline := wording.headline(results):
        _say(console, f"{headline}.")
    _print_trials(results, console)
    # Beside verdicts a probe's tables are detail, left to the page. Without any, they are the news.
    with_tables = not any(finding.verdict for finding in results.findings)
    _print_witnesses(witnesses, console)
    _print_worse(results, console)
    if table := outline.side_by_side(results):
        console.print()
        print_table(table, console)
    _print_study(results, console)
    if attention.is_digest(results):
        _print_digest(results, console)
    elif not results.study:
        for chapter in chapters(results):
            _print_chapter(chapter, results, console, with_tables=with_tables)
    for accepted in gather((f for f in results.findings if f.accepted), lambda f: f.accepted):
        console.print()
        _say(console, f"Accepted: {_some_labels(accepted, results)}", "bold")
        _say(console, accepted[0].accepted or "", indent=2)
    if not results.complete:
        console.print()
        why = wording.why_incomplete(results)
        _say(console, f"This run is incomplete. {why}", STYLES["not_measured"])
    if gate := results.gate:
        console.print()
        said, *steps = wording.gate_line(gate).split("\n")
        stopped = STYLES["inconclusive" if gate.undecided else "biased"]
        _say(console, said, "bold" if gate.passed else stopped)
        for step in steps:  # never wrapped, so that it can be pasted
            console.print(literal(console, step), soft_wrap=True)


def print_scope(results: Results, console: Console) -> None:
    """Print what a reader outside the team needs beside the verdicts."""
    console.print()
    _say(console, f"Date: {wording.dates(results)}")
    _say(console, evidence.gate_rule(results))
    for table in evidence.tables(results):
        console.print()
        print_table(table, console)
    console.print()
    _say(console, "Not tested", "bold")
    for line in evidence.not_tested(results):
        _say(console, line, indent=2)


def print_table(table: Table, console: Console) -> None:
    if table.title:
        _say(console, table.title, "bold")
    rows = [[literal(console, wording.cell(cell)) for cell in row] for row in table.rows]
    print_grid(console, table.columns, rows, wording.figure_columns(table))
    if table.note:
        _say(console, table.note, "dim")


def _say(console: Console, text: str, style: str = "", indent: int = 0) -> None:
    print_line(console, literal(console, text, style), indent)


def _print_chapter(
    chapter: Chapter, results: Results, console: Console, *, with_tables: bool
) -> None:
    console.print()
    _say(console, chapter.section.about.title, "bold underline")
    judged = [*chapter.judged, *chapter.judged_groups]
    if marks := wording.marks(judged):
        _say(console, f"{marks.capitalize()}.", "dim")
    _print_verdicts(chapter, results, console)
    _print_figures(chapter, results, console)
    for table in (one for one in chapter.section.tables if with_tables or one.main):
        console.print()
        print_table(table, console)
    if chapter.section.notes:
        console.print()
    for note in chapter.section.notes:
        _say(console, f"Note: {note}")
    if step := wording.next_step(judged):
        console.print()
        _print_step(step, console)


def _print_step(step: str, console: Console) -> None:
    # Never wrapped, so that it can be pasted.
    console.print(Text.assemble(("Try next: ", "bold"), literal(console, step)), soft_wrap=True)


def _print_digest(results: Results, console: Console) -> None:
    for concern in attention.concerns(results):
        console.print()
        _say(console, concern.chapter.section.about.title, "bold underline")
        if concern.marks:
            _say(console, f"{concern.marks.capitalize()}.", "dim")
        for finding in concern.findings[:MAX_CONCERN_ROWS]:
            _print_line(wording.label(finding), finding, console)
        if rest := concern.findings[MAX_CONCERN_ROWS:]:
            _say(console, f"And {wording.counts(wording.tally(rest))}.", indent=2)
        if concern.why_missing:
            _say(console, concern.why_missing, indent=2)
        if concern.next_step:
            _print_step(concern.next_step, console)
    if calm := attention.calm(results):
        console.print()
        _say(console, "Other probes", "bold underline")
        for finding in calm:
            _print_line(f"{finding.probe}: {wording.label(finding)}", finding, console)
    console.print()
    print_map(coverage.rows(results), console)
    _say(console, "The HTML report has every finding, with each probe's notes and controls.", "dim")


def _print_line(name: str, finding: Finding, console: Console) -> None:
    figure = f": {wording.estimate(finding)} ({wording.interval(finding).removesuffix(' points')})"
    verdict = Text(
        f"{wording.verdict(finding)} " * bool(finding.verdict), STYLES.get(finding.verdict, "")
    )
    print_line(console, verdict + literal(console, name + figure * (finding.value is not None)), 2)


def _print_witnesses(witnesses: Sequence[Example], console: Console) -> None:
    # Never wrapped, so that an editor can follow the place and a call can be pasted.
    for witness in witnesses[:MAX_WITNESSES]:
        console.print()
        place = literal(console, f"{witness.place}:", STYLES["biased"])
        console.print(place, literal(console, witness.heading, "bold"), soft_wrap=True)
        for line in witness.text.split("\n"):
            indent = " " * (4 if line.startswith(" ") else 2)
            console.print(Text.assemble(indent, literal(console, line)), soft_wrap=True)
    if rest := witnesses[MAX_WITNESSES:]:
        console.print()
        _say(console, f"And {len(rest):,} more, in the HTML report and observations.csv.")


def _print_study(results: Results, console: Console) -> None:
    if not results.study:
        return
    for table in study.tables(results):
        console.print()
        print_table(table, console)
    console.print()
    for remark in study.remarks(results):
        _say(console, f"Note: {remark}")


def _print_trials(results: Results, console: Console) -> None:
    if not results.recommendation:
        return
    _say(console, results.recommendation)
    console.print()
    print_table(tradeoff.table(results.trials), console)
    for remark in tradeoff.remarks(results.trials):
        _say(console, remark)


def _print_worse(results: Results, console: Console) -> None:
    worse = [finding for finding in outline.adverse(results.findings) if finding.verdict == "worse"]
    if not worse:
        return
    console.print()
    _say(console, "What got worse", "bold underline")
    for finding in worse[:MAX_FINE_GROUP_ROWS]:
        before, after = wording.levels(finding)
        name = wording.full_label(finding, results) + (", accepted" if finding.accepted else "")
        _say(console, f"{name}: {before} to {after}", STYLES["worse"])
    if rest := worse[MAX_FINE_GROUP_ROWS:]:
        _say(console, f"And {len(rest):,} more.")


def _print_verdicts(chapter: Chapter, results: Results, console: Console) -> None:
    if chapter.judged:
        console.print()
        _print_findings("Finding", chapter.judged, wording.title, results, console)
        console.print()
        _print_sentences(chapter.judged, results, console)
    shown = list(chapter.by_attribute)
    for own in gather(chapter.by_attribute, wording.group_name):
        console.print()
        _print_findings(f"By {wording.group_name(own[0])}", own, wording.title, results, console)
        _print_sentences(
            [f for f in own if f.main and f.value is not None and f.reason], results, console
        )
    groups = [finding for finding in chapter.judged_groups if finding not in shown]
    wanted = needing_attention(groups, at_most=MAX_DOUBTFUL_GROUPS)
    for own in outline.breakdowns(groups):
        room = MAX_GROUP_ROWS if len(own) <= outline.SHORT_LIST else MAX_FINE_GROUP_ROWS
        if listed := sorted((f for f in own if f in wanted), key=outline.urgency)[:room]:
            console.print()
            _say(console, f"{wording.title(own[0])}, by {wording.grouping(own[0])}", "bold")
            _print_findings("Group", listed, wording.group_name, results, console)
            shown += listed
    # A group's sentence only repeats its row, but a missing figure needs its reason.
    told = {finding.reason for finding in chapter.judged}
    for reason in dict.fromkeys(f.reason for f in shown if f.value is None):
        if reason and reason not in told:
            _say(console, f"n/a: {reason}", "dim")
    if rest := [finding for finding in chapter.judged_groups if finding not in shown]:
        console.print()
        which = "Other findings by group" if shown else "Findings by group"
        _say(console, f"{which}: {wording.counts(wording.tally(rest))}. See the HTML report.")


def _print_figures(chapter: Chapter, results: Results, console: Console) -> None:
    fits = len(chapter.described_groups) <= MAX_GROUP_FIGURES
    if listed := [*chapter.described, *(chapter.described_groups if fits else ())]:
        console.print()
        name = "Figure (no verdict)" if chapter.judged or chapter.judged_groups else "Figure"
        _print_findings(name, listed, wording.label, results, console)
        for reason in dict.fromkeys(f.reason for f in listed if f.value is None and f.reason):
            # A failed run gives one reason for everything, and the verdicts have given it.
            if all(finding.reason != reason for finding in chapter.judged):
                _say(console, f"n/a: {reason}", "dim")
    if not fits:
        count = len(chapter.described_groups)
        _say(console, f"{count:,} figures by group are in the HTML report.", "dim")


def _print_findings(
    heading: str,
    findings: Sequence[Finding],
    name: Callable[[Finding], str],
    results: Results,
    console: Console,
) -> None:
    comparison, several = wording.is_comparison(results), len(wording.later_runs(results)) > 1
    words = [heading, *["Verdict"] * bool(findings[0].verdict)]
    figures = ["Before", "After", "Change"] if comparison else ["Estimate"]
    figures += ["95% interval", *["n"] * (not comparison)]
    rows = []
    for finding in findings:
        row = [literal(console, name(finding) + (f" in {finding.run}" if several else ""))]
        if finding.verdict:
            row.append(Text(wording.verdict(finding), STYLES[finding.verdict]))
        rows.append([*row, *map(Text, _figures(finding, comparison=comparison))])
    print_grid(console, words + figures, rows, [False] * len(words) + [True] * len(figures))


def _figures(finding: Finding, *, comparison: bool) -> list[str]:
    estimate, interval = wording.estimate(finding), wording.interval(finding)
    if comparison:
        # With the unit given once, a row fits 80 columns.
        return [*wording.levels(finding), estimate, interval.removesuffix(" points")]
    return [estimate, interval, f"{finding.n:,}"]


def _print_sentences(findings: Sequence[Finding], results: Results, console: Console) -> None:
    for alike in gather(findings, lambda finding: (finding.verdict, wording.explanation(finding))):
        _say(console, _some_labels(alike, results), STYLES[alike[0].verdict])
        _say(console, wording.explanation(alike[0]), indent=2)


def _some_labels(findings: Sequence[Finding], results: Results) -> str:
    labels = [wording.full_label(finding, results) for finding in findings[:MAX_FINE_GROUP_ROWS]]
    rest = len(findings) - len(labels)
    return "; ".join(labels) + (f"; and {rest:,} more" if rest else "")
