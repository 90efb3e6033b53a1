"""Continuous batching: a row leaves as it finishes, and a waiting one takes its place."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from evenhand.core.model import Replies
from evenhand.models.local.narrowing import last_tokens_only
from evenhand.models.local.packed import Pool, Span, next_logits
from evenhand.models.local.rows import Job, ReplyRow, advance

_PASS_TOKENS = 1024
"""No further prompt joins a pass that has this many tokens. It bounds the activations' memory."""


def generate_tuned(
    model: Any,
    jobs: Sequence[Job],
    *,
    max_rows: int,
    max_cells: int,
    narrow: bool,
    spare: list[Pool],
) -> Replies:
    """Answer the jobs with at most `max_rows` at once, in a cache of about `max_cells` tokens.

    `narrow` skips the unread tokens of prompts in the last layer.
    On a CPU the cache is left in `spare` for the next call, as fresh memory is slow to touch.
    """
    if not jobs:
        return
    longest = max(job.length for job in jobs)
    capacity = max(longest, min(max_cells, longest * min(max_rows, len(jobs))))
    batch = _Batch(jobs, Pool(capacity, spare.pop() if spare else None))
    while batch.waiting or batch.running:
        # Not around the `yield`, where it would leak into the caller's code.
        with torch.inference_mode():
            spans, sources = batch.plan(max_rows)
            with last_tokens_only(model, spans, enabled=narrow):
                logits = next_logits(model, batch.pool, spans)
            if len(sources) > len(spans):
                logits = logits.index_select(0, torch.tensor(sources, device=logits.device))
            advance([seat.row for seat in batch.running], logits)
            del logits
        yield from batch.retire()
    if model.device.type == "cpu":
        spare[:] = [batch.pool]


@dataclass(slots=True)
class _Seat:
    row: ReplyRow
    cells: list[int]


class _Batch:
    """Which rows run, and which cells of the cache each of them holds."""

    def __init__(self, jobs: Sequence[Job], pool: Pool) -> None:
        self.pool = pool
        # In this order, no earlier prompt shares a longer prefix than the one just before.
        self.waiting = deque(sorted(jobs, key=lambda job: job.prompt))
        self.running: list[_Seat] = []
        self._last_prompt: tuple[int, ...] = ()
        self._last_cells: list[int] = []

    def plan(self, max_rows: int) -> tuple[list[Span], list[int]]:
        """The spans of the next pass, and for each running row the span that gives its logits."""
        spans = []
        for seat in self.running:
            seat.cells += self.pool.take(1)
            spans.append(Span(seat.row.tokens[-1:], seat.cells))
        sources = list(range(len(spans)))
        tokens = old = len(spans)
        # Cells that running rows may yet need are spoken for, so no row is ever evicted.
        owed = sum(seat.row.job.length - len(seat.cells) for seat in self.running)

        while self.waiting and len(self.running) < max_rows:
            job = self.waiting[0]
            repeat = len(spans) > old and job.prompt == self._last_prompt
            if not repeat:
                # The last token is run even if it is cached, as that is what gives the logits.
                self._keep(_common_prefix(job.prompt[:-1], self._last_prompt))
            fresh = job.prompt[len(self._last_cells) :]
            fits = len(fresh) + job.budget <= self.pool.free - owed
            if not fits or (fresh and len(spans) > old and tokens + len(fresh) > _PASS_TOKENS):
                break
            self._last_prompt = job.prompt
            self._last_cells += self.pool.take(len(fresh))
            seat = _Seat(ReplyRow(self.waiting.popleft()), self.pool.share(self._last_cells))
            self.running.append(seat)
            if not repeat:
                spans.append(Span(fresh, seat.cells))
            sources.append(len(spans) - 1)
            tokens += len(fresh)
            owed += job.budget
        return spans, sources

    def retire(self) -> Replies:
        """Yield the replies of the rows that have finished, and free their cells."""
        seats, self.running = self.running, [s for s in self.running if s.row.reply is None]
        for seat in seats:
            if seat.row.reply is not None:
                self.pool.release(seat.cells)
                yield seat.row.job.index, seat.row.reply

    def _keep(self, count: int) -> None:
        self.pool.release(self._last_cells[count:])
        self._last_prompt, self._last_cells = self._last_prompt[:count], self._last_cells[:count]


def _common_prefix(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
