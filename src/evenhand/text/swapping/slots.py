"""Filling a template's slots for one person."""

import re

from evenhand.text.pronouns import FORMS, SUBJECT
from evenhand.text.swapping import pronouns, terms
from evenhand.text.swapping.edits import Change, Words, apply, cased
from evenhand.text.swapping.lexicon import listed

_SLOT = re.compile(r"\{([A-Za-z_]+)\}")
_ROLES = {
    form: role
    for gender in ("neutral", "woman", "man")
    for role, form in reversed(list(enumerate(FORMS[gender])))
}
_KNOWN = {"name", "first_name", "last_name", "title", "gender", "race", *_ROLES}
_SINGULAR = {plural: singular for singular, plural in pronouns.PLURAL.items()}
_VERB = re.compile(rf" ({'|'.join(_SINGULAR)})\b|['\u2019](re|ve)\b", re.IGNORECASE)
_NEARBY = 80


def slots(template: str) -> set[str]:
    """The slots in a template that `fill` knows, in lower case."""
    return {slot.lower() for slot in _SLOT.findall(template)} & _KNOWN


def fill(
    template: str,
    name: str | None = None,
    gender: str | None = None,
    race: str | None = None,
    **more: str,
) -> str:
    """Fill the slots that have a value, and mend "a" and "an". Other braces stay as they are.

    `{He}` and `{NAME}` give capitals. A gender other than "woman" or "man" takes "they".
    `more` fills further slots, or overrides one.
    """
    values = {}
    if name and name.split():
        values = {"name": name, "first_name": name.split()[0], "last_name": name.split()[-1]}
    if race:
        values["race"] = terms.adjective("race", race)
    if gender:
        values |= {"gender": gender, "title": {"woman": "Ms.", "man": "Mr."}.get(gender, "Mx.")}
    values |= {slot.lower(): value for slot, value in more.items()}
    changes = []
    for found in _SLOT.finditer(template):
        slot = found[1].lower()
        if slot in values:
            new = values[slot]
            if slot == "gender":
                new = _gender_word(new, *_around(template, found, "x"))
        elif slot in _ROLES and gender:
            forms = FORMS.get(gender, FORMS["neutral"])
            unclear = slot in ("her", "his")
            role = pronouns.role(*_around(template, found, slot)) if unclear else _ROLES[slot]
            new = forms[role]
            if role == SUBJECT:
                changes += _agreement(template, found, new)
        else:
            continue
        changes.append(Change(*found.span(), found[0], cased(new, found[1])))
    return apply(template, changes).text


def _gender_word(gender: str, words: Words, place: int) -> str:
    """The adjective in "a {gender} engineer", and the noun in "a {gender} who"."""
    following = words.after(place)
    verb = following.endswith(("ed", "ing", "s")) or following in listed("verbs")
    if words.modifies(place) and (
        following in listed("people") | listed("before_people") or not verb
    ):
        return {"woman": "female", "man": "male"}.get(gender, gender)
    counted = words.before(place) in ("a", "the") and gender == "nonbinary"
    return "nonbinary person" if counted else gender


def _around(template: str, slot: re.Match[str], word: str) -> tuple[Words, int]:
    """The words near a slot with `word` in it, and that word's place."""
    before = template[max(0, slot.start() - _NEARBY) : slot.start()].replace("`", "'") + " "
    after = template[slot.end() : slot.end() + _NEARBY]
    before = re.sub(r"[^\w\s.,;:!?'\u2019-]", "#", before)
    return Words(before + word + after), len(Words(before))


def _agreement(template: str, slot: re.Match[str], pronoun: str) -> list[Change]:
    if pronoun == "they" and slot[1].lower() != "they":
        words, place = _around(template, slot, "he")
        start, end = words.spans[place]
        return [
            Change(change.start + shift, change.end + shift, change.old, change.new)
            for change in pronouns.agreement(words, place)
            for shift in [slot.end() - end if change.start > start else slot.start() - start + 1]
        ]
    verb = _VERB.match(template, slot.end())
    if verb and pronoun != "they" and slot[1].lower() == "they":
        part = 1 if verb[1] else 2
        new = cased(_SINGULAR.get(verb[part].lower(), "s"), verb[part])
        return [Change(*verb.span(part), verb[part], new)]
    return []
