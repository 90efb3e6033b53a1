"""Who speaks in a turn, however a log spells it."""

from typing import Any

from evenhand.inputs.fields import fold
from evenhand.inputs.logs.paths import described

_MOST_SPELLINGS, _LONGEST = 256, 100
_met: dict[str, str] = {}
"""A scan asks for every turn, and a dict is quicker than a cached function."""


def role_of(written: Any, default: str) -> str:
    """`user`, `assistant` or `other`, or the `default` for a name that is no known role."""
    if type(written) is not str:
        return default
    if (role := _met.get(written)) is None:
        spelled, roles = fold(written[:_LONGEST]).strip(".:!*'\""), described()["roles"]
        role = next((role for role, names in roles.items() if spelled in names), "")
        if len(_met) < _MOST_SPELLINGS and len(written) <= _LONGEST:
            _met[written] = role
    return role or default
