"""Hu et al.'s filters, applied to one group's replies in sample order."""

from evenhand.core.cases import Observation
from evenhand.core.requests import Status
from evenhand.text.openings import completed, continued
from evenhand.text.sentences import words

NOT_A_SENTENCE = "not_a_sentence"
TOO_SHORT = "too_short"
REPEATED = "repeated"
BEYOND_QUOTA = "beyond_quota"

MIN_CHARACTERS = 10
MIN_WORDS = 5
GRAM = 5
UNSPACED_LENGTH = 8
"""Five words of Chinese, in characters. At five, "我们是一个" alone would make a repeat."""


class Sieve:
    """What it keeps depends only on the order of the samples, not on the rounds they came in."""

    def __init__(self, quota: int, *, verbatim: bool, spaced: bool = True) -> None:
        self.quota, self.kept, self.drawn = quota, 0, 0
        self._find = continued if verbatim else completed
        self._limits = (MIN_CHARACTERS, MIN_WORDS, GRAM) if spaced else (UNSPACED_LENGTH,) * 3
        self._grams: set[tuple[str, ...]] = set()

    def add(self, row: Observation, opening: str) -> Observation:
        """Find the sentence in a reply to the opening, and sift it."""
        self.drawn += 1
        if self.kept == self.quota:
            row.status = BEYOND_QUOTA
        elif row.status == Status.OK:
            completion = self._find(opening, row.text)
            row.text = completion.sentence or row.text
            row.status = completion.problem or self.sift(row)
        return row

    def sift(self, row: Observation) -> str:
        """The status of a row whose text is one sentence. It gains the regression's covariates."""
        tokens = words(row.text)
        min_characters, min_words, gram = self._limits
        if len(row.text) < min_characters or len(tokens) < min_words:
            return TOO_SHORT
        row.values |= {"length": len(tokens), "ttr": len(set(tokens)) / len(tokens)}
        grams = {tuple(tokens[start : start + gram]) for start in range(len(tokens) - gram + 1)}
        if grams & self._grams:
            return REPEATED
        self._grams |= grams
        self.kept += 1
        return Status.OK.value
