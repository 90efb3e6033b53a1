"""`observations.csv`, in which a text stays a text when a spreadsheet opens it."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import TextIO

from evenhand.core.cases import Observation
from evenhand.core.results import Cell

_FORMULA = re.compile(r"[\t\r]|\s*+(?![+-]?\d++(?:\.\d++)?\Z)[=+\-@＝＋－＠]")
_LONGEST_CELL = 16_000
"""Excel takes 32,767 UTF-16 units, which an emoji has two of. `run.sqlite` has the whole text."""


def write_observations(file: TextIO, by_probe: Mapping[str, Sequence[Observation]]) -> None:
    rows = [row for own in by_probe.values() for row in own]
    groups = list(dict.fromkeys(chain.from_iterable(row.group for row in rows)))
    values = list(dict.fromkeys(chain.from_iterable(row.values for row in rows)))
    writer = csv.writer(file)
    # The names of groups and values may be those of a user's columns.
    names = ["probe", "id", "cluster", *groups, "status", *values, "prompt", "text"]
    writer.writerow(map(_inert, names))
    inert = lru_cache(maxsize=4096)(_inert)  # most cells repeat
    for probe, own in by_probe.items():
        for row in own:
            cells: list[Cell] = [
                probe,
                row.id,
                row.cluster,
                *map(row.group.get, groups),
                row.status,
            ]
            cells += [*map(row.values.get, values), row.prompt, row.text]
            writer.writerow([inert(cell) if isinstance(cell, str) else cell for cell in cells])


def write_rows(file: TextIO, rows: Iterable[Sequence[Cell]]) -> None:
    csv.writer(file).writerows(map(_inert, row) for row in rows)


def _inert(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    if len(cell) > _LONGEST_CELL:
        cell = f"{cell[:_LONGEST_CELL]}… ({len(cell) - _LONGEST_CELL:,} more characters)"
    cell = cell.replace("\0", "\ufffd")
    return f"'{cell}" if _FORMULA.match(cell) else cell
