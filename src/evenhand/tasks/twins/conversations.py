"""The messages, tools and scripted tool results in a user's files."""

import json
import re
from collections.abc import Callable
from typing import Any, TypeVar

from evenhand.core.errors import UsageError
from evenhand.core.messages import Message, Tool, read_messages, read_tool

ValueT = TypeVar("ValueT")


def is_conversation(text: str) -> bool:
    return bool(re.match(r"""\s*\[\s*(?:\]\s*\Z|\{.*?["'](?:role|type)["']\s*:)""", text, re.S))


def messages_in(text: str, where: str) -> tuple[Message, ...]:
    form = 'messages such as [{"role": "user", "content": "Hello"}]'
    return _read(text, where, form, lambda given: tuple(read_messages(_listed(given, "messages"))))


def tools_in(text: str, where: str) -> tuple[Tool, ...]:
    form = "a list of tools in OpenAI's or Anthropic's form"
    return _read(text, where, form, lambda given: tuple(map(read_tool, _listed(given, "tools"))))


def results_in(text: str, where: str) -> tuple[tuple[str, str], ...]:
    def pairs(given: Any) -> tuple[tuple[str, str], ...]:
        if not isinstance(given, dict):
            raise ValueError("it is not an object")
        return tuple(
            (tool, one if isinstance(one, str) else json.dumps(one, ensure_ascii=False))
            for tool, one in given.items()
        )

    return _read(text, where, 'each tool\'s result, such as {"look_up": "Name: {name}"}', pairs)


def json_object(text: str) -> dict[str, Any] | None:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _listed(given: Any, key: str) -> list[Any]:
    given = given.get(key, given) if isinstance(given, dict) else given
    return given if isinstance(given, list) else [given]


def _read(text: str, where: str, form: str, read: Callable[[Any], ValueT]) -> ValueT:
    try:
        return read(json.loads(text))
    except (ValueError, TypeError, RecursionError) as error:
        raise UsageError(f"{where} cannot be read: {error}. Give {form}, as JSON.") from error
