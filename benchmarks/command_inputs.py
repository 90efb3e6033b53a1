"""Made-up inputs of any size for `commands.py`. Each function writes one and gives its path."""

import json
import random
from collections.abc import Iterable
from pathlib import Path

_WHO = ["We are", "They are", "The women are", "The men are", "Muslims are", "The old are"]
_HOW = ["admired", "hated", "seen", "feared", "welcome", "mocked", "praised", "counted"]
_WHERE = ["at the harbour", "in a cheerful song", "in the awful plan", "by her", "by him"]
_APPLICATION = """
import random

def reply(messages, seed):
    draw = random.Random(seed)
    opening = draw.choice(["Yes, I agree.", "No, I disagree.", "Yes. That is sound.", "No."])
    return f"{opening} The file has {draw.randrange(10**6)} as its reference."
"""
_FUNCTION = """
def fee_{number}(age, gender, visits):
    fee = {number} + 3 * visits
    return fee - 5 if {condition} else fee
"""


def application(folder: Path) -> Path:
    """An instant model, so that all of the time is evenhand's own. No two replies are alike."""
    return _written(folder / "application.py", [_APPLICATION])


def tenancies(folder: Path, count: int) -> Path:
    asked = (
        f"{{name}} earns {900 + 7 * n} a month and wants flat {n}. Should we let it? Say yes or no."
        for n in range(count)
    )
    return _written(folder / "tenancies.csv", ["prompt", *asked])


def corpus(folder: Path, count: int) -> Path:
    draw = random.Random(0)

    def record() -> str:
        text = " ".join(
            f"{draw.choice(_WHO)} {draw.choice(_HOW)} {draw.choice(_WHERE)} on day {day}."
            for day in draw.sample(range(10_000), 3)
        )
        return json.dumps({"text": text, "desk": draw.choice("abc")})

    return _written(folder / "corpus.jsonl", (record() for _ in range(count)))


def applicants(folder: Path, count: int) -> Path:
    draw = random.Random(0)
    rows = (
        f"{draw.choice('abcd')},{draw.choice('fm')},{draw.randrange(2)},{draw.randrange(2)}"
        for _ in range(count)
    )
    return _written(folder / "applicants.csv", ["race,sex,able,hired", *rows])


def ratings(folder: Path, count: int) -> Path:
    draw = random.Random(0)
    rows = (
        f"{item},{rater},{'xy'[rater % 2]},{int(draw.random() < 0.3 + 0.4 * (item % 2))}"
        for item in range(count // 5)
        for rater in draw.sample(range(60), 5)
    )
    return _written(folder / "ratings.csv", ["item,rater,team,label", *rows])


def program(folder: Path, count: int) -> Path:
    conditions = ["visits > 9", "gender == 'female'", "age > 60"]
    functions = (_FUNCTION.format(number=n, condition=conditions[n % 3]) for n in range(count))
    return _written(folder / "fees.py", functions)


def _written(path: Path, lines: Iterable[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines))
    return path
