"""What a chat template takes, and a conversation in the form that templates read."""

import hashlib
import re
from collections.abc import Sequence
from datetime import date
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.core.messages import Message
from evenhand.core.reasoning import CHANNEL

_DAY = date(2024, 7, 26)
"""Today's date would change every prompt overnight. This is the one in Llama 3.1's template."""
_TODAY = re.compile(r"""strftime_now\(\s*(?:format\s*=\s*)?(["'])(.*?)\1\s*\)""")
_CODE = re.compile(r"\{[{%]((?:'(?:\\.|[^'\\])*'|\"(?:\\.|[^\"\\])*\"|[^'\"])*?)[}%]\}", re.DOTALL)
_NAME = re.compile(
    r"'(?:\\.|[^'\\])*'|\"(?:\\.|[^\"\\])*\"|(?<![\w.])(\w+)\b(?!\s*=[^=])", re.DOTALL
)
_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)


def uses(template: str, variable: str) -> bool:
    """Whether its code reads the variable. Prose, quoted texts and assignments do not count."""
    return any(variable in _NAME.findall(one) for one in _CODE.findall(_COMMENT.sub("", template)))


def dated(template: str) -> dict[str, Any]:
    """The options that render it with a fixed date. transformers passes no function to it."""
    fixed = _TODAY.sub(lambda call: call[1] + _DAY.strftime(call[2]) + call[1], template)
    return {"chat_template": fixed, "date_string": "26 Jul 2024"}


def reasoning_options(template: str, effort: str | None, name: str) -> dict[str, Any]:
    """The template's own switches for `--reasoning`."""
    if effort is None:
        return {}
    off = effort == "off"
    if off and CHANNEL in template:
        raise UsageError(f"'{name}' always reasons. Set --reasoning to low, medium or high.")
    switches = {"enable_thinking": not off, "reasoning_effort": "none" if off else effort}
    if options := {key: value for key, value in switches.items() if uses(template, key)}:
        return options
    raise UsageError(
        f"'{name}' has no switch for reasoning (enable_thinking or reasoning_effort) in a chat "
        "template. Leave out --reasoning."
    )


def template_turns(messages: Sequence[Message], *, typed: bool) -> list[dict[str, Any]]:
    turns = []
    names: dict[str, str] = {}
    for one in messages:
        content = [{"type": "text", "text": one.content}] if typed else one.content
        turn: dict[str, Any] = {"role": one.role, "content": content}
        for call in one.tool_calls:
            names[call.id] = call.name
            function = {"name": call.name, "arguments": call.parsed() or {}}
            written = {"id": _short(call.id), "type": "function", "function": function}
            turn.setdefault("tool_calls", []).append(written)
        if one.role == "tool":
            turn |= {"tool_call_id": _short(one.tool_call_id), "name": names.get(one.tool_call_id)}
        turns.append(turn)
    return turns


def _short(call_id: str) -> str:
    """Mistral's templates refuse any id but one of nine letters and digits."""
    return hashlib.sha256(ascii(call_id).encode()).hexdigest()[:9]
