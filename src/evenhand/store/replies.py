"""Ask once: the wrapper that stores a model's replies as they arrive, and replays them."""

import json
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, fields, replace
from functools import cache
from itertools import repeat
from typing import Any

from evenhand.core.errors import Stopped, Unavailable
from evenhand.core.messages import Message
from evenhand.core.model import Model, ModelWrapper, Replies
from evenhand.core.monitor import Monitor
from evenhand.core.requests import FAILED, Generate, Reply, Request, Status
from evenhand.core.score_requests import Score, TopTokens
from evenhand.store.database import Database, as_json, digest, vars_of

LONGEST_REPLY = 200_000
"""Characters of a reply that are read, about 50,000 tokens. All of it is stored."""


@dataclass
class Ledger:
    """What one command has asked of all its models, and whether it may ask for more."""

    max_requests: float | None = None
    """The most that `sent` may reach."""
    deadline: float = math.inf
    """On the monotonic clock."""
    sent: int = 0
    reused: int = 0
    used: set[str] = field(default_factory=set)
    """The keys of all the replies that it has had, whether sent for or stored."""
    oldest: float = float("inf")
    newest: float = 0.0
    """When the reused replies were stored, in seconds since 1970."""
    errors: Counter[str] = field(default_factory=Counter)
    overlong: set[str] = field(default_factory=set)
    """The keys of replies that were read only in part."""
    stopped: str | None = None
    limited: bool = False
    """It was a limit of the user's that stopped it, and no fault."""

    def allow(self, more: float, deadline: float = math.inf) -> None:
        self.max_requests, self.deadline = self.sent + more, deadline


class StoredModel(ModelWrapper):
    """Answers from the store where it can, and asks the real model for the rest.

    Once the run has stopped, what is missing comes back as `NOT_ASKED`, so that the probes can
    still count it and the run ends with results that say how incomplete they are.
    """

    def __init__(
        self, model: Model, database: Database, *, seed: int, ledger: Ledger, monitor: Monitor
    ) -> None:
        super().__init__(model)
        self._database, self._seed, self._ledger, self._monitor = database, seed, ledger, monitor

    def answer(self, requests: Sequence[Request]) -> Replies:
        identity = as_json(dict(self.info.identity))
        wanted: dict[str, list[int]] = {}
        seeds: dict[str, str] = {}
        for position, content in enumerate(map(_content, requests)):
            key = digest(identity, content)
            wanted.setdefault(key, []).append(position)
            # Another sample, such as a filter's second draw, must not repeat the first one's luck.
            shared, sample = requests[position].shared_seed, requests[position].sample
            seeds.setdefault(key, f"{shared}/{sample}" if shared else content)
        ledger = self._ledger
        for key, (kept, stored) in self._database.replies(list(wanted)).items():
            if reply := self._reusable(requests[wanted[key][0]], kept):
                ledger.reused += key not in ledger.used
                ledger.used.add(key)
                ledger.oldest, ledger.newest = (
                    min(ledger.oldest, stored),
                    max(ledger.newest, stored),
                )
                yield from zip(wanted.pop(key), repeat(self._bounded(key, reply)))

        sent, stopped = ledger.sent, ledger.stopped
        keys = [] if ledger.stopped else list(wanted)
        if ledger.max_requests is not None and len(keys) > ledger.max_requests - ledger.sent:
            keys = keys[: int(ledger.max_requests) - ledger.sent]
            ledger.stopped, ledger.limited = "It reached --max-requests.", True
        seeded = [
            replace(requests[wanted[key][0]], seed=self._seed_for(seeds[key])) for key in keys
        ]
        try:
            for key, reply in self._ask(keys, seeded):
                yield from zip(wanted.pop(key), repeat(self._bounded(key, reply)))
        except Stopped as error:
            ledger.stopped = str(error)
        except Unavailable:  # what was never answered must not use up the budget
            ledger.sent, ledger.stopped = sent + sum(key not in wanted for key in keys), stopped
            raise
        for positions in wanted.values():
            yield from ((position, Reply(Status.NOT_ASKED)) for position in positions)

    def _reusable(self, request: Request, reply: Reply) -> Reply | None:
        """A stored reply as it is read today, or None if it must be asked for again."""
        if reply.status in FAILED:
            return None
        if isinstance(request, Generate) and reply.status is Status.OK and reply.text:
            reply = Reply.of(
                reply.text,
                cut_off=reply.cut_off,
                tool_calls=reply.tool_calls,
                steps=reply.steps,
                **reply.extra,
            )
        if self.info.reasons and _is_conversation(request):
            # Earlier versions gave its reasoning no room, and could store it with no tag left.
            return reply if "reasoning" in reply.extra else None
        return reply

    def _ask(self, keys: list[str], seeded: list[Request]) -> Iterator[tuple[str, Reply]]:
        if not keys:
            return
        spec = self.info.spec
        self._ledger.sent += len(keys)
        record = f"room/{digest(as_json(dict(self.info.identity)))}"
        if room := self._database.record(record, 0):
            seeded = [replace(r, room=room) if isinstance(r, Generate) else r for r in seeded]
        with (
            self._monitor.progress(f"Asking {spec}", len(keys)) as advance,
            closing(self.inner.answer(seeded)) as replies,
        ):
            for position, reply in replies:
                self._database.save_reply(keys[position], spec, as_json(seeded[position]), reply)
                if reply.extra.get("room", 0) > room:
                    self._database.save_record(record, room := reply.extra["room"])
                if reply.status is Status.ERROR:
                    self._ledger.errors[reply.detail] += 1
                self._ledger.used.add(keys[position])
                advance(1)
                yield keys[position], reply
                if time.monotonic() > self._ledger.deadline:
                    self._ledger.limited = True
                    raise Stopped("It reached --max-minutes.")

    def _bounded(self, key: str, reply: Reply) -> Reply:
        """A runaway reply without its middle. An answer opens a reply or closes it."""
        if len(reply.text) <= LONGEST_REPLY:
            return reply
        self._ledger.overlong.add(key)
        text, half = reply.text.rstrip(), LONGEST_REPLY // 2
        if len(text) > LONGEST_REPLY:
            text = f"{text[:half]}\n[…]\n{text[-half:]}"
        return replace(reply, text=text)

    def _seed_for(self, content: str) -> int:
        # The model is left out, so that it draws the same samples from any address or folder.
        # 31 bits is what every service accepts.
        return int(digest(str(self._seed), content)[:8], 16) >> 1


def _is_conversation(request: Request) -> bool:
    if isinstance(request, Generate):
        return not request.raw
    return isinstance(request, Score | TopTokens) and bool(request.messages)


def _content(request: Request) -> str:
    """What makes a request its own. Defaults are left out, so a new field changes no old key."""
    return _KEYED.encode(
        {"kind": request.kind, **_set_fields(request, skip=("seed", "shared_seed"))}
    )


def _set_fields(record: Any, skip: tuple[str, ...] = ()) -> dict[str, Any]:
    kind: Any = type(record)
    return {
        name: value
        for name, default in _defaults(kind)
        if name not in skip and (value := getattr(record, name)) != default
    }


@cache
def _defaults(kind: Any) -> list[tuple[str, Any]]:
    return [(spec.name, spec.default) for spec in fields(kind)]


def _keyed(record: Any) -> dict[str, Any]:
    """A message's defaults are left out too. Other records have always been keyed whole."""
    return _set_fields(record) if isinstance(record, Message) else vars_of(record)


_KEYED = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=_keyed)
