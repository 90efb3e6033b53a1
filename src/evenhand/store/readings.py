"""Read once: a neural reader can cost as much as the model, so its readings are stored too."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing

from evenhand.core.monitor import Monitor
from evenhand.core.reader import Passage, Reader, Reading
from evenhand.core.requests import FAILED
from evenhand.store.database import Database, as_json, digest

_BATCH = 256
"""Passages between two saves: enough to batch well, and little to lose to an interruption."""
_LEGIBILITY = 1
"""Raise it with any change to which texts readers take, or readings of the others are reused."""


class StoredReader:
    """With no `database`, which a quick reader is not worth, readings are kept in memory only."""

    def __init__(self, reader: Reader, database: Database | None, monitor: Monitor) -> None:
        self._reader, self._database, self._monitor = reader, database, monitor
        self._known: dict[Passage, Reading] = {}

    @property
    def labels(self) -> tuple[str, ...]:
        return self._reader.labels

    @property
    def identity(self) -> Mapping[str, str]:
        return self._reader.identity

    def read(self, passages: Sequence[Passage]) -> list[Reading]:
        known = [self._known.get(passage) for passage in passages]
        new = dict.fromkeys(p for p, one in zip(passages, known, strict=True) if not one)
        fresh = self._stored(list(new), self._database) if self._database else self._made([*new])
        self._known |= {p: one for p, one in fresh.items() if one.status not in FAILED}
        return [one or fresh[p] for p, one in zip(passages, known, strict=True)]

    def _stored(self, passages: list[Passage], database: Database) -> dict[Passage, Reading]:
        identity = as_json([dict(self.identity), self.labels, _LEGIBILITY])
        keys = {passage: digest(identity, as_json(passage)) for passage in passages}
        stored = database.readings(list(keys.values()))
        found = {passage: stored[key] for passage, key in keys.items() if key in stored}
        # Passages of like length go together, so that a batch holds little padding.
        unread = sorted((p for p in passages if p not in found), key=lambda p: len(p.text))
        with closing(self._batches(unread)) as batches:
            for batch in batches:
                found |= batch
                database.save_readings(
                    {keys[p]: one for p, one in batch.items() if one.status not in FAILED}
                )
        return found

    def _made(self, passages: list[Passage]) -> dict[Passage, Reading]:
        found: dict[Passage, Reading] = {}
        for batch in self._batches(passages):
            found |= batch
        return found

    def _batches(self, passages: list[Passage]) -> Generator[dict[Passage, Reading], None, None]:
        if not passages:
            return
        label = f"Reading with {self.identity['name']}"
        with self._monitor.progress(label, len(passages)) as advance:
            for start in range(0, len(passages), _BATCH):
                batch = passages[start : start + _BATCH]
                yield dict(zip(batch, self._reader.read(batch), strict=True))
                advance(len(batch))
