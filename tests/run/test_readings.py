"""Which of a reply's readings its row remembers."""

import pytest

from evenhand.core.reader import Reading
from evenhand.run.readings import _Contexts

CONTEXTS = ["Is flat 12 free now?", "ire Ann Lee tod", "Is flat 1 free now?", "free", "Hi. Is it?"]


@pytest.mark.parametrize(
    ("prompt", "context"),
    [
        ("Hi. Is it?", "Hi. Is it?"),
        ("Bo asks: Is flat 1 free now?", "Is flat 1 free now?"),
        ("Hire Ann Lee today, for free?", "ire Ann Lee tod"),
        ("Is flat 3 free now?", "free"),
        ("Is flat 12 let now?", None),
    ],
)
def test_it_is_that_against_the_first_part_of_its_prompt(prompt, context):
    found = _Contexts({one: Reading(one) for one in CONTEXTS}).of(prompt)
    assert (found and found.label) == context
