"""CSV, TSV and plain lines. The text is copied, and only a changed cell is spelled anew."""

import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

from evenhand.core.errors import UsageError
from evenhand.inputs.cells import tidy
from evenhand.inputs.chats import Fields
from evenhand.inputs.record import FileLayout, Record
from evenhand.inputs.tables.delimited import ONE_COLUMN
from evenhand.mitigation.curation.curator import Revision

_LINE_END = re.compile(r"(\r\r\n|\r\n|\r|\n)")
_QUOTED = r' *"(?:[^"]++|"")*+"'


class _Row(NamedTuple):
    separator: str
    cells: list[str]
    """As they are spelled."""
    values: list[str | None]
    """As the record has them."""
    quoting: bool


def splice(
    texts: Iterator[str], layout: FileLayout, revisions: Iterator[Revision]
) -> Iterator[str]:
    """A record's number is its first line, so titles, headers and blank lines are just copied."""
    lines, passed, ending = _lines(texts), 0, "\n"
    for revision, following in pairwise(chain(revisions, [None])):
        assert revision
        record, versions, _ = revision
        yield from islice(lines, record.number - 1 - passed)
        passed = following.record.number - 1 if following else 0
        text = "".join(islice(lines, passed - record.number + 1) if following else lines)
        if len(versions) == 1 and versions[0] is record.fields:
            yield text
        else:
            row = _parse(text, record)
            rest = text[len(row.separator.join(row.cells)) :]
            own = end[0] if (end := _LINE_END.match(rest)) else ""
            if versions:
                yield (own or ending).join(_spell(row, record, one) for one in versions) + own
            yield rest[len(own) :]
        ending = "\r\n" if text.endswith("\r\n") else "\n"


def _lines(texts: Iterator[str]) -> Iterator[str]:
    """With their ends, and counted as the reader counts them."""
    unfinished: list[str] = []
    held = ""
    for block in texts:
        whole = held + block
        text = whole.rstrip("\r")  # The next block may finish this line end.
        held = whole[len(text) :]
        *pieces, rest = _LINE_END.split(text)
        for line, end in zip(pieces[::2], pieces[1::2], strict=True):
            yield "".join([*unfinished, line, end])
            unfinished = []
        unfinished.append(rest)
    yield "".join(unfinished) + held


def _parse(text: str, record: Record) -> _Row:
    """The first way of splitting the row that gives what the reader found in it."""
    first, wanted = _LINE_END.split(text, 1)[0], set(record.fields.values()) - {None}
    if record.layout.format == "text":
        return _Row("", [first], list(record.fields.values()), False)
    for separator in (record.layout.delimiter or ",", ONE_COLUMN):
        for source, quoting in ((text, True), (first, False)):
            row = _split(source, separator, quoting)
            if wanted <= set(row.values):
                return row
    raise UsageError(
        f"{record.place} cannot be written back as it was read. Save the file as plain CSV, with "
        "quotes around each cell that holds the separator."
    )


def _split(text: str, separator: str, quoting: bool) -> _Row:
    plain = rf"[^{re.escape(separator)}\r\n]"
    cell = re.compile(rf"({_QUOTED})(?!{plain})|{plain}*" if quoting else rf"(){plain}*")
    row, at = _Row(separator, [], [], quoting), 0
    while found := cell.match(text, at):
        value = found[1].lstrip()[1:-1].replace('""', '"') if found[1] else found[0]
        row.cells.append(found[0])
        row.values.append(tidy(_LINE_END.sub("\n", value).removesuffix("\x1a")))
        if not text.startswith(separator, found.end()):
            break
        at = found.end() + 1
    return row


def _spell(row: _Row, record: Record, fields: Fields) -> str:
    cells, places = list(row.cells), list(range(len(row.cells)))
    for name, old in record.fields.items():
        if old is None:
            continue
        # Columns with equal values are told apart by their order.
        place = next(place for place in places if row.values[place] == old)
        places.remove(place)
        if (new := fields[name]) == old:
            continue
        was = cells[place]
        indent = was[: len(was) - len(was.lstrip())]
        newly_quoted = new.startswith('"') and not was.startswith('"', len(indent))
        needs_quotes = newly_quoted or row.separator in new or "\n" in new
        if row.quoting and (needs_quotes or re.fullmatch(_QUOTED, was)):
            new = '"' + new.replace('"', '""') + '"'
        cells[place] = indent + new
    return row.separator.join(cells)
