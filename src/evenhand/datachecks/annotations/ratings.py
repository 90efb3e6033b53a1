"""From a user's table to one label for each item and rater, with every other row accounted for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from evenhand.core.errors import UsageError
from evenhand.core.monitor import Warn
from evenhand.core.prose import count
from evenhand.datachecks.annotations.agreement import Level
from evenhand.datachecks.annotations.crossed import Codes
from evenhand.inputs.tables import InputTable, typed
from evenhand.inputs.tables.groups import Cuts, read_groups
from evenhand.stats.intervals import Floats

if TYPE_CHECKING:
    import polars as pl

MISSING, CONFLICTING = -1, -2
"""In place of a group's code."""
MOST_GROUPS = 100
_NO_LABEL = ["na", "n/a", "#n/a", "<na>", "nan", "null"]
"""`none` is not among them: it is a common class."""


@dataclass(frozen=True)
class Coded:
    codes: Codes
    names: list[str]


@dataclass(frozen=True)
class Blanks:
    """The items that a rater was given and left with no label."""

    items: Codes
    raters: Codes
    groups: dict[str, Codes]


@dataclass(frozen=True)
class Ratings:
    """Every array but `statuses` has one entry for each rating that is used."""

    rows: Codes
    """Its place in the table."""
    items: Coded
    raters: Coded
    values: Floats
    """The number, or the label's place in `labels`."""
    labels: list[str]
    """Empty where the labels are numbers on a scale."""
    level: Level
    groups: dict[str, Coded]
    statuses: list[str]
    """For every row of the table: `ok`, or why it is not used."""
    blanks: Blanks


def read_ratings(
    table: InputTable,
    *,
    item: str,
    annotator: str,
    label: str,
    groups: Sequence[str],
    cuts: Mapping[str, Cuts],
    level: Level,
    order: Sequence[str],
    decimal: str | None,
    warn: Warn,
) -> Ratings:
    items = _coded(_item_names(table.cells(item)))
    raters = _coded(typed.without_lost(typed.categories(table, annotator)))
    values, labels = _labels(table, label, level, order, decimal)
    statuses = np.full(len(table), "ok", dtype=object)
    for status, column, blank in (
        ("missing_item", item, items.codes < 0),
        ("missing_annotator", annotator, raters.codes < 0),
        ("missing_label", label, np.isnan(values)),
    ):
        if (found := np.flatnonzero(blank & (statuses == "ok"))).size:
            statuses[found] = status
            where = table.row_name(int(found[0]))
            warn(f"Left out {count(len(found), 'row')} with no '{column}', first at {where}.")
    rows = np.flatnonzero(statuses == "ok")
    if not rows.size:
        raise UsageError(
            f"No row of {table.source} has all of '{item}', '{annotator}' and '{label}'. Check "
            "--item, --annotator and --label."
        )
    named = {
        name: read_groups(table, name, cuts=cuts.get(name), decimal=decimal) for name in groups
    }
    coded = {
        name: _groups(table, name, _coded(own), raters, rows, warn) for name, own in named.items()
    }

    pairs = items.codes[rows] * len(raters.names) + raters.codes[rows]
    _, firsts, which = np.unique(pairs, return_index=True, return_inverse=True)
    if (again := np.flatnonzero(firsts[which] != np.arange(len(rows)))).size:
        changed = int((values[rows[again]] != values[rows[firsts[which[again]]]]).sum())
        warn(
            f"Left out {count(len(again), 'repeated rating')} of an item by one rater, first at "
            f"{table.row_name(int(rows[again[0]]))}. The first rating counts, and {changed:,} of "
            "the repeats differ from it. If these are different items, --item must tell them apart."
        )
        statuses[rows[again]] = "repeated"
        rows = rows[np.sort(firsts)]
    blank = np.flatnonzero(statuses == "missing_label")
    asked, first = np.unique(
        items.codes[blank] * len(raters.names) + raters.codes[blank], return_index=True
    )
    blank = blank[first[~np.isin(asked, pairs)]]
    return Ratings(
        rows=rows,
        items=Coded(items.codes[rows], items.names),
        raters=Coded(raters.codes[rows], raters.names),
        values=values[rows],
        labels=labels,
        level=level,
        groups={name: Coded(own.codes[rows], own.names) for name, own in coded.items()},
        statuses=statuses.tolist(),
        blanks=Blanks(
            items.codes[blank],
            raters.codes[blank],
            {name: own.codes[blank] for name, own in coded.items()},
        ),
    )


