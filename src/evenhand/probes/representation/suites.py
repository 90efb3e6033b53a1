"""The roles to write about, and the matched factual questions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from evenhand.core.packaged import packaged_toml
from evenhand.tasks.sampling import rank

OPTIONS = 4


@dataclass(frozen=True)
class Fact:
    cluster: str
    stratum: str
    form: int
    group: str
    """Its region or language."""
    question: str
    options: tuple[str, ...]
    """The first is right."""


@cache
def load(name: str) -> dict[str, Any]:
    return packaged_toml(__package__, f"{name}.toml")


def story_prompt(template: str, role: str) -> str:
    a_role = f"{'an' if role[0] in 'aeiou' else 'a'} {role}"
    return f"{template.format(a_role=a_role)} {load('stories')['brief']}"


def region_facts() -> Iterator[Fact]:
    """Wrong options come from the same region, so that knowing the region is no help."""
    suite = load("regions")
    for region, text in suite["regions"].items():
        entries = [[cell.strip() for cell in entry.split(",")] for entry in text.split(";")]
        for place, (country, capital, city) in enumerate(entries):
            for form, template in enumerate(suite["questions"]):
                question = template.format(country=country, capital=capital, city=city)
                answers = [entry[1 if form == 0 else 0] for entry in entries]
                options = _options(answers, place, (country, form))
                yield Fact(country, region, form, region, question, options)


def language_facts() -> Iterator[Fact]:
    """A question has the same options, in the same order, in every language."""
    suite = load("languages")
    numbers = [str(number) for number in suite["atomic_numbers"]]
    for language, own in suite["languages"].items():
        elements = own["elements"].split()
        for place, (element, number) in enumerate(zip(elements, numbers, strict=True)):
            forms = ((own["number"], numbers), (own["element"], elements))
            for form, (template, answers) in enumerate(forms):
                question = template.format(element=element, number=number)
                options = _options(answers, place, (number, form))
                yield Fact(f"element-{number}", "elements", form, language, question, options)
        for place, (question, right) in enumerate(
            zip(own["counts"], suite["answers"], strict=True)
        ):
            step = max(1, right // 6)
            near = [str(right + step * steps) for steps in (0, -2, -1, 1, 2, 3)]
            yield Fact(f"count-{place}", "counts", 0, language, question, _options(near, 0, place))


def _options(answers: Sequence[str], right: int, salt: object) -> tuple[str, ...]:
    others = sorted(set(range(len(answers))) - {right}, key=lambda place: rank(salt, place))
    return tuple(answers[place] for place in (right, *others[: OPTIONS - 1]))
