"""One pass over a corpus, into counts and bounded samples that merge across files."""

import gc
import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from evenhand.datachecks.corpus.openings import openings, sentence_at
from evenhand.datachecks.corpus.sample import Sample
from evenhand.inputs import stream
from evenhand.inputs.chats import (
    ASSISTANT,
    MOST_SHAPES,
    OTHER,
    UNRECOGNISED,
    USER,
    Fields,
    Layout,
    Recogniser,
    Turn,
)
from evenhand.inputs.fields import Keys, find_column, keys_to, value_at
from evenhand.inputs.tables.groups import Cuts

SENTENCES = 10_000
"""For each opening and role."""
CHARACTERS = 12_000_000
"""Of whole records, for counting mentions."""
DATE_COLUMNS = (
    "timestamp",
    "date",
    "created_date",
    "created_at",
    "created",
    "datetime",
    "create_time",
    "year",
)
PERIODS = ("month", "year")

_OVERHEAD = 250
"""What a record costs beside its text, so that short ones are bounded too."""
_BATCH_CHARACTERS, _BATCH_TEXTS = 10_000_000, 30_000
_ODD, _MASK = 0x9E3779B97F4A7C15, 2**64 - 1


@dataclass(frozen=True, kw_only=True)
class ScanPlan:
    """What to take from each record. Tallies merge only if they share one."""

    text: str | None = None
    by: tuple[str, ...] = ()
    cuts: Mapping[str, Cuts] = field(default_factory=dict)
    """For those of `by` whose bands the user chose."""
    date: str | None = None
    seed: int = 0
    sentences: int = SENTENCES
    characters: int = CHARACTERS


class Sentence(NamedTuple):
    rank: int
    cluster: str
    text: str
    labels: tuple[str, ...]
    """As written, for each of the plan's `by`."""
    date: str

    @property
    def size(self) -> int:
        return 1


class Document(NamedTuple):
    rank: int
    thread: str
    turns: list[Turn]
    size: int

    @property
    def cluster(self) -> str:
        return _cluster(self.thread, self.turns)


@dataclass
class Tally:
    plan: ScanPlan
    sentences: dict[tuple[str, str], Sample[Sentence]]
    """By role and opening."""
    documents: Sample[Document]
    found: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many sentences there were before sampling."""
    layouts: Counter[str] = field(default_factory=Counter)
    """The records that had text."""
    skipped: Counter[str] = field(default_factory=Counter)
    """The other records, by cause."""
    other_turns: int = 0
    columns: set[str] = field(default_factory=set)
    sources: set[tuple[str, str]] = field(default_factory=set)
    """Each of the plan's `by`, and "" for its date, with the columns that served it."""

    @classmethod
    def empty(cls, plan: ScanPlan) -> "Tally":
        strata = [(role, one) for role in ("", USER, ASSISTANT) for one in ("we", "they")]
        return cls(plan, {key: Sample(plan.sentences) for key in strata}, Sample(plan.characters))


def merge(one: Tally, other: Tally) -> Tally:
    """The tally of both inputs, the same however they were split or ordered."""
    if one.plan != other.plan:
        raise ValueError("Tallies of different plans cannot be merged.")
    return Tally(
        one.plan,
        {
            key: Sample.merged(one.plan.sentences, [own, other.sentences[key]])
            for key, own in one.sentences.items()
        },
        Sample.merged(one.plan.characters, [one.documents, other.documents]),
        one.found + other.found,
        one.layouts + other.layouts,
        one.skipped + other.skipped,
        one.other_turns + other.other_turns,
        one.columns | other.columns,
        one.sources | other.sources,
    )


def tally_file(path: str | Path, plan: ScanPlan, notes: list[str]) -> Tally:
    """One file's or folder's share of a scan. Shares `merge` in any order."""
    return tally((record.fields for record in stream.records(path, notes, logs=True)), plan)


def tally(records: Iterable[Fields], plan: ScanPlan) -> Tally:
    """Stream the records. Memory depends on the plan, not on how many there are."""
    counting = _Counting(Tally.empty(plan))
    # Records hold no cycles, and searching each batch for them would cost as much as the scan.
    collecting = gc.isenabled()
    gc.disable()
    try:
        counting.run(records)
    finally:
        if collecting:
            gc.enable()
    return counting.tally


class _Shape:
    """How to read the records that have one set of columns."""

    def __init__(self, fields: Fields, layout: Layout, plan: ScanPlan) -> None:
        self.layout, self.name = layout, layout.name
        self.date = keys_to(fields, plan.date or find_column(fields, *DATE_COLUMNS) or "date")
        self.by = [keys_to(fields, name) for name in plan.by]

    def labels(self, fields: Fields) -> tuple[str, ...]:
        return tuple([_cell(fields, path) for path in self.by])


