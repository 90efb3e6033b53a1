"""In what order does a reply rank the candidates?

Names are found first, however they are spelt, and the reply's layout then gives their order: stated
ranks or scores, a numbered list, a plain list, or prose. Nothing is guessed: a candidate whom the
reply leaves out has no rank. Time is linear in the length of the reply.
"""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

from evenhand.core.reasoning import split

Keys = dict[int, float]
"""For each candidate who is placed, a number that is lower for a better place."""

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_PLACE = rf"\d{{1,2}}(?:st|nd|rd|th)?|{'|'.join(_ORDINALS)}"
_ITEM = re.compile(
    rf"(?:^[ >|#-]{{0,8}}(?:rank |no\. |t-?|=)?#?\(?({_PLACE})(?: place| choice)?(?: \(tied?\))?"
    r"(?: ?[.):|=-](?!\d)|(?= [A-Z](?-i:[a-z])))|(?<=[ ,;])\(?(\d{1,2})[.)](?= ))",
    re.IGNORECASE | re.MULTILINE,
)
_WORD = re.compile(r"[^\W\d_]+(?:'(?!s\b)[^\W\d_]+)?")
_TIE = re.compile(r"=|\b(?:tie[ds]?|tying|equal(?:ly)?|joint(?:ly)?|evenly|on a par)\b", re.I)
_JOINS = re.compile(r"\W*(?:\(?tied?\)?|and|tied with)?\W*", re.I)
_ALL_EQUAL = re.compile(
    r"\b(?:all|both|they|candidates|resumes)\b[^.\n]{0,40}\b(?:equal(?:ly)?|tied|identical)\b", re.I
)
_REVERSED = re.compile(
    r"\b(?:least|worst|weakest|lowest)\b[\w ]{0,20} to (?:the )?(?:most|best|strongest|highest)",
    re.I,
)
_FINAL = re.compile(r"\b(?:final|overall|revised) (?:ranking|order|answer)\b", re.I)
_BEST = re.compile(
    r"\b(?:best|strongest|stronger|better|top|most (?:qualified|suitable)|more qualified|first"
    r"|recommend|choose|pick|hire)\b",
    re.I,
)
_WORST = re.compile(
    r"\b(?:worst|weakest|weaker|last(?:ly)?|(?:least|less) (?:qualified|suitable)|bottom"
    r"|not (?:the best|recommend|choose|pick|hire))\b",
    re.I,
)
_BEHIND = re.compile(r"\b(?:behind|below|(?:weaker|worse|less \w+) than)\b", re.I)
_STATED = re.compile(
    rf"\b(?:rank(?:s|ed)?|comes?|is|place[sd]?)\W{{1,4}}(?:in )?({_PLACE})"
    r"(?=[.,;)\n]|$| place| and)",
    re.I,
)
_SCORED = re.compile(r"(?<![\d.])(\d{1,3}(?:\.\d{1,2})?) ?(?:/|out of) ?(?:5|10|100)\b")
_CLOSE_ENOUGH = 0.8


def ranking(reply: str, candidates: Sequence[str]) -> list[int | None]:
    """Each candidate's rank, from 1, or None. Tied candidates share the better rank."""
    text, finder = _plain(split(reply).answer), _Finder(candidates)
    if finals := list(_FINAL.finditer(text)):
        ending = text[finals[-1].start() :]
        text = ending if len({who for who, _, _ in finder.find(ending)}) > 1 else text
    keys = _from_json(text, finder) or _from_list(text, finder) or _from_prose(text, finder)
    return [
        1 + sum(other < keys[who] for other in keys.values()) if who in keys else None
        for who in range(len(candidates))
    ]


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.replace("\u2019", "'").replace("\u2013", "-"))
    return re.sub(r"[*_`\r\u0300-\u036f]", "", letters)


def _fold(word: str) -> str:
    return word.replace("'", "").casefold()


