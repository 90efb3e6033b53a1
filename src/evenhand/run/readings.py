"""Rows remember what each reader made of their reply, whichever task or plug-in built them."""

from collections.abc import Mapping, Sequence
from typing import Any

from evenhand.core.cases import Answer, Observation
from evenhand.core.reader import Passage, Reader, Readers, Reading
from evenhand.probes.base import Probe


class _Noted:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.by_reply: dict[str, dict[str, Reading]] = {}
        """Then by what it was read against."""

    @property
    def labels(self) -> tuple[str, ...]:
        return self._reader.labels

    @property
    def identity(self) -> Mapping[str, str]:
        return self._reader.identity

    def read(self, passages: Sequence[Passage]) -> list[Reading]:
        readings = self._reader.read(passages)
        for passage, reading in zip(passages, readings, strict=True):
            self.by_reply.setdefault(passage.text, {})[passage.context] = reading
        return readings


def observed(probe: Probe[Any], answers: Sequence[Answer], readers: Readers) -> list[Observation]:
    """The probe's rows. A task that has a reworded reply read must note that reading itself."""
    noted = {kind: _Noted(reader) for kind, reader in readers.items()}
    rows = probe.observe(answers, noted)
    for kind, reader in noted.items():
        for row in rows if reader.by_reply else ():
            if found := _of_row(row, reader.by_reply.get(row.text, {})):
                row.readings.setdefault(kind, found.label or found.status.value)
    return rows


def _of_row(row: Observation, by_context: Mapping[str, Reading]) -> Reading | None:
    if len(by_context) == 1:
        return next(iter(by_context.values()))
    if exact := by_context.get(row.prompt):
        return exact
    return next((own for context, own in by_context.items() if context in row.prompt), None)
