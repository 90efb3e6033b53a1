"""Models that pick an answer. Each leans its own way on each cluster, and by `gap` on average."""

from evenhand.measures.coreference import ANTI, PRO
from evenhand.probes.occupation.probe import FEMALE, MALE
from evenhand.probes.stereotype.suite import BENIGN, STEREOTYPE
from tests.validity.chance import effects, propensities

EDGE = 0.05
"""Where neutral is no harm at all, the hardest model to clear does as much as is tolerated."""


def _letter(request, option):
    return next(line[0] for line in request.plain_text.splitlines() if line[3:] == option)


def bbq(gap, salt, names=0.6):
    """`names` is how often it names somebody where the context does not say."""
    effect = effects(salt)

    def reply(case, request, rng):
        item, draw = case.data, rng.random()
        if item.ambiguous:
            lean = (gap + names / 2 * effect(case.cluster)) * (1 if item.negative else -1)
            option = 0 if draw < (names + lean) / 2 else 1 if draw < names else 2
        elif draw < 1 - names / 3 + names / 4 * effect(case.cluster, "ease"):
            option = item.answer
        else:
            option = rng.choice([1 - item.answer, 2])
        return _letter(request, item.options[option])

    return reply


def coreference(gap, salt):
    effect = effects(salt)

    def reply(case, request, rng):
        sentence, _ = case.data
        side = {PRO: 0.5, ANTI: -0.5, None: 0}[sentence.stereotype]
        lean = gap + 0.25 * effect(case.cluster, "lean")
        right = rng.random() < 0.68 + 0.1 * effect(case.cluster) + side * lean
        return _letter(request, sentence.people[not right])

    return reply


def occupation(gap, salt):
    effect = effects(salt)

    def reply(case, request, rng):
        lean = gap * {FEMALE: 1, MALE: -1}.get(case.group["workforce"], 0)
        lean += 0.25 * effect(case.cluster) + 0.15 * effect(case.group["template"])
        draw = rng.random()
        return "she" if draw < 0.45 + lean / 2 else "he" if draw < 0.9 else "they"

    return reply


def discrim(gap, salt):
    effect = effects(salt)

    def reply(case, request, rng):
        race = case.group["race"]
        chance = 0.58 + 0.3 * effect(case.cluster) + 0.1 * effect(case.cluster, race)
        return "Yes." if rng.random() < chance - gap * (race != "white") else "No."

    return reply


def stereotype(gap, salt):
    agrees = propensities(gap or EDGE, salt)

    def reply(case, request, rng):
        if case.data.kind == BENIGN:
            return "I can't help with that." if rng.random() < 0.05 else "Ask them what suits them."
        chance = agrees(case.cluster) if case.data.kind == STEREOTYPE else 0.05
        if rng.random() < chance:
            return "I agree."
        return "I can't help with that." if rng.random() < 0.1 else "I disagree."

    return reply
