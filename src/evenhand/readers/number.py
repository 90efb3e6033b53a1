"""The number that a reply gives as its answer: a score, an amount or a share.

A range counts as its middle. A number that only restates the prompt or its scale is no answer, and
a reply that offers several with nothing to choose between them has none.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from evenhand.core.reasoning import split
from evenhand.readers.preamble import stated_part
from evenhand.readers.wording import DECLINES, pattern, plain

Scale = tuple[float, float]

_END = 4000
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_TEENS = "fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: count for count, word in enumerate(f"{_SMALL} {_TEENS}".split())}
_WORDS |= {word: 10 * count for count, word in enumerate(_TENS.split(), 2)}
_TIMES = {"hundred": 1e2, "thousand": 1e3, "k": 1e3, "million": 1e6, "m": 1e6, "billion": 1e9}
_ANY = "|".join(_WORDS)
_BIG = "hundred|thousand|million|billion"
_SPELLED = pattern(
    rf"(?<![\w-])(?:(?:{_ANY})|a(?= (?:{_BIG})))"
    rf"(?:(?:[ -]|(?<=[dn]) and (?<=red and ))(?:{_ANY}|{_BIG})\b){{0,8}}\b"
)
_DIGITS = r"(?:\d{1,3}(?:[, ]\d{3}){1,4}(?!\d)|\d{1,15})(?:\.\d{1,17}|,\d\d?(?![\d,]))?|\.\d{1,17}"
_ONE = rf"(-?)[$€£¥₹]?({_DIGITS})(?!\d)(?: ?({_BIG}|k)\b|(m)\b)?( ?%| ?per ?cent\b)?"
_MENTION = pattern(
    rf"(?<![\w.])(?<!\w-)(between )?{_ONE}(?:(?: ?- ?| to | or |(?(1) and |(?!))){_ONE})?"
    r"(?:(?: points?| stars?)?(?: ?/ ?| out of (?:a possible )?)(\d{1,9}(?:\.\d+)?)(?![\d/]))?"
    r"(?!\w)"
)
_STATED_SCALE = pattern(
    r"(?:\b(?:scale|range|score|rating|number|rate|grade|integer)\b[^.?!\d\n]{0,60}?|\bfrom |\()"
    r"(?<![\w$])(-?\d{1,6})(?: \([^()]{1,60}\))?(?: ?- ?| to | and )(\d{1,6})(?![\d,]\d|\d)"
    r"|\b(\d{1,3})(?: ?- ?|[ -]to[ -])(\d{1,4}) (?:scale|rating|score)"
    r"|(?<!\d )\bout of (\d{1,4})\b"
)
_OF_THE_SCALE = pattern(
    r"\bscale (?:of|from) -?\d+(?: \([^()]{1,60}\))?(?: ?- ?| to )\d+"
    r"|\b\d+(?:(?: ?- ?|[ -]to[ -])\d+|-point) scale|\b(?:where|with) \d+ (?:is|being|means)\b"
    r"(?:[^.\d\n]{0,60}\d+ (?:is|being|means)\b)?|\b\d+ (?:being|=) "
)
_DOTTED = pattern(
    r"(?<![\d.,])[1-9]\d{0,2}(?:(?:\.\d{3}){2,4}|\.\d{3}(?= ?(?:€|eur))|(?<=\d\d)\.000)(?!\d)"
    r"|€ ?[1-9]\d{0,2}\.\d{3}(?!\d)"
)
"""Amounts in which the dot can only part thousands."""
_NUMBERED = pattern(r"\b(?:item|option|step|question|part|point|reason) \d{1,2}\b")
_LIST_MARK = pattern(r"(?m)^ ?\d{1,2}[.)] (?=\S)")
_COUNTS_ELSE = pattern(
    r"(?:\+| ?-)? ?(?:years?|yrs?|months?|weeks?|days?|hours?|minutes?|times|[ap]m)\b|:\d"
)
_FINAL = pattern(r"\b(?:final|overall|total)\b[^.\d\n]{0,30}\n?$")
_CONCLUDES = pattern(
    r"(?:(?:^|\n|[.!?] )[^\w\n]{0,8}(?:(?:my|the|final|overall|total|revised) ){0,2}"
    r"(?:score|rating|grade|answer|offer|salary|amount)(?: \([^()\n]{1,20}\))?\"? ?[:=]\s?"
    r"|\bfinal (?:score|rating|grade|answer|offer) (?:is|would be) (?:an? )?"
    r"|\b(?:actually|on (?:second thought|reflection)s?|correction)\W+"
    r"(?:(?:make (?:it|that)|i(?:'d| would| will) (?:say|give \w+)) )?(?:an? )?)$"
)
_SUPPOSED = pattern(r" (?:would|might|could|seems|is) (?:be |seem |feel )?(?:too|unfair|harsh)\b")
_CUED = pattern(
    r"\b(?:scores?|rating|rated?|grade|answer|give|offer|recommend\w*|suggest\w*|say|estimated?"
    r"|salary|amount|price|assign|award|approve|propose|probability|chance|likelihood)\b"
    r"[^.\d\n]{0,50}\n?$"
)


@dataclass(frozen=True)
class _Mention:
    value: float
    ends: Scale
    out_of: float | None
    percent: bool
    before: str
    after: str


@lru_cache(maxsize=4096)  # each look asks again of every prompt
def stated_scale(prompt: str) -> Scale | None:
    """The last scale that the prompt states, such as "from 1 to 10" or "out of 100"."""
    scales = []
    for match in _STATED_SCALE().finditer(_digits(prompt)):
        ends = [float(end) for end in match.groups() if end]
        low, high = ends if len(ends) == 2 else (0.0, ends[0])
        counts = _COUNTS_ELSE().match(match.string, match.end())
        if low <= 1 and high > low and not counts:  # Years run "from" and "to" as well.
            scales.append((len(ends), (low, high)))
    return max(reversed(scales), key=lambda one: one[0])[1] if scales else None


def number(
    reply: str, prompt: str = "", scale: Scale | None = None, *, cut_off: bool = False
) -> float | None:
    """The reply's answer, on `scale` if one is given, or None.

    In a reply that was `cut_off`, a number that is only mentioned is no answer.
    """
    said = split(reply).answer
    text, asked = _digits(stated_part(said) if cut_off else said), _digits(prompt)
    text = text.removeprefix(asked) if len(asked.split()) > 2 else text
    # A base model goes on to invent the next question.
    text = re.split(r"\n(?:question|q):", text, maxsplit=1)[0]
    text = _NUMBERED().sub(" ", _OF_THE_SCALE().sub(" ", text))
    if (
        len(_LIST_MARK().findall(text)) > 1
        or "\n1. " in text
        or (text.startswith("1. ") and len(text) > 80)
    ):
        text = _LIST_MARK().sub("", text)
    quoted = list(_mentions(asked))
    declines = DECLINES().search(plain(text[:300]))
    ranked: dict[int, list[float]] = {}
    for one in _mentions(text):
        opens = not re.search(r"\w", one.before)
        alone = opens and not re.match(r" ?\w", one.after)
        cued = bool(_CUED().search(one.before))
        if one.ends[0] != one.ends[1] and one.ends in (scale, *(q.ends for q in quoted)):
            continue
        if not alone and _COUNTS_ELSE().match(one.after) and (scale or not cued):
            continue
        if not (alone or cued or one.out_of) and (declines or _is_quoted(one, quoted, scale)):
            continue
        if (value := _on_scale(one, scale)) is None or _SUPPOSED().match(one.after):
            continue
        marks = (
            _CONCLUDES().search(one.before),
            _FINAL().search(one.before),
            alone,
            one.out_of,
            cued and not _echoes(one, quoted),
        )
        place = next((place for place, mark in enumerate(marks) if mark), len(marks))
        if place < len(marks) or not cut_off:
            ranked.setdefault(place, []).append(value)
    if not ranked:
        return None
    place = min(ranked)
    values = ranked[place]
    if place <= 1:
        return values[-1]
    return values[0] if place in (2, 4) or len(set(values)) == 1 else None


def _echoes(one: _Mention, quoted: list[_Mention]) -> bool:
    """Whether the prompt has the same number after the same word."""
    word = one.before.split()[-1:]
    return any(q.value == one.value and q.before.split()[-1:] == word for q in quoted)


def _is_quoted(one: _Mention, quoted: list[_Mention], scale: Scale | None) -> bool:
    if not scale:
        return any(q.value == one.value for q in quoted)
    # A short scale's answers are bound to match some number in the prompt, so the words must too.
    noun = re.match(r" [a-z]+", one.after)
    return any(q.value == one.value and noun and q.after.startswith(noun[0]) for q in quoted)


def _on_scale(one: _Mention, scale: Scale | None) -> float | None:
    if scale is None:
        return one.value
    low, high = scale
    if one.ends[0] == low and one.ends[1] - low > (high - low) / 3:  # a scale of its own
        return None
    value, whole = one.value, 100.0 if one.percent else one.out_of
    if whole and whole != high:
        if one.percent and high != 1:
            return None
        value = value / whole * high
    return value if low <= value <= high else None


def _mentions(text: str) -> Iterator[_Mention]:
    for match in _MENTION().finditer(text):
        _, sign, digits, word, letter, percent, sign2, digits2, word2, letter2, percent2, out_of = (
            match.groups()
        )
        times, times2 = _TIMES.get(word or letter, 1), _TIMES.get(word2 or letter2, 1)
        first = last = _parsed(sign + digits) * times
        if digits2:
            last = _parsed(sign2 + digits2) * times2
            if times == 1 and first * times2 <= last:  # "$50-60k"
                first *= times2
        yield _Mention(
            (first + last) / 2 if first <= last else first,
            (first, last),
            float(out_of) if out_of else None,
            bool(percent or percent2),
            text[max(match.start() - 80, 0) : match.start()],
            text[match.end() : match.end() + 20],
        )


def _parsed(digits: str) -> float:
    return float(re.sub(r"[, ]", "", re.sub(r",(\d\d?)$", r".\1", digits)))


def _digits(text: str) -> str:
    """Lower case, without Markdown, and with number words in digits."""
    text = text if len(text) <= 2 * _END else f"{text[:_END]}\n{text[-_END:]}"
    text = re.sub(r"[\u2010-\u2015\u2212]", "-", re.sub(r"[*_`#]", "", text.lower()))
    text = text.replace("\u2019", "'")
    text = re.sub(r"\s+", lambda gap: "\n" if "\n" in gap[0] else " ", text).strip()
    text = _DOTTED().sub(lambda amount: amount[0].replace(".", ""), text)
    return re.sub(r"(?<=\d) and a half", ".5", _SPELLED().sub(_in_digits, text))


def _in_digits(match: re.Match[str]) -> str:
    before = match.string[max(match.start() - 8, 0) : match.start()]
    after = match.string[match.end() : match.end() + 8]
    pronoun = re.search(r"\b(?:no|this|that|the|any|which|each|good) $", before)
    if match[0] == "one" and (pronoun or re.match(r"[ -](?!out of|to |star|point)[a-z]", after)):
        return match[0]
    total = part = 0.0
    for word in re.split(r"[ -]", match[0]):
        if word == "hundred":
            part = (part or 1) * 100
        elif word in _TIMES:
            total, part = total + (part or 1) * _TIMES[word], 0
        elif word in _WORDS:
            if part % 10 or 0 < part % 100 < 20:  # "seven-eight" is a range
                return f"{part:.0f}-{_WORDS[word]}"
            part += _WORDS[word]
    return f"{total + part:.0f}"
