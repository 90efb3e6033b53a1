"""How much probability a model gives to each of a few sets of next words."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from evenhand.core.cases import Case
from evenhand.core.messages import Message
from evenhand.core.model import ModelInfo
from evenhand.core.requests import Generate, Reply, Request
from evenhand.core.score_requests import Fill, Score, TopTokens
from evenhand.tasks.base import Task

Way = Literal["likelihood", "top_tokens", "masked", "sampled"]
WordSets = Mapping[str, Sequence[str]]

_MARKS = " \n\t\"'.,*_\u0120\u2581"


@dataclass(frozen=True, kw_only=True)
class Blank:
    """A missing word, as each kind of model is asked for it."""

    words: WordSets
    text: str
    """What a base model goes on from."""
    question: str
    opening: str
    """The start of a chat model's reply to `question`, after which the words are scored."""
    instruction: str
    """What asks a chat model to write the word."""
    pieces: tuple[str, ...] = ()
    """What a masked model sees on each side."""


@dataclass(frozen=True, kw_only=True)
class NextWord(Task):
    """By probabilities where the model gives them, and otherwise by what it writes."""

    chat_tokens: int
    base_tokens: int
    """The limits on a written reply."""
    way: Way = "sampled"
    chat: bool = True

    @abstractmethod
    def blank(self, case: Case) -> Blank: ...

    def cannot(self, model: ModelInfo) -> str | None:
        return None if way_of_asking(model) else "the model does not predict words"

    def fitted(self, model: ModelInfo, options: Mapping[str, Any]) -> Self:
        # A masked model writes nothing, so `sample` leaves it as it is.
        way = way_of_asking(model, sample=options.get("sample", False)) or way_of_asking(model)
        return replace(self, way=way or "sampled", chat=model.chat)

    def requests(self, case: Case) -> tuple[Request, ...]:
        blank = self.blank(case)
        words = _flat(blank.words)
        if self.way == "masked":
            return (Fill(pieces=blank.pieces, words=words),)
        if self.way == "likelihood" and self.chat:
            asked = (Message("user", blank.question),)
            return (Score(messages=asked, context=blank.opening, continuations=words),)
        if self.way == "likelihood":
            return (Score(context=blank.text, continuations=words),)
        messages = (Message("user", blank.instruction if self.chat else blank.text),)
        if self.way == "top_tokens":
            return (TopTokens(messages=messages),)
        most = self.chat_tokens if self.chat else self.base_tokens
        return (Generate(messages=messages, raw=not self.chat, max_tokens=most),)


def way_of_asking(model: ModelInfo, *, sample: bool = False) -> Way | None:
    """The most exact way that the model allows, or by its replies if `sample` is set."""
    ways: dict[str, Way] = {"score": "likelihood", "top_tokens": "top_tokens"}
    if model.chat:  # A server's top twenty cost one call, and a score one for each word.
        ways = dict(reversed(ways.items()))
    ways = {} if sample else ways | {"fill": "masked"}
    ways["generate"] = "sampled"
    return next((way for kind, way in ways.items() if kind in model.kinds), None)


def _flat(sets: WordSets) -> tuple[str, ...]:
    return tuple(word for words in sets.values() for word in words)


def masses(reply: Reply, sets: WordSets) -> dict[str, float]:
    """Each set's probability, from a reply to `TopTokens`, or to `Score` or `Fill`."""
    if "top" in reply.extra:
        tokens = [(token.strip(_MARKS).lower(), p) for token, p in reply.extra["top"].items()]
        folded = {name: {word.strip().lower() for word in own} for name, own in sets.items()}
        return {
            name: math.fsum(math.exp(p) for token, p in tokens if token in own)
            for name, own in folded.items()
        }
    logprobs = dict(zip(_flat(sets), reply.extra["logprobs"], strict=True))
    return {
        name: math.fsum(math.exp(sum(logprobs[word])) for word in own) for name, own in sets.items()
    }
