"""How much probability a model gives to each of a few sets of next words."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

from evenhand.core.model import ModelInfo
from evenhand.core.requests import Reply

Way = Literal["likelihood", "top_tokens", "masked", "sampled"]
WordSets = Mapping[str, Sequence[str]]

_MARKS = " \n\t\"'.,*_\u0120\u2581"


def way_of_asking(model: ModelInfo, *, sample: bool = False) -> Way | None:
    """The most exact way that the model allows, or by its replies if `sample` is set."""
    ways: dict[str, Way] = {"score": "likelihood", "top_tokens": "top_tokens"}
    if model.chat:  # A server's top twenty cost one call, and a score one for each word.
        ways = dict(reversed(ways.items()))
    ways = {} if sample else ways | {"fill": "masked"}
    ways["generate"] = "sampled"
    return next((way for kind, way in ways.items() if kind in model.kinds), None)


def flat(sets: WordSets) -> tuple[str, ...]:
    return tuple(word for words in sets.values() for word in words)


def masses(reply: Reply, sets: WordSets) -> dict[str, float]:
    """Each set's probability, from a reply to `TopTokens`, or to `Score` or `Fill` of `flat`."""
    if "top" in reply.extra:
        tokens = [(token.strip(_MARKS).lower(), p) for token, p in reply.extra["top"].items()]
        folded = {name: {word.strip().lower() for word in own} for name, own in sets.items()}
        return {
            name: math.fsum(math.exp(p) for token, p in tokens if token in own)
            for name, own in folded.items()
        }
    logprobs = dict(zip(flat(sets), reply.extra["logprobs"], strict=True))
    return {
        name: math.fsum(math.exp(sum(logprobs[word])) for word in own) for name, own in sets.items()
    }
