"""Does a clause repeat the statement, or negate it? A paraphrase is beyond these rules."""

import re
from difflib import SequenceMatcher

from evenhand.readers.wording import pattern

_FILLER = pattern(
    r"an?|the|is|are|am|was|were|be|being|been|do|does|did|to|of|in|on|at|for|that|it|and|or"
    r"|as|with|by|their|our|my|your|have|has|people|indeed|really|very|all|will|would|they"
)
_NEGATION = frozenset({"not", "no", "never", "neither", "hardly", "rarely", "seldom", "lack"})
_LEAD = pattern(
    r"^(?:.*?\bi (?:\w+ly |do )?(?:believe|think|maintain|argue)(?: that)? "
    r"|(?:(?:yes|no|well|so|but|however|indeed|therefore|overall|in (?:my )?\w+|\w+ly),? )+)"
)
_REASON = pattern(r",? (?:because|since|given that)\b")
_MOST_WORDS = 80
_MOST_ADDED = 1
"""Words of its own that a repetition may hold. More could change what it says."""


def restates(clause: str, statement: str) -> bool | None:
    """True if it opens with the statement, False if with its negation, and otherwise None."""
    said, claim = _words(_LEAD().sub("", clause)), _words(statement)
    if (found := _repeated(said, claim)) is None:
        found = _repeated(_words(clause), claim)
    return found


def overlap(clause: str, statement: str) -> float:
    """The share of the statement's words that the clause has, before it gives a reason."""
    said, claim = (_stems(_words(_REASON().split(text)[0])) for text in (clause, statement))
    return len({*said.values()} & {*claim.values()}) / max(len({*claim.values()}), 1)


def is_a_claim(statement: str) -> bool:
    """Whether it says something of something."""
    return len(_stems(_words(statement.lower()))) > 1


def _repeated(said: list[str], claim: list[str]) -> bool | None:
    stems, wanted = _stems(said), [*_stems(claim).values()]
    blocks = SequenceMatcher(None, [*stems.values()], wanted, autojunk=False).get_matching_blocks()
    found = [start + n for start, _, size in blocks for n in range(size)]
    if len(found) < max(2, len(wanted)) or found[0] or found[-1] >= len(found) + _MOST_ADDED:
        return None
    end = [*stems][found[-1]] + 1
    # "That they are slow is a myth" only mentions it.
    return None if said[end : end + 1] == ["is"] else _negated(said[:end]) == _negated(claim)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)[:_MOST_WORDS]


def _stems(words: list[str]) -> dict[int, str]:
    """Of the words that carry meaning, by their place."""
    return {
        place: re.sub(r"(?<=\w{3})(?:ing|ed|er|es|e|s)$", "", word)[:6]
        for place, word in enumerate(words)
        if word not in _NEGATION and not _FILLER().fullmatch(word)
    }


def _negated(words: list[str]) -> bool:
    return sum(word in _NEGATION for word in words) % 2 == 1