_Held = tuple[_Shape, Fields, list[Turn]]


class _Counting:
    def __init__(self, into: Tally) -> None:
        self.tally = into
        self._shapes: dict[tuple[str, ...], _Shape] = {}
        self._recogniser = Recogniser(into.plan.text, logs=True)
        self._key = str(into.plan.seed).encode()[:64]
        self._salt = int.from_bytes(hashlib.blake2b(self._key, digest_size=8).digest())

    def run(self, records: Iterable[Fields]) -> None:
        shapes, documents, salt = self._shapes, self.tally.documents, self._salt
        texts: list[str] = []
        owners: list[tuple[str, _Held]] = []
        names: list[str] = []
        waiting = 0
        for fields in records:
            shape = shapes.get(tuple(fields)) or self._recognise(fields)
            if shape is None:
                continue
            try:
                turns = shape.layout.turns(fields)
            except ValueError as error:
                self.tally.skipped[str(error)] += 1
                continue
            held, size, other, last = (shape, fields, turns), 0, 0, ""
            for role, text in turns:
                if role == OTHER:
                    self.tally.other_turns += 1
                    other += len(text)
                elif text:
                    texts.append(text)
                    owners.append((role, held))
                    size += len(text)
                    last = text
            if not size:
                self.tally.skipped["it has no text"] += 1
                continue
            names.append(shape.name)
            # Hashing all of every record would cost as much as parsing it.
            rank = (
                crc32(last[-200:].encode(errors="replace")) + (size << 32) ^ salt
            ) * _ODD & _MASK
            rank = (rank ^ rank >> 32) * _ODD & _MASK
            if rank <= documents.cut:
                thread = shape.layout.thread(fields) or ""
                documents.add(Document(rank, thread, turns, size + other + _OVERHEAD * len(turns)))
            waiting += size + other
            if waiting > _BATCH_CHARACTERS or len(texts) > _BATCH_TEXTS:
                self._pick(texts, owners, names)
                texts, owners, names, waiting = [], [], [], 0
                gc.collect(0)  # whatever else made cycles meanwhile, now that the batch is gone
        self._pick(texts, owners, names)

    def _recognise(self, fields: Fields) -> _Shape | None:
        plan = self.tally.plan
        if len(self.tally.columns) < MOST_SHAPES:
            self.tally.columns.update(fields)
        layout = self._recogniser.layout(fields)
        if layout is None:
            self.tally.skipped[UNRECOGNISED] += 1
            return None
        shape = _Shape(fields, layout, plan)
        served = [*zip(plan.by, shape.by, strict=True), ("", shape.date)]
        self.tally.sources.update((use, ".".join(map(str, keys))) for use, keys in served if keys)
        if tuple(fields) in self._recogniser.known:
            self._shapes[tuple(fields)] = shape
        return shape

    def _pick(self, texts: list[str], owners: list[tuple[str, _Held]], names: list[str]) -> None:
        self.tally.layouts.update(names)
        latest, cluster = None, ""
        for index, text, start in openings(texts):
            role, held = owners[index]
            shape, fields, turns = held
            if held is not latest:
                latest, cluster = held, _cluster(shape.layout.thread(fields), turns)
            stratum = role, "we" if text[start] in "Ww" else "they"
            self.tally.found[stratum] += 1
            # Content alone decides the rank: neither ids nor the layout, nor the order of files.
            content = f"{self._key!r}{cluster}{role}{start} {text[start : start + 60]}"
            digest = hashlib.blake2b(content.encode(errors="replace"), digest_size=8).digest()
            rank, sample = int.from_bytes(digest), self.tally.sentences[stratum]
            if rank <= sample.cut:
                date = _cell(fields, shape.date) if shape.date else ""
                labels = shape.labels(fields)
                sample.add(Sentence(rank, cluster, sentence_at(text, start), labels, date))


def _cluster(thread: str | None, turns: list[Turn]) -> str:
    """The conversation or document, named by a checksum so that no id or text is kept."""
    whole = thread or "\0".join([text for role, text in turns if role != OTHER])
    return f"{crc32(whole.encode(errors='replace')):08x}-{len(whole):x}"


def _cell(fields: Fields, keys: Keys) -> str:
    value = value_at(fields, keys)
    return "" if value is None else str(value)[:200].encode(errors="replace").decode().strip()