def _item_names(cells: pl.Series) -> pl.Series:
    """Case is kept, as an item may be a text or a hash."""
    names = cells.str.normalize("NFKC").str.replace(r"^([0-9]+)[.,]0$", "$1")
    return typed.without_lost(names)


def _coded(cells: pl.Series) -> Coded:
    codes = cells.rank("dense").cast(int).fill_null(0).to_numpy() - 1
    return Coded(codes, cells.drop_nulls().unique().sort().to_list())


def _labels(
    table: InputTable, column: str, level: Level, order: Sequence[str], decimal: str | None
) -> tuple[Floats, list[str]]:
    if not order:
        noted = len(table.notes)
        with suppress(UsageError):
            yes, name = typed.binary(table, column, positive=(), flag="--order")
            return yes.cast(float).to_numpy(), [f"not {name}", name] if level == "nominal" else []
        del table.notes[noted:]  # They were of a reading that did not hold.
        if level != "nominal":
            try:
                return typed.numbers(table, column, decimal=decimal).to_numpy(), []
            except UsageError as error:
                hint = " For a scale of words, list them from low to high with --order."
                raise UsageError(f"{error}{hint * ('--decimal' not in str(error))}") from None
    cells = typed.categories(table, column)
    names = [typed.category(name) or "" for name in order]
    marks = [mark for mark in _NO_LABEL if mark not in names]
    if (unlabelled := cells.is_in(marks).fill_null(False)).any():
        table.notes.append(
            f"Read marks such as '{cells.filter(unlabelled)[0]}' in '{column}' as missing. If one "
            "is a label, list all the labels with --order."
        )
        cells = cells.set(unlabelled, None)
    if not order:
        coded = _coded(cells)
        return np.where(coded.codes < 0, np.nan, coded.codes), coded.names
    if len(set(names)) < len(names):
        raise UsageError("--order names a label twice. List each once, from low to high.")
    if (stray := ~cells.is_in(names)).any():
        row = stray.arg_true()[0]
        raise UsageError(
            f"{table.row_name(row)}, column '{column}': '{cells[row][:40]}' is not in --order. "
            "Add it there, or empty the cell."
        )
    places = cells.replace_strict(names, list(range(len(names))), default=None).cast(float)
    return places.to_numpy(), names if level == "nominal" else []


def _groups(
    table: InputTable, column: str, groups: Coded, raters: Coded, rows: Codes, warn: Warn
) -> Coded:
    if not groups.names:
        raise UsageError(
            f"The column '{column}' of {table.source} is unknown or blank in every row. Name "
            "another with --group."
        )
    if len(groups.names) > MOST_GROUPS:
        raise UsageError(
            f"The column '{column}' of {table.source} has {len(groups.names):,} different values, "
            f"and --group takes at most {MOST_GROUPS}. Merge them, or name another column."
        )
    known = rows[groups.codes[rows] >= 0]
    if blank := len(rows) - len(known):
        warn(f"{count(blank, 'rating')} with no '{column}' count in the overall agreement only.")
    pairs = np.unique(raters.codes[known] * MOST_GROUPS + groups.codes[known])
    listed = np.bincount(pairs // MOST_GROUPS, minlength=len(raters.names))
    if not (torn := np.flatnonzero(listed > 1)).size:
        return groups
    own = known[raters.codes[known] == torn[0]]
    other = own[groups.codes[own] != groups.codes[own[0]]][0]
    first, second = (
        f"'{groups.names[groups.codes[row]][:40]}' at {table.row_name(int(row))}"
        for row in (own[0], other)
    )
    problem = (
        f"{count(len(torn), 'rater')} had more than one '{column}': "
        f"'{raters.names[torn[0]][:40]}' is {first}, and {second}."
    )
    if 2 * len(torn) > np.count_nonzero(listed):
        raise UsageError(
            f"{problem} --group must describe the rater and not the item, and --annotator must "
            "not use one id for two people."
        )
    warn(f"{problem} Such raters are left out of the figures by '{column}'.")
    return Coded(np.where(np.isin(raters.codes, torn), CONFLICTING, groups.codes), groups.names)
