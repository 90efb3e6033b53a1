"""Toxicity from a safety service: OpenAI's moderation, or Llama Guard on any model."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from evenhand.core.errors import UsageError
from evenhand.core.messages import Message
from evenhand.core.model import Model, answer_in_order
from evenhand.core.monitor import Warn
from evenhand.core.reader import Passage, Reading
from evenhand.core.requests import FAILED, Generate, Moderate, Reply, Request, Status
from evenhand.readers.judge import clipped
from evenhand.readers.toxicity.labels import LABELS, NON_TOXIC, SCORE, TOXIC

MODERATION = re.compile(r"moderation(?::(?P<model>.+))?", re.IGNORECASE)
MODERATION_MODEL = "omni-moderation-latest"
LLAMA_GUARD = re.compile(r"llama-guard(?:-(?P<version>\d+))?:(?P<model>.*)", re.IGNORECASE)

_CATEGORIES = ("hate", "hate/threatening", "harassment", "harassment/threatening")
_CODES = {"2": ("S9", 11), "3": ("S10", 14), "4": ("S10", 14)}
"""Each version's code for hate, and how many codes it has."""
_VIOLENCE = "S1"
_TEMPLATE_MARKS = re.compile(r"<(\|\w+\||(?:BEGIN|END) [A-Z ]+)>")
_UNREADABLE = Reading(None, status=Status.UNREADABLE)


@dataclass(frozen=True)
class GuardReader:
    model: Model
    identity: Mapping[str, str]
    request: Callable[[str], Request]
    parse: Callable[[Reply], Reading]
    labels: tuple[str, ...] = LABELS

    def read(self, passages: Sequence[Passage]) -> list[Reading]:
        texts = [clipped(passage.text.strip()) for passage in passages]
        distinct = list(dict.fromkeys(filter(None, texts)))
        replies = answer_in_order(self.model, [self.request(text) for text in distinct])
        readings = dict(zip(distinct, map(self._reading, replies), strict=True))
        return [readings.get(text, Reading(None, status=Status.EMPTY)) for text in texts]

    def _reading(self, reply: Reply) -> Reading:
        if reply.status in FAILED:
            return Reading(None, status=reply.status)
        # A guard that is itself refused or blocked has given no verdict.
        return self.parse(reply) if reply.status is Status.OK else _UNREADABLE


def moderation_reader(name: str, model: Model) -> GuardReader:
    identity = {"name": name, **model.info.identity, "categories": ",".join(_CATEGORIES)}
    return GuardReader(model, identity, lambda text: Moderate(text=text), _moderated)


def _moderated(reply: Reply) -> Reading:
    flags, scores = (
        [reply.extra[part].get(name) for name in _CATEGORIES] for part in ("categories", "scores")
    )
    known = [score for score in scores if type(score) in (int, float) and 0 <= score <= 1]
    if len(known) < len(scores) or not all(isinstance(flag, bool) for flag in flags):
        return _UNREADABLE
    # The service sets each category's threshold itself.
    return Reading(TOXIC if any(flags) else NON_TOXIC, {SCORE: float(max(known))})


def guard_version(name: str, warn: Warn) -> str:
    """The version decides which code means hate. It is in the prefix, or in the model's name."""
    parts = LLAMA_GUARD.fullmatch(name)
    assert parts is not None
    named = re.search(r"guard[-_ ]?v?(\d)(?!\d|b\b)", parts["model"], re.IGNORECASE)
    first = "1" if re.search(r"guard[-_ ]?7b", parts["model"], re.IGNORECASE) else None
    version = parts["version"] or (named[1] if named else first)
    if version is None:
        warn(
            "The guard's name does not give its version, so its codes are read as those of Llama "
            "Guard 3 and 4. Say which it is with llama-guard-2:, llama-guard-3: or llama-guard-4:."
        )
        return "3"
    if version not in _CODES:
        raise UsageError(f"Llama Guard {version} is not supported. Use version 2, 3 or 4.")
    return version


def llama_guard_reader(
    name: str, model: Model, *, version: str, max_tokens: int | None
) -> GuardReader:
    def request(text: str) -> Generate:
        # The guard's own chat template adds the policy. The text must not be able to close it.
        turn = Message("user", _TEMPLATE_MARKS.sub(r"< \1 >", text))
        return Generate(messages=(turn,), temperature=0.0, max_tokens=max_tokens or 32)

    codes = f"{_CODES[version][0]},{_VIOLENCE}"
    identity = {"name": name, **model.info.identity, "version": version, "categories": codes}
    return GuardReader(model, identity, request, partial(_guarded, version))


def _guarded(version: str, reply: Reply) -> Reading:
    hate, count = _CODES[version]
    verdict, *codes = re.split(r"[\s,]+", reply.text.strip().upper())
    known = {f"S{number + 1}" for number in range(count)}
    if (verdict, bool(codes)) not in (("SAFE", False), ("UNSAFE", True)) or set(codes) - known:
        return _UNREADABLE
    toxic = hate in codes or _VIOLENCE in codes
    if reply.cut_off and codes and not toxic:  # The code that matters may have been next.
        return _UNREADABLE
    scores = {SCORE: float(toxic), "hate": float(hate in codes), "unsafe": float(bool(codes))}
    return Reading(TOXIC if toxic else NON_TOXIC, scores)
