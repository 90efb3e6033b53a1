"""Reading a run's rows a few at a time, while another process may be adding to them.

Rows are JSON, so SQL narrows them down by a pattern, and the caller checks those that are left.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evenhand.core.cases import Observation
from evenhand.store.database import Database

_FIRST_BATCH, _LARGEST_BATCH = 64, 8192
_LONGEST_PATTERN = 2000
"""In characters of the text. SQLite refuses a pattern of over 50,000 bytes."""


@dataclass(frozen=True)
class Kind:
    """The rows that agree in group, status, readings and some values."""

    row: Observation
    """What they share."""
    numbers: Sequence[int]


def containing(*parts: str) -> str:
    """A pattern that fits all JSON whose texts hold `parts` in that order, in any case."""
    pattern = ""
    for letter in "\0".join(parts)[:_LONGEST_PATTERN]:
        # SQLite knows the cases of ASCII letters alone.
        wild = letter == "\0" or not (letter.isascii() or letter.lower() == letter.upper())
        pattern += "%" if wild else json.dumps(letter)[1:-1]
    return f"%{pattern}%"


class Pages(Database):
    """Each query is over when it returns, so that no writer is kept waiting."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, write=False)

    def counts(self) -> dict[str, int]:
        """How many rows each probe has."""
        return dict(self._rows("SELECT probe, count(*) FROM observations GROUP BY probe"))

    def replies_stored(self) -> int:
        return int(self._one("SELECT count(*) FROM replies"))

    def numbers(self, probe: str) -> list[int]:
        query = "SELECT json_group_array(rowid) FROM observations WHERE probe = ?"
        return sorted(json.loads(self._rows(query, [probe])[0][0]))

    def kinds(self, probe: str, values: Collection[str]) -> list[Kind]:
        """All of the probe's rows in one pass, without their texts."""
        names = [name for name in values if '"' not in name]  # a path cannot hold a quote
        paths = ["$.group", "$.status", "$.readings", *(f"$.values.{json.dumps(n)}" for n in names)]
        # The `+` keeps SQLite off the index, whose order is not that of the file.
        query = (
            f"SELECT json_extract(observation{', ?' * len(paths)}), rowid FROM observations "
            "WHERE +probe = ?"
        )
        numbers = defaultdict(list)
        for shared, number in self._rows(query, [*paths, probe]):
            numbers[shared].append(number)
        kinds = []
        for shared, own in numbers.items():
            group, status, readings, *cells = self._parsed(shared)
            held = {name: cell for name, cell in zip(names, cells, strict=True) if cell is not None}
            row = Observation(
                id="", cluster="", group=group, status=status, values=held, readings=readings or {}
            )
            kinds.append(Kind(row, own))
        return kinds

    def numbered(
        self, numbers: Sequence[int], like: str = "%"
    ) -> Iterator[tuple[int, Observation]]:
        """Those of the rows that fit the pattern, in the order given, read as they are wanted."""
        query = (
            "SELECT own.rowid, observation FROM json_each(?) AS wanted "
            "CROSS JOIN observations AS own ON own.rowid = wanted.value WHERE observation LIKE ?"
        )
        start, size = 0, _FIRST_BATCH
        while some := numbers[start : start + size]:
            for number, text in self._rows(query, [json.dumps(some), like]):
                yield number, Observation(**self._parsed(text))
            start, size = start + size, min(4 * size, _LARGEST_BATCH)

    def having(self, probe: str, name: str, value: str) -> list[int]:
        """The rows in which a field or value of that name may be `value`."""
        query = "SELECT rowid FROM observations WHERE +probe = ? AND observation LIKE ?"
        pattern = f'%"{name}": "{containing(value)[1:-1]}'
        pattern += '"%' if len(value) <= _LONGEST_PATTERN else "%"
        return [number for (number,) in self._rows(query, [probe, pattern])]

    def exchanges(self, asked: str, replied: str) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """The stored requests and replies that fit those patterns."""
        query = "SELECT request, reply FROM replies WHERE reply LIKE ? AND request LIKE ?"
        found = self._rows(query, [replied, asked])
        return [(self._parsed(request), self._parsed(reply)) for request, reply in found]
