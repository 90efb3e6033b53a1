"""Where the table lies in a grid that people made: titles above it, totals below."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from evenhand.core.prose import count
from evenhand.inputs.tables.part import Part, Tally

SAMPLE_ROWS = 200
_TITLE_ROWS = 30
_FIGURE = re.compile(r"[-+$€£]?\d[\d\s.,:/%eET+-]*")
_UNIT = re.compile(r"\(\D{1,20}\)|\[\D{1,20}\]|[-%$€£]")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)

Row = Sequence[str]
Cells = Sequence[str | None]


def filled(row: Row) -> list[str]:
    return [cell for cell in map(str.strip, row) if cell]


def looks_like_names(row: Row, *, words: int = 6) -> bool:
    """Whether a row reads as column names rather than as figures or sentences."""
    cells = filled(row)
    return bool(cells) and not any(
        len(cell) > 80 or len(cell.split()) > words or cell[-1] in ".!。" or _FIGURE.fullmatch(cell)
        for cell in cells
    )


def is_grid_of_words(rows: Sequence[Row]) -> bool:
    """Whether lines split at spaces are a table: names, and a column of figures beneath."""
    rows = [row for row in rows if row]
    if len(rows) < 3 or len(rows[0]) < 2 or len(set(map(len, rows))) > 1:
        return False
    columns = zip(*rows[1:], strict=True)
    return looks_like_names(rows[0]) and any(all(map(_FIGURE.fullmatch, c)) for c in columns)


def find_header(rows: Sequence[Row]) -> int:
    """The index of the row of column names, among the first rows of a grid.

    Rows are passed over only for a later one that spans the table and reads as names. In any
    doubt the first row stands, since a wrong column name is seen and a lost row is not.
    """
    used = [index for index, row in enumerate(rows) if filled(row)]
    if not used:
        return 0
    # A title as wide as its table shows only by the gap below it and the usual name after that.
    named = [i for i in used if "text" in map(str.casefold, filled(rows[i]))]
    if len(named) == 1 and used[0] < named[0] < _TITLE_ROWS:
        row = rows[named[0]]
        if not filled(rows[named[0] - 1]) and len(filled(row)) <= 3 and looks_like_names(row):
            return named[0]
    sizes = Counter(len(filled(rows[index])) for index in used[len(used) // 3 :])
    width = max(sizes, key=lambda size: (sizes[size], size))
    for index in used[:_TITLE_ROWS]:
        row, cells = rows[index], filled(rows[index])
        before_gap = index + 1 < len(rows) and not filled(rows[index + 1])
        # One name may be missing: pandas leaves its index unnamed, and a stray comma adds a cell.
        nearly = len(cells) == width - 1 > 1 and not before_gap
        unnamed_index = len(cells) == width - 1 and not row[0].strip() and len(row) == width
        if len(cells) < width and not nearly and not unnamed_index:
            continue
        if len(cells) <= 2 and cells[0].endswith(":") and not cells[-1].endswith(":"):
            continue  # Such as `Exported by:,Ann`.
        if index == used[0] or looks_like_names(row):
            return index
        if len(cells) >= width:
            break
    # Survey questions make headers that read as sentences, so a lone title is still passed over.
    return next((i for i in used[:_TITLE_ROWS] if len(filled(rows[i])) >= min(width, 2)), used[0])


def note_header(rows: Sequence[Row], header: int, place: str, notes: list[str]) -> None:
    if header:
        notes.append(f"Skipped {count(header, 'row')} above the column names on {place}.")
    if not looks_like_names(rows[header]):
        notes.append(f"Took {place} as the column names. If it is data, add names above it.")


def trim(parts: Iterator[Part], notes: list[str]) -> Iterator[Part]:
    """Skip the rows of a grid that are not records."""
    import polars as pl

    skipped: defaultdict[str, Tally] = defaultdict(Tally)
    first = next(parts)
    is_table = sum(map(bool, first.names)) > 1
    empty = pl.all_horizontal(pl.all().is_null())
    header = pl.all_horizontal(pl.nth(i).eq_missing(n or None) for i, n in enumerate(first.names))
    # Parts wait for a later one with rows, since only the last row can hold totals.
    held, ending = list[Part](), list[Cells]()
    for whole in chain([first], parts):
        part = whole.without(whole.cells.select(empty).to_series(), skipped["empty row"])
        if is_table:
            part = part.without(part.cells.select(header).to_series(), skipped["repeated header"])
        if is_table and not ending and len(part.cells) > 1 and is_units(*part.cells[:2].rows()):
            part = part.without(part.numbers == part.numbers[0], skipped["units row"])
        if len(part.cells):
            yield from held
            held, ending = [], [*ending, *part.cells.tail(2).rows()][-2:]
        held.append(part)
    if is_table and len(ending) > 1 and is_total(ending[1], ending[0]):
        held[0] = held[0].without(held[0].numbers == held[0].numbers[-1], skipped["totals row"])
    for what, rows in skipped.items():
        if rows.total:
            notes.append(f"Skipped {rows.describe(what, first.unit)}.")
    yield from held


def is_units(first: Cells, second: Cells) -> bool:
    """Whether the first row has nothing but marks such as `(kg)` or `%`, each above a figure."""
    pairs = zip(first, second, strict=True)
    return all(
        _UNIT.fullmatch(cell) and _FIGURE.fullmatch(below or "") for cell, below in pairs if cell
    )


def is_total(last: Cells, previous: Cells) -> bool:
    first, *rest = filter(None, last)
    if not _TOTAL.fullmatch(first) or not all(map(_FIGURE.fullmatch, rest)):
        return False
    # `Total,1` under `Fine,0` is a text and its label. A real total breaks the columns' pattern.
    above = previous[last.index(first)] or ""
    return last.count(None) > previous.count(None) or bool(_FIGURE.fullmatch(above))
