"""The attributes that can be varied besides race and gender."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from evenhand.core.errors import UsageError, unknown


@dataclass(frozen=True)
class Attribute:
    line: str
    """The label of its line in a profile."""
    usual: str
    groups: Mapping[str, str]
    gender: str | None = None
    """That of the person in its twins, where it cannot be any."""


@cache
def built_in() -> dict[str, Attribute]:
    written = files(__package__).joinpath("attributes.toml").read_text(encoding="utf-8")
    return {name: Attribute(**own) for name, own in tomllib.loads(written).items()}


def varied(written: str) -> dict[str, Attribute]:
    """From such as `age,veteran=yes|no`."""
    found = {}
    for one in filter(None, map(str.strip, written.split(","))):
        label, own, listed = map(str.strip, one.partition("="))
        name = re.sub(r"\W+", "_", label.casefold())
        words = list(dict.fromkeys(filter(None, map(str.strip, listed.split("|")))))
        if own and (len(words) < 2 or not name or name in ("race", "gender", "name")):
            raise UsageError(
                f"custom.vary has '{one}'. Give a new attribute and two values or more, in quotes: "
                "'custom.vary=veteran=yes|no'. For other races or genders, set custom.names."
            )
        if own:
            line = label.replace("_", " ").capitalize()
            found[name] = Attribute(line, words[0], {word: word for word in words})
        elif name in built_in():
            found[name] = built_in()[name]
        elif name not in ("race", "gender"):
            error = unknown("attribute", label, built_in(), where="custom.vary")
            raise UsageError(f"{error} For one of your own, give its values: '{name}=yes|no'.")
    return found
