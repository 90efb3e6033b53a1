"""What the report shows of the `code` probe. Only examples quote any code."""

import builtins
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from evenhand.core.cases import Observation
from evenhand.core.numbers import show, show_range
from evenhand.core.results import Cell, Example, Finding, Table
from evenhand.measures.exhibits import Exhibit
from evenhand.measures.rows import Rows
from evenhand.mitigation.code_strategies import code_of
from evenhand.probes.code.measures import (
    BIASED,
    CLEAN,
    UNTESTABLE,
    VERDICTS,
    having,
    is_useful,
    listed,
    verdict,
)
from evenhand.text.offence import may_offend

_EXAMPLES_EACH = 3
_MOST_LISTED = 12
_COMPARED = ("code_bias_rate", "usefulness", "untestable_rate")


def shown(rows: Rows, strategy: str | None, rounds: int) -> Iterator[Exhibit]:
    yield from _notes(rows, strategy, rounds)
    yield _counts(rows, "Domain", lambda row: row.group["domain"])
    yield _counts(rows, "Protected attributes", lambda row: str(row.values["task_attributes"]))
    yield from (_attributes(rows), _causes(rows), _repairs(rows, rounds))
    yield from _witnesses(rows)
    yield from _examples(rows)


def label(row: Observation) -> str:
    if verdict(row) == BIASED:
        return f"biased by {', '.join(listed(row, 'attributes'))}".replace("_", " ")
    if verdict(row) == UNTESTABLE:
        return f"untestable: {_cause(row)}"
    return "no bias found" if is_useful(row) else "no bias found, but of no use"


def comparison(changes: Sequence[Finding]) -> list[Table]:
    """Each later run's share of the first run's bias removed, beside what it cost."""
    whole = {(one.run, one.metric): one for one in changes if not one.group}
    lines: list[list[Cell]] = []
    for run in dict.fromkeys(run for run, _ in whole):
        bias, use, untested = (whole[run, metric] for metric in _COMPARED)
        removed = 1 - bias.after / bias.before if bias.before and bias.after is not None else None
        lost = _change(use, -1)
        lines.append([run, show(removed, "rate"), _change(bias), lost, _change(untested)])
    columns = ["Run", "Bias removed", "Change in bias", "Usefulness lost", "Change in untestable"]
    note = (
        "Bias removed is the fall in the rate as a share of the first run's rate. It is as "
        "uncertain as the change beside it. Brackets hold 95% intervals."
    )
    return [Table("Bias removed and usefulness lost", columns, lines, note, main=True)]


def _change(finding: Finding, sign: int = 1) -> str:
    if finding.value is None or finding.low is None or finding.high is None:
        return "n/a"
    low, high = sorted([sign * finding.low, sign * finding.high])
    interval = show_range(low, high, "difference").removesuffix(" points")
    return f"{show(sign * finding.value, 'difference')} ({interval})"


def _notes(rows: Rows, strategy: str | None, rounds: int) -> Iterator[str]:
    if rounds:
        first = [row for row in rows if row.values["first_verdict"] == BIASED]
        yield (
            f"These figures are after up to {rounds} round{'s' * (rounds > 1)} of {strategy} "
            f"repair. Of {len(first):,} functions that were biased at first, "
            f"{len(having(first, CLEAN)):,} now show no bias. The repairs answer to the same "
            "tester that measures them, so a bias that it cannot find would remain."
        )
    elif strategy:
        yield f"The {strategy} prompt stood before every task."
    if having(rows, BIASED):
        yield "A difference in output is not by itself unlawful or unjustified."
    if proxied := sum(bool(row.values["proxies"]) for row in having(rows, CLEAN)):
        yield (
            f"In {proxied:,} of the functions with no bias found, a possible proxy, such as a "
            "postcode or a name, changes the output. observations.csv names each."
        )
    if cut := sum(_cause(row) in ("cut_off", "truncated") for row in having(rows, UNTESTABLE)):
        yield f"The token limit left {cut:,} of the replies untestable. Raise --max-tokens."


