"""The paths and tests in which layouts.toml is written."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from evenhand.core.packaged import packaged_toml
from evenhand.inputs.fields import unpacked


@cache
def described() -> dict[str, Any]:
    return packaged_toml(__package__, "layouts.toml")


def every(holder: Any, *paths: str) -> list[Any]:
    """The values at the first of `paths` that has any. JSON that is held as text is entered."""
    for path in paths:
        found = [holder]
        for key in path.split(".") if path else ():
            if not (found := [one for value in found for one in _step(unpacked(value), key)]):
                break
        if found := [value for value in found if value is not None and value != ""]:
            return found
    return []


def first(holder: Any, paths: Iterable[str]) -> Any:
    return next(iter(every(holder, *paths)), None)


def passes(holder: Any, test: str) -> bool:
    path, _, wanted = test.partition("=")
    found = every(holder, path)
    return any(str(one) in wanted.split("|") for one in found) if wanted else bool(found)


def fits(holder: Any, layout: Mapping[str, Any]) -> bool:
    return all(passes(holder, test) for test in layout.get("when", ())) and any(
        passes(holder, test) for test in layout.get("any", [""])
    )


def undotted(flat: Mapping[str, Any]) -> dict[str, Any]:
    """`{"a.0.b": 1}` as `{"a": {"0": {"b": 1}}}`. Where a key is also a prefix, the first stays."""
    nested: dict[str, Any] = {}
    for name, value in flat.items():
        *outer, last = name.split(".")
        holder: Any = nested
        for key in outer if value is not None else ():
            holder = holder.setdefault(key, {}) if isinstance(holder, dict) else None
        if isinstance(holder, dict) and value is not None:
            holder.setdefault(last, value)
    return nested


def members(value: Any) -> list[Any]:
    """Of a list, or of an object whose keys number them. Anything else is its own one member."""
    if isinstance(value, dict) and all(map(str.isdecimal, value)):
        return [value[key] for key in sorted(value, key=int)]
    return value if isinstance(value, list) else [value]


def _step(value: Any, key: str) -> list[Any]:
    if key == "*":
        keyed = isinstance(value, dict) and not all(map(str.isdecimal, value))
        return list(value.values()) if keyed else members(value)
    if isinstance(value, dict):
        return [value.get(key)]
    return value[int(key) :][:1] if isinstance(value, list) and key.isdecimal() else []
