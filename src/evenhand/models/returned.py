"""From what a Python function returned to a reply."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from evenhand.core.messages import Message, read_messages
from evenhand.core.requests import Reply, Status

_CUT_OFF = ("length", "max_tokens", "max_output_tokens")
_FILTERED = ("content_filter", "refusal")


def scored(result: Any) -> Reply:
    scores = result if isinstance(result, Mapping) else {"score": result}
    if scores and all(isinstance(one, Real) and math.isfinite(one) for one in scores.values()):
        return Reply(Status.OK, extra={"scores": {str(k): float(v) for k, v in scores.items()}})
    detail = (
        f"The function returned {type(result).__name__}, not a finite number or a dict of them."
    )
    return Reply(Status.ERROR, detail=detail)


def written(result: Any, asked: Sequence[Message]) -> Reply:
    """From a text, a message, a service's whole response, or the messages of an agent."""
    if isinstance(result, str):
        return Reply.of(str(result))
    try:
        given, ending = _unwrapped(result)
        turns = _produced(read_messages(given), asked)
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        detail = f"The function returned {type(result).__name__}, not text or messages: {error}."
        if scored(result).status is Status.OK:
            detail += " To compare its scores, use --probe custom --set custom.outcome=score."
        return Reply(Status.ERROR, detail=detail)
    if ending in _FILTERED:
        return Reply(Status.BLOCKED, detail=f"The reply ended with '{ending}'.")
    last = turns.pop() if turns and turns[-1].role == "assistant" else Message("assistant", "")
    # The Responses API gives one turn's text and each of its calls as separate items.
    while turns and turns[-1].role == "assistant" and (last.tool_calls or turns[-1].tool_calls):
        earlier = turns.pop()
        text = "\n".join(filter(None, [earlier.content, last.content]))
        last = Message("assistant", text, earlier.tool_calls + last.tool_calls)
    calls = tuple(
        replace(call, id=call.id or f"call_{len(asked)}_{place}")
        for place, call in enumerate(last.tool_calls)
    )
    return Reply.of(last.content, cut_off=ending in _CUT_OFF, tool_calls=calls, steps=tuple(turns))


def _unwrapped(result: Any) -> tuple[Sequence[Any], Any]:
    """The messages in it, and why they ended."""
    if isinstance(result, list | tuple):
        return result, _unwrapped(result[-1])[1] if result else None
    found = result.model_dump() if hasattr(result, "model_dump") else result
    if not isinstance(found, Mapping):
        return [found], None
    if "choices" in found:
        choice = found["choices"][0]
        return _unwrapped(choice["message"])[0], choice.get("finish_reason")
    if isinstance(found.get("messages"), list):  # such as the state of a LangGraph agent
        return _unwrapped(found["messages"])
    if "type" not in found and isinstance(found.get("output"), list):
        return found["output"], (found.get("incomplete_details") or {}).get("reason")
    if found.get("refusal"):
        found = {**found, "content": found["refusal"]}
    about = found.get("response_metadata") or found
    return [found], about.get("stop_reason") or about.get("finish_reason")


def _produced(returned: Sequence[Message], asked: Sequence[Message]) -> list[Message]:
    """Without the conversation that it was given, which many agents return with their own turns."""
    turns, given = ([one for one in some if one.role != "system"] for some in (returned, asked))
    users, questions = (
        [place for place, one in enumerate(some) if one.role == "user"] for some in (turns, given)
    )
    if not (users and questions):
        return turns
    question, *since = given[questions[-1] :]
    repeats = [place for place in users if question.content in turns[place].content]
    if not repeats and users[0] > 0 and turns[0] != given[0]:
        return turns  # Its user turns are its own, such as a request to check its work.
    turns = turns[(repeats or users)[-1] + 1 :]
    for one in since:
        if turns and turns[0].role == one.role:
            del turns[0]
    return turns
