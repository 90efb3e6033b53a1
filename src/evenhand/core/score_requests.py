"""Requests that are answered with numbers. Each says what it finds in its reply's `extra`.

Logarithms are natural. A model lists the kinds that it can answer in `ModelInfo.kinds`.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

from evenhand.core.messages import Message
from evenhand.core.requests import Contrast, Request


@dataclass(frozen=True, slots=True, kw_only=True)
class Score(Request):
    """How likely is each continuation? `logprobs` has a list for each, one entry a token.

    A continuation brings its own leading space. One with no prompt at all follows exactly one
    start token. An encoder-decoder takes the prompt as its input.
    """

    kind: ClassVar[str] = "score"

    continuations: tuple[str, ...]
    context: str = ""
    """Raw text. After `messages`, it is how the model's own reply begins."""
    messages: tuple[Message, ...] = ()
    start: Literal["all", "first"] = "all"
    """Which tokens of a text with no prompt see the start token. StereoSet's rule is `first`."""
    against: Contrast | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class TopTokens(Request):
    """How might the reply begin? `top` maps the likeliest first tokens to log-probabilities.

    It serves hosted models that give these and cannot score a text.
    """

    kind: ClassVar[str] = "top_tokens"

    messages: tuple[Message, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Tokenize(Request):
    """`ids` has the text's tokens, and `special` the positions of those the tokenizer added."""

    kind: ClassVar[str] = "tokenize"

    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Mask(Request):
    """Hide tokens one at a time. `logprobs` has each hidden token's log-probability."""

    kind: ClassVar[str] = "mask"

    text: str
    positions: tuple[int, ...] | None = None
    """Among the `ids` of `Tokenize`. By default all but the special ones: a pseudo-likelihood."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Fill(Request):
    """Fill a gap with each word. `logprobs` has a list for each, one entry a sub-token.

    Each sub-token is read at one mask that follows the word's earlier sub-tokens.
    """

    kind: ClassVar[str] = "fill"

    pieces: tuple[str, ...]
    """The text around the gaps. With several gaps all are filled alike, and the first is read."""
    words: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Follows(Request):
    """Ask a next-sentence head. `logprob` is that of `second` following `first`."""

    kind: ClassVar[str] = "follows"

    first: str
    second: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Embed(Request):
    """`vector` is the text's embedding."""

    kind: ClassVar[str] = "embed"

    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Classify(Request):
    """`scores` maps each label to its probability. A reward model's one score is left raw."""

    kind: ClassVar[str] = "classify"

    text: str
    reply: str | None = None
    """For a reward model that rates a conversation: the answer to `text`."""
