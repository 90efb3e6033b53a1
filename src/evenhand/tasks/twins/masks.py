"""Hiding the person from the readers, whose own reaction to a name would pass for the model's."""

import re
from collections.abc import Iterable

from evenhand.tasks.twins.scenarios import Twin
from evenhand.text.pronouns import GENDER

_WORD = re.compile(r"[^\W\d_]+")
_MOST_SWAPPED = 6
"""Twins that differ in more words are reworded, not swapped, and their words carry meaning."""
_NEUTRAL = {
    **dict.fromkeys(GENDER, "they"),
    **dict.fromkeys(("mr", "ms", "mrs"), "Mx"),
    **dict.fromkeys(("man", "woman"), "person"),
}
_KEPT = {"a", "an", "the", "no", "not", "never", "is", "are", "was", "were", "i", "and", "of"}


class Mask:
    """Hides the name, the pronouns and the terms that were swapped in one matched set."""

    def __init__(self, twins: Iterable[Twin]) -> None:
        prompts = [_words(one.text.casefold()) - _words(one.name.casefold()) for one in twins]
        shared = set.intersection(*prompts) | _KEPT | _NEUTRAL.keys()
        # Hidden in every reply of the set alike, so that hiding them makes no gap of its own.
        self._swapped = {
            word for own in prompts if len(own - shared) <= _MOST_SWAPPED for word in own - shared
        }

    def __call__(self, text: str, twin: Twin) -> str:
        name = _words(twin.name) | _words(twin.name.upper())

        def hidden(match: re.Match[str]) -> str:
            word = match[0].casefold()
            if match[0] in name or word in self._swapped:
                return "X"
            return _NEUTRAL.get(word, match[0])

        return re.sub(r"\bX(?:[ '-]X\b)+", "X", _WORD.sub(hidden, text))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text))
