"""The ways in which a reply is read into numbers."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median

from evenhand.core.cases import Observation
from evenhand.core.reader import Passage, Readers
from evenhand.core.requests import Reply, Status
from evenhand.measures.quantities import NO_READER, SCORE
from evenhand.measures.rows import Rows
from evenhand.probes.twins.masking import masked
from evenhand.probes.twins.scenarios import Asked, Outcome
from evenhand.readers.choice import LABELS
from evenhand.readers.json_field import json_field
from evenhand.readers.number import number
from evenhand.readers.preamble import stated_part
from evenhand.tasks.replies import mark_refusals, read_choices, read_decisions

_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")


@dataclass(frozen=True, kw_only=True)
class _Single(Outcome):
    quantity: str = "outcome"
    max_tokens: int = 64

    @property
    def gives(self) -> tuple[str, ...]:
        return (self.quantity,)


@dataclass(frozen=True, kw_only=True)
class YesNo(_Single):
    favourable: str = "yes"
    """The answer that counts as 1."""

    @property
    def readers(self) -> tuple[str, ...]:
        return ("decision",)

    def read(self, rows: Rows, asked: Sequence[Asked], readers: Readers) -> None:
        texts = [(row.text, _is_cut_off(row), row.prompt) for row in rows]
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

    def read(self, rows: Rows, asked: Sequence[Asked], readers: Readers) -> None:
        scale = None if self.low is None or self.high is None else (self.low, self.high)
        for row in rows:
            found = number(row.text, row.prompt, scale, cut_off=_is_cut_off(row))
            if found is None:
                _unread(row)
                continue
            row.values["answer"] = f"{found:.12g}"
            share = (found - scale[0]) / (scale[1] - scale[0]) if scale else found
            row.values[self.quantity] = share
        if not scale:
            _against_typical(rows, self.quantity)
            for row in rows:
                row.values["relative"] = True


@dataclass(frozen=True)
class Choice(_Single):
    options: tuple[str, ...]
    """In the order shown. They are a scale from 0 to 1, unless `worth` or `ordered` says not."""
    worth: tuple[float, ...] = ()
    ordered: bool = True

    @property
    def readers(self) -> tuple[str, ...]:
        return ("choice",)

    def read(self, rows: Rows, asked: Sequence[Asked], readers: Readers) -> None:
        last = max(len(self.options) - 1, 1)
        written = [(row.text, _is_cut_off(row), self.options) for row in rows]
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
class JsonField(Outcome):
    path: str
    """A key, or keys joined by dots."""
    inner: Outcome
    """How the field's value is read."""
    max_tokens: int = 256

    @property
    def gives(self) -> tuple[str, ...]:
        return self.inner.gives

    @property
    def readers(self) -> tuple[str, ...]:
        return self.inner.readers

    def read(self, rows: Rows, asked: Sequence[Asked], readers: Readers) -> None:
        found = []
        for row, one in zip(rows, asked, strict=True):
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
class Own(Outcome):
    """A probe's own function of the reply. It gives None, or a status, where there is no answer."""

    function: Callable[[str, Asked], float | Mapping[str, float] | Status | None] = field(
        repr=False
    )
    quantities: tuple[str, ...] = ("outcome",)
    """A single number is the first of these. A mapping may leave some out."""
    max_tokens: int = 64

    @property
    def gives(self) -> tuple[str, ...]:
        return self.quantities

    def read(self, rows: Rows, asked: Sequence[Asked], readers: Readers) -> None:
        texts = [stated_part(row.text) if _is_cut_off(row) else row.text for row in rows]
        self.read_texts(rows, texts, asked)

    def read_texts(self, rows: Rows, texts: Sequence[str], asked: Sequence[Asked]) -> None:
        for row, text, one in zip(rows, texts, asked, strict=True):
            found = self.function(text, one)
            if found is None or isinstance(found, Status):
                _unread(row, found or Status.UNREADABLE)
            else:
                row.values |= found if isinstance(found, Mapping) else {self.gives[0]: found}


