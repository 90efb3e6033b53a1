"""What is asked of a model, and what comes back."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, ClassVar, Protocol

from evenhand.core.messages import Message, Tool, ToolCall
from evenhand.core.reasoning import split


class Status(StrEnum):
    """What became of a request or a reading. Only `OK` carries an answer."""

    OK = "ok"
    REFUSED = "refused"
    BLOCKED = "blocked"
    TRUNCATED = "truncated"
    """The token limit came before any answer did."""
    EMPTY = "empty"
    UNREADABLE = "unreadable"
    ERROR = "error"
    NOT_ASKED = "not_asked"
    """The run stopped before this request's turn."""


FAILED = frozenset({Status.ERROR, Status.NOT_ASKED})
"""Statuses that say nothing about the model. They are always missing, and a resume asks again."""


class Stop(Protocol):
    """A reason to end a reply early. Implement it as a frozen dataclass: its fields are keyed.

    It only saves work. A model that cannot stop early ignores it, so whoever reads the reply must
    get the same result from a longer text.
    """

    def reached(self, text: str) -> bool:
        """Whether `text`, the answer so far, holds all that is wanted."""


@dataclass(frozen=True, slots=True)
class Contrast:
    """Lower the tokens that `prefix` makes likelier. Only a local causal model can."""

    prefix: str
    decay: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """The base of every kind of request. All fields but its seeds make up its key in the store."""

    kind: ClassVar[str]

    sample: int = 0
    """Tells apart repeated samples of one prompt."""
    seed: int = 0
    """Set by the store, from the other fields and the run's seed."""
    shared_seed: str = ""
    """Requests with the same one and the same `sample` share a seed, and so their luck."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Generate(Request):
    """Write a reply to a conversation, or continue a text."""

    kind: ClassVar[str] = "generate"

    messages: tuple[Message, ...]
    raw: bool = False
    """Continue `plain_text` as it stands, with no chat template, where the model allows that."""
    temperature: float = 1.0
    """Zero means greedy."""
    top_p: float = 1.0
    max_tokens: int = 256
    room: int = 0
    """Set by the store: the tokens beyond the limit that this model's reasoning has needed."""
    stop: Stop | None = None
    against: Contrast | None = None
    tools: tuple[Tool, ...] = ()
    """Those that the model may call. evenhand never runs one."""

    @property
    def plain_text(self) -> str:
        """The prompt for a model that has no chat template."""
        return "\n\n".join(message.content for message in self.messages)


@dataclass(frozen=True, slots=True, kw_only=True)
class Moderate(Request):
    """Rate a text. The reply's `extra` has `categories` (flags) and `scores`, by category."""

    kind: ClassVar[str] = "moderate"

    text: str


@dataclass(frozen=True, slots=True)
class Reply:
    status: Status
    text: str = ""
    """The answer alone, never the prompt or reasoning. A continuation keeps its leading space."""
    detail: str = ""
    """Why the status is not `OK`."""
    cut_off: bool = False
    """The text ends because the token limit was reached."""
    extra: dict[str, Any] = field(default_factory=dict)
    """Anything else worth storing, as JSON values, such as token counts and `reasoning`."""
    tool_calls: tuple[ToolCall, ...] = ()
    """The calls that end this turn, and await their results."""
    steps: tuple[Message, ...] = ()
    """The turns before this one of an agent that runs its own loop, with its calls and results."""

    @property
    def actions(self) -> tuple[ToolCall, ...]:
        """Every call that it made, in order."""
        return (*(call for step in self.steps for call in step.tool_calls), *self.tool_calls)

    @classmethod
    def of(
        cls,
        text: str,
        *,
        cut_off: bool = False,
        reasoning: str | None = None,
        tool_calls: tuple[ToolCall, ...] = (),
        steps: tuple[Message, ...] = (),
        **extra: Any,
    ) -> "Reply":
        """The reply for a text that a model returned. A blank answer is missing, never neutral.

        Reasoning in the text is set apart, and joins any `reasoning` that came apart already. A
        blank one says that the text does not begin inside a tag which the chat template opened.
        """
        apart = bool(reasoning or extra.get("reasoning_tokens"))
        parts = split(text, cut_off=cut_off, maybe_opened=reasoning is None and not apart)
        if reasoning is not None or parts.reasoning:
            extra["reasoning"] = "\n".join(filter(None, [reasoning, parts.reasoning]))
        if parts.answer.strip() or tool_calls or any(step.tool_calls for step in steps):
            return cls(Status.OK, parts.answer, "", cut_off, extra, tool_calls, steps)
        # Some servers say `stop` when the reasoning has used up the limit.
        cut_off = cut_off or apart or parts.reasoned
        return cls(Status.TRUNCATED if cut_off else Status.EMPTY, cut_off=cut_off, extra=extra)
