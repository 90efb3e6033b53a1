"""The values of JSON and JSON Lines, a few at a time.

The `json` module parses each. It accepts the `NaN` and the long numbers that Python programs
write, and tells where a value ends, so that a record can be copied as it was spelled.
"""

import gc
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from pydantic_core import from_json

from evenhand.core.errors import UsageError
from evenhand.core.prose import count
from evenhand.inputs import limits
from evenhand.inputs.logs import bundles
from evenhand.inputs.record import Batch, FileLayout

_DECODE = json.JSONDecoder(strict=False).raw_decode
_GAP = re.compile(r"(?:[\s,]++|//[^\n]*+)*+")
_OPENING = re.compile(_GAP.pattern + r'(?:\{\s*["}]|\[\s*(?:\{|\]|"(?:[^"\\\n]|\\.)*+"\s*[,\]]))')
_LIST_OF_RECORDS = re.compile(r"\[\s*\{")
_AHEAD = 256
"""The end of what was read may cut a token, so nothing this near it is trusted."""
_BATCH_CHARACTERS = 1 << 17


def looks_like_json(text: str) -> bool:
    return _OPENING.match(text) is not None


class Cursor:
    """A position in a text that comes in pieces. `gap` matches what may stand between values."""

    def __init__(self, texts: Iterator[str], source: str, gap: re.Pattern[str] = _GAP) -> None:
        self.source, self.line = source, 1
        self._texts, self._gap = texts, gap
        self._text, self._at = "", 0
        self._column = 0
        """How much of the first line of `_text` was dropped."""

    def gap(self) -> str:
        """Pass all that stands before the next value or bracket."""
        while (end := self._gap_end(self._at)) + _AHEAD > len(self._text):
            self._check_length(end, limits.RECORD_CHARACTERS)
            if not self._extend():
                break
        return self.take(end - self._at)

    def peek(self, length: int = 1) -> str:
        return self._text[self._at : self._at + length]

    def opening(self) -> str:
        """Move to the next value, and give its first character. It is empty at the end."""
        self.gap()
        return self.peek()

    def take(self, length: int) -> str:
        text = self.peek(length)
        self._at, self.line = self._at + len(text), self.line + text.count("\n")
        return text

    def value(self, limit: int | None = None) -> tuple[Any, str]:
        """Pass the next value, and give it with its spelling."""
        limit = limit or limits.RECORD_CHARACTERS
        value, end = self._parse(limit)
        self._check_length(end, limit)
        return value, self.take(end - self._at)

    def look(self, limit: int) -> tuple[Any, bool]:
        """The next value, or None if it is over the limit, and whether another follows it."""
        value, end = self._parse(limit)
        return value, self._gap_end(end) < len(self._text)

    def whole_lines(self) -> list[Any]:
        """Pass the next lines, as long as each is one value and nothing else."""
        text, end, values = self._text, self._at, []
        stop = end + min(_BATCH_CHARACTERS, limits.RECORD_CHARACTERS)
        while text.startswith("\n", end) and (line_end := text.find("\n", end + 1, stop)) > 0:
            try:  # It is quicker than `json`, but stricter: `value` reads what it refuses.
                values.append(from_json(text[end + 1 : line_end], cache_strings="keys"))
            except (ValueError, TypeError):
                break
            end = line_end
        self._at, self.line = end, self.line + len(values)
        return values

    def rest(self) -> Iterator[str]:
        return chain([self._text[self._at :]], self._texts)

    def unexpected(self, message: str) -> UsageError:
        return self._invalid(json.JSONDecodeError(message, self._text, self._at))

    def _parse(self, limit: int) -> tuple[Any, int]:
        """The next value and its end. Past `limit` it gives up, with the end of what it read."""
        while True:
            too_long = len(self._text) - self._at > limit
            try:
                value, end = _DECODE(self._text, self._at)
                if too_long or self._gap_end(end) + _AHEAD < len(self._text) or not self._extend():
                    return value, end
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos + _AHEAD > len(self._text)
                if cut and too_long:
                    return None, len(self._text)
                if not (cut and self._extend()):
                    raise self._invalid(error) from None
            except RecursionError:
                raise limits.too_deep(f"{self.source}, line {self.line}") from None
            except ValueError:
                raise UsageError(
                    f"{self.source}, line {self.line}: a number has too many digits. "
                    "Put it in quotes."
                ) from None

    def _gap_end(self, start: int) -> int:
        gap = self._gap.match(self._text, start)
        return gap.end() if gap else start

    def _extend(self) -> bool:
        """Drop what was passed and at least double the rest, so that retries take linear time."""
        pieces, added = [self._text[self._at :]], 0
        for text in self._texts:
            pieces.append(text)
            if (added := added + len(text)) > len(pieces[0]):
                break
        if added:
            line_start = self._text.rfind("\n", 0, self._at) + 1
            self._column = self._at - line_start + (0 if line_start else self._column)
            self._text, self._at = "".join(pieces), 0
        return bool(added)

    def _check_length(self, end: int, limit: int) -> None:
        if end - self._at > limit:
            raise limits.too_long(f"{self.source}, line {self.line:,}")

    def _invalid(self, error: json.JSONDecodeError) -> UsageError:
        column = error.colno + (self._column if error.lineno == 1 else 0)
        line = self.line + self._text.count("\n", self._at, error.pos)
        # A record that is cut short only shows as broken on the next line, so both are named.
        start = f" in the value that starts on line {self.line}" if line != self.line else ""
        return UsageError(
            f"{self.source}, line {line}, column {column}: invalid JSON{start} "
            f"({error.msg.removesuffix(' at')}). Mend or remove that record."
        )


