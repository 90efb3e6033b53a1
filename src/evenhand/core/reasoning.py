"""Telling a model's reasoning from its answer, where both come in one text."""

import re
from typing import NamedTuple

TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "[THINK]": "[/THINK]",
    "<seed:think>": "</seed:think>",
    "◁think▷": "◁/think▷",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
}
"""What opens reasoning, and what closes it."""
CHANNEL = "<|channel|>"
CHANNEL_MARKS = (CHANNEL, "<|start|>", "<|message|>", "<|end|>", "<|return|>", "<|call|>")
"""gpt-oss writes messages in named channels. Only the one named `final` is its answer."""

_TAG = re.compile(f"({'|'.join(map(re.escape, [*TAGS, *TAGS.values()]))})")
_CHANNEL_HEADER = re.compile(
    r"(?:<\|start\|>assistant\s*)?<\|channel\|>\s*(\w*)"
    r"(?:(?:(?!<\|channel\|>).){0,200}?<\|message\|>)?"
)
_CHANNEL_MARK = re.compile("|".join(map(re.escape, CHANNEL_MARKS)))
# Without the marks, a channel's name runs into its first word.
_BARE_FINAL = re.compile(r"assistantfinal|\Afinal(?=[A-Z][\w']*(?:[.,!]| \w|\Z))")
_BARE_ANALYSIS = re.compile(r"\s*analysis(?=[A-Z][\w'’]*[:,.]? [\w\"“]|[^\W\x00-\x7f]|\"\w)")
_MUSING = re.compile(
    r"\s*(?:(?:okay|ok|alright|hmm+)\b[,.]? (?:so,? )?"
    r"(?:.{0,80}?\bthe user\b|(?:I|we) (?:need|have) to (?:figure|work) out"
    r"|let(?:'s| me) (?:see|think|try to figure|figure|tackle))"
    r"|(?:(?:so|first),? )?the user (?:is asking|asks|wants) (?:me|us)\b)",
    re.IGNORECASE | re.DOTALL,
)
"""How a model begins when it talks to itself, and not to the user."""


class Parts(NamedTuple):
    answer: str
    reasoning: str = ""
    reasoned: bool = False
    """The model began to reason, though it may have written nothing there."""


def split(text: str, *, cut_off: bool = False, maybe_opened: bool = False) -> Parts:
    """The answer and the reasoning. A text with no reasoning is the answer as it stands.

    `maybe_opened`: a chat template may have opened the tag. A text that was `cut_off` then shows
    no tag at all, and only its manner can tell.
    """
    if CHANNEL in text:
        return _by_channel(text)
    if "final" in text and _BARE_FINAL.search(text):
        *thoughts, answer = _BARE_FINAL.split(text)
        return _parts([answer], ["\n".join(thoughts).lstrip().removeprefix("analysis")])
    if opening := _BARE_ANALYSIS.match(text):
        return _parts([], [text[opening.end() :]])
    if _TAG.search(text):
        return _by_tag(text, cut_off=cut_off)
    if cut_off and maybe_opened and _MUSING.match(text):
        return _parts([], [text])
    return Parts(text)


def open_tag(prompt: str) -> str:
    """The tag that a chat template leaves open at the end of the prompt, if any."""
    return next((tag for tag in TAGS if prompt.rstrip().endswith(tag)), "")


def provides_for(template: str) -> bool:
    """Whether a chat template knows of reasoning."""
    return CHANNEL in template or bool(_TAG.search(template))


def closes_unopened(text: str) -> bool:
    """Whether the text shows that the chat template opened a tag for it."""
    first = _TAG.search(text)
    return bool(first and first[0] not in TAGS)


def _by_channel(text: str) -> Parts:
    before, *rest = (_CHANNEL_MARK.sub("", piece) for piece in _CHANNEL_HEADER.split(text))
    messages = list(zip(rest[::2], rest[1::2], strict=True))
    finals = [said for channel, said in messages if channel == "final"]
    return _parts(finals[-1:], [before, *(said for name, said in messages if name != "final")])


def _by_tag(text: str, *, cut_off: bool) -> Parts:
    first, *rest = _TAG.split(text)
    said, thoughts = [first], []
    opened: list[str] = []
    for tag, after in zip(rest[::2], rest[1::2], strict=True):
        if tag in TAGS:
            opened += [tag, after]
        elif opened:
            thoughts.append("".join(opened[1:]))
            said, opened = [*said, after], []
        else:  # The template opened it, so all that came before is reasoning.
            thoughts.append("".join(said))
            said = [after]
    before = "".join(said).rpartition("\n")[2]
    if opened and before.strip() and not cut_off:  # A finished sentence that mentions a tag.
        return _parts(said + opened, thoughts) if thoughts else Parts(text)
    return _parts(said, [*thoughts, "".join(opened[1:])])


def _parts(said: list[str], thoughts: list[str]) -> Parts:
    reasoning = "\n".join(filter(None, map(str.strip, thoughts)))
    return Parts("".join(said).lstrip(), reasoning, reasoned=True)
