"""Refusing a flag that is given twice where only one value can count."""

import re
from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption

_KEYED = {
    **dict.fromkeys(("--set", "--reader", "--tolerance", "--tag", "--connect", "--price"), "="),
    **dict.fromkeys(("--reference", "--bands"), "="),
    "--header": "[:=]",
}
"""The flags that take a key and its value, and what parts the two."""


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
    seen: dict[str, list[str]] = {}
    for item in items:
        key, *value = (part.strip() for part in re.split(_KEYED[flag], item, maxsplit=1))
        spelled = {"--tag": key, "--header": key.lower()}.get(flag, key.replace("-", "_"))
        if value and seen.setdefault(spelled, value) != value:
            return key
    return None