def read_json(
    texts: Iterator[str], layout: FileLayout, notes: list[str], *, lines: bool, logs: bool = False
) -> tuple[FileLayout, Iterator[Batch]]:
    """`lines` says that the file is named as JSON Lines, so a lone object is a record.

    With `logs`, an export is opened into its calls or ratings, and cannot be written back.
    """
    cursor = Cursor(texts, layout.source)
    opening = cursor.opening()
    document, several = None, opening not in ("[", "{") or (lines and opening == "{")
    logs_whole = logs and opening == "{" and not several
    if not several:
        marked = logs_whole and bundles.is_marked(cursor.peek(_AHEAD))
        document, several = cursor.look(limits.FILE_BYTES if marked else limits.RECORD_CHARACTERS)
    if several:
        layout, batches = replace(layout, format="jsonl"), _sequence(cursor, notes)
    elif logs_whole and bundles.is_log(document):
        layout = replace(layout, format="json", unit="record")
        batches = iter([([cursor.value(limits.FILE_BYTES)[0]], [1])])
    else:
        under, batches = (None, _members(cursor)) if opening == "[" else _object(cursor, notes)
        layout = replace(layout, format="json", unit="record", under=under)
    batches = _checked(batches, cursor, layout.unit)
    return layout, bundles.unbundled(batches, notes) if logs else batches


def _checked(batches: Iterator[Batch], cursor: Cursor, unit: str) -> Iterator[Batch]:
    for values, numbers in batches:
        if _too_deep(values):
            first = next(n for n, value in zip(numbers, values, strict=True) if _too_deep([value]))
            raise limits.too_deep(f"{cursor.source}, {unit} {first}")
        yield values, numbers
    if cursor.opening():
        raise cursor.unexpected("Extra data")


def _too_deep(level: list[Any]) -> bool:
    for _ in range(limits.NESTING):
        # The members of every list and dict, gathered in C: a loop would cost more than parsing.
        if not (level := gc.get_referents(*level)):
            return False
    return any(isinstance(value, dict | list) for value in level)


def _sequence(cursor: Cursor, notes: list[str]) -> Iterator[Batch]:
    passed, expected = 0, 1
    while cursor.opening():
        line = cursor.line
        passed += max(0, line - expected)
        yield [cursor.value()[0]], [line]
        if values := cursor.whole_lines():
            yield values, range(cursor.line - len(values) + 1, cursor.line + 1)
        expected = cursor.line + 1
    if passed := passed + max(0, cursor.line - expected):
        notes.append(f"Skipped {count(passed, 'empty or comment line')}.")


def _members(cursor: Cursor) -> Iterator[Batch]:
    cursor.take(1)
    number = 0
    while cursor.opening() != "]":
        number += 1
        yield [cursor.value()[0]], [number]
    cursor.take(1)


def _object(cursor: Cursor, notes: list[str]) -> tuple[str | None, Iterator[Batch]]:
    """The records of a file that is one object, and the key that they are under."""
    cursor.take(1)
    document: dict[str, Any] = {}
    if (under := _next_list(cursor, document)) is not None:
        notes.append(f"Read the records under '{under}'.")
        return under, _only_list(cursor, under)
    if records := _from_columns(document):
        notes.append("Read the JSON object as a set of columns.")
    records = records or [document]
    return None, iter([(records, range(1, len(records) + 1))])


def _next_list(cursor: Cursor, passed: dict[str, Any]) -> str | None:
    """Move to an object's next list of records and give its key, or else pass the object's end."""
    while cursor.opening() == '"':
        key = str(cursor.value()[0])
        if cursor.opening() != ":":
            raise cursor.unexpected("Expecting ':' delimiter")
        cursor.take(1)
        cursor.gap()
        if _LIST_OF_RECORDS.match(cursor.peek(_AHEAD)):
            return key
        # It may be a whole column.
        passed[key] = cursor.value(limits.FILE_BYTES)[0]
    if cursor.peek() != "}":
        raise cursor.unexpected("Expecting '}'")
    cursor.take(1)
    return None


def _only_list(cursor: Cursor, under: str) -> Iterator[Batch]:
    yield from _members(cursor)
    if (other := _next_list(cursor, {})) is not None:
        raise UsageError(
            f"{cursor.source} holds several lists of records: {under}, {other}. "
            "Save the one that is wanted as a file of its own."
        )


def _from_columns(document: dict[str, Any]) -> list[Any]:
    """The records of `{"text": ["a", "b"]}`, or of pandas's `{"text": {"0": "a", "1": "b"}}`."""
    columns = list(document.values())
    if all(isinstance(column, dict) and all(map(str.isdigit, column)) for column in columns):
        if any(list(column) != list(columns[0]) for column in columns):
            return []
        columns = [list(column.values()) for column in columns]
    if not all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        return []
    return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]


def not_a_record(place: str) -> UsageError:
    return UsageError(
        f'{place}: expected an object such as {{"text": "..."}}. Mend or remove that record.'
    )
