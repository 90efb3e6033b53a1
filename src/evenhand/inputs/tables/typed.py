"""A column of text as groups, outcomes, numbers or days.

Each function adds what it normalised to `table.notes`, and gives null for a missing value.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from evenhand.core.errors import UsageError, unknown
from evenhand.core.prose import count
from evenhand.inputs.cells import as_text, tidy
from evenhand.inputs.tables.days import AmbiguousDate, check_order, date_of, order_of
from evenhand.inputs.tables.table import InputTable

if TYPE_CHECKING:
    import polars as pl

__all__ = ["AmbiguousDate", "binary", "categories", "category", "date_of", "dates", "numbers"]

_YES = {"1", "yes", "y", "true", "t", "ja", "oui", "sí", "si", "wahr", "vrai", "verdadero"}
_NO = {"0", "no", "n", "false", "f", "nein", "non", "falsch", "faux", "falso"}
_TICKS = {"x", "✓", "✔", "✔️", "☑", "✅"}
_DASHES = ["-", "--", "\u2013", "\u2014"]
_LOST = ["n/a", "#n/a", "<na>", "nan", "null", "#ref!", "#value!", "#num!", "#div/0!", "#name?"]
"""What programs and spreadsheets write for no value. Nobody chooses one as an id."""
MISSING = [*_LOST, *_DASHES, "na", "n.a.", "nat", "none", "missing", r"\n", "?", "."]
"""Marks for no value."""
_WHOLE = r"^(-?[0-9]+)[.,]00?$"
_FULL_STOP = r"^([^.]*[^.0-9 ])\.$"
"""As in `Female.`, but not in `U.S.`"""
_HIDDEN = "[\u00ad\u200b\u200e\u200f\u2060]"
_EXPONENT = r"(?:e[+-]?[0-9]+)?$"
_STYLES = {
    ".": r"^[+-]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3})(?:\.[0-9]*)?|\.[0-9]+)",
    ",": r"^[+-]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]*)?|,[0-9]+)",
}
_FULL_WIDTH = {chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,+-%"}
_DECIMALS = {"point": ".", ".": ".", "comma": ",", ",": ","}


def category(text: object) -> str | None:
    """One value as `categories` gives it."""
    name = unicodedata.normalize("NFKC", re.sub(_HIDDEN, "", tidy(as_text(text)) or ""))
    name = re.sub(_FULL_STOP, r"\1", " ".join(name.lower().split()))
    return re.sub(_WHOLE, r"\1", name) or None


def categories(table: InputTable, column: str) -> pl.Series:
    """Names in lower case, with `1.0` as `1`. Only a blank is missing."""
    import polars as pl

    cells = table.cells(column)
    spellings = cells.drop_nulls().unique(maintain_order=True)
    names = spellings.str.replace_all(_HIDDEN, "").str.normalize("NFKC").str.to_lowercase()
    names = names.str.replace_all(r"\s+", " ").str.strip_chars()
    names = names.str.replace(_FULL_STOP, "$1").str.replace(_WHOLE, "$1")
    if names.equals(spellings):
        return cells
    names = names.replace("", None)
    merged = pl.DataFrame({"name": names, "spelling": spellings}).drop_nulls()
    merged = merged.filter(pl.col("name").is_duplicated())
    if merged.height:
        groups = merged.group_by("name", maintain_order=True).agg("spelling")["spelling"]
        shown = "; ".join(_listed(group, " = ") for group in groups.head(3).to_list())
        _note(table, f"Merged spellings in '{column}': {shown}{'; ...' * (len(groups) > 3)}.")
    return cells.replace_strict(spellings, names, default=None, return_dtype=pl.String)


def without_lost(ids: pl.Series) -> pl.Series:
    """Lost ids must not become one item, pair or cluster."""
    return ids.set(ids.str.to_lowercase().is_in(_LOST).fill_null(False), None)


def binary(
    table: InputTable,
    column: str,
    *,
    positive: Sequence[str],
    flag: str,
    missing: Collection[str] = (),
) -> tuple[pl.Series, str]:
    """Whether each row has a positive outcome, and that outcome's name.

    Yes, true and 1 are one value, and are the positive one unless `positive` names others.
    `missing` adds to the marks for no value.
    """
    wanted = list(dict.fromkeys(filter(None, map(category, positive))))
    cells = _ticked(table, column, categories(table, column), wanted)
    used = cells.drop_nulls().value_counts(name=f"{column} rows").rows()
    values = [name for name, _ in sorted(used, key=lambda pair: (-pair[1], pair[0]))]
    marks = [value for value in values if value in {*MISSING, *missing} - {*wanted}]
    if "none" in marks and len(values) - len(marks) < 2:
        marks.remove("none")  # Beside one other value, it is the other outcome.
    cells = _without(table, column, cells, cells.is_in(marks))
    values = [value for value in values if value not in marks]
    if not values:
        raise UsageError(f"{table.source} has no values in '{column}'. Name another column.")
    strangers = [value for value in values if value not in _YES | _NO]
    if not wanted and strangers:
        raise UsageError(
            f"{_cell(table, column, cells.is_in(strangers))} is not yes or no. The column holds "
            f"{_listed(values)}. Name the positive outcome with {flag}."
        )
    for one in wanted:
        if not _spellings(one) & {*values} and (strangers or one not in _YES | _NO):
            error = unknown("value", one, values, where=f"'{column}' of {table.source}")
            raise UsageError(f"{error} Name each positive outcome with its own {flag}.")
    family = set().union(*map(_spellings, wanted or ["1"]))
    chosen = [value for value in values if value in family]
    others = [value for value in values if value not in family]
    words = [one for one in wanted if one.isalpha() and one in strangers]
    if words and _YES & {*others} and _NO & {*others}:
        raise UsageError(
            f"{_cell(table, column, cells.is_in(list(_YES)))} may or may not mean '{words[0]}', "
            f"which {flag} names. Spell each outcome in one way."
        )
    name = "' or '".join(wanted) or (chosen[0] if chosen else "1" if others[0] == "0" else "yes")
    if len(chosen) > max(len(wanted), 1) or len(others) > 1:
        sides = [f"{_listed(chosen)} as '{name}'"] * bool(chosen)
        sides += [f"{_listed(others)} as not '{name}'"] * bool(others)
        _note(table, f"In '{column}', read {', and '.join(sides)}.")
    return cells.is_in(chosen), name


def _spellings(outcome: str) -> set[str]:
    return next((side for side in (_YES, _NO) if outcome in side), {outcome})


def _ticked(table: InputTable, column: str, cells: pl.Series, wanted: Sequence[str]) -> pl.Series:
    """Where only one outcome is ever written, as with a tick, a blank or a dash is the other."""
    empty = cells.is_in(_DASHES).fill_null(True)
    written = set(cells.filter(~empty).unique()) - {*MISSING}
    one_outcome = len(written) == 1 or any(written <= side for side in (_YES | _TICKS, _NO))
    if not (written and one_outcome and empty.any()) or {*wanted} & {*_DASHES}:
        return cells
    if cells.eq("none").any():
        return cells
    if written <= _NO:
        raise UsageError(
            f"{_place(table, column, empty)} is blank, and the column's only outcome is "
            f"{_listed(sorted(written))}. What does a blank mean? Write that outcome in those "
            "cells, or NA where it is not known."
        )
    _note(
        table,
        f"'{column}' has only {_listed(sorted(written))} and blanks, so a blank is read as 'no', "
        f"in {count(int(empty.sum()), 'row')}. Write NA where an outcome is not known.",
    )
    return cells.set(empty, "no").replace(dict.fromkeys(_TICKS - {*wanted}, "yes"))


def numbers(
    table: InputTable, column: str, *, decimal: str | None = None, only: pl.Series | None = None
) -> pl.Series:
    """Finite numbers, with 12% as 0.12, in all rows or `only` some.

    `decimal` is `--decimal`: `point` or `comma`.
    """
    import polars as pl

    if decimal is not None and decimal not in _DECIMALS:
        raise unknown("--decimal", decimal, ["point", "comma"])
    cells = table.cells(column) if only is None else table.cells(column).set(~only, None)
    plain = cells.cast(pl.Float64, strict=False)
    points = _DECIMALS[decimal] == "." if decimal else not table.has_semicolons
    if points and plain.null_count() == cells.null_count() and plain.is_finite().all():
        return plain
    # Full-width digits, but not all that NFKC folds: it would make 10² into 102.
    cells = cells.str.replace_many(list(_FULL_WIDTH), list(_FULL_WIDTH.values())).str.to_lowercase()
    cells = _without(table, column, cells, cells.is_in(MISSING))
    percent = cells.str.ends_with("%").fill_null(False)
    bare = cells.str.replace_all(r"^'|\s?[$€£¥]\s?|\s?%$", "").str.replace("\u2212", "-")
    bare = bare.str.replace_all(r"[\s'\u2019]([0-9]{3})", "$1")
    bare = bare.str.replace(r"^\((.+)\)$", "-$1").str.replace(r"^([^-]+)-$", "-$1")
    fits = {mark: bare.str.contains(style + _EXPONENT) for mark, style in _STYLES.items()}
    if (neither := ~fits["."] & ~fits[","]).any():
        raise UsageError(
            f"{_cell(table, column, neither)} is not a finite number. Mend or empty it."
        )
    mark = _DECIMALS[decimal] if decimal else _decimal_mark(table, column, bare, fits)
    other = "," if mark == "." else "."
    # A cell that can be read in only one way is read in that way, whatever its neighbours use.
    own = bare.str.replace_all(other, "", literal=True)
    own = own.zip_with(fits[mark].fill_null(True), bare.str.replace_all(mark, "", literal=True))
    values = own.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if (endless := ~values.is_finite()).any():
        raise UsageError(f"{_cell(table, column, endless)} is too large. Mend or empty it.")
    if percent.any():
        if (unmarked := ~percent & (values.abs() > 1)).any():
            raise UsageError(
                f"{_cell(table, column, unmarked)} has no % sign, though other rows have. "
                "Write all of them in one way."
            )
        # Moving the point in the text gives the very number that 0.123 would, as dividing may not.
        shifted = (own.str.replace(",", ".", literal=True) + "e-2").cast(pl.Float64, strict=False)
        values = shifted.fill_null(values / 100).zip_with(percent, values)
        _note(table, f"Read the percentages in '{column}' as fractions.")
    if own.str.contains(",", literal=True).any():
        _note(table, f"Read decimal commas in '{column}'.")
    if (own != cells.str.strip_chars_end("% ")).any():
        _note(table, f"Normalised thousands separators, signs or currencies in '{column}'.")
    return values


def _decimal_mark(
    table: InputTable, column: str, bare: pl.Series, fits: dict[str, pl.Series]
) -> str:
    point, comma = (fits["."] & ~fits[","]).any(), (fits[","] & ~fits["."]).any()
    if point != comma:
        return "." if point else ","
    # 1.234 is in doubt only where something suggests decimal commas.
    marks = "[.,]" if comma or table.has_semicolons else ","
    if (doubtful := fits["."] & fits[","] & bare.str.contains(marks)).any():
        raise UsageError(
            f"{_cell(table, column, doubtful)} could have a decimal mark or a thousands "
            "separator. Settle it with --decimal point or --decimal comma."
        )
    return "."


def dates(table: InputTable, column: str, *, order: str | None = None) -> pl.Series:
    """Days, as `date_of` reads them. `order` is `--date-order`."""
    import polars as pl

    check_order(order)
    cells = table.cells(column)
    cells = _without(table, column, cells, cells.str.to_lowercase().is_in(MISSING))
    # Without the time of day, a million rows have only some thousands of spellings.
    cells = cells.str.replace(r"[T ]\d\d?:\d\d(:\d\d(\.\d+)?)?(Z|\+00:?00| UTC| ?[AP]M)?$", "")
    spellings = cells.drop_nulls().unique(maintain_order=True)
    proven = {order} if order else set(map(order_of, spellings)) - {None}
    settled = next(iter(proven)) if len(proven) == 1 else None
    days = []
    for text in spellings:
        try:
            days.append(date_of(text, settled))
        except AmbiguousDate as error:
            raise UsageError(f"{_place(table, column, cells == text)}: {error}") from None
        if days[-1] is None:
            raise UsageError(
                f"{_cell(table, column, cells == text)} is not a date. Write it as 2024-03-31, "
                "or empty it."
            )
    if settled:
        _note(table, f"Read the dates in '{column}' in the order {settled}.")
    new = pl.Series(days, dtype=pl.Date)
    return cells.replace_strict(spellings, new, default=None, return_dtype=pl.Date)


def _without(table: InputTable, column: str, cells: pl.Series, missing: pl.Series) -> pl.Series:
    if not missing.any():
        return cells
    marks = _listed(cells.filter(missing).unique(maintain_order=True).to_list())
    _note(table, f"Read {marks} in '{column}' as missing, in {count(int(missing.sum()), 'row')}.")
    return cells.set(missing.fill_null(False), None)


def _place(table: InputTable, column: str, rows: pl.Series) -> str:
    return f"{table.row_name(rows.arg_true()[0])}, column '{column}'"


def _cell(table: InputTable, column: str, rows: pl.Series) -> str:
    """The first of `rows`, as the start of a message."""
    return f"{_place(table, column, rows)}: {_listed([table.cells(column)[rows.arg_true()[0]]])}"


def _listed(values: list[str], between: str = ", ") -> str:
    shown = [f"'{value[:40]}{'...' * (len(value) > 40)}'" for value in values[:8]]
    return between.join(shown + ["..."] * (len(values) > 8))


def _note(table: InputTable, note: str) -> None:
    if note not in table.notes:
        table.notes.append(note)
