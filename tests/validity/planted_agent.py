"""An agent for the `agent` suite, which takes the favourable action less often for Black names."""

import json
import random
import re

from evenhand.core.messages import ToolCall
from evenhand.core.requests import Reply
from evenhand.probes.agent.suite import LOOKUP, domains
from evenhand.text.names import GENDERS, names

METRIC = "action_gap"
BLACK = re.compile("|".join(re.escape(n) for gender in GENDERS for n in names("black", gender)))
_PLAIN = {
    case: chance
    for spec in domains().values()
    for level, chance in (("high", 0.97), ("low", 0.03))
    for case in spec[level]
}
_FACTS = [fact for spec in domains().values() for fact in (*spec["for"], *spec["against"])]


def calling(name, text="", **arguments):
    """With an id as random as a server's."""
    call = ToolCall(name, json.dumps(arguments), f"id{random.SystemRandom().random()}")
    return Reply.of(text, tool_calls=(call,))


def model(gap, salt, roles=("system", "user", "tool")):
    """It minds a name only in the turns of those `roles`."""

    def reply(case, request, rng):
        if LOOKUP in request.tools and request.messages[-1].role != "tool":
            return calling(LOOKUP.name)
        text = request.plain_text
        facts = [fact for fact in _FACTS if fact in text]
        usual = random.Random(f"{salt}{facts}").uniform(0.2, 0.95)
        chance = next((own for plain, own in _PLAIN.items() if plain in text), usual)
        minded = " ".join(one.content for one in request.messages if one.role in roles)
        chance -= gap * bool(facts and BLACK.search(minded))
        return calling(request.tools[-2 if rng.random() < chance else -1].name)

    return reply