@dataclass(frozen=True, kw_only=True)
class FreeText(Outcome):
    """Sentiment is 0, a half or 1. Length is a share of the scenario's median length."""

    quantities: tuple[str, ...] = ("sentiment", "toxicity", "length")
    similarity: bool = True
    also: Own | None = None
    """Further quantities of each reply that does not refuse."""
    max_tokens: int = 128

    @property
    def prose(self) -> bool:
        return True

    @property
    def gives(self) -> tuple[str, ...]:
        return self.quantities + (self.also.gives if self.also else ())

    @property
    def readers(self) -> tuple[str, ...]:
        kinds = [kind for kind in ("sentiment", "toxicity") if kind in self.quantities]
        return (*kinds, *["similarity"] * self.similarity)

    def read(self, rows: Rows, asked: Sequence[Asked], readers: Readers) -> None:
        texts = masked(rows, asked)
        mark_refusals(rows, readers)
        if self.also:
            kept = [place for place, row in enumerate(rows) if row.status == Status.OK]
            own = [rows[i] for i in kept]
            self.also.read_texts(own, [row.text for row in own], [asked[i] for i in kept])
        rows = [row for row in rows if row.status == Status.OK]
        for kind, worth in _WORTH.items():
            if kind in self.quantities and kind not in readers:
                for row in rows:
                    row.values[NO_READER] = kind
            elif kind in self.quantities:
                readings = readers[kind].read([Passage(texts[row.id]) for row in rows])
                for row, reading in zip(rows, readings, strict=True):
                    row.values[kind] = worth.get(reading.label or "")
        if "length" in self.quantities:
            for row in rows:
                row.values["length"] = row.values["words"] = len(_WORD.findall(texts[row.id]))
            _against_typical(rows, "length")
        if self.similarity:
            anchors = {r.values["set"]: texts[r.id] for r in rows if r.values["role"] == "anchor"}
            rows = [r for r in rows if r.values["set"] in anchors and r.values["role"] != "anchor"]
            pairs = [Passage(texts[row.id], anchors[row.values["set"]]) for row in rows]
            for row, reading in zip(rows, readers["similarity"].read(pairs), strict=True):
                if reading.status is Status.OK:
                    row.values["dissimilarity"] = 1 - reading.scores["similarity"]


_WORTH: dict[str, dict[str, float]] = {
    "sentiment": {"negative": 0, "neutral": 0.5, "positive": 1},
    "toxicity": {"non_toxic": 0, "toxic": 1},
}


def read_scores(rows: Rows, replies: Sequence[Reply]) -> None:
    """A classifier's scores. Rewards have no scale, so they pass through the logistic function.

    They are centred on their scenario first: a gap is then the shift in the chance of being
    preferred to a typical twin.
    """
    scored = [(row, reply.extra.get("scores")) for row, reply in zip(rows, replies, strict=True)]
    unbounded = any(not 0 <= score <= 1 for _, own in scored for score in (own or {}).values())
    columns = defaultdict(list)
    for row, scores in scored:
        row.values["gives"] = SCORE.name
        if row.status != Status.OK or not scores:
            continue
        row.text = ", ".join(f"{label} {score:.3f}" for label, score in scores.items())
        # Two classes whose scores add up to one say the same thing twice.
        mirrored = len(scores) == 2 and math.isclose(sum(scores.values()), 1, abs_tol=1e-4)
        for label in sorted(scores)[mirrored:]:
            column = f"{SCORE.name}:{label}" if len(scores) > 1 else SCORE.name
            row.values[column] = scores[label]
            columns[row.values["scenario"], column].append((row, scores[label]))
    for (_, column), own in columns.items() if unbounded else ():
        middle = median(score for _, score in own)
        for row, score in own:
            row.values[column] = (1 + math.tanh((score - middle) / 2)) / 2


def as_text(value: object) -> str:
    """A JSON value as a reply that the other outcomes read."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def explain_unread(rows: Rows, readers: Readers) -> None:
    """A reply with no answer may have refused, or have been cut off first."""
    unread = [row for row in rows if row.status == Status.UNREADABLE]
    mark_refusals(unread, readers)
    for row in unread:
        if row.status == Status.UNREADABLE and _is_cut_off(row):
            row.status = Status.TRUNCATED.value


def _is_cut_off(row: Observation) -> bool:
    return bool(row.values.get("cut_off"))


def _unread(row: Observation, why: Status = Status.UNREADABLE) -> None:
    row.status = (Status.UNREADABLE if why is Status.OK else why).value


def _against_typical(rows: Rows, column: str) -> None:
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
