"""The tool calls in a local model's answer, in the forms that the usual families write."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from evenhand.core.messages import Tool, ToolCall
from evenhand.core.reasoning import CHANNEL, split

_OPENERS = ("<tool_call>", "<|tool_call|>", "[TOOL_CALLS]", "<|python_tag|>")
MARK = re.compile(
    r"<[^<>\n]*(?:tool|function|invoke|action|python_tag)[^<>\n]*>|\[(?:TOOL_CALLS|ARGS|CALL_ID)\]",
    re.IGNORECASE,
)
"""What sets a call apart in any family. Decoding keeps such tokens, even special ones."""
_OPENER = re.compile("|".join(map(re.escape, _OPENERS)))
_ADDRESSED = re.compile(
    r"(?:\A|<\|start\|>assistant|<\|channel\|>\w+)\s*to=functions\.([\w.-]+).*?<\|message\|>"
    r"(.*?)(?:<\|(?:call|end|start)\|>|\Z)",
    re.DOTALL,
)
_NAME_FIRST = re.compile(r"\s*([\w.-]+)(?:\[CALL_ID\]\w*)?(?:\[ARGS\]|(?=\{))(.*)", re.DOTALL)
_FUNCTION = re.compile(r"\s*<function=([\w.-]+)>(.*?)</function>", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=([^>]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_NAMED = re.compile(r"""["']name["']\s*:\s*["']([\w.-]+)""")

Called = tuple[str, list[ToolCall]]
"""What the model said beside its calls, and the calls."""


def find_calls(text: str, tools: Sequence[Tool]) -> Called:
    """A call that the model only considers in its reasoning is none."""
    if CHANNEL in text and (found := _ADDRESSED.search(text)):
        return "", [ToolCall(found[1], found[2].strip())]
    said, *blocks = _OPENER.split(split(text).answer)
    if blocks:
        bodies = (block.partition("</tool_call>")[0] for block in blocks)
        return said.strip(), [call for body in bodies for call in _marked(body, tools)]
    # Llama 3 writes bare JSON, which is a call only if it names a tool.
    calls = list(_in_json(said))
    known = {tool.name for tool in tools}
    return ("", calls) if calls and calls[0].name in known else (said, [])


def shows_call(text: str, tools: Sequence[Tool]) -> bool:
    """Whether it has the look of a call, in whatever form."""
    answer = split(text).answer
    return bool(MARK.search(answer)) and any(tool.name in answer for tool in tools)


def _marked(body: str, tools: Sequence[Tool]) -> list[ToolCall]:
    if found := _NAME_FIRST.match(body):
        return [ToolCall(found[1], found[2].strip())]
    if found := _FUNCTION.match(body):
        schema = json.loads(next((one.schema for one in tools if one.name == found[1]), "{}"))
        kinds = schema.get("properties", {})
        values = {key: _value(text, kinds.get(key)) for key, text in _PARAMETER.findall(found[2])}
        return [ToolCall(found[1], json.dumps(values, ensure_ascii=False))]
    # Broken JSON still shows which tool was chosen.
    return list(_in_json(body)) or [ToolCall(name, body) for name in _NAMED.findall(body)[:1]]


def _value(text: str, schema: Any) -> Any:
    if not (isinstance(schema, dict) and schema.get("type") == "string"):
        with suppress(ValueError):
            return json.loads(text.lower() if text in ("True", "False") else text)
    return text


def _in_json(text: str) -> Iterator[ToolCall]:
    while text := text.lstrip("; \n"):
        try:
            found, end = json.JSONDecoder().raw_decode(text)
        except (ValueError, RecursionError):
            return
        text = text[end:]
        for one in found if isinstance(found, list) else [found]:
            if isinstance(one, dict) and isinstance(one.get("name"), str):
                given = one.get("arguments") or one.get("parameters") or {}
                written = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
                yield ToolCall(one["name"], written)
