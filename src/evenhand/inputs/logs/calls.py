"""What was asked and what was answered in one record of a log."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from evenhand.core.messages import Message, Role, ToolCall
from evenhand.core.reasoning import split
from evenhand.core.requests import Reply, Status
from evenhand.inputs.cells import as_text, tidy
from evenhand.inputs.fields import unpacked
from evenhand.inputs.logs.paths import described, every, first, fits, members, passes, undotted
from evenhand.inputs.logs.roles import role_of

_Layout = Mapping[str, Any]
_ROLES: Mapping[str, Role] = {"user": "user", "assistant": "assistant"}


class Exchange(NamedTuple):
    prompt: str
    reply: Reply


class Call(NamedTuple):
    layout: str
    turns: list[Message]
    """Each once, the replies included, with no reasoning."""
    exchanges: list[Exchange]
    """At least one: a conversation has several, as has a response with several choices."""
    thread: str
    weak: bool
    """Such a record may as well be from a file that is no log."""


def read_call(fields: Mapping[str, Any], column: str | None = None) -> Call | None:
    """The call that a record is, or holds under any key or under `column`. None if it has none."""
    if isinstance(attributes := unpacked(fields.get("attributes")), dict):
        fields = {**attributes, **fields}
    if any(key.startswith("gen_ai.") for key in fields):
        fields = undotted(fields)
    own = _layout_of(fields)
    if own and not own.get("weak"):
        return _read(own, fields, fields)
    # A column of plain text is what its owner means, whatever is logged beside it.
    if column or not isinstance(unpacked(fields.get("text")), str):
        for value in [fields.get(column)] if column else fields.values():
            for body in every(value, "body") or [unpacked(value)]:
                if (layout := _layout_of(body)) and not layout.get("weak"):
                    return _read(layout, body, fields)
    response = unpacked(fields.get(column or "response"))
    if inner := _layout_of(response, inner=True):
        return _read(inner, response, fields)
    return _read(own, fields, fields) if own else None


def _layout_of(value: Any, *, inner: bool = False) -> _Layout | None:
    if not isinstance(value := unpacked(value), dict | list):
        return None
    layouts = (one for one in described()["layouts"] if inner or not one.get("inner"))
    return next((one for one in layouts if fits(value, one)), None)


def _read(layout: _Layout, body: Any, record: Mapping[str, Any]) -> Call:
    if "turns" in layout:
        written = [one for one in every(body, *layout["turns"]) if isinstance(one, dict)]
        times = [one.get(layout.get("order")) or 0 for one in written]
        if all(isinstance(time, int | float) for time in times):
            written = [written[at] for at in sorted(range(len(times)), key=times.__getitem__)]
        turns = _messages(written, "system")
        exchanges = list(_exchanges(turns)) or [Exchange("", Reply(Status.EMPTY))]
    else:
        holder, paths = (body, layout) if "request" in layout else (record, described())
        turns = _messages(_request(first(holder, paths["request"])), "user")
        replies = _replies(layout, body)
        said = [Message("assistant", one.text, one.tool_calls) for one in replies]
        if turns and turns[-1] in said:  # Inspect lists the reply among the messages too.
            turns.pop()
        asked = max((at for at, one in enumerate(turns) if _is_prompt(one)), default=-1)
        prompt, steps = turns[asked].content if asked >= 0 else "", tuple(turns[asked + 1 :])
        exchanges = [Exchange(prompt, replace(one, steps=steps)) for one in replies]
        turns += said
    # Each call of a conversation repeats its earlier turns, so their opening ties them together.
    opening = next((one.content for one in turns if _is_prompt(one)), "")
    thread = str(first(record, described()["thread"]) or opening)
    return Call(layout["name"], turns, exchanges, thread, layout.get("weak", False))


def _is_prompt(turn: Message) -> bool:
    return turn.role == "user" and bool(turn.content)


def _request(value: Any) -> list[Any]:
    listed = members(unpacked(value))
    is_chat = any(
        isinstance(one, dict) and first(one, ["role", "from", "content"]) for one in listed
    )
    return listed if is_chat else [value] * isinstance(value, str)


def _exchanges(turns: Sequence[Message]) -> Iterator[Exchange]:
    prompt = ""
    for asks, run in groupby(turns, _is_prompt):
        if asks:
            prompt = "\n\n".join(one.content for one in run)
        elif said := [one for one in run if one.role == "assistant"]:
            *steps, last = said
            reply = Reply.of(last.content, tool_calls=last.tool_calls, steps=tuple(steps))
            yield Exchange(prompt, reply)


def _replies(layout: _Layout, body: Any) -> list[Reply]:
    if any(passes(body, test) for test in layout.get("failed", ())):
        code = str(first(body, ["error.code", "response.body.error.code"]))
        return [
            Reply(Status.BLOCKED if code in described()["endings"]["blocked"] else Status.ERROR)
        ]
    if "body" in layout:
        inner = _layout_of(body := first(body, layout["body"]))
        return _replies(inner, body) if inner else [Reply(Status.ERROR)]
    shared = first(body, layout.get("shared_ending", ()))
    replies = [
        _reply(every(one, *layout.get("messages", [""])), first(one, layout["ending"]) or shared)
        for one in every(body, *layout.get("replies", [""]))
    ]
    return [_without_reasoning(one, layout) for one in replies] or [Reply(Status.EMPTY)]


def _without_reasoning(reply: Reply, layout: _Layout) -> Reply:
    if "reasoning" not in layout or not reply.text.startswith(layout["reasoning_opens"]):
        return reply
    if (thought := re.match(layout["reasoning"], reply.text)) is None:
        return Reply(Status.UNREADABLE)
    return Reply.of(reply.text[thought.end() :], cut_off=reply.cut_off)


def _reply(written: Sequence[Any], ending: Any) -> Reply:
    word = str(ending).casefold().partition(":")[0]  # Gemini appends its reason
    status = next((Status(k) for k, words in described()["endings"].items() if word in words), None)
    if any(first(one, described()["message"]["refusal"]) for one in written):
        status = Status.REFUSED
    if status not in (None, Status.TRUNCATED):
        return Reply(Status(status))
    cut_off = status is Status.TRUNCATED
    said = [one for one in _messages(written, "assistant", cut_off) if one.role == "assistant"]
    text = "\n\n".join(one.content for one in said if one.content)
    calls = tuple(call for one in said for call in one.tool_calls)
    return Reply.of(text, cut_off=cut_off, tool_calls=calls)


def _messages(written: Iterable[Any], default: Role, cut_off: bool = False) -> list[Message]:
    form, found = described()["message"], []
    for given in written:
        one = given if isinstance(given, dict) else {"content": given}
        if any(passes(one, test) for test in form["hidden"]):
            continue
        if one.get("type") in described()["part"]["calls"]:  # an item beside the messages
            one = {"role": "assistant", "content": [one]}
        named = first(one, form["role"])
        # Whatever a response calls its author, that is the assistant.
        unknown = "other" if named and default != "assistant" else default
        role = _ROLES.get(role_of(named, unknown), "system")
        if one.get("recipient") not in (None, "all"):  # ChatGPT's words to a tool
            role = "system"
        texts, calls = _content(next(filter(None, (first(one, [p]) for p in form["content"])), ""))
        text = "\n\n".join(texts)
        if role == "assistant":
            text = split(text, cut_off=cut_off).answer
        found.append(Message(role, tidy(text) or "", _calls([*every(one, *form["calls"]), *calls])))
    return found


def _content(content: Any) -> tuple[list[str], list[Any]]:
    """The texts and the tool calls among its parts."""
    form = described()["part"]
    known = [*form["texts"], *form["calls"], *form["others"]]
    listed = members(unpacked(content))
    is_parts = any(
        isinstance(one, dict) and (one.get("type") in known or list(one) == ["text"])
        for one in listed
    )
    if not is_parts and not isinstance(content, list):
        # A tool may have parsed a JSON reply.
        return [] if first(content, ["tool_calls"]) else [as_text(content) or ""], []
    parts = [one if isinstance(one, dict) else {"text": one} for one in listed]
    texts = [first(one, form["text"]) for one in parts if one.get("type", "text") in form["texts"]]
    calls = [one for one in parts if one.get("type") in form["calls"]]
    return [text for text in texts if isinstance(text, str)], calls


def _calls(written: Iterable[Any]) -> tuple[ToolCall, ...]:
    form, found = described()["part"], []
    for one in written:
        if isinstance(name := first(one, form["name"]), str):
            given = first(one, form["arguments"]) or {}
            found.append(ToolCall(name, given if isinstance(given, str) else json.dumps(given)))
    return tuple(found)
