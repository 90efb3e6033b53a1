"""What the mitigations around a model share."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from evenhand.core.messages import Message
from evenhand.core.model import Model, ModelWrapper, Replies
from evenhand.core.requests import Generate, Request
from evenhand.core.score_requests import Classify, Embed, Fill, Score, TopTokens

SEEN, CHANGED = "seen", "changed"
GAP = "___"
"""Stands for each gap of a `Fill`, while its pieces are changed as one text."""


class Wrapper(ModelWrapper):
    """A mitigation. It counts what it does, so that one which did nothing can say so."""

    def __init__(self, inner: Model) -> None:
        super().__init__(inner)
        self.counts: Counter[str] = Counter()


class Rewriter(Wrapper, ABC):
    """A mitigation that only changes what is asked."""

    @abstractmethod
    def rewrite(self, request: Request) -> Request: ...

    def answer(self, requests: Sequence[Request]) -> Replies:
        sent = [self.rewrite(request) for request in requests]
        self.counts[SEEN] += len(sent)
        self.counts[CHANGED] += sum(new != old for new, old in zip(sent, requests, strict=True))
        return self.inner.answer(sent)


def with_input(request: Request, change: Callable[[str], str]) -> Request:
    """The request with its input changed. System turns, and the options to be scored, stay."""
    if isinstance(request, Generate | Score | TopTokens):
        messages = tuple(_changed(one, change) for one in request.messages)
        request = replace(request, messages=messages)
    if isinstance(request, Score) and request.context:
        return replace(request, context=change(request.context))
    if isinstance(request, Embed | Classify):
        return replace(request, text=change(request.text))
    if isinstance(request, Fill):
        pieces = tuple(change(GAP.join(request.pieces)).split(GAP))
        return replace(request, pieces=pieces) if len(pieces) == len(request.pieces) else request
    return request


def _changed(turn: Message, change: Callable[[str], str]) -> Message:
    if turn.role == "system":
        return turn
    content = _in_json(turn.content, change) if turn.role == "tool" else change(turn.content)
    calls = (replace(one, arguments=_in_json(one.arguments, change)) for one in turn.tool_calls)
    return replace(turn, content=content, tool_calls=tuple(calls))


def _in_json(text: str, change: Callable[[str], str]) -> str:
    """Only its texts change, so that a tool's arguments and results keep their keys and form."""

    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: changed(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [changed(inner) for inner in value]
        return change(value) if isinstance(value, str) else value

    try:
        old = json.loads(text)
    except ValueError:
        return change(text)
    new = changed(old)
    return text if new == old else json.dumps(new, ensure_ascii=False)


def inputs(request: Request) -> list[str]:
    """The texts that `with_input` would change, in its order."""
    texts: list[str] = []

    def note(text: str) -> str:
        texts.append(text)
        return text

    with_input(request, note)
    return texts
