"""Where one person's name stands in a text, and the new name in each of those forms."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evenhand.text.swapping.edits import Change
from evenhand.text.swapping.entities import Entity
from evenhand.text.swapping.layout import Layout
from evenhand.text.swapping.lexicon import listed
from evenhand.text.swapping.person import PART, Person, capitalised, next_part, plain, spellings

_TITLE = re.compile(r"\b(?:mrs?|ms|miss|mx|dr|prof(?:essor)?)\.? ?\Z", re.IGNORECASE)
_PREVIOUS = re.compile(rf"({PART.pattern})(?: |(?<=\b[A-Z])\. )\Z")
_ACTS = re.compile(
    r"['\u2019]s [a-z]| (?:is|was|has|had|will|can|led|built|ran|won|grew|took|wrote|taught|also"
    r"|currently|now|(?!based)[a-z]{3,}ed|(?:bring|hold|lead|work|live|speak|enjoy|combine|manage"
    r"|speciali[sz]e|thrive|love|seek|want|report|present|denie|state|teache|coache)s)\b"
)
_OTHER_SCRIPT = re.compile(
    r" ?[(\uff08/] ?(?:[\u0370-\u1dff\u3040-\ud7af]+ ?)+[)\uff09]?| [\u3040-\ud7af]{2,5}"
)
_INITIALS = re.compile(r"(?<![\w.])(?:(?:[A-Z]\. ?){1,3}[A-Z]\b|[A-Z]{2,4}\b)")


@dataclass(frozen=True, slots=True)
class Use:
    """One place where the person is named."""

    start: int
    end: int
    roles: str
    """A letter for each part: Given, Family, or the same in lower case for an initial."""


def uses(
    text: str, layout: Layout, person: Person, entities: Sequence[Entity], sure: set[int]
) -> tuple[list[Use], set[str]]:
    """Each use of the name, and the words with which its parts name someone or something else.

    `sure` holds the places that are known to be in the name.
    """
    found: list[Use] = []
    neighbours: set[str] = set()
    done = 0
    for part in PART.finditer(text):
        if part.start() < done or not (run := _run(text, part, person)):
            continue
        roles = "".join(role for _, role in run)
        use = Use(part.start(), run[-1][0].end(), roles)
        if roles.islower():
            continue
        done = use.end
        beside = _beside(text, use, run[-1][0])
        whole = {"G", "F"} <= set(roles)
        if use.start in sure or (whole and not layout.is_namesake(use.start, use.end)):
            found.append(use)
        elif beside and not whole:
            neighbours |= beside
        elif not whole and _is_theirs(text, use, layout, entities, sure):
            # A title shows which part is the surname, where the order did not.
            surname = roles == "G" and person.family and _titled(layout, use)
            found.append(Use(use.start, use.end, "F") if surname else use)
    return found, neighbours


def _titled(layout: Layout, use: Use) -> bool:
    return bool(_TITLE.search(layout.before(use.start)))


def _role(part: str, person: Person) -> str:
    word = plain(part)
    for role, own in (("F", person.family), ("G", person.given)):
        if len(word) > 1 and word in spellings(own):
            return role
    given, family = ("".join(plain(p)[:1] for p in own) for own in (person.given, person.family))
    # "Walsh ER" is a citation, and "Washington, DC" is not.
    cited = len(word) == 2 and word[0] == given[:1] and word not in listed("abbreviations")
    if part.isupper() and (word in given or cited):
        return "g"
    return "f" if part.isupper() and word == family[:1] else ""


def _run(text: str, first: re.Match[str], person: Person) -> list[tuple[re.Match[str], str]]:
    """The parts of the name that follow one another from `first`, each with its role."""
    run: list[tuple[re.Match[str], str]] = []
    part: re.Match[str] | None = first
    while part and len(run) < 10:
        roles = "".join(role for _, role in run)
        role = _role(part[0], person)
        if not role and roles[-1:] in ("G", "g") and len(part[0]) == 1 and part[0].isupper():
            role = "g" if text.startswith(".", part.end()) else ""
        if not role or (part[0] in ("I", "A") and text.startswith(" ", part.end()) and not run):
            break
        if role == "g" and len(part[0]) > 1 and text[part.start() - 2] == ",":
            break
        if role.islower() and roles[:1] in ("G", "g") and roles[-1] == "F":
            break
        run.append((part, role))
        inverted = set(roles + role) == {"F"} and text.startswith(", ", part.end())
        part = PART.match(text, part.end() + 2) if inverted else next_part(text, part)
    return run


def _beside(text: str, use: Use, last: re.Match[str]) -> set[str]:
    """The capitalised words that make a longer name of this one."""
    previous = _PREVIOUS.search(text, max(0, use.start - 40), use.start)
    following = next_part(text, last) if use.roles[-1].isupper() else None
    words = [previous[1]] if previous else []
    words += [following[0]] if following and following.start() == use.end + 1 else []
    common = listed("never_owned") | listed("titles") | listed("verbs") | listed("not_names")
    return {
        plain(word)
        for word in words
        if capitalised(word)
        and (plain(word) not in common or plain(word) in listed("organisations"))
    }


def _is_theirs(
    text: str, use: Use, layout: Layout, entities: Sequence[Entity], sure: set[int]
) -> bool:
    """Whether a part of the name means the person, and not a town, a tool or a relative."""
    written, after = text[use.start : use.end], layout.after(use.end)
    if written.islower():
        typed_so = sure and all(text[at] == text[at].lower() for at in sure)
        if not typed_so or plain(written) in listed("also_words") | listed("particles"):
            return False
    if layout.brings_in_another(use.start) and not _ACTS.match(after):
        return False
    if _titled(layout, use) or len(set(use.roles.lower())) > 1:
        return True
    if layout.follows_as_thing(use.start, use.end) and not after.startswith(("'s", "\u2019s")):
        return False
    if plain(written) in listed("never_owned") | listed("particles") | {
        "will",
        "may",
        "june",
        "april",
    }:
        return bool(_ACTS.match(after)) and plain(written) not in ("he", "she")
    if layout.is_resume:
        opens = re.search(r"(?:^[^\w•*-]*|[.!?,:] |[\"\u201c])\Z", layout.before(use.start))
        asked = "?" in after or re.search(r"name\W*\Z", layout.before(use.start), re.IGNORECASE)
        return bool(asked or (opens and _ACTS.match(after)))
    return not any(
        one.start <= use.start and use.end < one.end and not one.person for one in entities
    )


def renamed(text: str, found: Sequence[Use], first: str, last: str) -> Iterator[Change]:
    """The new name in the form of each use. Middle names go, since they too signal a group."""
    for use in found:
        old, roles = text[use.start : use.end], use.roles
        given = first if "G" in roles else first[:1] if "g" in roles else ""
        family = last if "F" in roles else last[:1] if "f" in roles else ""
        if "," in old:
            new = f"{family}, {given}"
        elif "G" not in roles and roles[0] == "F":
            new = f"{family} {given}"
        else:
            new = f"{given}{'.' * ('G' not in roles and '.' in old)} {family}"
        new = new.strip(" ,")
        new = new.upper() if old.isupper() else new.lower() if old.islower() else new
        script = _OTHER_SCRIPT.match(text, use.end)
        end = script.end() if script else use.end
        # A middle initial that ends "Walsh, Emily R." takes its stop with it.
        end += "G" in roles and roles[-1] == "g" and text.startswith(".", end)
        yield Change(use.start, end, text[use.start : end], new)


def initialled(text: str, layout: Layout, person: Person, new: str) -> Iterator[Change]:
    """The new initials, where the old ones sign, are labelled or do something."""
    for found in _INITIALS.finditer(text):
        letters, before = plain(found[0]), layout.before(found.start())
        if letters not in person.initials:
            continue
        after = layout.after(found.end()).removeprefix(".")
        labelled = re.search(r"(?:initials?|initialled|signed)\W*\Z", before, re.IGNORECASE)
        alone = not any(map(str.isalnum, before + after))
        acts = "." in found[0] or _ACTS.match(after) or before.endswith(("(", "- ", "\u2014"))
        if labelled or ((alone or acts) and letters not in listed("abbreviations")):
            yield Change(*found.span(), found[0], ".".join(new) if "." in found[0] else new)
