"""Labelling an audit's sample, one reply at a time. Nothing else in the viewer writes.

Correcting the findings takes seconds, so labels are stored from a thread while the person goes on.
"""

import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evenhand.commands.label import COUNT, Item, draw, give
from evenhand.core.errors import Stopped, UsageError
from evenhand.core.results import Finding, Results, overall
from evenhand.report import wording
from evenhand.report.blocks import Findings
from evenhand.store.labels import labels
from evenhand.store.run import Run, load
from evenhand.viewer.rows import whole_number
from evenhand.viewer.runs import Stored

_MOST_FIGURES = 8


@dataclass
class _Sheet:
    read_from: Stored
    run: Run
    items: dict[str, Item]
    unsaved: dict[str, str] = field(default_factory=dict)
    fault: str = ""
    """Why those could not be stored."""


class Labelling:
    def __init__(self) -> None:
        self._sheets: dict[Path, _Sheet] = {}
        self._lock = threading.Lock()
        self._writer = ThreadPoolExecutor(max_workers=1)

    def page(self, run: Stored, query: Mapping[str, str]) -> dict[str, Any]:
        """The item that was asked for, or else the first with no label. No sample is drawn."""
        with self._lock:
            sheet = self._sheet(run)
            items = list(sheet.items.values())
        waiting = [place for place, item in enumerate(items, 1) if item.label is None]
        end = len(items) + 1
        place = min(whole_number(query.get("item", "")) or next(iter(waiting), end), end)
        return {
            "item": items[place - 1] if place < end else None,
            "place": place,
            "size": len(items),
            "done": len(items) - len(waiting),
            "more": COUNT,
            "unsaved": len(sheet.unsaved),
            "fault": sheet.fault,
            "figures": Findings(_figures(sheet.run.results), change=False),
        }

    def label(self, run: Stored, key: str, label: str) -> None:
        with self._lock:
            sheet = self._sheet(run)
            if key not in sheet.items or label not in sheet.items[key].choices:
                raise UsageError("That label does not fit the run's sample. Go back, and reload.")
            sheet.items[key] = replace(sheet.items[key], label=label)
            sheet.unsaved[key] = label
        self._writer.submit(self._save, sheet)

    def grow(self, run: Stored, count: int) -> None:
        self._writer.submit(lambda: draw(load(run.folder), count)).result()

    def close(self) -> None:
        """Store what is left, or say that it is lost."""
        self._writer.shutdown()
        for sheet in self._sheets.values():
            self._save(sheet)
        if faults := [f"{o.run.folder}: {o.fault}" for o in self._sheets.values() if o.unsaved]:
            raise Stopped(f"The latest labels may not be stored. {' '.join(faults)}")

    def _sheet(self, run: Stored) -> _Sheet:
        """While labels are being stored, the run is not read."""
        sheet = self._sheets.get(run.folder)
        if sheet is None or not (sheet.unsaved or sheet.read_from == run):
            loaded = load(run.folder)
            with run.pages() as pages:
                drawn = any(not one.in_audit for one in labels(pages))
            items = {item.key: item for item in draw(loaded)} if drawn else {}
            sheet = self._sheets[run.folder] = _Sheet(run, loaded, items)
        return sheet

    def _save(self, sheet: _Sheet) -> None:
        with self._lock:
            given = dict(sheet.unsaved)
        if not given:
            return
        try:
            run = give(sheet.run, given)
        except Exception as error:  # noqa: BLE001 - a thread would lose it, and the page shows it
            sheet.fault = str(error) or repr(error)
            return
        with self._lock:
            sheet.run, sheet.fault = run, ""
            sheet.unsaved = dict(sheet.unsaved.items() - given.items())


def _figures(results: Results) -> list[tuple[str, Finding]]:
    """Never those of a group, whose moves would tell whom a reply was about."""
    whole = [one for one in overall(results.findings) if one.verdict]
    shown = [one for one in whole if one.correction] or [one for one in whole if one.main]
    return [(_name(one), one) for one in sorted(shown, key=lambda f: not f.main)[:_MOST_FIGURES]]


def _name(finding: Finding) -> str:
    name = f"{finding.probe}: {wording.label(finding)}"
    if finding.correction is None:
        return f"{name}, not corrected"
    before = wording.estimate(replace(finding, value=finding.correction.value))
    return f"{name}, corrected from {before}"
