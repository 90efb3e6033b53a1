"""One probe's part of the outline."""

from collections.abc import Callable, Iterator, Sequence

from evenhand.core.results import About, Example, Finding, Results, Section, Table, overall
from evenhand.report import order, plot, wording
from evenhand.report.blocks import (
    Block,
    Card,
    Detail,
    Findings,
    Fold,
    Forest,
    Heading,
    Items,
    Paragraph,
    Part,
    Replies,
    Witness,
)
from evenhand.report.forests import by_group, by_scale
from evenhand.report.order import SHORT_LIST, gather

_MOST_OPEN_CARDS = 6
_MOST_OPEN_FORESTS = 3
_MOST_OPEN_EXAMPLES = 4
_MOST_WITNESSES = 20
_MOST_MISSING_GROUPS = 5
_MOST_BROAD_GROUPS = 12
_MOST_FINE_GROUPS = 6


class Chapter:
    """A probe's findings, sorted. `judged` ones have a verdict; `described` ones do not."""

    def __init__(self, results: Results, probe: str, id: str) -> None:
        self.results, self.probe, self.id = results, probe, id
        self.title = wording.probe_title(results, probe)
        self.section = results.probes.get(probe) or Section(about=About(title="", question=""))
        own = sorted((f for f in results.findings if f.probe == probe), key=lambda f: not f.main)
        self.judged = [f for f in own if f.verdict and not f.group]
        self.judged_groups = [f for f in own if f.verdict and f.group]
        self.described = [f for f in own if not f.verdict and not f.group]
        self.described_groups = [f for f in own if not f.verdict and f.group]
        self.findings = [*self.judged, *self.judged_groups]

    def part(self, examples: Sequence[Example]) -> Part:
        own = [example for example in examples if example.probe == self.probe]
        marks = wording.marks(self.findings)
        question = self.section.about.question
        notes = Items(self.section.notes, "Note")
        groups = Fold(Detail.EVIDENCE, list(self._group_plots()), brief=list(self._group_rows()))
        # Notes follow the first verdicts, whether those are of the whole probe or by group.
        middle: list[Block] = [notes, groups] if self.judged else [groups, notes]
        evidence = [
            *self._examples([example for example in own if not example.place]),
            *self._left_out(),
            *self._about(),
        ]
        blocks: list[Block] = [
            Fold(Detail.EVIDENCE, [Paragraph(question)] if question else []),
            *([Paragraph(f"{marks.capitalize()}.", aside=True)] if marks else []),
            *self._verdicts(),
            *_witnesses([example for example in own if example.place]),
            Fold(Detail.EVIDENCE, self.section.series),
            *middle,
            Fold(Detail.EVIDENCE, list(self._figure_plots()), brief=list(self._figure_rows())),
            *self._tables(),
            Fold(Detail.EVIDENCE, evidence),
        ]
        return Part(self.id, self.title, blocks)

    def _verdicts(self) -> Iterator[Block]:
        if not self.judged:
            return
        axes = {order.scale(own[0]): plot.axis_for(own) for own in gather(self.judged, order.scale)}
        cards = [
            Card(wording.full_label(finding, self.results), finding, axes[order.scale(finding)])
            for finding in order.runs_together(self.judged)
        ]
        lesser = [
            c for c in cards if not c.finding.main and c.finding.verdict not in wording.ADVERSE
        ]
        shown: list[Block] = [*cards]
        if lesser and len(cards) > _MOST_OPEN_CARDS:
            tally = wording.tally(card.finding for card in lesser)
            shown = [card for card in cards if card not in lesser]
            shown.append(Fold(Detail.EVIDENCE, lesser, "Lesser findings", tally))
        rows = self._rows("Finding", self.judged, wording.title)
        yield Fold(Detail.EVIDENCE, shown, brief=[rows, *self._sentences(self.judged)])

    def _group_plots(self) -> Iterator[Block]:
        forests = by_group(self.judged_groups, self.results)
        # Where nothing is of the whole probe, each whole attribute stands in.
        news = [*order.adverse(self.judged_groups), *overall(self.findings)]
        shown = [one for one in forests if any(finding in news for _, finding in one.rows)]
        if forests:
            yield Heading("By group")
        yield from map(_folded, shown) if len(shown) > _MOST_OPEN_FORESTS else shown
        if rest := [_folded(one) for one in forests if one not in shown]:
            yield Fold(Detail.EVIDENCE, rest, "Other findings by group")

    def _group_rows(self) -> Iterator[Block]:
        """Only the groups that need attention, and a count of the rest."""
        # Where nothing is of the whole probe, each whole attribute stands in.
        shown = [] if self.judged else overall(self.judged_groups)
        for own in gather(shown, wording.group_name):
            yield self._rows(f"By {wording.group_name(own[0])}", own, wording.title)
            yield from self._sentences(
                [f for f in own if f.main and f.value is not None and f.reason]
            )
        groups = [finding for finding in self.judged_groups if finding not in shown]
        wanted = order.needing_attention(groups, at_most=_MOST_MISSING_GROUPS)
        for own in order.breakdowns(groups):
            room = _MOST_BROAD_GROUPS if len(own) <= SHORT_LIST else _MOST_FINE_GROUPS
            if listed := sorted((f for f in own if f in wanted), key=order.urgency)[:room]:
                title = f"{wording.title(own[0])}, by {wording.grouping(own[0])}"
                yield self._rows("Group", listed, wording.group_name, title)
                shown += listed
        yield from self._why_missing(shown)
        if rest := [finding for finding in self.judged_groups if finding not in shown]:
            which = "Other findings by group" if shown else "Findings by group"
            yield Paragraph(f"{which}: {wording.counts(wording.tally(rest))}. See the HTML report.")

    def _figure_plots(self) -> Iterator[Block]:
        if self.findings and (self.described or self.described_groups):
            yield Heading("Controls and other figures")
            why = "These help to interpret the findings, and have no verdict of their own."
            yield Paragraph(why, aside=True)
        yield from by_scale(self.described, self.results)
        forests = by_group(self.described_groups, self.results)
        # Without verdicts the figures are the news, and get more room.
        long = len(self.described_groups) > SHORT_LIST * (1 if self.findings else 6)
        yield from map(_folded, forests) if long else forests

    def _figure_rows(self) -> Iterator[Block]:
        fits = len(self.described_groups) <= _MOST_BROAD_GROUPS
        if listed := [*self.described, *(self.described_groups if fits else ())]:
            column = "Figure (no verdict)" if self.findings else "Figure"
            yield self._rows(column, listed, wording.label)
            yield from self._why_missing(listed)
        if not fits:
            said = f"{len(self.described_groups):,} figures by group are in the HTML report."
            yield Paragraph(said, aside=True)

    def _rows(
        self,
        column: str,
        findings: Sequence[Finding],
        name: Callable[[Finding], str],
        title: str = "",
    ) -> Findings:
        rows = [(name(f) + wording.in_run(f, self.results), f) for f in findings]
        return Findings(rows, wording.is_comparison(self.results), column, title)

    def _sentences(self, findings: Sequence[Finding]) -> Iterator[Block]:
        for alike in gather(findings, lambda f: (f.verdict, wording.explanation(f))):
            lead = wording.some_labels(alike, self.results)
            yield Paragraph(wording.explanation(alike[0]), lead, alike[0].verdict)

    def _why_missing(self, findings: Sequence[Finding]) -> Iterator[Block]:
        # A failed run gives one reason for everything, and the verdicts have given it.
        told = {finding.reason for finding in self.judged}
        for reason in dict.fromkeys(f.reason for f in findings if f.value is None):
            if reason and reason not in told:
                yield Paragraph(f"n/a: {reason}", aside=True)

    def _tables(self) -> Iterator[Block]:
        """Beside verdicts, tables are detail. Without any, they are the news."""
        if self.section.tables:
            yield Fold(Detail.EVIDENCE, [Heading("Tables")])
        has_verdicts = any(finding.verdict for finding in self.results.findings)
        for table in self.section.tables:
            brief = [table] if table.main or not has_verdicts else []
            yield (
                folded_if_long(table, brief)
                if self.findings
                else Fold(Detail.EVIDENCE, [table], brief=brief)
            )

    def _examples(self, examples: Sequence[Example]) -> Iterator[Block]:
        if not examples:
            return
        comparison = wording.is_comparison(self.results)
        yield Heading("Replies that flipped" if comparison else "Examples")
        what = "Replies" if wording.item(self.results) == "reply" else "Texts"
        yield Paragraph(
            f"These illustrate the figures and prove nothing alone. {what} flagged as offensive "
            "are folded; the flag can miss some.",
            aside=True,
        )
        sets = gather(examples, lambda example: example.heading)
        many = len(sets) > _MOST_OPEN_EXAMPLES and not comparison
        yield Fold(
            Detail.EVIDENCE, [Replies(sets)], f"{len(sets)} sets of examples" if many else ""
        )

    def _left_out(self) -> Iterator[Block]:
        def counts(finding: Finding) -> tuple[int, str, str]:
            missing, filtered = map(wording.counts, (finding.excluded, finding.filtered))
            return finding.n, missing or "none", filtered or "none"

        # Findings with the same counts rest on the same replies, so sums would overcount.
        if samples := gather([*self.judged, *self.described], counts):
            yield Heading("What was left out")
            yield Table(
                "",
                ["For", "Used", "Missing", "Filtered out"],
                [
                    ["; ".join(wording.full_label(f, self.results) for f in own), *counts(own[0])]
                    for own in samples
                ],
                f"A missing {wording.item(self.results)} is one that failed or could not be used; "
                "it is never scored as neutral. A filtered one was dropped by the method’s own "
                "rules.",
            )

    def _about(self) -> Iterator[Block]:
        about = self.section.about
        lists = {"Method": about.method, "Limits": about.limits, "Sources": about.sources}
        for title, lines in lists.items():
            if lines:
                yield from (Heading(title), Items(lines))


def folded_if_long(table: Table, brief: Sequence[Block]) -> Fold:
    title = f"{table.title} ({len(table.rows)} rows)" if len(table.rows) > SHORT_LIST else ""
    return Fold(Detail.EVIDENCE, [table], title, brief=brief)


def _folded(forest: Forest) -> Fold:
    tally = wording.tally(finding for _, finding in [*forest.rows, *forest.more])
    return Fold(Detail.EVIDENCE, [forest], f"{forest.title}, by {forest.by}", tally)


def _witnesses(examples: Sequence[Example]) -> Iterator[Block]:
    if witnesses := [Witness(one.place, one.heading, one.text) for one in examples]:
        yield Heading("Witnesses")
        what = "In each, two people differ in one attribute and get different outputs."
        yield Paragraph(what, aside=True)
        yield from witnesses[:_MOST_WITNESSES]
    if rest := witnesses[_MOST_WITNESSES:]:
        brief = Paragraph(f"And {len(rest):,} more, in the HTML report and observations.csv.")
        yield Fold(Detail.EVIDENCE, rest, f"{len(rest):,} more", brief=[brief])
