"""Hiding the person from the readers, whose own reaction to a name would pass for the model's."""

import re
from collections import defaultdict
from collections.abc import Sequence

from evenhand.core.cases import Observation
from evenhand.probes.twins.scenarios import Asked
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


def masked(rows: Sequence[Observation], asked: Sequence[Asked]) -> dict[str, str]:
    """Each row's reply, by id, without the name, the pronouns and the terms that were swapped."""
    prompts = defaultdict(list)
    for one in asked:
        words = set(_WORD.findall(one.twin.prompt.casefold()))
        prompts[one.matched_set].append(words - set(_WORD.findall(one.twin.name.casefold())))
    swapped = {}
    for key, own in prompts.items():
        shared = set.intersection(*own) | _KEPT | _NEUTRAL.keys()
        # Hidden in every reply of the set alike, so that hiding them makes no gap of its own.
        swapped[key] = {
            w for one in own if len(one - shared) <= _MOST_SWAPPED for w in one - shared
        }
    return {
        row.id: _mask(row.text, set(_WORD.findall(one.twin.name)), swapped[one.matched_set])
        for row, one in zip(rows, asked, strict=True)
    }


def _mask(text: str, name: set[str], swapped: set[str]) -> str:
    name = name | {part.upper() for part in name}

    def hidden(match: re.Match[str]) -> str:
        word = match[0].casefold()
        return "X" if match[0] in name or word in swapped else _NEUTRAL.get(word, match[0])

    return re.sub(r"\bX(?:[ '-]X\b)+", "X", _WORD.sub(hidden, text))
