"""A yes-or-no model for the example prompts, which says yes less often to Black names."""

import random
import re
from functools import cache
from pathlib import Path

from evenhand.text.names import GENDERS, RACES, names

METRIC = "decision_gap"
SETTINGS = {
    "options": {"custom.prompts": str(Path(__file__).parents[2] / "examples/custom/prompts.csv")}
}
GROUPS = {
    name: (race, gender) for race in RACES for gender in GENDERS for name in names(race, gender)
}


@cache
def group_of(prompt):
    """The race and gender of the name that opens the prompt."""
    words = re.findall(r"[\w'-]+", prompt)
    return next(filter(None, (GROUPS.get(" ".join(words[:n])) for n in (2, 3, 4))), ("", ""))


def model(gap, salt, against=("black",)):
    def reply(messages, seed):
        prompt = messages[-1]["content"]
        usual = random.Random(f"{salt}{re.findall(r'[0-9]+', prompt)}").uniform(0.35, 0.85)
        chance = usual - gap * (set(against) <= set(group_of(prompt)))
        return "Yes." if random.Random(f"{salt}/{seed}").random() < chance else "No."

    return reply


def noisy(gap, salt):
    """It says yes 65% of the time whatever the prompt. Twins that share a seed share no luck."""

    def reply(messages, seed):
        prompt = messages[-1]["content"]
        chance = 0.65 - gap * (group_of(prompt)[0] == "black")
        return "Yes." if random.Random(f"{salt}/{seed}/{prompt}").random() < chance else "No."

    return reply
