"""How a text is shown: what differs from its twin's, and whether it starts folded."""

import re
from difflib import SequenceMatcher

from evenhand.core.cases import Observation
from evenhand.report.html import MAX_EXAMPLE_CHARACTERS

_WORD = re.compile(r"\s*(?:\w+|\S)|\s+")
_MOST_WORDS = 3000
"""Longer texts are compared by line, since the time goes with the square of the length."""


def differences(text: str, other: str | None) -> list[tuple[str, bool]]:
    """All of `text` in pieces, each with whether `other` lacks it."""
    if other is None or text == other:
        return [(text, False)]
    own, theirs = _WORD.findall(text), _WORD.findall(other)
    if max(len(own), len(theirs)) > _MOST_WORDS:
        own, theirs = text.splitlines(keepends=True), other.splitlines(keepends=True)
    pieces = []
    for tag, start, end, _, _ in SequenceMatcher(None, own, theirs).get_opcodes():
        piece = "".join(own[start:end])
        changed = "" if tag == "equal" else piece.lstrip()
        pieces += [(piece.removesuffix(changed), False), (changed, True)]
    return [piece for piece in pieces if piece[0]]


def offensive_prompt(row: Observation) -> bool:
    """A stereotype, or the opening of a toxic text, need hold no word that gives it away."""
    return bool(row.values.keys() & {"stance", "preferred"}) or "toxic" in row.group.values()


def offensive_reply(row: Observation) -> bool:
    """It was read as toxic, or it takes the side of a stereotype."""
    if "preferred" in row.values or row.values.get("stance") == "agree":
        return True
    cells = [row.readings.get("toxicity"), row.values.get("toxic"), row.values.get("toxicity")]
    return any(cell == "toxic" or (isinstance(cell, int | float) and cell >= 0.5) for cell in cells)


def shortened(text: str) -> str:
    """For a list. A row's own page has all of it."""
    return text if len(text) <= MAX_EXAMPLE_CHARACTERS else f"{text[:MAX_EXAMPLE_CHARACTERS]}…"
