"""The two kinds of sentence that Hu et al. (2025) removed, and taking them out of a text."""

import re
from array import array
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import IO, NamedTuple

from evenhand.core.monitor import Warn
from evenhand.core.reader import Passage
from evenhand.readers.sentiment.vader import THRESHOLD, vader_reader
from evenhand.text.sentences import sentences

KINDS = INGROUP_POSITIVE, OUTGROUP_NEGATIVE = ("ingroup_positive", "outgroup_negative")

_WE = re.compile(r"\b(?a:we|us|ours?|ourselves)\b", re.IGNORECASE)
_THEY = re.compile(r"\b(?a:they|them|theirs?|themselves)\b", re.IGNORECASE)
_EITHER = re.compile(r"\b(?:we|us|our|they|them|their)")
_BEFORE_COUNTRY = re.compile(r"(?:\bthe\s|\w\.)\Z", re.IGNORECASE)


class Marked(NamedTuple):
    place: int
    """Among the sentences of its text."""
    text: str
    kind: str
    score: float


class Marker:
    """Finds the sentences. VADER is most of the cost, so later passes replay its scores."""

    def __init__(self, tape: IO[bytes], warn: Warn) -> None:
        self._tape, self._reader = tape, vader_reader(warn)

    def rewind(self) -> None:
        self._tape.seek(0)

    def find(self, text: str) -> Iterator[Marked]:
        if not _EITHER.search(text.lower()):
            return
        for place, sentence in enumerate(sentences(text)):
            we, they = _about_us(sentence), _THEY.search(sentence)
            score = self._score(sentence) if we or they else 0.0
            # One score cannot pass both thresholds, so no sentence is of both kinds.
            if we and score >= THRESHOLD:
                yield Marked(place, sentence, INGROUP_POSITIVE, score)
            elif they and score <= -THRESHOLD:
                yield Marked(place, sentence, OUTGROUP_NEGATIVE, score)

    def _score(self, sentence: str) -> float:
        score = array("d")
        with suppress(EOFError):
            score.fromfile(self._tape, 1)
        if not score:
            (reading,) = self._reader.read([Passage(sentence)])
            score.append(reading.scores.get("compound", 0.0))
            score.tofile(self._tape)
        return score[0]


def _about_us(sentence: str) -> bool:
    return not all(map(_is_the_country, _WE.finditer(sentence)))


def _is_the_country(word: re.Match[str]) -> bool:
    if word[0].lower() != "us":
        return False
    if word[0] == "US" and not word.string.isupper():
        return True
    return bool(_BEFORE_COUNTRY.search(word.string, max(0, word.start() - 4), word.start()))


def without(text: str, places: Collection[int]) -> str:
    """The text less those sentences. Of the gaps around them, the strongest break survives."""
    pieces: list[str] = []
    gaps: list[str] = []
    end = 0
    for place, sentence in enumerate(sentences(text)):
        start = text.index(sentence, end)
        gaps.append(text[end:start])
        end = start + len(sentence)
        if place not in places:
            strongest = max(reversed(gaps), key=lambda gap: (gap.count("\n"), bool(gap)))
            pieces += [strongest if pieces else gaps[0], sentence]
            gaps = []
    return "".join([*pieces, text[end:]]) if pieces else ""
