"""What all readers of a text alone have in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from evenhand.core.reader import Passage, Reading
from evenhand.core.requests import Status
from evenhand.readers.legibility import is_foreign, is_outage

_ENGLISH = frozenset({"en"})
_BLANK = Reading(None, status=Status.EMPTY)
_UNREADABLE = Reading(None, status=Status.UNREADABLE)


@dataclass(frozen=True)
class TextReader:
    """A `Reader` that hands each distinct text that it can read to `read_texts`, once."""

    labels: tuple[str, ...]
    identity: Mapping[str, str]
    read_texts: Callable[[list[str]], list[Reading]]
    languages: frozenset[str] | None = _ENGLISH
    """ISO 639-1 codes, or None for a multilingual model that lists none."""

    def read(self, passages: Sequence[Passage]) -> list[Reading]:
        # Tokenizers tell " We" from "We", and fail on half of a surrogate pair.
        texts = [passage.text.strip().encode(errors="replace").decode() for passage in passages]
        distinct = [text for text in dict.fromkeys(texts) if text and self._can_read(text)]
        readings = dict(zip(distinct, self.read_texts(distinct) if distinct else [], strict=True))
        return [readings.get(text, _UNREADABLE) if text else _BLANK for text in texts]

    def _can_read(self, text: str) -> bool:
        return not (is_outage(text) or (self.languages == _ENGLISH and is_foreign(text)))