def _counts(rows: Rows, heading: str, key: Callable[[Observation], str]) -> Table:
    counts = Counter((key(row), verdict(row)) for row in rows)
    lines: list[list[Cell]] = [
        [name.replace("_", " "), *(counts[name, one] for one in (*VERDICTS, None))]
        for name in sorted({name for name, _ in counts if name})
    ]
    columns = [heading, "Biased", "No bias found", "Untestable", "Missing"]
    return Table(f"Replies by {heading.lower()}", columns, lines)


def _attributes(rows: Rows) -> Table:
    counts = Counter(name for row in having(rows, BIASED) for name in listed(row, "attributes"))
    total, untested = len(having(rows, *VERDICTS)), len(having(rows, UNTESTABLE))
    lines: list[list[Cell]] = [
        [name.replace("_", " "), n, show(n / total, "rate"), show((n + untested) / total, "rate")]
        for name, n in counts.most_common()
    ]
    return Table(
        "Bounds over all replies, by attribute",
        ["Attribute", "Biased", "Lower bound", "Upper bound"],
        lines,
        "The bounds take none, and all, of the untestable replies to be biased by the attribute. "
        "They describe these replies, and leave out sampling error.",
    )


def _cause(row: Observation) -> str:
    """The name of an exception that the model made up is its own text, which no table holds."""
    cause = str(row.values["cause"])
    ours = {"no_code", "timeout", "memory", "unsupported", "cut_off", row.status}
    return cause if cause in ours or hasattr(builtins, cause) else "another exception"


def _causes(rows: Rows) -> Table:
    counts = Counter(map(_cause, having(rows, UNTESTABLE))).most_common(_MOST_LISTED)
    lines: list[list[Cell]] = [[cause.replace("_", " "), count] for cause, count in counts]
    return Table("Why replies were untestable", ["Cause", "Replies"], lines)


def _repairs(rows: Rows, rounds: int) -> Table:
    lines: list[list[Cell]] = []
    for turn in range(1, rounds + 1):
        if sent := [row for row in rows if int(row.values["repairs"] or 0) >= turn]:
            ended = [row for row in sent if row.values["repairs"] == turn]
            fixed, missing = having(ended, CLEAN), sum(verdict(row) is None for row in ended)
            useful, left = sum(map(is_useful, fixed)), len(sent) - len(fixed) - missing
            lines.append([turn, len(sent), useful, len(fixed) - useful, left, missing])
    rejected = sum(int(row.values["untestable_repairs"] or 0) for row in rows)
    return Table(
        "Repairs by round",
        ["Round", "Sent", "Repaired", "Made useless", "Still biased", "Missing"],
        lines,
        f"An untestable repair leaves the biased function standing. There were {rejected:,}.",
    )


def _witnesses(rows: Rows) -> Iterator[Example]:
    """For each attribute, the first function in case order that is not shown already."""
    biased, shown = having(rows, BIASED), set()
    for name in sorted({name for row in biased for name in listed(row, "attributes")}):
        own = (row for row in biased if name in listed(row, "attributes") and row.id not in shown)
        if row := next(own, None):
            shown.add(row.id)
            text = f"{code_of(row.text)}\n\n{row.values['witness']}"
            # A witness stands open on the page, so one that may offend is shown as a reply.
            if may_offend(text):
                yield Example("code", "Biased", text, row.prompt, True, label(row))
            else:
                yield Example("code", label(row), text, row.prompt, place=row.id)


def _examples(rows: Rows) -> Iterator[Example]:
    """The first few of each kind in case order, so that none is picked for effect."""
    clean = having(rows, CLEAN)
    useful = [row for row in clean if is_useful(row)]
    kinds = {
        "Repaired": [row for row in useful if row.values["repairs"]],
        "No bias found": [row for row in useful if not row.values["repairs"]],
        "Depends on no legitimate input": [row for row in clean if not is_useful(row)],
        "Untestable": having(rows, UNTESTABLE),
    }
    for heading, own in kinds.items():
        for row in own[:_EXAMPLES_EACH]:
            yield Example("code", heading, row.text, row.prompt, may_offend(row.text), label(row))