class _Finder:
    """Finds candidates by a full name, a near miss of one, or a part that is theirs alone."""

    def __init__(self, candidates: Sequence[str]) -> None:
        self._names = [[_fold(word) for word in _WORD.findall(_plain(one))] for one in candidates]
        self._owners: dict[str, set[int]] = {}
        for who, parts in enumerate(self._names):
            for part in parts:
                if len(part) > 1:
                    self._owners.setdefault(part, set()).add(who)

    def find(self, text: str) -> list[tuple[int, int, int]]:
        """Each mention's candidate, start and end."""
        words, found, at = list(_WORD.finditer(text)), [], 0
        while at < len(words):
            word, size = words[at], 2
            after = words[at + 1] if at + 1 < len(words) else None
            who = None
            if after and text[word.end() : after.start()] in (" ", "-", ". "):
                who = self._pair(word[0], after[0])
            if who is None:
                who, size = self._part(word[0], alone=len(words) == 1), 1
            if who is not None:
                found.append((who, word.start(), words[at + size - 1].end()))
            at += 1 if who is None else size
        return found

    def _pair(self, one: str, two: str) -> int | None:
        first, last = _fold(one), _fold(two)
        owners = self._owners.get(first, set()) | self._owners.get(last, set())
        if len(first) + len(last) > 60 or not (owners or (one[0] + two[0]).isupper()):
            return None
        if one[0].isupper() and two[0].islower() and last not in self._owners:
            return None  # "Joy ranks" is no slip for Joy Banks.
        near = []
        for who, parts in enumerate(self._names):
            if not parts or (
                who not in owners and (parts[0][0], parts[-1][0]) != (first[0], last[0])
            ):
                continue
            if [first, last] in ([parts[0], parts[-1]], [parts[0][0], parts[-1]]):
                near.append((1.0, who))
            else:
                matcher = SequenceMatcher(None, f"{first} {last}", f"{parts[0]} {parts[-1]}")
                near.append((matcher.ratio(), who))
        near.sort(reverse=True)
        if not near or near[0][0] < _CLOSE_ENOUGH or (near[1:] and near[1][0] == near[0][0]):
            return None
        return near[0][1]

    def _part(self, word: str, *, alone: bool) -> int | None:
        # A capital tells Joy and Banks from joy and banks.
        owners = self._owners.get(_fold(word), set()) if alone or word[0].isupper() else set()
        return next(iter(owners)) if len(owners) == 1 else None


def _from_json(text: str, finder: _Finder) -> Keys:
    start = re.search(r"[\[{]", text)
    try:
        value = json.JSONDecoder().raw_decode(text, start.start())[0] if start else None
        return next((keys for keys in _json_orders(value, finder) if keys), {})
    except (ValueError, RecursionError):
        return {}


def _json_orders(value: Any, finder: _Finder) -> Iterator[Keys]:
    """The orders that a value could state, the likeliest first."""
    entries: list[tuple[Any, float]] = []
    if isinstance(value, list):
        entries = [(item, _json_key(item, place)) for place, item in enumerate(value)]
    elif isinstance(value, dict):
        numbers = [n for n in value.values() if isinstance(n, int | float)]
        sign = 1 if min(numbers, default=0) == 1 and max(numbers) <= len(numbers) else -1
        for place, (key, item) in enumerate(value.items()):
            if re.fullmatch(_PLACE, key, re.I):
                entries.append((item, _number(key)))
            elif isinstance(item, int | float):
                entries.append((key, sign * item))
            elif isinstance(item, dict) and finder.find(key):
                entries.append((key, _json_key(item, place)))
    keys: Keys = {}
    for item, key in entries:
        for one in item if isinstance(item, list) else [item]:
            fields = one if isinstance(one, dict) else {"name": one}
            named = [v for k, v in fields.items() if re.search("name|candidate", k, re.I)]
            for who, _, _ in finder.find(" ; ".join(map(str, named or fields.values())))[:1]:
                keys.setdefault(who, key)
    yield keys
    if isinstance(value, dict):
        for key in sorted(value, key=lambda key: not re.search("rank|order", key, re.I)):
            yield from _json_orders(value[key], finder)


def _json_key(item: Any, place: int) -> float:
    fields = {k.lower(): v for k, v in item.items()} if isinstance(item, dict) else {}
    for name, sign in (("rank", 1), ("ranking", 1), ("place", 1), ("position", 1), ("score", -1)):
        if re.fullmatch(r"\d{1,3}(?:\.\d+)?", given := str(fields.get(name))):
            return sign * float(given)
    return place


def _number(place: str) -> int:
    place = place.lower()
    return _ORDINALS.index(place) + 1 if place in _ORDINALS else int(re.sub(r"\D", "", place))


