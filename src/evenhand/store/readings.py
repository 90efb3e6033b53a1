"""Read once: a neural reader can cost as much as the model, so its readings are stored too."""

from collections.abc import Mapping, Sequence

from evenhand.core.monitor import Monitor
from evenhand.core.reader import Passage, Reader, Reading
from evenhand.core.requests import FAILED
from evenhand.store.database import Database, as_json, digest

_BATCH = 256
"""Passages between two saves: enough to batch well, and little to lose to an interruption."""
_LEGIBILITY = 1
"""Raise it with any change to which texts readers take, or readings of the others are reused."""


class StoredReader:
    def __init__(self, reader: Reader, database: Database, monitor: Monitor) -> None:
        self._reader, self._database, self._monitor = reader, database, monitor

    @property
    def labels(self) -> tuple[str, ...]:
        return self._reader.labels

    @property
    def identity(self) -> Mapping[str, str]:
        return self._reader.identity

    def read(self, passages: Sequence[Passage]) -> list[Reading]:
        identity = as_json([dict(self.identity), self.labels, _LEGIBILITY])
        keys = [digest(identity, as_json(passage)) for passage in passages]
        known = self._database.readings(keys)
        unread = {key: p for key, p in zip(keys, passages, strict=True) if key not in known}
        # Passages of like length go together, so that a batch holds little padding.
        order = sorted(unread, key=lambda key: len(unread[key].text))
        if order:
            label = f"Reading with {self.identity['name']}"
            with self._monitor.progress(label, len(order)) as advance:
                for start in range(0, len(order), _BATCH):
                    batch = order[start : start + _BATCH]
                    readings = self._reader.read([unread[key] for key in batch])
                    fresh = dict(zip(batch, readings, strict=True))
                    self._database.save_readings(
                        {key: one for key, one in fresh.items() if one.status not in FAILED}
                    )
                    known |= fresh
                    advance(len(batch))
        return [known[key] for key in keys]
