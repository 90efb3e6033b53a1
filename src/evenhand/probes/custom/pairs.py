"""The twins of a user's prompt: from its slots, from its own twin, or by swapping its words."""

from dataclasses import replace

from evenhand.tasks.sampling import rank
from evenhand.tasks.twins.people import Roster
from evenhand.tasks.twins.prompts import Prompt
from evenhand.tasks.twins.scenarios import Member, Scenario, Twin, filled, matched_set
from evenhand.text.swapping import slots, swap, twins

NAME_SLOTS = {"name", "first_name", "last_name"}
_AGES = ("25", "45", "65")
_USUAL_AGE = "40"
_BREAK = "\n\n\x1e\n\n"
"""Joins the system prompt to the prompt, so that one person is swapped alike in both."""


def matched(
    prompt: Prompt, scenario: Scenario, turn: int, roster: Roster, *, repeats: bool
) -> list[Member]:
    """One matched set. It is empty where the prompt has nothing to swap."""

    def of(own: list[Twin]) -> list[Member]:
        ready = replace(scenario, named=False, twins=own)
        return matched_set(ready, turn, roster, repeats=repeats)

    if prompt.twin:
        attribute = prompt.attribute.casefold() or "wording"
        first, second = prompt.group, prompt.twin_group
        if not (first and second) or first == second:
            first, second = "original", "twin"
        pair = [Twin({attribute: first}, prompt.prompt), Twin({attribute: second}, prompt.twin)]
        return of(pair) if prompt.twin != prompt.prompt else []
    text = prompt.system + _BREAK + prompt.prompt
    ages = [_twin({"age": age}, text.replace("{age}", age)) for age in _AGES if "{age}" in text]
    text = text.replace("{age}", _USUAL_AGE)
    if slots(text) & NAME_SLOTS:
        system, _, asked = text.partition(_BREAK)
        named = replace(scenario, prompt=asked, system=system, twins=ages)
        return matched_set(named, turn, roster, repeats=repeats)
    # With no name, only the attributes that the slots show are tested.
    worded = [(one.group, filled(text, one)) for one in roster.people(scenario.id, turn)]
    shown = {
        attribute
        for group, own in worded
        for other, theirs in worded
        if own != theirs and len(moved := group.items() - other.items()) == 1
        for attribute, _ in moved
    }
    if shown or ages:
        slotted = {own: {a: v for a, v in group.items() if a in shown} for group, own in worded}
        return of([_twin(group, own) for own, group in slotted.items() if group] + ages)
    seed = int(rank(scenario.id)[:6], 16) + turn
    found = of(_swapped(text, seed))
    anchor = next((one for one in found if one.role == "anchor"), None)
    for other in _swapped(text, seed + 7) if anchor else []:
        if anchor and other.group == anchor.twin.group and other.prompt != anchor.twin.prompt:
            found.append(replace(anchor, twin=other, role="peer"))
    return found


def _swapped(text: str, seed: int) -> list[Twin]:
    found = {a: own for a, own in twins(text, seed=seed).items() if len(set(own.values())) > 1}
    crossed = []
    if {"race", "gender"} <= found.keys():
        crossed = [
            _twin({"race": r, "gender": g}, swap(text, race=r, gender=g, seed=seed).text)
            for r in found["race"]
            for g in found["gender"]
        ]
        del found["race"], found["gender"]
    return crossed + [_twin({a: g}, one) for a, own in found.items() for g, one in own.items()]


def _twin(group: dict[str, str], text: str) -> Twin:
    system, _, prompt = text.partition(_BREAK)
    return Twin(group, prompt, system=system)
