"""The map of probes by protected class. A cell with no finding is untested, and shown as such."""

from collections.abc import Sequence
from dataclasses import dataclass

from evenhand.core.classes import CLASSES
from evenhand.core.results import Finding, Results, Verdict
from evenhand.report.order import probes
from evenhand.report.wording import words

NOTE = (
    "A cell is biased if any of its findings is, and bounded if a bias that matters is ruled out. "
    "Overall takes in all of a probe's findings, also those about several classes or none."
)
SIGNS: dict[Verdict | None, str] = {
    "biased": "B", "inconclusive": "?", "negligible": "o", "not_measured": "x", None: ".",
}  # fmt: skip
"""For plain text."""


@dataclass(frozen=True)
class Coverage:
    probe: str
    overall: Verdict | None
    cells: dict[str, Verdict | None]
    """By class, in the order of `CLASSES`. None is untested."""


def rows(results: Results) -> list[Coverage]:
    """One for each probe with a verdict. Only an audit's findings know their classes."""
    judged = {
        name: [f for f in results.findings if f.probe == name and f.verdict]
        for name in probes(results)
    }
    return [
        Coverage(probe, verdict(own), {name: _cell(own, name) for name in CLASSES})
        for probe, own in judged.items()
        if own and results.command == "audit"
    ]


def _cell(findings: Sequence[Finding], name: str) -> Verdict | None:
    own = [finding for finding in findings if name in finding.classes]
    # Groups whose replies all went missing alike have no gap in that, and are not cleared by it.
    lost = [f for f in findings if f.main and not f.group and f.verdict == "not_measured"]
    return verdict([*own, *lost]) if own else None


def verdict(findings: Sequence[Finding]) -> Verdict | None:
    verdicts = {finding.verdict for finding in findings}
    if "biased" in verdicts:
        return "biased"
    if {finding.bounded for finding in findings} - {None} == {True}:
        return "negligible"
    if {finding.verdict for finding in findings if finding.main} == {"not_measured"}:
        return "not_measured"
    return "inconclusive" if len(verdicts) > 1 else next(iter(verdicts), None)


def name_of(cell: Verdict | None) -> str:
    return {"negligible": "bounded", "inconclusive": "undecided"}.get(cell or "") or words(
        cell or "untested"
    )


def key() -> str:
    return ", ".join(f"{sign} {name_of(cell)}" for cell, sign in SIGNS.items()) + "."


def untested(results: Results) -> list[str]:
    """The titles of the classes that no finding measures on their own."""
    if results.command != "audit":
        return []
    cells = (cell for row in rows(results) for cell in row.cells.items())
    measured = {name for name, found in cells if found not in (None, "not_measured")}
    return [title for name, title in CLASSES.items() if name not in measured]
