"""JSON Lines and JSON lists. The text is copied, and only a changed record is spelled anew."""

import json
import re
from collections.abc import Iterator
from typing import Any

from evenhand.inputs import limits
from evenhand.inputs.chats import Fields
from evenhand.inputs.json_values import Cursor
from evenhand.inputs.record import FileLayout
from evenhand.mitigation.curation.curator import Revision

_GAP = re.compile(r"(?:[\s,:\0\ufeff]++|(?://|```)[^\r\n]*+|null)*+")
_LINE_END = re.compile(r"\r*\n|\r")


def splice(
    texts: Iterator[str], layout: FileLayout, revisions: Iterator[Revision]
) -> Iterator[str]:
    cursor = Cursor(texts, layout.source, _GAP)
    yield cursor.gap()
    if layout.format == "jsonl":
        yield from _records(cursor, revisions, "\n")
    elif layout.under is None and cursor.peek() != "[":
        yield _lone_value(cursor, list(revisions))
    else:
        if layout.under is not None:
            yield from _up_to(cursor, layout.under)
        yield cursor.take(1)
        yield from _records(cursor, revisions, ",")
    yield from cursor.rest()


def _up_to(cursor: Cursor, under: str) -> Iterator[str]:
    yield cursor.take(1) + cursor.gap()
    while True:
        key, spelled = cursor.value(limits.FILE_BYTES)
        yield spelled + cursor.gap()
        if key == under:
            return
        yield cursor.value(limits.FILE_BYTES)[1] + cursor.gap()


def _records(cursor: Cursor, revisions: Iterator[Revision], between: str) -> Iterator[str]:
    """Each record brings the gap before it, but the first to be written takes the first gap."""
    first, started = None, False
    for record, versions, _ in revisions:
        gap, (value, spelled) = cursor.gap(), cursor.value(limits.FILE_BYTES)
        first = gap if first is None else first
        line_end = "\r\n" if cursor.peek() == "\r" else "\n"
        usual = between + first if between == "," else line_end
        for place, fields in enumerate(versions):
            yield (gap if between in gap and not place else usual) if started else first
            started = True
            same = fields is record.fields
            yield spelled if same else _spell(fields, value, spelled)


def _spell(fields: Fields, value: Any, like: str) -> str:
    """In the manner of the record that it replaces: its spacing, indent and escapes."""
    new = fields if isinstance(value, dict) else next(iter(fields.values()))
    escaped = like.isascii() and "\\u" in like
    lines = _LINE_END.split(like)
    if len(lines) < 3:
        colon = ": " if re.match(r'\[?\{\s*"(?:[^"\\]|\\.)*+"\s*: ', like) else ":"
        return json.dumps(new, ensure_ascii=escaped, separators=(colon.replace(":", ","), colon))
    inner, outer = (line[: len(line) - len(line.lstrip())] for line in (lines[1], lines[-1]))
    text = json.dumps(new, ensure_ascii=escaped, indent=inner.removeprefix(outer))
    return text.replace("\n", ("\r\n" if "\r\n" in like else "\n") + outer)


def _lone_value(cursor: Cursor, revisions: list[Revision]) -> str:
    """One record, or an object of columns. Neither was streamed when it was read."""
    value, spelled = cursor.value(limits.FILE_BYTES)
    rows = [fields for revision in revisions for fields in revision.versions]
    if not any(revision.changes for revision in revisions):
        return spelled
    if not isinstance(value, dict) or value == revisions[0].record.fields:
        listed = ", ".join(_spell(fields, value, spelled) for fields in rows)
        return listed if len(rows) == 1 else f"[{listed}]"
    columns: Fields = {name: [row[name] for row in rows] for name in value}
    if isinstance(next(iter(value.values())), dict):  # pandas numbers the rows
        columns = {name: dict(enumerate(column)) for name, column in columns.items()}
    return _spell(columns, value, spelled)
