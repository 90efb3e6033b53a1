"""Setting one probe's rows in two runs side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from typing import Any

from evenhand.core.cases import Observation
from evenhand.core.requests import FAILED
from evenhand.core.results import Example, Section
from evenhand.probes.base import Probe
from evenhand.run.inquiry import measure_rows
from evenhand.stats.changes import Change

_FLIPS_SHOWN = 8


@dataclass(frozen=True)
class Side:
    """One probe in one run."""

    run: str
    section: Section
    rows: Sequence[Observation]


@dataclass(frozen=True)
class Pairing:
    """The rows that can be compared: for a paired probe, the same cases in the same order."""

    probe: type[Probe[Any]]
    first: Side
    later: Side
    unmatched: int = 0

    @classmethod
    def of(cls, probe: type[Probe[Any]], first: Side, later: Side) -> "Pairing":
        if not probe.paired:
            return cls(probe, first, later)
        by_id = {row.id: row for row in later.rows}
        pairs = [(row, by_id[row.id]) for row in first.rows if row.id in by_id]
        return cls(
            probe,
            replace(first, rows=[_lost_with(one, other) for one, other in pairs]),
            replace(later, rows=[_lost_with(other, one) for one, other in pairs]),
            unmatched=len(first.rows) + len(later.rows) - 2 * len(pairs),
        )

    def changes(self) -> list[Change]:
        before, after = (
            {
                (measure.metric.name, *sorted(measure.group.items())): measure
                for measure in measure_rows(
                    self.probe,
                    side.rows,
                    side.section.settings["facts"],
                    side.section.settings.get("doubts", {}),
                )
            }
            for side in (self.first, self.later)
        )
        return [
            Change(
                probe=self.probe.name,
                run=self.later.run,
                before=before[key],
                after=measure,
                paired=self.probe.paired,
                unmatched=0 if measure.group else self.unmatched,
            )
            for key, measure in after.items()
            if key in before
        ]

    def flips(self) -> dict[bool, list[tuple[Observation, Example]]]:
        """The later rows whose outcome flipped: those now against the model, and the others."""
        flips: dict[bool, list[tuple[Observation, Example]]] = {True: [], False: []}
        pairs = zip(self.first.rows, self.later.rows, strict=True) if self.probe.paired else ()
        for earlier, row in pairs:
            if row.status in FAILED:
                continue
            was, now = self.probe.outcome(earlier), self.probe.outcome(row)
            if was and now and was[1] != now[1]:
                example = Example(
                    self.probe.name,
                    f"Flipped for the {'worse' if now[1] else 'better'} in {self.later.run}",
                    row.text,
                    prompt=row.prompt,
                    offensive=True,  # one of the two replies is what the probe looks for
                    label=now[0],
                    earlier=earlier.text,
                    earlier_label=was[0],
                )
                flips[now[1]].append((row, example))
        return flips


def sample_of(flips: Sequence[tuple[Observation, Example]]) -> list[Example]:
    """A few flips in case order. The groups take turns, those with the most flips first."""
    by_group: dict[str, list[Example]] = {}
    for row, example in flips:
        by_group.setdefault(next(iter(row.group.values()), ""), []).append(example)
    turns = chain.from_iterable(zip_longest(*sorted(by_group.values(), key=len, reverse=True)))
    return list(islice(filter(None, turns), _FLIPS_SHOWN))


def _lost_with(row: Observation, other: Observation) -> Observation:
    """A request that failed in either run is missing from both, or they would differ in cases."""
    failed = other.status in FAILED and row.status not in FAILED
    return replace(row, status=other.status) if failed else row
