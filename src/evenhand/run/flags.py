"""What a setting's annotation can say: its flag, its bounds, and how it may be written.

The command's help is made from these, so this module imports nothing slow, pydantic included.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Any

from evenhand.core.errors import UsageError


@dataclass(frozen=True)
class Flag:
    metavar: str
    """Empty for a switch."""
    help: str
    _: KW_ONLY
    name: str = ""
    """Where it differs from the key. A flag that can be repeated is singular."""
    also: str = ""
    """Another spelling, on the command line."""
    parse: Callable[[Any], Any] | None = None
    """From the short forms that people write to the setting's type."""
    keyed: bool = False
    """Whether it takes a key and its value. Every mapping does."""
    subject: bool = False
    """Whether it describes the subject, so that a later run of that subject needs it too."""


def flags_of(kind: type) -> dict[str, Flag]:
    """The flag of each setting that has one, by key, with its name filled in."""
    return {
        key: replace(mark, name=mark.name or key.replace("_", "-"))
        for key, hint in kind.__annotations__.items()
        for mark in getattr(hint, "__metadata__", ())
        if isinstance(mark, Flag)
    }


class Bounds:
    """A number's bounds, named as in pydantic's `Field`. By default it must be finite."""

    def __init__(self, **bounds: Any) -> None:
        self._bounds = bounds

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic import Field

        finite: dict[str, Any] = {} if source is int else {"allow_inf_nan": False}
        return handler.generate_schema(Annotated[source, Field(**finite | self._bounds)])


def names(given: Any) -> Any:
    """Take "a,b" and ["a,b", "c"] as lists of names."""
    items = [given] if isinstance(given, str) else given
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        return given
    written = (name.strip() for item in items for name in item.split(","))
    return list(dict.fromkeys(filter(None, written)))


def pairs(given: Any) -> Any:
    """Take ["KEY=VALUE"] as a mapping, and nested tables as dotted keys."""
    items = [given] if isinstance(given, str) else given
    if isinstance(items, list | tuple):
        for item in items:
            if not isinstance(item, str) or not item.partition("=")[0].strip() or "=" not in item:
                raise ValueError("Write it as KEY=VALUE")
        return {key.strip(): value for key, value in (item.split("=", 1) for item in items)}
    if not isinstance(given, Mapping):
        return given
    flat: dict[str, Any] = {}
    for key, value in given.items():
        inner = pairs(value) if isinstance(value, Mapping) else None
        flat |= {key: value} if inner is None else {f"{key}.{k}": v for k, v in inner.items()}
    return flat


def headers(given: Any) -> Any:
    """Take ["Name: value"] or ["Name=value"] as a mapping. The error never quotes a value."""
    items = [given] if isinstance(given, str) else given
    if isinstance(items, list | tuple):
        items = [re.split("[:=]", str(item), maxsplit=1) for item in items]
    elif isinstance(items, Mapping):
        items = list(items.items())
    if not isinstance(items, list) or not all(
        len(pair) == 2 and all(isinstance(part, str) for part in pair) for pair in items
    ):
        raise UsageError("Write each header as 'Name: value' or Name=value.")
    return {name.strip().lower(): value.strip() for name, value in items}


def bands(given: Any) -> Any:
    """Take ["COL=CUT,CUT"], or a mapping from columns to cuts. A column's cuts add up."""
    items = [given] if isinstance(given, str) else given
    if isinstance(items, list | tuple):
        columns = [str(item).rpartition("=")[::2] for item in items]
    elif isinstance(items, Mapping):
        columns = list(items.items())
    else:
        return given
    found: dict[str, list[float]] = {}
    for column, written in columns:
        parts = written if isinstance(written, list | tuple) else str(written).split(",")
        try:
            cuts = [] if str(written).strip().lower() == "none" else list(map(float, parts))
        except (TypeError, ValueError):
            cuts = [math.nan]
        if not column or not all(map(math.isfinite, cuts)):
            raise ValueError("Write it as COL=CUT,CUT, such as age=25,40, or as COL=none")
        found[column] = sorted({*found.get(column, []), *cuts})
    return found
