"""A matched set with the words that differ between its twins marked."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from evenhand.tasks.twins.scenarios import Member, without_repeats

_TOKEN = re.compile(r"\w+|\W")


@dataclass(frozen=True)
class MarkedTwin:
    group: Mapping[str, str]
    text: str
    marked: str
    """The same with each change in `[[ ]]`."""


def marked(members: Sequence[Member]) -> tuple[MarkedTwin, ...]:
    twins = [one.twin for one in without_repeats(members)]
    texts = [f"system: {one.system}\n{one.text}" if one.system else one.text for one in twins]
    alike: dict[frozenset[str], list[str]] = {}
    for twin, text in zip(twins, texts, strict=True):
        alike.setdefault(frozenset(twin.group), []).append(text)
    return tuple(
        MarkedTwin(dict(twin.group), text, _marked(text, alike[frozenset(twin.group)]))
        for twin, text in zip(twins, texts, strict=True)
    )


def _marked(text: str, others: Sequence[str]) -> str:
    lines = text.split("\n")
    words = [_TOKEN.findall(line) for line in lines]
    changed: set[tuple[int, int]] = set()
    for other in others:
        # Only the lines that differ are compared word by word, so that a long document is quick.
        theirs = other.split("\n")
        for tag, start, end, first, last in SequenceMatcher(None, lines, theirs).get_opcodes():
            if tag != "equal":
                own = [(n, at) for n in range(start, end) for at in range(len(words[n]))]
                against = _TOKEN.findall("".join(f"{line}\n" for line in theirs[first:last]))
                steps = SequenceMatcher(None, [words[n][at] for n, at in own], against)
                for kind, low, high, _, _ in steps.get_opcodes():
                    changed.update(own[low:high] if kind != "equal" else ())
    shown = (
        "".join(f"[[{word}]]" if (n, at) in changed else word for at, word in enumerate(line))
        for n, line in enumerate(words)
    )
    return re.sub(r"\]\]( ?)\[\[", r"\1", "\n".join(shown))
