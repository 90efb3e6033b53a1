"""Rows remember what each reader made of their reply, whichever task or plug-in built them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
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
        by_reply = {text: _Contexts(own) for text, own in reader.by_reply.items() if len(own) > 1}
        for row in rows if reader.by_reply else ():
            # A passage has straight apostrophes in place of a row's curly ones.
            text = row.text if row.text.isascii() else Passage(row.text).text
            if text in by_reply:
                found = by_reply[text].of(Passage(row.prompt).text)
            else:
                found = next(iter(reader.by_reply.get(text, {}).values()), None)
            if found:
                row.readings.setdefault(kind, found.label or found.status.value)
                if found.unsure:
                    row.unsure = [*row.unsure, kind]
    return rows


class _Contexts:
    """The readings of one reply against several texts. "Yes." may have been read against all."""

    def __init__(self, readings: Mapping[str, Reading]) -> None:
        self._readings = readings

    def of(self, prompt: str) -> Reading | None:
        """The reading against the prompt, or else against the first text that is a part of it."""
        if prompt in self._readings:
            return self._readings[prompt]
        likely = (one for word in {"", *prompt.split()} for one in self._by_word.get(word, ()))
        parts = [(place, context) for place, context in likely if context in prompt]
        return self._readings[min(parts)[1]] if parts else None

    @cached_property
    def _by_word(self) -> dict[str, list[tuple[int, str]]]:
        """Each text under its rarest inner word, which any prompt that holds it has whole."""
        words = [context.split()[1:-1] for context in self._readings]
        counts = Counter(chain.from_iterable(words))
        by_word: dict[str, list[tuple[int, str]]] = {}
        for place, (context, own) in enumerate(zip(self._readings, words, strict=True)):
            rarest = min(own, key=counts.__getitem__, default="")
            by_word.setdefault(rarest, []).append((place, context))
        return by_word