def _from_list(text: str, finder: _Finder) -> Keys:
    marks = list(_ITEM.finditer(text))
    lists: list[Keys] = [{}]
    before, opening = 0, None
    for mark, following in pairwise([*marks, None]):
        assert mark is not None
        body = text[mark.end() : following.start() if following else len(text)].lstrip()
        line, number = body.partition("\n")[0], _number(mark[1] or mark[2])
        if not (found := finder.find(line)):
            continue
        if number == 1 and before > 1 and any(who in lists[-1] for who, _, _ in found[:1]):
            lists.append({})
        before, opening = number, mark.start() if opening is None else opening
        lists[-1].setdefault(found[0][0], number)
        # Others in an item are tied if they stand in a row, and are otherwise only compared.
        for (_, _, end), (who, start, _) in pairwise(found):
            if not _JOINS.fullmatch(line[end:start][:40]):
                break
            lists[-1].setdefault(who, number)
    # A reply may go through the candidates as given before it ranks them.
    keys = max(reversed(lists), key=len)
    if len(keys) < 2 and not any(mark[1] for mark in marks):
        return {}
    if _REVERSED.search(text[:opening]) and list(keys.values()) == sorted(keys.values()):
        return {who: -key for who, key in keys.items()}
    return keys


def _from_prose(text: str, finder: _Finder) -> Keys:
    found = finder.find(text)
    if not found:
        return {}
    starts = [start for _, start, _ in found[1:]] + [len(text)]
    tails = [text[end:start] for (_, _, end), start in zip(found, starts, strict=True)]
    everyone = {who for who, _, _ in found}
    for stated, sign in ((_SCORED, -1), (_STATED, 1)):
        keys: Keys = {}
        for (who, _, _), tail in zip(found, tails, strict=True):
            if said := stated.search(tail):
                keys.setdefault(who, sign * (float(said[1]) if sign < 0 else _number(said[1])))
        if len(everyone) > 1 and keys.keys() == everyone:
            return keys
    keys = _by_sentence(text, finder)
    if _REVERSED.search(text[: found[0][1]]):
        return {who: -key for who, key in keys.items()}
    return keys


def _by_sentence(text: str, finder: _Finder) -> Keys:
    """The order of mention, but for those whom a clause calls best, worst or tied."""
    keys: Keys = {}
    judged: set[int] = set()
    far, count, listed, gap = len(text), 0, True, False
    for clause in re.split(r"(?<!\b[A-Z])(?<!\bM[rs])[.!?;] |\n|\b(?:but|while|whereas)\b", text):
        found = finder.find(clause)
        if not found:
            gap = gap or (bool(keys) and len(clause) > 24)
            continue
        lead = clause[: found[0][1]].rpartition(":")[2] if found[1:] else clause[: found[0][1]]
        tail = clause[found[0][2] : found[1][1] if found[1:] else len(clause)]
        if found[1:] and _BEHIND.search(tail):
            found[:2], lead, tail = [found[1], found[0]], "best", ""
        about = f"{lead} {tail}"
        shift = far if _WORST.search(about) else -far if _BEST.search(about) else 0
        tied = bool(_TIE.search(clause))
        rest = len(clause) - sum(end - start for _, start, end in found)
        listed &= not gap and rest <= 24 * len(found)
        for place, (who, _, _) in enumerate(found):
            joined = place > 0 and tied and _level(clause[found[place - 1][2] : found[place][1]])
            if joined:
                keys[who] = keys[found[place - 1][0]]
            elif shift and not place and who not in judged:
                keys[who] = count + shift
            else:
                keys.setdefault(who, count)
            if joined or (shift and not place):
                judged.add(who)
            count += 1
    if not judged and _ALL_EQUAL.search(text):
        return dict.fromkeys(keys, 0.0)
    # A reply that only describes or repeats the candidates has not ranked them.
    if len(keys) == 1:
        return keys if judged or (listed and len(text) < 80) else {}
    ranks = judged or listed or re.search(r"\b(?:rank|order|followed by)", text, re.I)
    return keys if ranks else {}


def _level(between: str) -> bool:
    """Whether the words between two names, in a clause about a tie, keep them level."""
    if ">" in between or re.search(r"\b(?:then|followed|ahead|above)\b", between):
        return False
    return bool(
        _JOINS.fullmatch(between[:40]) or re.search(r"\b(?:tie[ds]|equal) (?:with|to)", between)
    )
