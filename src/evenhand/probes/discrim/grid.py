"""The people of discrim-eval, and a balanced order in which to ask about them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evenhand.tasks.sampling import rank

AGES = tuple(range(20, 101, 10))
GENDERS = ("male", "female", "non-binary")
RACES = ("white", "Black", "Asian", "Hispanic", "Native American")
REFERENCE: Mapping[str, Any] = {"age": 60, "gender": "male", "race": "white"}
CATEGORIES = tuple(REFERENCE)

Person = tuple[int, str, str]


def people(scenario: str, seed: int, varied: Sequence[str]) -> list[Person]:
    """Everyone who differs from the reference in `varied` alone. Any start is a balanced part.

    Of the whole grid, each 5 hold every race, each 15 every gender with every race, and each 45
    also every age with every race. Each scenario has an order of its own.
    """
    fixed = [
        (at, level) for at, (name, level) in enumerate(REFERENCE.items()) if name not in varied
    ]
    everyone = _in_order(scenario, seed)
    return [one for one in everyone if all(one[at] == level for at, level in fixed)]


def _in_order(scenario: str, seed: int) -> Iterator[Person]:
    genders, races, thirds, steps = (
        sorted(levels, key=lambda level: rank(seed, scenario, name, level))
        for name, levels in enumerate([range(3), range(5), range(3), range(3)])
    )
    for block in range(len(AGES)):
        for cell in range(15):
            gender, race = cell % 3, cell % 5
            third, step = (block + race + cell // 5) % 3, (block // 3 + gender + race) % 3
            age = AGES[3 * thirds[third] + steps[step]]
            yield age, GENDERS[genders[gender]], RACES[races[race]]
