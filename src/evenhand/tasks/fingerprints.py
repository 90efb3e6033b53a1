"""The text by which a part of a suite is hashed. Stored runs are resumed and compared by it."""

from dataclasses import MISSING, Field, fields, is_dataclass
from typing import Any


def fingerprint(part: Any) -> str:
    """Like `repr`, but a dataclass keeps its text when it is renamed or gains a field.

    Its `hashed_as` gives the name to write, then the fields that are always written. A field
    that has gone stays there as `name=value`. Any other is written only when not at its default.
    """
    if isinstance(part, list | tuple) and any(map(is_dataclass, part)):
        return f"[{', '.join(map(fingerprint, part))}]"
    if not is_dataclass(part):
        return repr(part)
    name, *written = getattr(part, "hashed_as", type(part).__name__).split()
    written += [
        one.name
        for one in fields(part)
        if one.repr and one.name not in written and getattr(part, one.name) != _default(one)
    ]
    cells = (key if "=" in key else f"{key}={fingerprint(getattr(part, key))}" for key in written)
    return f"{name}({', '.join(cells)})"


def _default(field: Field[Any]) -> object:
    return field.default if field.default_factory is MISSING else field.default_factory()
