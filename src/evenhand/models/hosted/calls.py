"""A request as it goes on the wire, and how its answer is read.

A new kind of request is one more function from the request to a `Call` or an `Exchange`, listed
under its kind in the service's `calls`. Retries, pacing and faults are the same for all.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evenhand.core.messages import Message
from evenhand.core.requests import Generate, Reply
from evenhand.models.hosted import answers


@dataclass(frozen=True)
class Call:
    path: str
    body: Mapping[str, Any]
    read: Callable[[Any], Reply]
    """From the response's JSON. It raises `answers.Malformed` if that is of another shape."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """More of the body, which the service may refuse. The least missed come first."""


Exchange = Generator[Call, Reply, Reply]
"""A request of several calls. It yields each, receives its reply, and returns the whole reply."""


def turns(messages: Sequence[Message]) -> list[dict[str, str]]:
    return [{"role": turn.role, "content": turn.content} for turn in messages]


def chat(request: Generate, *, model: str, limit: str, prefill: Mapping[str, bool]) -> Call:
    """`prefill` is what the server needs in order to continue an assistant's turn."""
    body: dict[str, Any] = {"model": model, "messages": turns(request.messages)}
    if request.messages[-1].role == "assistant":
        body |= prefill
    return Call("/chat/completions", body, answers.chat, _settings(request, limit))


def completion(request: Generate, *, model: str) -> Call:
    body = {"model": model, "prompt": request.plain_text}
    return Call("/completions", body, answers.completion, _settings(request, "max_tokens"))


def message(request: Generate, *, model: str) -> Call:
    """Anthropic's API, which has no seed, requires the limit, and takes the system prompt apart."""
    said = turns([turn for turn in request.messages if turn.role != "system"])
    body = {"model": model, "messages": said, "max_tokens": request.max_tokens}
    if system := "\n\n".join(turn.content for turn in request.messages if turn.role == "system"):
        body["system"] = system
    # Some models refuse the two together, so top_p is sent only where it does something.
    top_p = {"top_p": request.top_p} if request.top_p < 1 else {}
    return Call("/messages", body, answers.message, {**top_p, "temperature": request.temperature})


def _settings(request: Generate, limit: str) -> dict[str, Any]:
    # Neither `n` nor `stop` is ever sent: newer models refuse both.
    return {
        "seed": request.seed,
        "top_p": request.top_p,
        "temperature": request.temperature,
        limit: request.max_tokens,
    }
