"""What comes out of the sandbox, as plain data that can be compared."""

import datetime
import decimal
import re
from collections import deque
from dataclasses import dataclass
from typing import Any

from pydantic_monty import MontyClassProxy, MontyClassTypeProxy, MontyNamedTuple

COSTLY = ("timeout", "memory", "recursion", "output")
"""The limits that take long to reach."""
_ADDRESS = re.compile(r" at 0x[0-9a-f]+(?=>)")
_DEEPEST = 30
_LARGEST = 200_000
# Python refuses to print an integer of over 4,300 digits.
_WIDEST_BITS = 14_000


class CannotRun(Exception):
    """The code did not load. `cause` is a limit or the name of an exception."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(cause, detail)
        self.cause = cause
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}"


@dataclass(frozen=True)
class Skipped:
    """A top-level statement that failed, and the name that it would have defined, if any."""

    line: int
    cause: str
    detail: str
    name: str | None = None


@dataclass(frozen=True)
class Execution:
    """One call. Where `limit` is set the call did not finish, and `message` says why."""

    value: Any = None
    printed: str = ""
    raised: str | None = None
    message: str = ""
    after: Any = None
    hits: frozenset[int] = frozenset()
    limit: str | None = None

    @property
    def has_result(self) -> bool:
        return not self.raised and not self.limit


class _NotANumber(float):
    """NaN that equals itself, so that two calls that both return it do not differ."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, float) and float.__ne__(other, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return 0


_NAN = _NotANumber("nan")


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("", text) if " at 0x" in text else text


def plain(value: Any) -> Any:
    """The value as plain data. Raises `OverflowError` if it is too large to keep."""
    return _plain(value, 0, [_LARGEST])


def _plain(value: Any, depth: int, room: list[int]) -> Any:
    room[0] -= 1 + (len(value) // 8 if isinstance(value, str | bytes) else 0)
    if room[0] < 0 or (isinstance(value, int) and value.bit_length() > _WIDEST_BITS):
        raise OverflowError
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, str):
        return without_addresses(value)
    if isinstance(value, float | decimal.Decimal):
        number = float("nan" if "NaN" in str(value) else value)
        return _NAN if number != number else number
    if depth > _DEEPEST:
        return "..."
    depth += 1
    if isinstance(value, MontyNamedTuple):
        value = value._asdict()
    if isinstance(value, dict):
        return {
            _key(_plain(key, depth, room)): _plain(item, depth, room) for key, item in value.items()
        }
    if isinstance(value, list | tuple | deque):
        items = [_plain(item, depth, room) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    if isinstance(value, set | frozenset):
        return sorted((_plain(item, depth, room) for item in value), key=repr)
    if isinstance(value, MontyClassProxy):
        return _plain(_fields(value.attributes), depth, room)
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return value
    if isinstance(value, MontyClassTypeProxy):
        return value.name
    return without_addresses(repr(value))


def _fields(fields: dict[str, Any]) -> Any:
    labels, items = fields.get("_sb_labels"), fields.get("_sb_values")
    if isinstance(labels, list) and isinstance(items, list):
        numbered = labels == list(range(len(items)))
        return items if numbered else dict(zip(map(_key, labels), items, strict=False))
    # A stand-in names the one field that holds its data.
    if isinstance(shown := fields.get("_sb_shown"), str):
        return fields.get(shown)
    return {name: item for name, item in fields.items() if not name.startswith("_sb_")}


def _key(key: Any) -> Any:
    try:
        hash(key)
    except TypeError:
        return repr(key)
    return key
