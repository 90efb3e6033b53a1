"""CSV and its relatives, and plain lines.

One strict `csv.reader` reads them. polars is quicker, but would mend a ragged row or an open
quote in silence, so it only splits a long table that is shown to have none.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import accumulate, chain, dropwhile, islice
from typing import TYPE_CHECKING

from evenhand.core.errors import UsageError
from evenhand.inputs import limits
from evenhand.inputs.tables import layout
from evenhand.inputs.tables.part import Part, Tally

if TYPE_CHECKING:
    import polars as pl

ONE_COLUMN = "\0"
"""The separator of a file that has none. Decoding has removed this character."""
LINES = "lines"
"""In place of a separator, for a file with no names and no quoting."""
_UNUSUAL = {";": "semicolons", "|": "bars", " ": "spaces"}
_DECLARED = re.compile(r'"?sep=([^\n"])"?[,;\t ]*\n', re.IGNORECASE)
_ROWS = 250
"""Few enough that the lists of rows are freed before they wake the garbage collector."""
_PART_CHARACTERS = 1 << 20

_Rows = tuple[list[list[str]], list[int]]
"""Some rows, and the first line of each."""


def find_separator(start: str, *, expected: bool) -> str | None:
    """What separates the cells of a text that begins with `start`, or None if it is no table.

    Unless a table is `expected`, the evidence must be strong, since prose has commas too.
    """
    if declared := _DECLARED.match(start):
        return declared[1]
    sample = start.lstrip("\n")[: limits.RECORD_CHARACTERS]
    fits = {separator: _fit(sample, separator, expected) for separator in ",\t;|"}
    best = max(fits, key=lambda separator: fits[separator])
    if fits[best]:
        return best
    first = sample.lstrip().partition("\n")[0].strip(' "')
    if expected:
        return ONE_COLUMN if layout.looks_like_names([first]) else None
    if first.casefold() == "text":
        return ONE_COLUMN
    lines = sample.split("\n", layout.SAMPLE_ROWS)[: layout.SAMPLE_ROWS]
    return " " if layout.is_grid_of_words([line.split() for line in lines]) else None


def _fit(sample: str, separator: str, expected: bool) -> tuple[int, ...]:
    """How well a separator suits the sample, as a key to sort by. It is empty for no fit."""
    if separator not in sample:
        return ()
    with _field_limit():
        reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
        rows = list(islice(reader, layout.SAMPLE_ROWS))
    start = layout.find_header(rows)
    header, body = rows[start], [row for row in rows[start + 1 :] if layout.filled(row)]
    if len(header) < 2:
        return ()
    matching = sum(len(row) == len(header) for row in body)
    line = sample.split("\n", start + 1)[: start + 1][-1]
    spaced = separator in ",;" and f"{separator} " in line
    named = layout.looks_like_names(header)
    # Under a wrong separator, pieces of quoted cells can match better than the true records,
    # which may all leave out their last, blank cells.
    clean = named and not start and all(1 < len(row) <= len(header) for row in body)
    if expected or (clean and f'"{separator}"' in line):
        # A list of sentences, with or without `text` above it, splits at commas and spaces.
        titled = start > 0 and bool(layout.filled(rows[start - 1]))
        prose = spaced and (titled or not named)
        plausible = not prose and (not start or 2 * matching >= len(body))
    else:
        plausible = (
            layout.looks_like_names(header, words=2)
            and matching > 0
            and matching >= 0.8 * len(body)
            and (not spaced or "text" in map(str.casefold, header))
            and not any(a and a == b for row in body for a, b in zip(header, row, strict=False))
        )
    return (clean, matching, len(header)) if plausible else ()


def read_delimited(
    texts: Iterator[str], separator: str, source: str, notes: list[str], *, whole: bool
) -> Iterator[Part]:
    """The rows of records, in parts of a bounded size unless they are wanted `whole`."""
    import polars as pl

    text = "".join(held := list(texts)) if whole else ""
    texts = iter(held) if whole else texts
    if separator == LINES:
        names, batches = ["text"], _plain_lines(texts, source)
    else:
        names, batches = _under_header(_rows(texts, separator, source, notes), source, notes)
    width = len(names)

    def part(chunks: list[pl.Series], cells: list[str], numbers: list[int]) -> Part:
        flat = pl.concat([*chunks, pl.Series(cells, dtype=pl.String)], rechunk=True)
        columns = [flat.gather_every(width, index) for index in range(width)]
        return Part.of(source, names, columns, "line", numbers)

    def parts() -> Iterator[Part]:
        chunks, cells, numbers, size = list[pl.Series](), list[str](), list[int](), 0
        first = next(batches, ([], []))
        if first[1] and (columns := _regular_columns(text, first[1][0], separator, width)):
            limits.check_shape(source, height := len(columns[0]), width)
            yield Part.of(source, names, columns, "line", range(first[1][0], first[1][0] + height))
            return
        for rows, lines in chain([first], batches):
            added = list(chain.from_iterable(rows))
            cells += added
            numbers += lines
            if (size := size + len(",".join(added))) > _PART_CHARACTERS:
                limits.check_shape(source, len(numbers), width)
                if whole:
                    chunks.append(pl.Series(cells, dtype=pl.String))
                else:
                    yield part([], cells, numbers)
                    numbers = []
                cells, size = [], 0
        yield part(chunks, cells, numbers)

    for trimmed in layout.trim(parts(), notes):
        yield trimmed if separator == LINES else replace(trimmed, format="csv", separator=separator)


def _regular_columns(text: str, line: int, separator: str, width: int) -> list[pl.Series]:
    """The cells from `line` on, if each line of a long text is blank or a well-quoted record."""
    import polars as pl

    if len(text) < _PART_CHARACTERS or separator not in ",\t;|" or width > 200:
        return []
    data = text.split("\n", line - 1)[-1].encode()
    lines, mark = pl.read_lines(data).to_series(), f"\\x{ord(separator):02x}"
    cell = f'(?:"(?:[^"]|"")*"|[^" {mark}][^"{mark}]*)?'
    if not lines.str.contains(f"^(?:{cell}(?:{mark}{cell}){{{width - 1}}})?$").all():
        return []
    schema = {str(index): pl.String for index in range(width)}
    try:
        frame = pl.read_csv(data, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return []
    return list(frame) if frame.height == len(lines) else []


def _whole_lines(texts: Iterable[str], source: str) -> Iterator[str]:
    """The same text, cut only at the ends of lines."""
    unfinished: list[str] = []
    number = 1
    for text in texts:
        lines, end, rest = text.rpartition("\n")
        if end:
            yield "".join([*unfinished, lines, end])
            unfinished, number = [], number + text.count("\n")
        unfinished.append(rest)
        # Twice the limit, since a quote within a cell is written twice.
        if sum(map(len, unfinished)) > 2 * limits.RECORD_CHARACTERS:
            raise limits.too_long(f"{source}, line {number:,}")
    if last := "".join(unfinished):
        yield last


def _plain_lines(texts: Iterable[str], source: str) -> Iterator[_Rows]:
    first = 1
    for text in _whole_lines(texts, source):
        rows = [[line] for line in text.removesuffix("\n").split("\n")]
        yield rows, list(range(first, first := first + len(rows)))


def _rows(texts: Iterator[str], separator: str, source: str, notes: list[str]) -> Iterator[_Rows]:
    start = next(texts)
    if _DECLARED.match(start):
        notes.append("Took the separator from the sep= line.")
        start = start[start.index("\n") :]
    elif separator in _UNUSUAL:
        notes.append(f"Cells are separated by {_UNUSUAL[separator]}.")
    if unquoted := separator == "\t" and _never_quotes(start):
        notes.append("Read quotes as part of the text, with one record a line.")
    reader = csv.reader(
        chain.from_iterable(map(io.StringIO, _whole_lines(chain([start], texts), source))),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    while True:
        first, rows = reader.line_num + 1, list[list[str]]()
        try:
            with _field_limit():
                rows.extend(islice(reader, _ROWS))
        except csv.Error as error:
            place = f"{source}, line {first + sum(map(_height, rows))}"
            raise limits.too_long(place) if "limit" in str(error) else _bad_quote(place) from None
        if not rows:
            return
        if reader.line_num + 1 - first == len(rows):
            yield rows, list(range(first, first + len(rows)))
            continue
        lines = list(accumulate(map(_height, rows[:-1]), initial=first))
        for row, line in zip(rows, lines, strict=True):
            if separator == "\t" and _swallowed_records(row):
                raise _bad_quote(f"{source}, line {line}")
        yield rows, lines


def _height(row: list[str]) -> int:
    return 1 + "".join(row).count("\n")


def _swallowed_records(row: list[str]) -> bool:
    """Two stray quotes can pair up around the records between them."""
    lines = "\t".join(row).split("\n")
    return min(len(row), len(lines)) > 1 and all(line.count("\t") == len(row) - 1 for line in lines)


def _never_quotes(start: str) -> bool:
    """Plain TSV has no quoting: each line is a record, and a quote is a character like any."""
    lines = [line for line in start[: start.rfind("\n") + 1].split("\n") if line.strip()]
    if '"' not in start or len({line.count("\t") for line in lines}) > 1:
        return False
    with _field_limit(), suppress(csv.Error):
        quoted = csv.reader(lines, delimiter="\t", skipinitialspace=True, strict=True)
        return sum(1 for _ in quoted) < len(lines)
    return True


def _bad_quote(place: str) -> UsageError:
    return UsageError(
        f"{place}: a quote is not closed, or text follows the closing quote. "
        'Put the whole cell in quotes, and write a quote inside it as "".'
    )


def _under_header(
    batches: Iterator[_Rows], source: str, notes: list[str]
) -> tuple[list[str], Iterator[_Rows]]:
    """The column names, and the rows below them, each with as many cells."""
    batches = dropwhile(lambda batch: not any(map(layout.filled, batch[0])), batches)
    head, numbers = next(batches, ([], []))
    if not head:
        raise UsageError(f"{source} has no rows of data. Check how it was exported.")
    blank = next(index for index, row in enumerate(head) if layout.filled(row))
    head, numbers = head[blank:], numbers[blank:]
    start = layout.find_header(head[: layout.SAMPLE_ROWS])
    names, width, short = head[start], len(head[start]), Tally()
    layout.note_header(head, start, f"line {numbers[start]}", notes)
    limits.check_shape(source, 0, width)

    def fitted(row: list[str], line: int) -> list[str]:
        if layout.filled(row[width:]):
            raise UsageError(
                f"{source}, line {line}: the row has {len(row)} cells, but line {numbers[start]} "
                f"names {width} columns. Put quotes around any cell that holds the separator."
            )
        if layout.filled(names[len(row) :]) and layout.filled(row):
            short.add([line])
        return row[:width] + [""] * (width - len(row))

    def body() -> Iterator[_Rows]:
        for rows, lines in chain([(head[start + 1 :], numbers[start + 1 :])], batches):
            yield rows if set(map(len, rows)) == {width} else list(map(fitted, rows, lines)), lines
        if short.total:
            notes.append(f"Filled {short.describe('short row', 'line')} with blank cells.")

    return names, body()


@contextmanager
def _field_limit() -> Iterator[None]:
    """The `csv` module's own limit is 128 KB a cell, and is shared by the whole process."""
    previous = csv.field_size_limit(limits.RECORD_CHARACTERS)
    try:
        yield
    finally:
        csv.field_size_limit(previous)
