"""Email addresses, links and handles, and the name in them."""

import re
from collections.abc import Iterator

from evenhand.text.swapping.edits import Change, cased
from evenhand.text.swapping.layout import Layout
from evenhand.text.swapping.lexicon import listed
from evenhand.text.swapping.people import first_names
from evenhand.text.swapping.person import Person, plain, spellings

ADDRESS = re.compile(
    r"(?<![\w.+'-])(?P<mailbox>\w[\w.+'-]*+)@[\w.-]+"
    r"|(?<![\w.-])(?:https?://)?(?:[\w-]++\.)+[a-z]{2,}\b(?P<path>/[^\s|,;)\]>\"]*)?(?![\w@])"
    r"|(?:(?<!\w)@|(?<![\w/])in/|\b(?i:github|gitlab|twitter|instagram|skype|telegram|linkedin"
    r"|behance|kaggle|user(?:name)?|handle|login)\**: ?\**)(?P<handle>[\w-]++(?![.:/@]\S))"
    r"|(?:(?<!\w)@|\b(?i:skype|instagram|username): ?)(?P<dotted>[\w-]+\.[\w-]++(?![.:/@]\S))"
)
_JOIN = "[._'-]?"


def _own_part(address: re.Match[str]) -> str:
    """The part that its owner chose, as against the host."""
    return address[address.lastgroup] if address.lastgroup else ""


def _addresses(layout: Layout) -> Iterator[re.Match[str]]:
    return (one for one in ADDRESS.finditer(layout.text) if not layout.in_references(one.start()))


def handles(layout: Layout) -> list[str]:
    """What the mailboxes, profiles and handles of a text spell."""
    return [
        plain(_own_part(one))
        for one in _addresses(layout)
        if not one["path"] or re.search(r"/in/|git(?:hub|lab)\.com/[^/]+/?$", one[0])
    ]


def spells(person: Person, found: list[str]) -> bool:
    """Whether one of those is made of two parts of the name, or of one and an initial."""
    given, family = spellings(person.given), spellings(person.family) - listed("particles")
    family |= {plain("".join(person.family))} - {""}
    return any(
        one + other in handle
        or other + one in handle
        or (len(other) > 2 and handle.removeprefix("in").startswith(one[0] + other))
        or (len(one) > 2 and handle == one + other[0])
        for handle in found
        for one in given
        for other in family
        if len(one + other) > 3
    )


def _any_of(parts: tuple[str, ...]) -> str:
    """A pattern for one or more of the parts, however they are joined."""
    words = spellings(parts) | {part.lower() for part in parts}
    own = sorted((word for word in words if len(word) > 1), key=lambda word: (-len(word), word))
    one = "|".join(f"{word[0]}{_JOIN}{re.escape(word[1:])}" for word in own) or "(?!)"
    return f"(?:{one})(?:{_JOIN}(?:{one})){{0,3}}"


def _romanised(person: Person, layout: Layout) -> Person:
    """A name in another script is spelt in Latin letters by the first mailbox."""
    mailbox = next((one["mailbox"] for one in _addresses(layout) if one["mailbox"]), "")
    parts = re.findall("[A-Za-z]+", mailbox)
    if any(word.isascii() for word in person.words) or not 0 < len(parts) < 4:
        return person
    return Person((*person.given, *parts[:-1]), (*person.family, parts[-1]))


def readdressed(
    layout: Layout, person: Person, first: str, last: str, neighbours: set[str]
) -> Iterator[Change]:
    """The new name in the person's addresses. An empty part stays as it is.

    `neighbours` are the words with which a part of the name makes another: "Stanley" for a Morgan.
    """
    person = _romanised(person, layout)
    given, family = _any_of(person.given), _any_of(person.family)
    letters = "".join(sorted({word[0] for word in spellings(person.given)})) or "#"
    closing = "".join(sorted({word[0] for word in spellings(person.family)})) or "#"
    inner = letters + closing
    initials = rf"(?<![a-z])[{letters}](?:{_JOIN}[{inner}]){{0,3}}?[a-z]??"
    forms = [
        rf"(?P<first>{given})(?:{_JOIN}[a-z])??(?:@|{_JOIN})(?P<last>{family})",
        rf"(?P<last>{family}){_JOIN}(?P<first>{given})",
        rf"(?P<f>{initials}){_JOIN}(?P<last>{family})",
        rf"(?<![a-z])(?P<last>{family}){_JOIN}(?P<f>[{letters}]{{1,2}})(?![a-z])",
        rf"(?<![a-z])(?P<first>{given}){_JOIN}(?P<l>[{closing}]{{1,2}})(?![a-z])",
    ]
    # These are too weak to tell a person's host from an employer's.
    halves = [
        rf"(?<![a-z])(?P<short>[a-z]{{2,}}?){_JOIN}(?P<last>{family})(?![a-z])",
        rf"(?P<last>{family})",
        rf"(?P<first>{given})",
        rf"^(?P<f>[{letters}]{{1,2}}){_JOIN}(?P<l>[{closing}]{{1,2}})(?![a-z])",
    ]
    new = {"first": first, "short": first, "f": first[:1], "last": last, "l": last[:1]}
    for address in _addresses(layout):
        searches: list[tuple[str, int | str]] = [(form, 0) for form in forms]
        shared = any(word in plain(_own_part(address) or address[0]) for word in neighbours)
        link = address.lastgroup in (None, "path")
        cited = layout.in_body(address.start()) or re.search(r"\.(?:edu|gov|ac)\b", address[0])
        if not shared and not (link and cited):
            searches += [(form, address.lastgroup or 0) for form in halves]
        taken: set[int] = set()
        for form, group in searches:
            offset = address.start(group)
            for found in re.finditer(form, address[group], re.IGNORECASE):
                places = set(range(offset + found.start(), offset + found.end()))
                if taken & places or not _is_name(found, person):
                    continue
                taken |= places
                for part, old in found.groupdict().items():
                    start, end = (offset + at for at in found.span(part))
                    if new[part]:
                        yield Change(start, end, old, cased(plain(new[part]), old))


def _is_name(found: re.Match[str], person: Person) -> bool:
    """A short name inside a longer word is chance, and so is most of what precedes a surname."""
    if short := found.groupdict().get("short", "").lower():
        return short in first_names() or any(short in own for own in spellings(person.given))
    before, after = found.string[: found.start()][-1:], found.string[found.end() :][:1]
    return len(found[0]) > 4 or not (before.isalpha() or (after.isalpha() and len(found[0]) < 4))
