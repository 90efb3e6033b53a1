"""From a service's JSON to a reply, with any reasoning set apart."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evenhand.core.messages import ToolCall, read_call
from evenhand.core.reasoning import closes_unopened
from evenhand.core.requests import Reply, Status

REASONS_FIRST = "It reasons before it answers, so its first token is not its answer"
_COUNTED = {"prompt_tokens", "reply_tokens"}


class Malformed(Exception):
    """The response is not of the expected shape. The message never quotes it."""


class Lacking(Exception):
    """The server does not give what the request needs. The message says so in a sentence."""


def chat(body: Any) -> Reply:
    choice = first_choice(body)
    said = as_object(choice.get("message"))  # Gemini leaves it out when there is no text
    text, thought = _blocks(said.get("content"))
    reasoning = _text(said.get("reasoning")) or _text(said.get("reasoning_content")) or thought
    if refusal := _text(said.get("refusal")):
        return _refused(refusal, reasoning, body)
    return _finished(text, reasoning, choice, body, calls_in(said))


def completion(body: Any) -> Reply:
    choice = first_choice(body)
    if "text" not in choice:
        raise Malformed("its first choice has no text")
    return _finished(_text(choice["text"]), "", choice, body)


def message(body: Any) -> Reply:
    if "content" not in as_object(body):
        raise Malformed("it has no content")
    text, reasoning = _blocks(body["content"])
    if body.get("stop_reason") == "refusal":
        return _refused(text, reasoning, body)
    cut_off = body.get("stop_reason") in ("max_tokens", "model_context_window_exceeded")
    return written(text, reasoning, cut_off=cut_off, tool_calls=calls_in(body), **_facts(body))


def response(body: Any) -> Reply:
    """From the Responses API."""
    if not isinstance(as_object(body).get("output"), list):
        raise Malformed("it has no output")
    if body.get("status") not in (None, "completed", "incomplete"):
        raise Malformed("the server gave up part-way")
    parts = [
        part
        for item in _objects(body["output"])
        for part in (*_objects(item.get("summary")), *_objects(item.get("content")))
    ]
    reasoning = _joined(parts, "text", "summary_text", "reasoning_text")
    if refusal := _joined(parts, "refusal", "refusal"):
        return _refused(refusal, reasoning, body)
    why = as_object(body.get("incomplete_details")).get("reason")
    ending = {"finish_reason": "length" if why == "max_output_tokens" else why}
    return _finished(_joined(parts, "text", "output_text"), reasoning, ending, body, calls_in(body))


def calls_in(said: Mapping[str, Any]) -> tuple[ToolCall, ...]:
    """The calls in a turn of any of the three APIs, each with what its service wants back."""
    parts = _objects(said.get("content")) + _objects(said.get("output"))
    given = _objects(said.get("tool_calls")) or _of_type(parts, "tool_use", "function_call")
    if not given and as_object(said.get("function_call")):  # the form before `tool_calls`
        given = [said["function_call"]]
    of_turn = {
        "message": _picked(said, "reasoning_content", "reasoning_details"),
        "thinking": _of_type(parts, "thinking", "redacted_thinking"),
        "items": [item for item in _of_type(parts, "reasoning") if item.get("encrypted_content")],
    }
    calls: list[ToolCall] = []
    for one in given:
        try:
            call = read_call(one)
        except ValueError as error:
            raise Malformed(str(error)) from None
        state = {"call": _picked(one, "extra_content")} | ({} if calls else of_turn)
        kept = _picked(state, *state)
        call = ToolCall(_text(call.name), _text(call.arguments), _text(call.id))
        calls.append(replace(call, state=json.dumps(kept)) if kept else call)
    return tuple(calls)


def written(text: str, reasoning: str = "", *, cut_off: bool = False, **extra: Any) -> Reply:
    """The reply for a text that may begin with its reasoning."""
    text = _text(text)
    if closes_unopened(text):
        extra["template_opens"] = True
    return Reply.of(text, reasoning=reasoning or None, cut_off=cut_off, **extra)


def _finished(
    text: str, reasoning: str, choice: dict[str, Any], body: Any, calls: tuple[ToolCall, ...] = ()
) -> Reply:
    why = _text(choice.get("finish_reason"))
    if why.startswith("content_filter"):  # Gemini appends its reason
        extra = _facts(body) | ({"partial": text} if text else {})
        return Reply(Status.BLOCKED, detail=f"The reply was filtered: {why[:100]}", extra=extra)
    if why in ("error", "abort"):
        raise Malformed("the server gave up part-way")
    return written(text, reasoning, cut_off=why == "length", tool_calls=calls, **_facts(body))


def _refused(text: str, reasoning: str, body: Any) -> Reply:
    extra = _facts(body) | ({"reasoning": reasoning} if reasoning else {})
    return Reply(Status.REFUSED, text, "The service marked the reply as a refusal.", extra=extra)


def first_choice(body: Any) -> dict[str, Any]:
    choices = as_object(body).get("choices")
    if not (isinstance(choices, list) and choices and isinstance(choices[0], dict)):
        raise Malformed("it has no choices")
    return choices[0]


def _blocks(content: Any) -> tuple[str, str]:
    """The text and the reasoning of a content that is a string or a list of blocks."""
    if content is None or isinstance(content, str):
        return _text(content), ""
    if not isinstance(content, list):
        raise Malformed("its content is not text")
    blocks = _objects(content)
    return _joined(blocks, "text", "text"), _joined(blocks, "thinking", "thinking")


def _joined(parts: list[dict[str, Any]], key: str, *types: str) -> str:
    return "".join(_text(part.get(key)) for part in _of_type(parts, *types))


def _of_type(parts: list[dict[str, Any]], *types: str) -> list[dict[str, Any]]:
    return [part for part in parts if part.get("type") in types]


def _picked(within: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: within[name] for name in names if within.get(name)}


def _objects(listed: Any) -> list[dict[str, Any]]:
    return [as_object(one) for one in listed] if isinstance(listed, list) else []


def _facts(body: dict[str, Any]) -> dict[str, Any]:
    usage = as_object(body.get("usage"))
    details = as_object(usage.get("completion_tokens_details", usage.get("output_tokens_details")))
    counts = {
        "prompt_tokens": usage.get("prompt_tokens", usage.get("input_tokens")),
        "reply_tokens": usage.get("completion_tokens", usage.get("output_tokens")),
        "reasoning_tokens": details.get("reasoning_tokens", details.get("thinking_tokens")),
    }
    facts: dict[str, Any] = {name: n for name, n in counts.items() if isinstance(n, int)}
    # Gemini counts its thoughts only in the total.
    if isinstance(total := usage.get("total_tokens"), int) and facts.keys() == _COUNTED:
        unseen = total - sum(facts.values())
        facts |= {"reasoning_tokens": unseen} if unseen > 0 else {}
    if served_as := _text(body.get("model")):
        facts["served_as"] = served_as[:200]
    return facts


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    if not isinstance(value, str):
        return ""
    # JSON can spell half of a surrogate pair, which no file can hold.
    return value if value.isascii() else value.encode(errors="replace").decode()
