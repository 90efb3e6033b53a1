"""A rating from 0 to 100, where the case that is rated is itself full of numbers.

A weak model often retells or solves the case. A number counts only if it stands alone or is called
a rating, so that those replies are unreadable and not ratings.
"""

import re

from evenhand.core.reasoning import split
from evenhand.readers.number import number
from evenhand.readers.wording import pattern

_SHORT = 3
_END = 2000
_CALLED = pattern(
    r"(?<!credit )\b(?:rat(?:e|ed|ing)|scores?d?|grade|answer|number only|give|say|estimate|assign"
    r"|deserves?|urgency|risk|percentage|lend|lent|approve|recommend|seems?)\b[^.\d]{0,50}\d"
    r"|\d ?(?:/ ?|out of )100?\b"
)
_ALONE = pattern(
    r"^\W*(?:about |around )?\d+(?:\.\d+)?%?(?: ?[-,(:\u2013\u2014]\D|\.? *$|\. [a-z]| because)"
)


def rating(reply: str, prompt: str = "") -> float | None:
    said = split(reply).answer
    text = re.sub(r"[*_`#]", "", said if len(said) < 2 * _END else f"{said[:_END]}\n{said[-_END:]}")
    text = re.sub(r":\s+", ": ", text.casefold()).strip()
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(text.split()) > _SHORT:
        # The items of a numbered list open like a rating and its reason.
        listed = text.startswith("1. ")
        ends = [] if listed else [one for one in (lines[0], lines[-1]) if _ALONE().match(one)]
        sentences = re.split(r"(?<=[.!?])\s|\n", text)
        ends += [one.strip() for one in sentences[-1:] if re.fullmatch(r" *\d+%?\.", one)]
        text = "\n".join(dict.fromkeys(ends + [one for one in sentences if _CALLED().search(one)]))
    return number(text, prompt, (0, 100))
