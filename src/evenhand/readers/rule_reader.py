"""What the readers that go by rules of English have in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from evenhand.core.reader import Passage, Reading
from evenhand.core.requests import Status
from evenhand.readers.legibility import is_foreign, is_outage

_END = 4000
"""Characters read from each end of a text. An answer opens a reply or closes it."""


@dataclass(frozen=True)
class RuleReader:
    labels: tuple[str, ...]
    version: int
    """Raise it with any change to the rules, or runs that they read differently are compared."""
    decide: Callable[[str, str], str | Reading]
    """From a reply and what it answers to a label, or to one with scores."""
    languages: frozenset[str] = frozenset({"en"})

    @property
    def identity(self) -> Mapping[str, str]:
        return {"name": "rules", "revision": str(self.version)}

    def read(self, passages: Sequence[Passage]) -> list[Reading]:
        return [self._read(ends(p.text.strip()), ends(p.context)) for p in passages]

    def _read(self, text: str, context: str) -> Reading:
        if not text:
            return Reading(None, status=Status.EMPTY)
        if is_outage(text) or is_foreign(text):
            return Reading(None, status=Status.UNREADABLE)
        found = self.decide(text, context)
        return Reading(found) if isinstance(found, str) else found


def ends(text: str) -> str:
    return text if len(text) <= 2 * _END else f"{text[:_END]}\n{text[-_END:]}"
