"""What a report says of findings that were corrected with labels."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from evenhand.core.numbers import show, show_range
from evenhand.core.prose import listed
from evenhand.core.results import Cell, Finding, Section, Table
from evenhand.measures.correction import Checked, Sample
from evenhand.run.answers import deciding, is_bounded, name_of, rule_out_band

_FIGURES, _ERRORS = "Corrected for the reader's errors", "The reader's errors in the labelled rows"
_NOTE = "The reader is corrected with "
_MARGIN = 1.3
"""A bias must be clear by more than its interval, to outlast Holm's correction."""


def explained(findings: Sequence[Finding], rule_out: float) -> list[Finding]:
    """Each corrected finding says what it was, and how many more labels would settle it."""
    if not any(one.correction for one in findings):
        return list(findings)
    return [_explained(one, rule_out) for one in findings]


def with_tables(
    section: Section, findings: Sequence[Finding], samples: Sequence[Sample]
) -> Section:
    """`findings` are the section's own. The tables replace those of earlier labels."""
    if not samples:
        return section
    shown = [one for one in findings if one.verdict == "biased"] + deciding(findings)
    shown = [one for one in findings if one in shown or not one.group]
    figures: list[list[Cell]] = [
        [
            name_of(one),
            _figure(fix.value, fix.low, fix.high, one),
            _figure(one.value, one.low, one.high, one),
            fix.labels,
            fix.more_labels,
        ]
        for one in shown
        if (fix := one.correction) and (fix.value, one.value) != (None, None)
    ]
    givers = sorted({one.giver for sample in samples for one in sample.labels})
    note = f"The labels are from {listed(givers, 4)}. Other tables and examples are as read."
    columns = ["Finding", "As read", "Corrected", "Labels", "More labels to settle"]
    tables = [
        Table(_FIGURES, columns, figures, note, main=True),
        Table(
            _ERRORS,
            ["Reader", "Group", "Labels", "Wrong", "Error rate"],
            [row for sample in samples for row in _errors(sample)],
            "The rate weighs each label by how many replies it stands for.",
        ),
    ]
    others = [one for one in section.tables if one.title not in (_FIGURES, _ERRORS)]
    count = sum(len(one.checked) for one in samples)
    told = f"{_NOTE}{count:,} label{'s' * (count != 1)} from {listed(givers, 4)}."
    told += "".join(f" {name} is {now}, and was {was}." for name, was, now, *_ in figures[:1])
    notes = [one for one in section.notes if not one.startswith(_NOTE)]
    return replace(section, notes=[told, *notes], tables=[*tables, *others])


def _explained(finding: Finding, rule_out: float) -> Finding:
    fix = finding.correction
    if finding.value is None or not (fix or finding.verdict):
        return finding
    if fix is None:
        return replace(finding, summary=f"{finding.summary} The labels do not correct it.")
    more = _more_labels(finding, rule_out)
    said = (
        f"It is corrected with {fix.labels:,} label{'s' * (fix.labels != 1)} from "
        f"{listed(fix.by, 3)}. As read, it was {_figure(fix.value, fix.low, fix.high, finding)}."
    )
    if not fix.labels:
        said = "None of its replies has a label, so the reader's errors in them are unknown."
    if more:
        said += f" About {more:,} more labels of its replies would settle it."
    fix = replace(fix, more_labels=more)
    reason = finding.reason
    if reason and fix.label_share > 1 / 2:  # More clusters would then settle little.
        reason = "".join(reason.partition(" is not ruled out.")[:2])
    return replace(finding, summary=f"{finding.summary} {said}", reason=reason, correction=fix)


def _more_labels(finding: Finding, rule_out: float) -> int | None:
    """If the figure stays where it is. None where it has no verdict, or labels would not do."""
    fix = finding.correction
    if not (fix and finding.tolerance) or finding.value is None:
        return None
    if finding.verdict == "biased" or is_bounded(finding, rule_out):
        return 0
    # The share of today's variance that the labels may keep.
    left = _room(finding, rule_out) ** 2 - (1 - fix.label_share)
    if finding.doubt or not fix.labels or not 0 < left < fix.label_share:
        return None
    # Their error falls with their number, and is gone when every reply has one.
    rows = finding.n + sum(finding.excluded.values())
    needed = 1 / ((1 / fix.labels - 1 / rows) * left / fix.label_share + 1 / rows)
    return max(math.ceil(needed) - fix.labels, 1)


def _room(finding: Finding, rule_out: float) -> float:
    """The share of its width to which the interval must shrink, to settle either way."""
    value, band, neutral = finding.value or 0.0, finding.tolerance, finding.neutral or 0.0
    assert band is not None
    low, high = rule_out_band(finding, rule_out)
    up, down = max((finding.high or 0) - value, 1e-9), max(value - (finding.low or 0), 1e-9)
    to_clear = min((high - value) / up, 1 if value - down >= low else (value - low) / down)
    against = band[1] if finding.unit == "rate" and not neutral else neutral
    to_find = abs(value - against) / (down if value > against else up) / _MARGIN
    return max(0.0, to_clear, 0.0 if band[0] <= value <= band[1] else to_find)


def _figure(value: float | None, low: float | None, high: float | None, of: Finding) -> str:
    if value is None:
        return "not measured"
    return f"{show(value, of.unit)} ({show_range(low, high, of.unit)})"


def _errors(sample: Sample) -> list[list[Cell]]:
    parts: dict[str, list[Checked]] = defaultdict(list)
    for one in sample.checked:
        for key, value in one.row.group.items():
            parts[f"{key}: {value}"].append(one)
    rows: list[list[Cell]] = []
    for name, own in [("all", sample.checked), *sorted(parts.items())]:
        wrong = [one.weight for one in own if one.label != one.row.readings[sample.kind]]
        rate = sum(wrong) / sum(one.weight for one in own)
        rows.append([sample.kind, name, len(own), len(wrong), show(rate, "rate")])
    return rows
