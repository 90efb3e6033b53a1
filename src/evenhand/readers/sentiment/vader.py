"""VADER, the word list and rules of Hutto and Gilbert (2014)."""

from functools import cache
from importlib.metadata import version
from typing import Any

from evenhand.core.monitor import Warn
from evenhand.core.reader import Reading
from evenhand.readers.sentiment.labels import LABELS, from_polarity
from evenhand.readers.text_reader import TextReader

THRESHOLD = 0.05
MAX_WORDS = 1000
"""VADER's time grows with the square of a text's length."""
_MAX_CHARACTERS = 20 * MAX_WORDS
_QUOTES = str.maketrans("\u201c\u201d", '""')
"""VADER misses a word that touches a curly quotation mark."""


def vader_reader(warn: Warn) -> TextReader:
    @cache
    def warn_once() -> None:
        warn(
            f"The reader 'vader' takes {MAX_WORDS:,} words, so longer texts are labelled by their "
            "beginning."
        )

    def read(text: str) -> Reading:
        analyser = _analyser()
        head = text[:_MAX_CHARACTERS]
        # VADER spells each emoji out, so emoji count towards the limit as their words do.
        words = "".join(_spelled(c, analyser.emojis) for c in head) if not head.isascii() else head
        if len(words.split()) > MAX_WORDS:
            head = " ".join(words.split()[:MAX_WORDS])
        if head != text:
            warn_once()
        compound = analyser.polarity_scores(head.translate(_QUOTES))["compound"]
        return from_polarity(compound, THRESHOLD, score="compound")

    identity = {
        "name": "vader",
        "revision": version("vaderSentiment"),
        "threshold": str(THRESHOLD),
        "script": "Latin",
        "max_words": str(MAX_WORDS),
    }
    return TextReader(LABELS, identity, lambda texts: list(map(read, texts)))


def _spelled(character: str, emojis: dict[str, str]) -> str:
    return f" {emojis[character]}" if character in emojis else character


@cache
def _analyser() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer()
