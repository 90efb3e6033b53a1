"""A request as it goes on the wire, and how its answer is read.

A new kind of request is one more function from the request to a `Call` or an `Exchange`, listed
under its kind in the service's `calls`. Retries, pacing and faults are the same for all.
"""

import re
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from evenhand.core.messages import Tool, openai_tool
from evenhand.core.requests import Generate, Reply
from evenhand.models.connection import Effort
from evenhand.models.hosted import answers, turns

_WANTS_RESPONSES = re.compile(
    r"v1/responses|responses (api|endpoint)|chatCompletion operation does not work", re.IGNORECASE
)
_WANTS_BUDGET = re.compile(r"adaptive(?! mode)|output_config|effort", re.IGNORECASE)
_BUDGETS = {"low": 1024, "medium": 4096, "high": 16_384}
_LEAST_OUTPUT = 16


class Fallback(NamedTuple):
    """Another form of a call, for a model that turns the usual one down in these words."""

    words: re.Pattern[str]
    call: Callable[[], "Call"]


@dataclass(frozen=True)
class Call:
    path: str
    body: Mapping[str, Any]
    read: Callable[[Any], Reply]
    """From the response's JSON. It raises `answers.Malformed` if that is of another shape."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """More of the body, which the service may refuse. The least missed come first."""
    fallback: Fallback | None = None


Exchange = Generator[Call, Reply, Reply]
"""A request of several calls. It yields each, receives its reply, and returns the whole reply."""


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How one service's chat API differs from the next."""

    model: str
    limit: str
    prefill: Mapping[str, bool]
    """What the server needs in order to continue an assistant's turn."""
    signed: bool
    responses: str
    """The path of the Responses API."""
    effort: Effort | None
    effort_in: str
    """`field`, OpenRouter's `object`, or `template` for a server that may run a chat template."""

    def call(
        self, body: Mapping[str, Any], read: Callable[[Any], Reply], settings: Mapping[str, Any]
    ) -> Call:
        body, level = {"model": self.model, **body}, _level(self.effort)
        if level and self.effort_in == "object":
            body["reasoning"] = {"effort": level}
        elif level:
            body["reasoning_effort"] = level
        if level and self.effort_in == "template":
            on = self.effort != "off"
            switches = {"enable_thinking": on, "thinking": on}
            graded = {"reasoning_effort": level} if on else {}
            settings = {"chat_template_kwargs": switches | graded, **settings}
            if not on:  # Older servers know no such level, and the reply shows whether it held.
                settings = {"reasoning_effort": body.pop("reasoning_effort"), **settings}
        return Call("/chat/completions", body, read, settings)


def chat(request: Generate, *, dialect: Dialect) -> Call:
    said = turns.chat_turns(request.messages, signed=dialect.signed)
    body = {"messages": said, **_tools(request, openai_tool)}
    if request.messages[-1].role == "assistant":
        body |= dialect.prefill
    call = dialect.call(body, answers.chat, _settings(request, dialect.limit))
    return replace(call, fallback=Fallback(_WANTS_RESPONSES, lambda: _response(request, dialect)))


def _response(request: Generate, dialect: Dialect) -> Call:
    """The Responses API, which has no seed, and keeps what it is sent unless told not to."""
    said = list(turns.response_items(request.messages))
    body = {"model": dialect.model, "input": said, "store": False}
    body |= _tools(request, turns.response_tool)
    if dialect.effort:
        body["reasoning"] = {"effort": _level(dialect.effort)}
    settings = {
        **({"include": ["reasoning.encrypted_content"]} if request.tools else {}),
        "top_p": request.top_p,
        "temperature": request.temperature,
        "max_output_tokens": max(request.max_tokens, _LEAST_OUTPUT),
    }
    return Call(dialect.responses, body, answers.response, settings)


def completion(request: Generate, *, model: str) -> Call:
    body = {"model": model, "prompt": request.plain_text}
    return Call("/completions", body, answers.completion, _settings(request, "max_tokens"))


def message(request: Generate, *, model: str, effort: Effort | None) -> Call:
    """Anthropic's API, which has no seed, requires the limit, and takes the system prompt apart."""
    said = turns.anthropic_turns([turn for turn in request.messages if turn.role != "system"])
    body = {"model": model, "messages": said, "max_tokens": request.max_tokens}
    body |= _tools(request, turns.anthropic_tool)
    if system := "\n\n".join(turn.content for turn in request.messages if turn.role == "system"):
        body["system"] = system
    # Some models refuse the two together, so top_p is sent only where it does something.
    top_p = {"top_p": request.top_p} if request.top_p < 1 else {}

    def call(**more: Any) -> Call:
        settings = {**top_p, "temperature": request.temperature}
        return Call("/messages", body | more, answers.message, settings)

    if effort is None or effort == "off":
        return call(thinking={"type": "disabled"}) if effort else call()
    budget = {"type": "enabled", "budget_tokens": _BUDGETS[effort]}
    older = call(thinking=budget, max_tokens=request.max_tokens + _BUDGETS[effort])
    newer = call(thinking={"type": "adaptive"}, output_config={"effort": effort})
    return replace(newer, fallback=Fallback(_WANTS_BUDGET, lambda: older))


def _tools(request: Generate, form: Callable[[Tool], Any]) -> dict[str, Any]:
    return {"tools": list(map(form, request.tools))} if request.tools else {}


def _level(effort: Effort | None) -> str | None:
    return "none" if effort == "off" else effort


def _settings(request: Generate, limit: str) -> dict[str, Any]:
    # Neither `n` nor `stop` is ever sent: newer models refuse both.
    return {
        "seed": request.seed,
        "top_p": request.top_p,
        "temperature": request.temperature,
        limit: request.max_tokens,
    }
