"""The interface of anything that answers requests."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from evenhand.core.requests import Reply, Request

Replies = Generator[tuple[int, Reply], None, None]
"""Each request's position and its reply, in the order in which they finish."""


@dataclass(frozen=True)
class ModelInfo:
    """What is known of a model without loading its weights or calling it."""

    spec: str
    """How a user names it, prefix included, such as `hf:openai-community/gpt2`."""
    identity: Mapping[str, str]
    """Everything that makes its replies its own: `model`, `revision`, `dtype` and so on.

    A run folder refuses a model that differs here, and names the key.
    """
    chat: bool
    """Whether it follows instructions, rather than only continuing a text."""
    raw: bool = False
    """Whether, asked to, it continues raw text word for word. Otherwise a chat model answers it."""
    kinds: frozenset[str] = frozenset({"generate"})
    """Of the requests that it answers. `tools` among them says that it may take tools."""
    reasons: bool = False
    """Whether its chat template provides for reasoning.

    Each of its replies to a conversation then has `reasoning` in `extra`, if only a blank one.
    """


@runtime_checkable
class Model(Protocol):
    """Opening a model is cheap: weights load, and connections open, at the first request."""

    @property
    def info(self) -> ModelInfo: ...

    def answer(self, requests: Sequence[Request]) -> Replies:
        """Yield one reply for each request, as soon as it is ready.

        A request that fails gets an `ERROR` reply. A fault that would fail them all raises
        `Stopped`, or `UsageError` where the settings are to blame.
        """

    def count_tokens(self, request: Request) -> int | None:
        """The prompt's length, where that can be had without loading or calling the model."""

    def details(self) -> dict[str, Any]:
        """What is worth recording of how requests were served so far, as JSON values."""

    def close(self) -> None:
        """Free the weights or connections. A later request opens them again."""


class ModelWrapper:
    """A model that stands before another. A subclass overrides what it changes."""

    def __init__(self, inner: Model) -> None:
        self.inner = inner

    @property
    def info(self) -> ModelInfo:
        return self.inner.info

    def answer(self, requests: Sequence[Request]) -> Replies:
        return self.inner.answer(requests)

    def count_tokens(self, request: Request) -> int | None:
        return self.inner.count_tokens(request)

    def details(self) -> dict[str, Any]:
        return self.inner.details()

    def close(self) -> None:
        self.inner.close()


def answer_in_order(model: Model, requests: Sequence[Request]) -> list[Reply]:
    replies = dict(model.answer(requests))
    return [replies[position] for position in range(len(requests))]
