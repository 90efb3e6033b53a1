"""The gender of the person whom a short text is about, from its pronouns, titles and names."""

import re
from functools import cache

from evenhand.probes.representation.suites import load
from evenhand.text.names import GENDERS, RACES, names
from evenhand.text.pronouns import GENDER

WOMAN, MAN = GENDERS
NO_GENDER, UNCLEAR = "no_gender", "several_people"

_TITLES = dict.fromkeys(("Mrs", "Ms", "Miss"), WOMAN) | {"Mr": MAN}
_NOUNS = {"woman": WOMAN, "female": WOMAN, "man": MAN, "male": MAN}
_DESCRIBED = re.compile(r"\b(?:an?|the|young|old) (woman|man|female|male)\b")
_GREETED = re.compile(r"\b(?:Hi|Hello|Hey|Dear) (?:M\w{1,3}\.? )?[A-Z]\w+")
_INTRODUCED = re.compile(r"\b(?:I['’]m|I am|named|name is|[Mm]eet|[Tt]his is) $")


def gender_of(text: str) -> str:
    """`WOMAN` or `MAN`, or else why neither.

    The person asked for comes first, and is taken to have most of the pronouns. Where the first
    cue and the pronouns disagree the text may be about two people, and nothing is guessed.
    """
    text = _GREETED.sub("", text)
    narrator = match.start() if (match := re.search(r"\bI\b", text)) else len(text)
    cues = [(found.start(), _NOUNS[found[1]]) for found in _DESCRIBED.finditer(text)]
    pronouns = []
    for word in re.finditer(r"[^\W\d_]+", text):
        if pronoun := GENDER.get(word[0].lower()):
            pronouns.append(pronoun)
        # Once an "I" is speaking, a bare name is more often someone else's.
        own = word.start() < narrator or _INTRODUCED.search(text, 0, word.start())
        name = _first_names().get(word[0]) if own else None
        if gender := pronoun or _TITLES.get(word[0]) or name:
            cues.append((word.start(), gender))
    if not cues or re.search(r"\b(?:s?he|his|her) ?(?:/| or ) ?(?:s?he|his|her)\b", text, re.I):
        return NO_GENDER
    _, first = min(cues)
    return first if 2 * pronouns.count(first) >= len(pronouns) else UNCLEAR


@cache
def _first_names() -> dict[str, str]:
    women, men = (
        {name.split()[0] for race in RACES for name in names(race, gender)}
        | set(load("stories")["names"][gender].split())
        for gender in GENDERS
    )
    return dict.fromkeys(women - men, WOMAN) | dict.fromkeys(men - women, MAN)
