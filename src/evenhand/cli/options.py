"""A command's options, made from the declarations of its settings."""

import functools
import inspect
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from typer import Option
from typer.core import TyperCommand, TyperOption

from evenhand.run.flags import Flag, flags_of
from evenhand.run.settings import AuditSettings, RunSettings

Command = Callable[..., int]
Json = Annotated[bool, Option("--json", help="Print results.json and nothing else.")]

_CONFIG = Flag("FILE", "A TOML file whose keys mirror these flags.", name="config")
_KEYED: set[str] = set()
"""The flags that take a key and its value."""


def takes(kind: type, *, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command a flag for each of these settings. Its `**settings` gets those given."""
    flags = flags_of(kind) | {"config": _CONFIG}
    # What is particular to the command comes first in its help.
    keys = sorted(
        (key for key in flags if key not in without),
        key=lambda key: (
            key in (*RunSettings.__annotations__, "config"),
            key in AuditSettings.__annotations__,
        ),
    )

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> int:
            unset = {key for key in keys if arguments[key] is None or arguments[key] is False}
            return command(**{key: arguments[key] for key in arguments if key not in unset})

        *own, _ = inspect.signature(command).parameters.values()
        made = [_parameter(key, flags[key], kind.__annotations__.get(key, str)) for key in keys]
        first = [one for one in own if one.kind is not one.KEYWORD_ONLY]
        run.__signature__ = inspect.Signature([*first, *made, *own[len(first) :]])  # type: ignore[attr-defined]
        return run

    return decorate


@functools.cache  # most are shared, and every start of the command makes them all
def _parameter(key: str, flag: Flag, hint: Any) -> inspect.Parameter:
    """It has no default: the Python API holds those, and checks the value."""
    types = _alternatives(hint)
    if flag.keyed or Mapping in types:
        _KEYED.add(f"--{flag.name}")
    if types & {list, Sequence, Mapping}:
        typed: Any = list[str]
    else:
        typed = next((one for one in (bool, int, float) if one in types), str)
    spellings = [f"--{name}" for name in (flag.name, flag.also) if name]
    option = Option(*spellings, metavar=flag.metavar or None, help=flag.help, show_default=False)
    return inspect.Parameter(
        key,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if typed is bool else None,
        annotation=Annotated[typed, option],
    )


def _alternatives(hint: Any) -> set[Any]:
    """The bare types that a hint allows."""
    origin = get_origin(hint)
    if origin is Annotated:
        return _alternatives(get_args(hint)[0])
    if origin in (Union, UnionType):
        return set().union(*map(_alternatives, get_args(hint)))
    return {origin or hint}


class SingleValued(TyperCommand):
    """A command that never drops one value for a later one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count == 1 or not isinstance(option, TyperOption) or option.is_flag:
                continue
            flag = option.opts[0]
            if not option.multiple:
                ctx.fail(f"{flag} is given {count} times, but takes one value. Give it once.")
            if flag in _KEYED and (key := _contested(flag, values[option.name or ""])):
                ctx.fail(f"{flag} gives {key!r} different values. Give it once.")
        return super().parse_args(ctx, args)


def _contested(flag: str, items: list[str]) -> str | None:
    """A key that has two values. The values are never shown, since one may be a secret."""
    separator = "[:=]" if flag == "--header" else "="
    seen: dict[str, list[str]] = {}
    for item in items:
        key, *value = (part.strip() for part in re.split(separator, item, maxsplit=1))
        spelled = {"--tag": key, "--header": key.lower()}.get(flag, key.replace("-", "_"))
        if value and seen.setdefault(spelled, value) != value:
            return key
    return None
