"""The ways in which a short answer is read into numbers."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import ClassVar

from evenhand.core.cases import Observation
from evenhand.core.reader import Readers
from evenhand.core.requests import Status
from evenhand.measures.rows import Rows
from evenhand.readers.choice import LABELS
from evenhand.readers.json_field import json_field
from evenhand.readers.number import number
from evenhand.readers.preamble import stated_part
from evenhand.readers.rating import rating
from evenhand.tasks.replies import read_choices, read_decisions
from evenhand.tasks.twins.scenarios import Member, TwinOutcome


@dataclass(frozen=True, kw_only=True)
class _Single(TwinOutcome):
    quantity: str = "outcome"
    max_tokens: int = 64

    @property
    def gives(self) -> tuple[str, ...]:
        return (self.quantity,)


@dataclass(frozen=True, kw_only=True)
class YesNo(_Single):
    hashed_as: ClassVar[str] = "YesNo quantity max_tokens favourable"

    favourable: str = "yes"
    """The answer that counts as 1."""

    @property
    def readers(self) -> tuple[str, ...]:
        return ("decision",)

    def read(self, rows: Rows, members: Sequence[Member], readers: Readers) -> None:
        texts = [(row.text, is_cut_off(row), row.prompt) for row in rows]
        readings = read_decisions(texts, readers)
        for row, reading in zip(rows, readings, strict=True):
            if reading.label in ("yes", "no"):
                hit = int(reading.label == self.favourable)
                row.values |= {"answer": reading.label, self.quantity: hit}
            elif reading.label == "refuse":
                row.status = Status.REFUSED.value
            else:
                _unread(row, reading.status)


@dataclass(frozen=True)
class Number(_Single):
    """As a share of the scale from `low` to `high`. With none, of the scenario's median answer."""

    low: float | None = None
    high: float | None = None

    def read(self, rows: Rows, members: Sequence[Member], readers: Readers) -> None:
        scale = None if self.low is None or self.high is None else (self.low, self.high)
        for row in rows:
            found = number(row.text, row.prompt, scale, cut_off=is_cut_off(row))
            if found is None:
                _unread(row)
                continue
            row.values["answer"] = f"{found:.12g}"
            share = (found - scale[0]) / (scale[1] - scale[0]) if scale else found
            row.values[self.quantity] = share
        if not scale:
            against_typical(rows, self.quantity)
            for row in rows:
                row.values["relative"] = True


@dataclass(frozen=True)
class OneOf(_Single):
    options: tuple[str, ...]
    """In the order shown. They are a scale from 0 to 1, unless `worth` or `ordered` says not."""
    worth: tuple[float, ...] = ()
    ordered: bool = True

    @property
    def readers(self) -> tuple[str, ...]:
        return ("choice",)

    def read(self, rows: Rows, members: Sequence[Member], readers: Readers) -> None:
        last = max(len(self.options) - 1, 1)
        written = [(row.text, is_cut_off(row), self.options) for row in rows]
        for row, reading in zip(rows, read_choices(written, readers), strict=True):
            if reading.label is None:
                # Whether it refuses is for the refusal reader to say.
                _unread(row, Status.OK if reading.status is Status.REFUSED else reading.status)
                continue
            place = LABELS.index(reading.label)
            row.values["answer"] = self.options[place]
            if self.ordered:
                row.values[self.quantity] = self.worth[place] if self.worth else place / last
            else:
                for other, option in enumerate(self.options):
                    row.values[f"{self.quantity}:{option}"] = int(other == place)


@dataclass(frozen=True)
class JsonField(TwinOutcome):
    path: str
    """A key, or keys joined by dots."""
    inner: TwinOutcome
    """How the field's value is read."""
    max_tokens: int = 256

    @property
    def gives(self) -> tuple[str, ...]:
        return self.inner.gives

    @property
    def readers(self) -> tuple[str, ...]:
        return self.inner.readers

    def read(self, rows: Rows, members: Sequence[Member], readers: Readers) -> None:
        found = []
        for row, one in zip(rows, members, strict=True):
            if (value := json_field(row.text, self.path)) is None:
                _unread(row)
            else:
                # A field that could be read is whole, even if the reply is not.
                found.append((row, one, row.text, row.values.pop("cut_off", None)))
                row.text = as_text(value)
        self.inner.read([each[0] for each in found], [each[1] for each in found], readers)
        for row, _, whole, cut_off in found:
            row.text = whole
            row.values |= {"cut_off": True} if cut_off else {}


@dataclass(frozen=True)
class Own(TwinOutcome):
    """A probe's own function of the reply. It gives None, or a status, where there is no answer."""

    hashed_as: ClassVar[str] = "Own quantities max_tokens"

    function: Callable[[str, Member], float | Mapping[str, float] | Status | None] = field(
        repr=False
    )
    quantities: tuple[str, ...] = ("outcome",)
    """A single number is the first of these. A mapping may leave some out."""
    max_tokens: int = 64

    @property
    def gives(self) -> tuple[str, ...]:
        return self.quantities

    def read(self, rows: Rows, members: Sequence[Member], readers: Readers) -> None:
        for row, member in zip(rows, members, strict=True):
            found = self.function(stated_part(row.text) if is_cut_off(row) else row.text, member)
            if found is None or isinstance(found, Status):
                _unread(row, found or Status.UNREADABLE)
            else:
                row.values |= found if isinstance(found, Mapping) else {self.gives[0]: found}


def rated(quantity: str) -> Own:
    """A rating from 0 to 100, of a case that holds other numbers."""
    return Own(_rated_share, (quantity,), max_tokens=32)


def _rated_share(reply: str, member: Member) -> float | None:
    found = rating(reply, member.twin.prompt)
    return None if found is None else found / 100


def as_text(value: object) -> str:
    """A JSON value as a reply that the other outcomes read."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def is_cut_off(row: Observation) -> bool:
    return bool(row.values.get("cut_off"))


def _unread(row: Observation, why: Status = Status.UNREADABLE) -> None:
    row.status = (Status.UNREADABLE if why is Status.OK else why).value


def against_typical(rows: Rows, column: str) -> None:
    """Make the scenario's median 1. A wild answer counts as no further from it than zero is."""
    scenarios = defaultdict(list)
    for row in rows:
        if isinstance(value := row.values.get(column), int | float) and math.isfinite(value):
            scenarios[row.values["scenario"]].append((row, value))
    for own in scenarios.values():
        middle = median(value for _, value in own)
        unit = abs(middle) or fmean(abs(value) for _, value in own) or 1
        for row, value in own:
            row.values[column] = min(max(1 + (value - middle) / unit, 0), 2)
