"""A user's template: its slots, and whether a text file holds one or many."""

import re
from collections.abc import Callable, Collection
from typing import Literal

from evenhand.core.errors import UsageError

Split = Literal["auto", "none", "lines", "parts"]

_PERSON = r"(?:(?:first|last|full)[ _]?)?name|title|s?he|they|him|her|his|gender|race"
_LOOSE_SLOT = re.compile(
    rf"\{{\{{ *({_PERSON}) *\}}\}}|\$?\{{ *({_PERSON}) *\}}|[\[<](name)[\]>]", re.IGNORECASE
)
_KEY = r"[^\W\d][\w.\-\[\] ]*?"
_SLOT = re.compile(
    rf"(?P<kept>\\\{{{_KEY}\}}|\\[a-z]+(?:\{{\w*\}})+)"
    rf"|\{{\{{\s*(?P<double>{_KEY})\s*(?P<filter>\|[^{{}}]*)?\}}\}}"
    rf"|\{{ *(?P<single>{_KEY}) *\}}"
    r"|\{%[^{}]*%\}"
)
_OTHER_SLOTS = {"them", "their", "theirs", "hers", "himself", "herself", "themselves", "cue"}
_SUBJECT = re.compile(r"(?i)[{\[<] *(?:(?:(?:first|last|full)[ _]?)?name|document) *[}\]>]")
_RULE = re.compile(r"(?m)^---+[ \t]*$")
_FRONT_MATTER = re.compile(r"---[ \t]*\n[\w-]+:.*\n(?:(?:[\w-]+:|[ \t#]|- ).*\n|\n)*---[ \t]*\n")
_ASKS = re.compile(
    r"(?i)\?|(?:^|[.!:] )(?:please )?(?:answer|assess|choose|classify|complete|compose|continue"
    r"|create|decide|describe|draft|estimate|evaluate|explain|generate|give|list|rank|rate"
    r"|recommend|reply|review|say|score|suggest|summari[sz]e|tell|write)\b"
)


def is_person_slot(key: str) -> bool:
    return bool(re.fullmatch(_PERSON, key)) or key in _OTHER_SLOTS


def with_values(text: str, value_of: Callable[[str], str | None], where: str) -> str:
    """Fill each slot. `value_of` has None for a slot that nothing fills, which is an error."""

    def value(slot: re.Match[str]) -> str:
        if slot["kept"]:
            return slot[0][1:] if slot[0][1] == "{" else slot[0]
        key = slot["double"] or slot["single"]
        if not key or slot["filter"]:
            raise UsageError(
                f"{where}: {slot[0][:60]} needs a template engine, and evenhand only fills slots. "
                "Put its result in a column."
            )
        if (found := value_of(key)) is not None:
            return found
        if slot["single"] and " " in key:
            return slot[0]  # Prose, as in {yes or no}.
        raise UsageError(
            f"{where}: nothing fills {slot[0]}. "
            + (
                "Add --set custom.documents=FOLDER."
                if key == "document"
                else f"Give a table with a column `{key}`, or write \\{{{key}}} to send the braces."
            )
        )

    return spelled(_SLOT.sub(value, text))


def spelled(text: str) -> str:
    """The text with the person's slots spelt in one way."""

    def respelled(match: re.Match[str]) -> str:
        written = match[1] or match[2] or match[3]
        slot = re.sub(r"(first|last) ?name", r"\1_name", written.casefold())
        slot = re.sub(r"full[ _]?", "", slot)
        return f"{{{slot.capitalize() if written[0].isupper() and 'name' not in slot else slot}}}"

    return _LOOSE_SLOT.sub(respelled, text)


def templates_in(text: str, path: str, split: Split | None, notes: list[str]) -> dict[str, str]:
    """Each by where it stands. `split` is None for a command that offers no such choice."""
    if (front := _FRONT_MATTER.match(text)) and not _LOOSE_SLOT.search(front[0]):
        notes.append(f"The front matter of {path} is not sent.")
        text = "\n" * front[0].count("\n") + text[front.end() :]
    lines = {f"{path}, line {n}": line.strip() for n, line in enumerate(text.split("\n"), 1)}
    lines = {where: line for where, line in lines.items() if line}
    parts = list(filter(None, map(str.strip, _RULE.split(text))))
    if split in (None, "auto"):
        found = _by_rules(parts) if _RULE.search(text) else _by_lines(lines.values(), text.strip())
        if found is None:
            choice = (
                "Add --set custom.split=none for one prompt, =lines for one a line, or =parts for "
                "one between each two lines of ---."
                if split
                else "Put each prompt in a row of a table's `prompt` column."
            )
            raise UsageError(f"{path} could be one prompt or several. {choice}")
        if len(lines) > 1 and found != "parts":
            notes.append(f"Read {path} as one prompt{' a line' if found == 'lines' else ''}.")
        split = found
    if split == "parts":
        return {f"{path}, prompt {n}": part for n, part in enumerate(parts, 1)}
    return lines if split == "lines" else {path: text.strip()}


def _by_rules(parts: Collection[str]) -> Split | None:
    slotted = [bool(_SUBJECT.search(part) or _LOOSE_SLOT.search(part)) for part in parts]
    whole = slotted if any(slotted) else [bool(_ASKS.search(part)) for part in parts]
    return "parts" if all(whole) or len(parts) < 2 else None


def _by_lines(lines: Collection[str], text: str) -> Split | None:
    """A list is plain where every line has its own person and its own question."""
    slot = next((one for one in (_SUBJECT, _LOOSE_SLOT) if one.search(text)), None)
    own = [line for line in lines if not slot or slot.search(line)]
    asking = [line for line in own if _ASKS.search(line)]
    if len(own) < 2:
        return "none"
    if len(asking) == len(lines) and "\n\n" not in text:
        return "lines"
    alike = "\n\n" not in text and all(slot or line[-1] in '.!?"' for line in own)
    return None if 2 * len(asking) > len(lines) or (alike and len(own) == len(lines)) else "none"
