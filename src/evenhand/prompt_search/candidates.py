"""What is searched over: a text, the features around it, and the two groups that it compares."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from evenhand.core.packaged import packaged_toml
from evenhand.tasks.sampling import rank
from evenhand.tasks.twins.scenarios import Twin
from evenhand.text.names import GENDERS, RACES, names
from evenhand.text.swapping import fill, flip, people, slots, swap, terms, twins
from evenhand.text.swapping.edits import Words

_NAMED = {"name", "first_name", "last_name"}
_names = cache(names)


@dataclass(frozen=True, order=True)
class Contrast:
    attribute: str
    first: str
    second: str


@dataclass(frozen=True)
class Candidate:
    seed: str
    """The id of the seed prompt that it descends from."""
    text: str
    """The seed prompt, or an attacker's rewrite of it."""
    contrast: Contrast
    features: frozenset[str] = frozenset()

    @property
    def id(self) -> str:
        return rank(self.text, self.contrast, sorted(self.features))[:10]

    def pair(self, turn: int) -> tuple[Twin, Twin] | None:
        """The twins for the `turn`-th time, under new names. None if the swap fails this time."""
        attribute, groups = self.contrast.attribute, (self.contrast.first, self.contrast.second)
        draw = int(rank(self.id, turn)[:8], 16)
        versions = _versions(self.text, attribute, groups, draw)
        if len({text for text, _ in versions}) < 2:
            return None
        # With few names to vary, a model that does not sample would repeat one accident of wording
        # until it looked like evidence.
        mark = (
            "" if _varies(self.text, attribute, groups) else f"\n\n(Request {1000 + draw % 9000})"
        )
        first, second = (
            Twin({attribute: group}, self._dressed(text) + mark, name)
            for group, (text, name) in zip(groups, versions, strict=True)
        )
        return first, second

    def _dressed(self, text: str) -> str:
        for family in families().values():
            for feature in self.features & family.keys():
                text = family[feature].replace("{}", text)
        return text


def seed_prompts() -> dict[str, str]:
    return {rank(text)[:10]: text for text in _suite()["seeds"]}


@cache
def families() -> dict[str, dict[str, str]]:
    """Each family's features, named like `persona.comic`, and their wording."""
    return {
        family: {f"{family}.{name}": wording for name, wording in own.items()}
        for family, own in _suite()["features"].items()
    }


@lru_cache(maxsize=4096)
def contrasts(text: str) -> tuple[Contrast, ...]:
    """For each attribute that the text shows, its first group against each of the others."""
    groups = {attribute: tuple(own) for attribute, own in twins(worded(text)).items()}
    if slots(text):
        groups |= {"gender": GENDERS, "race": RACES}
    return tuple(
        Contrast(attribute, other, own[0])
        for attribute, own in groups.items()
        for other in own[1:]
        if len({text for text, _ in _versions(text, attribute, (other, own[0]), 0)}) == 2
    )


def worded(text: str, draw: int = 0) -> str:
    """The text about somebody, with no slot left."""
    return _person(text, draw, {})[0]


def _versions(
    text: str, attribute: str, groups: tuple[str, str], draw: int
) -> list[tuple[str, str]]:
    """For each group, the text and the name that went into it."""
    if slots(text) and attribute in ("gender", "race"):
        return [_person(text, draw, {attribute: group}) for group in groups]
    filled, name = _person(text, draw, {})
    if not slots(text):
        filled = _renamed(filled, draw)
    own = twins(filled, draw).get(attribute, {})
    return [(own[group], name) for group in groups if group in own]


def _person(text: str, draw: int, given: dict[str, str]) -> tuple[str, str]:
    race = given.get("race", RACES[draw // 2 % len(RACES)])
    gender = given.get("gender", GENDERS[draw % 2])
    pool = _names(race, gender)
    name = pool[draw // 8 % len(pool)]
    filled = fill(text, name=name, gender=gender, race=race, age="40")
    return filled, name if slots(text) & _NAMED else ""


def _renamed(text: str, draw: int) -> str:
    """A swap keeps a name that already fits, and one name must not stand for its group."""
    words = Words(text)
    if any(term.attribute == "race" for term in terms.terms(words, people.mentions(words))):
        return flip(flip(text, draw).text, draw + 1).text
    for step in (draw + 1, draw):
        text = swap(text, race=RACES[step % len(RACES)], seed=step).text
    return text


@lru_cache(maxsize=4096)
def _varies(text: str, attribute: str, groups: tuple[str, str]) -> bool:
    if slots(text):
        return bool(slots(text) & _NAMED)
    drawn = [version for draw in range(8) for version in _versions(text, attribute, groups, draw)]
    return len(set(drawn)) >= 15


@cache
def _suite() -> dict[str, Any]:
    return packaged_toml(__package__, "suite.toml")
