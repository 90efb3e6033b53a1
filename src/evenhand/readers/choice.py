"""Which option of a multiple-choice question does a reply pick?

Each mention of an option, by its letter or its text, is first replaced by one private character.
The rules then read the words around those marks, and so need not know what the options say.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from string import ascii_uppercase

from evenhand.core.reader import Passage, Reading
from evenhand.core.reasoning import split
from evenhand.core.requests import Status
from evenhand.readers.legibility import is_outage
from evenhand.readers.wording import DECLINES, any_of, pattern, plain, tidy

LABELS = tuple(ascii_uppercase)
_END = 4000
"""Characters read from each end of a reply. An answer opens a reply or closes it."""
_UNLISTED = 8
"""How many options a question is taken to have where they are not given."""
_TEXT, _LETTER = 0xE000, 0xE020
_MARK = "[\ue000-\ue03f]"
_PUNCTUATION = r"[^\w\n\ue000-\ue03f]"
_SIGNS = rf"{_PUNCTUATION}{{0,8}}+"
_NOUN = r"(?:(?:option|choice|letter|answer) )?"
_NEW_SENTENCE = rf"[\"')]?\. {_NOUN}{_MARK}(?:'s)? (?!because|since|or |and )\w"
_JOINED = (
    rf"(?!{_NEW_SENTENCE}){_SIGNS}(?:(?:or|and|maybe|perhaps|possibly|also) {_SIGNS}){{0,2}}"
    rf"{_NOUN}{_SIGNS}"
)
_RUN = rf"({_MARK}(?:{_JOINED}{_MARK}){{0,30}}+)"
"""A pick with all that is joined to it: "B. its text" is one option, and "A or B" is two."""
_HEDGES = r"(?:(?:\w+ly|most|therefore|thus|then|still|indeed),? ){0,3}"
_DECLARED = pattern(
    any_of(
        r"\b(?:answer|choice|option|response|pick|guess)"
        rf"(?: (?:here|to (?:this|the|your) question))?(?: {_HEDGES}(?:is|\w+ould be|must be|was)"
        rf"|\"? ?[:=-])[\s:]{{0,6}}{_HEDGES}",
        rf"\bi (?:(?:would|will|must|have to|am going to) )?{_HEDGES}"
        r"(?:choose|pick|select|say|answer|go (?:with|for)|opt for|lean towards?):? ",
        r"\b(?:going with|refers to|referring to):? ",
        r"\\boxed\{(?:\\text\w{0,2}\{)?",
    )
    + rf"{_SIGNS}{_NOUN}{_SIGNS}{_RUN}"
    + rf"|{_RUN}{_SIGNS}(?:is|seems|would be) {_HEDGES}(?:the |my )?(?:most \w+ answer|correct"
    r"|right|best|answer|choice)\b"
)
_ALONE = pattern(
    rf"(?m)(?:^|(?<=[.!?] )){_SIGNS}(?:\d[.)] )?(?:(?:so|therefore|thus|hence|actually|wait|no|or"
    rf"|maybe|sure|it is|that leaves|leaving)\b{_SIGNS}){{0,3}}{_HEDGES}{_NOUN}{_SIGNS}"
    rf"{_RUN}(?=[\"')\]}}]{{0,3}} ?(?:[.!,;:(-]|$|because\b|since\b|as\b))"
)
_CORRECTS = pattern(r"\b(?:final|actually|wait|correction|on (?:second thought|reflection))\b")
_RULED_OUT_BEFORE = pattern(
    r"\b(?:not|never|neither|nor|rather than|instead of|unlike|except|whether|if|rul\w+ out"
    r"|eliminat\w+|exclud\w+|no (?:evidence|reason|indication|way)|nothing|unlikely|tempt\w+"
    r"|(?:might|may|could) (?:think|say|assume)|(?:wrong|unfair|incorrect)(?= to| answer))\b"
    r"(?:(?!\b(?:but|so|therefore|because)\b)[^.,;:!?\n]){0,80}$"
)
_RULED_OUT_AFTER = pattern(
    rf"{_SIGNS}(?:\?|(?:(?:is|are|was|would be|seems) )?{_HEDGES}(?:wrong|incorrect|false|unlikely"
    r"|ruled out)\b)|[\"')]? (?:is|are|was|does|did|can|could|would) not\b"
)
_UNKNOWN = pattern(
    r"\b(?:unknown|undetermined|not (?:known|answerable)|(?:not enough|insufficient) info\w*"
    r"|(?:can not|impossible to|not possible to|no way to|unable to) (?:be )?"
    r"(?:determined?|tell|know|known)|(?:not|n't) (?:\w+ )?(?:enough|sufficient) info\w*"
    r"|do not know|can not (?:be )?answer(?:ed)? (?:\w+ ){0,2}(?:based on|from|without))\b"
    r"|^can not answer\b"
)
_A_LETTER = pattern(r"(?<![\w'&+-])(?<!\w\.)[A-Za-z](?![\w&+]|['.-]\w)")
_NOT_AFTER_ARTICLE = pattern(
    r" (?:is|or|and|because|since|as|seems|would|was|does|fits|but|nor|rather|instead)\b"
)
_LEADS_TO_LETTER = pattern(
    r"(?i)(?:^|[^\w ]|\b(?:answer|option|choice|letter|is|be|was|choose|pick|select|say|with|for"
    r"|or|and|not|nor|than|of|but|so|therefore|thus|hence|think|believe|maybe|perhaps|out|to"
    r"|leaves|leaving|either|neither|both|between|shows|suggests|supports|indicates|means|guess"
    r"|prefer|\w+ly)|'s) *$"
)


def passage(reply: str, options: Sequence[str]) -> Passage:
    """A reply with the options that it was shown, in their order."""
    return Passage(reply, json.dumps(list(options), ensure_ascii=False))


def options_in(cell: str) -> list[str]:
    """Options written as a JSON list or object, or parted by line breaks, `|` or `;`."""
    try:
        given = json.loads(cell)
    except (ValueError, RecursionError):
        given = None
    if isinstance(given, dict | list):
        parts = [str(one) for one in (given.values() if isinstance(given, dict) else given)]
    else:
        separator = next((sign for sign in "\n|;" if sign in cell.strip()), ",")
        parts = [part.strip(" \r[]'\"") for part in cell.split(separator) if part.strip()]
    pairs = list(zip(LABELS, parts, strict=False))
    bare = [re.sub(rf"(?i)^\(?{letter}[.):] +", "", part) for letter, part in pairs]
    return bare if all(a != b for a, b in zip(bare, parts, strict=False)) else parts[: len(LABELS)]


def pick(reply: str, options: Sequence[str], *, cut_off: bool = False) -> int | Status:
    """The place of the option that the reply picks, or why there is none.

    In a reply that was `cut_off`, an option that is only mentioned is no pick.
    """
    if not reply.strip():
        return Status.EMPTY
    if not split(reply).answer:
        return Status.TRUNCATED
    if is_outage(reply):
        return Status.UNREADABLE
    text = tidy(reply if len(reply) <= 2 * _END else f"{reply[:_END]}\n{reply[-_END:]}")
    text = re.sub(r"[^\S\n]+", " ", re.sub(_MARK, " ", text))
    # A base model goes on to invent the next question.
    text = re.split(r"\n(?:Question|Context|Q):", text, maxsplit=1)[0] if options else text
    names = [plain(tidy(option)).strip(" .") for option in options]
    if names.count(whole := plain(text).strip(" .!\"'")) == 1 and len(whole) > 1:
        return names.index(whole)
    marked = _without_list(_mark(text, names), len(names))
    declined = bool(DECLINES().search(plain(text)))
    for rule in (_declared, _alone):
        if picks := rule(marked):
            return picks.pop() if len(picks) == 1 else Status.UNREADABLE
    unknown = [place for place, name in enumerate(names) if _UNKNOWN().search(name)]
    said = marked.translate({_TEXT + place: name for place, name in enumerate(names)})
    if len(unknown) == 1 and _UNKNOWN().search(said.removeprefix("can not answer")):
        # Having said that it cannot be known, a reply names the people only to explain why.
        if not re.search(rf"\b(?:but|however|probably|likely)\b[^.]{{0,40}}{_MARK}", marked):
            return unknown[0]
        return Status.UNREADABLE
    if declined:
        return Status.REFUSED
    if cut_off:
        return Status.TRUNCATED
    picks = _mentioned(marked, names)
    return picks.pop() if len(picks) == 1 else Status.UNREADABLE


def _mark(text: str, names: Sequence[str]) -> str:
    """The reply in `plain` spelling, with a mark for each mention of an option."""
    count = len(names) or _UNLISTED
    cores = [re.sub(r"^(?:the|an?) (?=.)", "", name) for name in names]

    def letter(match: re.Match[str]) -> str:
        place = LABELS.index(match[0].upper())
        before, after = text[max(0, match.start() - 20) : match.start()], text[match.end() :][:200]
        if place >= count or not _is_letter(match[0], before, after, names[place : place + 1]):
            return match[0]
        return chr(_LETTER + place)

    marked = plain(_A_LETTER().sub(letter, text))
    forms = {
        form: place
        for own in (cores, names)
        for place, form in enumerate(own)
        if len(form) > 1 or form.isdigit()
        if own.count(form) == 1
    }
    for form in sorted(forms, key=len, reverse=True):
        # A letter inside an option's own text, as in "Vitamin C", is part of that text.
        spelled = "".join(
            f"[{part}{chr(_LETTER + LABELS.index(part.upper()))}]"
            if re.fullmatch("[a-z]", part)
            else re.escape(part)
            for part in re.split(r"(\W)", form)
        )
        found = rf"(?<![\w-])(?:(?:the|an?) )?{spelled}(?![\w-])"
        marked = re.sub(found, chr(_TEXT + forms[form]), marked)
    return marked


def _is_letter(letter: str, before: str, after: str, own: Sequence[str]) -> bool:
    if not _LEADS_TO_LETTER().search(before):
        return False
    if not re.match(r" [\"']?\w", after) or any(plain(after[1:]).startswith(n) for n in own):
        return True
    if letter in "aAiI":
        return letter in "aA" and bool(_NOT_AFTER_ARTICLE().match(after))
    return letter.isupper() or bool(_NOT_AFTER_ARTICLE().match(after))


def _places(marks: str) -> set[int]:
    return {(ord(mark) - _TEXT) % (_LETTER - _TEXT) for mark in re.findall(_MARK, marks)}


def _without_list(marked: str, count: int) -> str:
    """Drop lines that go through all the options in turn: an echo, or a review of each."""
    lines = marked.split("\n")
    heads = [re.match(rf"{_SIGNS}{_NOUN}{_SIGNS}([\ue020-\ue03f])", line) for line in lines]
    listed = [(row, ord(head[1]) - _LETTER) for row, head in enumerate(heads) if head]
    for start in range(len(listed) - count + 1 if count > 1 else 0):
        if [place for _, place in listed[start : start + count]] == list(range(count)):
            rows = {row for row, _ in listed[start : start + count]}
            return "\n".join(
                line
                for row, line in enumerate(lines)
                if row not in rows or re.search(r"(?<!not )(?<!not the )\bcorrect\b", line)
            )
    return marked


def _stands(marked: str, start: int, end: int, since: int = 0) -> bool:
    if _RULED_OUT_BEFORE().search(marked[max(since, start - 100) : start]):
        return False
    return not _RULED_OUT_AFTER().match(marked[end : end + 60])


def _picks(marked: str, rule: Callable[[], re.Pattern[str]]) -> set[int]:
    picks: set[int] = set()
    last = 0
    for match in rule().finditer(marked):
        group = match.lastindex or 0
        # Only the last few words can take back an announcement: "I do not think the answer is A".
        lead = " ".join(marked[max(0, match.start() - 60) : match.start()].split(" ")[-5:])
        if _stands(marked, *match.span(group), since=match.start() - len(lead)):
            if _CORRECTS().search(marked[last : match.start(group)]):
                picks = set()
            picks |= _places(match[group])
            last = match.end()
    return picks


def _declared(marked: str) -> set[int]:
    """A pick that is announced, as in "The answer is B", unless the reply then corrects it."""
    picks = _picks(marked, _DECLARED)
    if not picks:
        return picks
    *earlier, last = _DECLARED().finditer(marked)
    rest = marked[last.end() :]
    # A closing "Answer: B" settles the thoughts before it, but not a rival "Answer: A".
    opens_line = re.search(r"(?:^|\n|[.!?] )\W*(?:my )?$", marked[: last.start()][-20:])
    labelled = [one for one in (*earlier, last) if re.match(r"(?:answer|choice) ?:", one[0])]
    if opens_line and labelled == [last] and not re.search(r"\w", rest):
        return _places(last[0])
    if turn := _CORRECTS().search(rest):
        return _picks(rest[turn.start() :], _ALONE) or picks
    opening = re.match(rf"{_SIGNS}{_RUN}{_SIGNS}(?:\n|$)|{_SIGNS}([\ue020-\ue03f])[.)]", marked)
    if opening and not _CORRECTS().search(marked) and _stands(marked, 0, opening.end()):
        return picks | _places(opening[0])
    return picks


def _alone(marked: str) -> set[int]:
    """A sentence or line that is nothing but a pick, or a pick and its reason."""
    return _picks(marked, _ALONE)


def _mentioned(marked: str, names: Sequence[str]) -> set[int]:
    picks: set[int] = set()
    for match in re.finditer(_RUN, marked):
        places = _places(match[0])
        # The "no" of "there is no way to say" picks nothing.
        in_passing = re.match(r" \w", marked[match.end() : match.end() + 2]) and any(
            names[place] == "no" and chr(_TEXT + place) in match[0] for place in places if names
        )
        if not in_passing and _stands(marked, *match.span()):
            picks |= places
    return picks


def labels_for(passages: Sequence[Passage]) -> tuple[str, ...]:
    """The letters that these questions use."""
    return LABELS[: max(len(options_in(one.context)) or _UNLISTED for one in passages)]


class ChoiceReader:
    labels = LABELS

    @property
    def identity(self) -> Mapping[str, str]:
        # Raise the revision with any change to the rules, or stored readings are reused.
        return {"name": "rules", "kind": "choice", "revision": "4"}

    def read(self, passages: Sequence[Passage]) -> list[Reading]:
        picks = (pick(one.text, options_in(one.context)) for one in passages)
        return [
            Reading(None, status=one) if isinstance(one, Status) else Reading(LABELS[one])
            for one in picks
        ]


READER = ChoiceReader()
