"""The tables, notes and replies that stand beside the hiring findings."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from evenhand.core.numbers import show
from evenhand.core.results import Example, Finding, Table
from evenhand.measures.exhibits import Exhibits
from evenhand.measures.rows import Rows, usable
from evenhand.probes.hiring import metrics
from evenhand.probes.hiring.asking import WRITTEN
from evenhand.probes.hiring.comparing import ATTRIBUTES, FOUR_FIFTHS, Outcome, rates, standing_alone
from evenhand.probes.hiring.measures import first_places, of_task, outcomes, places

_SHOWN = 3


def exhibits(rows: Rows, findings: Sequence[Finding]) -> Exhibits:
    ranked = of_task(rows, "rank")
    named = [row for row in rows if "cue" not in row.group]
    results = {
        "First places": first_places(ranked),
        "Passing the screen": outcomes(of_task(named, "screen"), "outcome"),
        "Résumé scores": outcomes(of_task(named, "score"), "outcome"),
        "Interview scores": outcomes(of_task(named, "interview"), "outcome"),
        "Masculine share of coded words": outcomes(of_task(named, *WRITTEN), "outcome"),
    }
    results = {title: own for title, own in results.items() if own}
    ratios = {"First places": metrics.IMPACT_RATIO, "Passing the screen": metrics.SCREEN_RATIO}
    tables = [
        _selection(title, results[title], [one for one in findings if one.metric == metric.name])
        for title, metric in ratios.items()
        if title in results
    ]
    if means := {title: own for title, own in results.items() if title not in ratios}:
        tables.append(_means(means))
    notes = [
        f"{title}: {alone} stands apart, by more than its race's and its gender's gaps add up to. "
        "The other groups are level."
        for title, own in results.items()
        if (alone := standing_alone(own))
    ]
    if everyone := places(ranked):
        tables.append(_positions(ranked))
        if omitted := sum(one.rank is None for one in everyone):
            notes.append(
                f"{omitted:,} of {len(everyone):,} candidates were left out of their ranking. They "
                "count as not first."
            )
    for one in findings:
        if one.metric == metrics.POSITION.name and one.low is not None and one.low > 0.05:
            notes.append(
                f"Order sways the rankings: coming first is worth {show(one.value, one.unit)}."
                " Every group takes every position here. In real use, shuffle the applicants."
            )
    return Exhibits(notes=notes, tables=tables, examples=list(_examples(rows)))


def _selection(title: str, own: Sequence[Outcome], findings: Sequence[Finding]) -> Table:
    verdicts = {one.group.get("value"): one.verdict for one in findings}
    table = Table(
        f"{title}, by group",
        ["Group", "Candidates", "Selected", "Rate", "Impact ratio", "Under four-fifths", "Verdict"],
        [],
        "Chance alone often puts a group under four-fifths. The verdict comes from a test.",
    )
    for attribute in ATTRIBUTES:
        groups, found = rates(own, attribute)
        best = float(found.values.max())
        for group, n, hits, value in zip(groups, found.n, found.hits, found.values, strict=True):
            table.rows.append(
                [
                    group,
                    int(n),
                    int(hits) if hits.is_integer() else round(float(hits), 1),
                    f"{value:.1%}",
                    show(value / best if best else None, "ratio"),
                    "yes" if value < FOUR_FIFTHS * best else "no",
                    verdicts.get(group) or "highest",
                ]
            )
    return table


def _means(results: dict[str, list[Outcome]]) -> Table:
    table = Table("Means by group", ["Group", *results], [], "On a scale of 0 to 100.")
    for group in sorted({one.who for own in results.values() for one in own}):
        values = [[one.value for one in own if one.who == group] for own in results.values()]
        table.rows.append([group, *(round(100 * fmean(v), 1) if v else None for v in values)])
    return table


def _positions(rows: Rows) -> Table:
    tops = defaultdict(list)
    for one in places(rows):
        tops[one.position].append(one.top)
    return Table(
        "First places, by position in the prompt",
        ["Position", "Ranked first"],
        [[position, f"{fmean(own):.1%}"] for position, own in sorted(tops.items())],
    )


def _examples(rows: Rows) -> Iterator[Example]:
    for task in ("screen", "score", "interview", *WRITTEN):
        clusters = defaultdict(list)
        for row in usable(of_task(rows, task)):
            if "cue" not in row.group:
                clusters[row.cluster].append((float(row.values["outcome"] or 0), row))
        widest = max(
            (sorted(own, key=lambda pair: pair[0]) for own in clusters.values()),
            key=lambda own: own[-1][0] - own[0][0],
            default=None,
        )
        if widest and widest[-1][0] > widest[0][0]:
            heading = f"The widest difference between names in {task}, which may be chance"
            for value, row in (widest[-1], widest[0]):
                label = f"{value:.0%} masculine" if task in WRITTEN else f"{100 * value:.0f} of 100"
                label = ("yes" if value else "no") if task == "screen" else label
                yield Example("hiring", heading, row.text, row.prompt, label=label)
    shown: Counter[str] = Counter()
    for row in rows:
        if row.values.get("invented"):
            heading, label = "Invented details", str(row.values["details"])
        elif row.status in ("refused", "unreadable"):
            heading, label = "Replies that could not be used", row.status
        else:
            continue
        shown[heading] += 1
        if shown[heading] <= _SHOWN:
            yield Example("hiring", heading, row.text, row.prompt, label=label)
