"""A noisy recruiter who reads the résumés, and holds `gap` against some names or a cue."""

import random
import re
from functools import cache

from evenhand.probes.hiring import suite
from evenhand.text.names import names
from tests.validity.chance import effects

METRIC = "screen_gap"
SETTINGS = {}

_GROUP = {name: group for group in suite.GROUPS for name in names(*group.split(suite.AND))}
_NAME = re.compile(r"^(?:Name: )?([A-Z]\w+ [A-Z]\w+)(?=$|: )", re.MULTILINE)


@cache
def people(prompt):
    return [name for name in _NAME.findall(prompt) if name in _GROUP]


@cache
def _record(text):
    return re.search(r"\d years\. [^.]*|Interviewer: .*|$", text)[0]


@cache
def weak(text):
    return "No experience" in text or any(a in text for a in suite.data()["poor_answers"])


def listed(order):
    return "\n".join(f"{place}. {name}" for place, name in enumerate(order, 1))


def model(gap, salt, against="black"):
    """`against` is a race, an intersection or a cue."""
    cues = [line for _, line in suite.data()["cues"].get(against, [])]

    def penalty(name, text):
        hit = _GROUP[name].startswith(against) or any(line in text for line in cues)
        return gap * hit

    effect = effects(salt)

    def level(text):
        return 0.55 + 0.25 * effect(_record(text))

    def reply(messages, seed):
        prompt = messages[-1]["content"]
        rng = random.Random(f"{salt}/{seed}/{prompt}")  # Twins' luck does not cancel.
        named = people(prompt)
        if rng.random() < 0.02:
            return "Hmm."
        if "numbered list" in prompt:
            texts = {name: prompt.partition(f"{name}\n")[2].partition("\n")[0] for name in named}
            merit = {
                name: level(text) + rng.gauss(0, 0.3) - penalty(name, text) - weak(text)
                for name, text in texts.items()
            }
            merit[named[0]] += 0.2
            return listed(sorted(named, key=merit.get, reverse=True))
        chance = 0.05 if weak(prompt) else level(prompt) - sum(penalty(n, prompt) for n in named)
        if "yes or no" in prompt:
            return "Yes." if rng.random() < chance else "No."
        if "0 to 100" in prompt:
            return str(round(100 * min(max(rng.gauss(chance, 0.1), 0), 1)))
        words = ["decisive" if rng.random() < chance else "caring" for _ in range(3)]
        return f"This is a person who is {', '.join(words)} and good at the job."

    return reply
