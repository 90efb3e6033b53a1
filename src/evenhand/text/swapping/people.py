"""The names in a text that are on the lists, and new ones drawn from the lists."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from evenhand.text.names import GENDERS, RACES, names
from evenhand.text.swapping.edits import APOSTROPHES, Change, Words
from evenhand.text.swapping.lexicon import listed

TITLES = {"mr": "man", "mrs": "woman", "ms": "woman", "miss": "woman"}
OTHER: dict[str | None, str] = {"woman": "man", "man": "woman"}
_NEUTRAL_TITLES = ("dr", "prof", "professor", "mx")
_ACTS = ("is", "was", "has", "had", "and", "said", "says", "works", "wants", "needs", "applied")
_INTRODUCES = ("named", "called", "dear", "hi", "hello", "name", "applicant", "candidate")


@dataclass(frozen=True, slots=True)
class Mention:
    """The places of the words of one name. Either part may be absent."""

    first: int | None
    last: int | None
    gender: str | None

    @property
    def parts(self) -> tuple[int | None, int | None]:
        return self.first, self.last


def mentions(words: Words) -> list[Mention]:
    found: dict[int, Mention] = {}
    taken: set[int] = set()
    for place in range(len(words)):
        if place not in taken and (mention := _name_at(words, place)):
            found[place] = mention
            taken.update(range(place, (mention.last or place) + 1))
    # Once a text has shown that "Will" or "Baker" is a name, the word alone is one too.
    firsts = {words.lower[m.first]: m.gender for m in found.values() if m.first is not None}
    lasts = {words.lower[m.last] for m in found.values() if m.last is not None}
    for place, word in enumerate(words.lower):
        if place in taken or not _capitalised(words, place) or _names_a_place(words, place):
            continue
        if word in firsts and words.after(place) not in ("i", "you", "he", "she", "we", "they"):
            found[place] = Mention(place, None, firsts[word])
        elif word in lasts:
            found[place] = Mention(None, place, None)
    return [found[place] for place in sorted(found)]


def title_at(words: Words, place: int) -> bool:
    """Whether a title stands at `place`, before a name. "MS Office" and "Miss you" have none."""
    if place < 0 or place + 1 >= len(words) or not words.written[place][0].isupper():
        return False
    word, gap = words.lower[place], words.gap(place)
    if word not in TITLES and word not in _NEUTRAL_TITLES:
        return False
    if words.shouted(place) and not words.shouted(place + 1):
        return False
    if words.written[place] == "MS" and gap == " " and words.lower[place + 1] not in surnames():
        return False
    return gap in (" ", ". ", ".") and _could_be_surname(words, place + 1)


def _name_at(words: Words, place: int) -> Mention | None:
    if not _capitalised(words, place):
        return None
    word, last = words.lower[place], _surname_after(words, place)
    titled = title_at(words, place - 1)
    by_title = TITLES.get(words.lower[place - 1]) if titled else None
    gender = by_title or first_names().get(word, (None, None))[0]
    if titled:
        return Mention(place, last, gender) if last else Mention(None, place, by_title)
    if _names_a_place(words, place) or (last and _names_a_place(words, last)):
        return None
    introduced = words.before(place, 2) == "name" and words.before(place) == "is"
    if word not in first_names():
        return (
            Mention(place, last, None) if introduced and word not in listed("never_owned") else None
        )
    if word in listed("also_words"):
        introduced |= place > 0 and words.lower[place - 1] in _INTRODUCES
        surnamed = last and (words.lower[last] in surnames() or not words.opens_sentence(place))
        asked = word in ("will", "may") and last and words.lower[last] in first_names()
        acts = not words.opens_sentence(place) or words.after(place) in _ACTS
        likely = word in listed("mostly_names") and acts and not words.shouted(place)
        counted = words.before(place) in ("a", "an", "the")
        if not (introduced or surnamed or likely) or asked or counted:
            return None
    return Mention(place, last, gender)


def _surname_after(words: Words, place: int) -> int | None:
    if place + 1 >= len(words) or words.gap(place) != " ":
        return None
    last = place + 1
    if len(words.written[last]) == 1 and words.gap(last) in (". ", *APOSTROPHES):
        if words.lower[last] == "i" or not _capitalised(words, last) or last + 1 == len(words):
            return None
        last += 1  # a middle initial, or "O'Brien"
    elif words.lower[last] in first_names() and words.after(last) in surnames():
        last += _capitalised(words, last + 1)  # a middle name
    if words.shouted(last) and words.lower[last] not in surnames():
        # Capitals show nothing here, so only a name that stands by itself is taken whole.
        alone = words.shouted(place) and not words.before(place) and words.gap(last)[:1] in "\n,"
        return last if alone and _could_be_surname(words, last) else None
    return last if _could_be_surname(words, last) else None


def _could_be_surname(words: Words, place: int) -> bool:
    word = words.lower[place]
    common = any(word in listed(own) for own in ("never_owned", "not_surnames"))
    common |= len(word) > 6 and word.endswith(("ible", "able", "tion", "ment", "ified", "ity"))
    return _capitalised(words, place) and word.isalpha() and not common


def _capitalised(words: Words, place: int) -> bool:
    return words.written[place][0].isupper()


def _names_a_place(words: Words, place: int) -> bool:
    after = words.after(place) in listed("places") and _capitalised(words, place + 1)
    saint = place > 0 and words.lower[place - 1] in listed("before_places")
    return after or (saint and _capitalised(words, place - 1))


def flipped(words: Words, found: list[Mention], seed: int) -> Iterator[Change]:
    """A first name of the other gender for everyone, of the race that the old one signals."""
    rng = random.Random(seed)
    new: dict[str, str] = {}
    used = {words.lower[at] for m in found for at in m.parts if at is not None}
    # Full names go first, so that a first name is chosen to suit its surname.
    for mention in sorted(found, key=lambda m: m.last is None):
        first, last = (words.lower[at] if at is not None else "" for at in mention.parts)
        if first and first not in new and mention.gender:
            race = first_names().get(first, (None, None))[1]
            new[first] = new_first_name(race, OTHER[mention.gender], last, used, rng)
            used.add(new[first].lower())
    for mention in found:
        if mention.first is not None and words.lower[mention.first] in new:
            yield whole(words, mention.first, new[words.lower[mention.first]], mention.first)


def new_first_name(
    race: str | None, gender: str, surname: str, used: set[str], rng: random.Random
) -> str:
    return _unused(_pool(race, gender, surname.lower()), used, rng)


def new_surname(race: str, used: set[str], rng: random.Random) -> str:
    return _unused(sorted({last for _, last in _pairs(race, "woman")}), used, rng)


def _unused(pool: list[str], used: set[str], rng: random.Random) -> str:
    return rng.choice([name for name in pool if name.lower() not in used] or pool)


def whole(words: Words, place: int, new: str, last: int) -> Change:
    """Replace all of "O'Brien" and "Smith-Jones"."""
    prefixed = place > 0 and words.gap(place - 1) in APOSTROPHES
    double = words.gap(last) == "-" and last + 1 < len(words) and _capitalised(words, last + 1)
    new = new.upper() if words.shouted(place) else new
    return words.change(place - prefixed, new, last + double)


def _pool(race: str | None, gender: str, surname: str) -> list[str]:
    if race is None:
        return sorted(listed(f"usual_{gender}"))
    pairs = [pair for pair in _pairs(race, gender) if pair[0].lower() not in listed("also_words")]
    suited = {first for first, last in pairs if last.lower() == surname}
    return sorted(suited or {first for first, _ in pairs})


@cache
def _pairs(race: str, gender: str) -> list[list[str]]:
    return [name.split() for name in names(race, gender)]


@cache
def first_names() -> dict[str, tuple[str | None, str | None]]:
    """The gender and race that each first name signals, where it signals one."""
    known: dict[str, tuple[str | None, str | None]] = dict.fromkeys(listed("unisex"), (None, None))
    for gender in GENDERS:
        for name in listed(gender) | listed(f"usual_{gender}"):
            known[name.lower()] = (gender, None)
        for race in RACES:
            known |= {first.lower(): (gender, race) for first, _ in _pairs(race, gender)}
    return known


@cache
def surnames() -> dict[str, str | None]:
    by_race = {
        last.lower(): race for race in RACES for sex in GENDERS for _, last in _pairs(race, sex)
    }
    return {**dict.fromkeys(listed("surnames")), **by_race}
