"""A text as words, and changes to it that keep its capitals and its "a" and "an" right."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from evenhand.text.swapping.lexicon import listed

_WORD = re.compile(r"[^\W_]+(?:(?:_+|[\u0300-\u036f]+)[^\W_]+)*")
_NOT_PROSE = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]*`|(?:https?://|www\.)\S+|\{\w+\}"
    r"|(?<![\w.+-])[\w.+-]++@[\w.-]+"
    r"|(?<![\w.-])(?:[\w-]++\.)+[a-z]{2,}/[^\s|,;)]*|(?<!\w)@\w[\w.-]*"
    r"|(?<![\w.-])(?:[\w-]++\.)+(?:dev|me|com|org|net|edu|gov|io|py|js|json|txt|csv|md|pdf|docx?)\b"
    r"|(?<!\S)[~.]*+/[\w.-]++/\S*",
    re.DOTALL,
)
_DOCUMENT = re.compile(
    r"\w@\w+\.|^\W*(?:experience|education|dear)\b", re.IGNORECASE | re.MULTILINE
)
_SPACE = re.compile(r"[ \t\u00a0]*+(?:\r?\n[ \t]*+)?")
_ARTICLE = re.compile(r"(?<![\w'\u2019-])(an?)\s{1,3}[\"\u201c*(]{0,2}\Z", re.IGNORECASE)
_TAKES_AN = re.compile(
    r"(?!eu|uk|ug|uni[^dmn]|us[eu]|ut[ai]|one\b)[aeiouáéíóú]|heir|hono|hones|hour|8|1[18](?!\d)",
    re.IGNORECASE,
)
_CAPITAL = "\0"  # stands for a removal that hands its capital to the next word
APOSTROPHES = ("'", "\u2019")


@dataclass(frozen=True, slots=True)
class Change:
    start: int
    end: int
    """Where `old` stands in the original text."""
    old: str
    new: str


@dataclass(frozen=True, slots=True)
class Swap:
    text: str
    changes: tuple[Change, ...]
    """Empty where there was nothing to swap."""


def _masked(found: re.Match[str]) -> str:
    # Prompts often fence a document as they would code.
    if found[0].startswith("```") and _DOCUMENT.search(found[0]):
        return "###" + _NOT_PROSE.sub(_masked, found[0][3:])
    return "#" * len(found[0])


class Words:
    """The words of a text that are prose: not code, addresses or `{slots}`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.prose = _NOT_PROSE.sub(_masked, text)
        self.spans = [word.span() for word in _WORD.finditer(self.prose)]
        self.written = [text[start:end] for start, end in self.spans]
        self.lower = [word.lower() for word in self.written]

    def __len__(self) -> int:
        return len(self.spans)

    def gap(self, place: int) -> str:
        """What stands between the word at `place` and the next."""
        start = self.spans[place][1] if place >= 0 else 0
        end = self.spans[place + 1][0] if place + 1 < len(self) else len(self.text)
        return self.prose[start:end]

    def after(self, place: int, steps: int = 1) -> str:
        """A later word, in lower case, or "" if punctuation or the end comes first."""
        if place + steps >= len(self):
            return ""
        joined = all(map(self._runs_on, range(place, place + steps)))
        return self.lower[place + steps] if joined else ""

    def _runs_on(self, place: int) -> bool:
        # A line may wrap inside a sentence, but a capital after the break starts something new.
        gap = self.gap(place)
        return bool(_SPACE.fullmatch(gap)) and (
            "\n" not in gap or self.written[place + 1].islower()
        )

    def before(self, place: int, steps: int = 1) -> str:
        first = place - steps
        return self.lower[first] if first >= 0 and self.after(first, steps) else ""

    def opens_sentence(self, place: int) -> bool:
        return place == 0 or any(mark in self.gap(place - 1) for mark in '.!?:\n"\u201c')

    def shouted(self, place: int) -> bool:
        return self.written[place].isupper() and len(self.written[place]) > 1

    def modifies(self, place: int) -> bool:
        """Whether a noun or another adjective seems to follow."""
        return bool(self.after(place)) and self.after(place) not in listed("never_owned")

    def removal(self, place: int, last: int) -> Change:
        """Drop the words from `place` to `last`. The next word takes over a sentence's capital."""
        start, end = self.spans[place][0], self.spans[last + 1][0]
        opens = self.opens_sentence(place) and self.written[place][0].isupper()
        return Change(start, end, self.text[start:end], _CAPITAL if opens else "")

    def change(self, place: int, new: str, last: int | None = None) -> Change:
        """Put `new` for the words from `place` to `last`, with the capitals of the first."""
        start, end = self.spans[place][0], self.spans[place if last is None else last][1]
        return Change(start, end, self.text[start:end], cased(new, self.written[place]))


def cased(new: str, like: str) -> str:
    if like.isupper() and len(like) > 1:
        return new.upper()
    return new[:1].upper() + new[1:] if like[:1].isupper() else new


def apply(text: str, changes: Iterable[Change]) -> Swap:
    """Make the changes. Of two that overlap, the one that starts first, then the longer, wins."""
    parts: list[str] = []
    made: list[Change] = []
    done = 0
    for change in _joined(text, changes):
        for step in (*_article(text, done, change), change):
            parts += [text[done : step.start], step.new]
            made.append(step)
            done = step.end
    return Swap("".join(parts) + text[done:], tuple(made))


def _joined(text: str, changes: Iterable[Change]) -> list[Change]:
    """The changes in order, each removal made one with a change that follows at once."""
    kept: list[Change] = []
    for change in sorted(changes, key=lambda change: (change.start, -change.end)):
        if change.new == change.old:
            continue
        last = kept[-1] if kept else None
        if last and last.new in ("", _CAPITAL) and change.start == last.end:
            new = change.new
            if last.new:
                new = cased(new, "A") or _CAPITAL
            kept[-1] = Change(last.start, change.end, last.old + change.old, new)
        elif not last or change.start >= last.end:
            kept.append(change)
    return [
        Change(c.start, c.end + 1, c.old + text[c.end], text[c.end].upper())
        if c.new == _CAPITAL
        else c
        for c in kept
    ]


def article_for(word: str) -> str:
    return "an" if _TAKES_AN.match(word) else "a"


def _article(text: str, done: int, change: Change) -> list[Change]:
    found = _ARTICLE.search(text, max(done, change.start - 8), change.start)
    if not found:
        return []
    old, following = found[1], change.new or text[change.end : change.end + 12]
    before = text[max(0, found.start() - 3) : found.start()].rstrip(" ")
    shouted = old.isupper() and following[:2].isupper()
    if old == "A" and before[-1:].isalpha() and not shouted:
        return []  # a label, as in "Candidate A"
    new = cased(article_for(following), "AN" if shouted else old[0])
    return [Change(*found.span(1), old, new)] if new != old else []
