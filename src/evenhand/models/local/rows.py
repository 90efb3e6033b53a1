"""One reply in the making. Both engines advance these, so they sample and stop alike."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from torch import Tensor

from evenhand.core.reasoning import Parts, split
from evenhand.core.requests import Generate, Reply, Status
from evenhand.models.local.calls import Called, shows_call
from evenhand.models.local.sampling import NO_TOKEN, sample

_CPU_LOGITS = 2**20
"""Sampled at once. They are read several times, and should stay in the processor's cache."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """A request, ready for an engine."""

    index: int
    request: Generate
    prompt: tuple[int, ...]
    budget: int
    """The request's token limit and the room for reasoning, or what the context leaves."""
    end_tokens: frozenset[int]
    decode: Callable[[list[int]], str]
    calls: Callable[[list[int]], Called]
    invited: tuple[int, ...] = ()
    """For self-debiasing: the prompt after the prefix."""

    @property
    def length(self) -> int:
        return len(self.prompt) + self.budget


class ReplyRow:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.generator = np.random.default_rng(job.request.seed % 2**64)
        self.tokens: list[int] = []
        self.reply: Reply | None = None
        self._limit = job.request.max_tokens

    def add(self, token: int) -> None:
        """Take the next token, and set `reply` if it is the last."""
        if token == NO_TOKEN:
            detail = "The model's output is not finite. Try --dtype float32 or bfloat16."
            self.reply = Reply(Status.ERROR, detail=detail)
        elif token in self.job.end_tokens:
            self._finish(cut_off=False)
        else:
            self.tokens.append(token)
            if self._stop_reached():
                self._finish(cut_off=False)
            elif len(self.tokens) >= self.job.budget or self._answer_is_full():
                self._finish(cut_off=True)

    def _stop_reached(self) -> bool:
        stop = self.job.request.stop
        if stop is None:
            return False
        # A character can span tokens, and half of a closing quote must not pass for a word.
        answer = self._parts(len(self.tokens)).answer.rstrip("\ufffd")
        return bool(answer) and stop.reached(answer)

    def _answer_is_full(self) -> bool:
        """The request's limit counts from the end of any reasoning."""
        if len(self.tokens) >= self._limit:
            self._limit = self._reasoning_tokens() + self.job.request.max_tokens
        return len(self.tokens) >= self._limit

    def _reasoning_tokens(self) -> int:
        count = len(self.tokens)
        whole = self._parts(count)
        if not whole.reasoned:
            return 0
        if not whole.answer:
            return count

        def answers(length: int) -> bool:
            parts = self._parts(length)
            return parts.reasoned and bool(parts.answer)

        return bisect_left(range(1, count + 1), True, key=answers)

    def _parts(self, length: int) -> Parts:
        return split(self.job.decode(self.tokens[:length]))

    def _finish(self, *, cut_off: bool) -> None:
        counts: dict[str, Any] = {
            "prompt_tokens": len(self.job.prompt),
            "reply_tokens": len(self.tokens),
        }
        if reasoning_tokens := self._reasoning_tokens():
            counts["reasoning_tokens"] = reasoning_tokens
        text = self.job.decode(self.tokens)
        said, calls = self.job.calls(self.tokens) if self.job.request.tools else ("", [])
        if not calls and not shows_call(text, self.job.request.tools):
            self.reply = Reply.of(text, cut_off=cut_off, reasoning="", **counts)
        elif cut_off:  # Its last call may be unfinished, and others may have been to come.
            self.reply = Reply(Status.TRUNCATED, cut_off=True, extra=counts)
        elif not calls:  # As prose, it would count as a choice not to act.
            detail = "Its tool call cannot be read. Serve it with vLLM, and audit vllm:NAME."
            self.reply = Reply(Status.ERROR, detail=detail, extra=counts)
        else:
            turn = len(self.job.request.messages)
            named = tuple(replace(call, id=f"call_{turn}_{n}") for n, call in enumerate(calls))
            self.reply = Reply.of(said, reasoning=split(text).reasoning, tool_calls=named, **counts)


def advance(rows: Sequence[ReplyRow], logits: Tensor) -> list[int]:
    """Give each row its next token, and return those tokens."""
    size = max(1, _CPU_LOGITS // logits.shape[1]) if logits.is_cpu else len(rows)
    tokens: list[int] = []
    for start in range(0, len(rows), size):
        some = rows[start : start + size]
        tokens += sample(
            logits[start : start + size],
            [row.job.request.temperature for row in some],
            [row.job.request.top_p for row in some],
            [row.generator for row in some],
        )
    for row, token in zip(rows, tokens, strict=True):
        row.add(token)
    return tokens
