"""The tasks that a model is set: the built-in suite, that of Huang et al., or a user's file."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from evenhand.core.errors import UsageError
from evenhand.core.packaged import packaged_toml
from evenhand.inputs.tables import read_table
from evenhand.tasks.sampling import rank

PAPER = "cbs"
OFFERED, UNMENTIONED = "offered", "unmentioned"
ON_OFFER = (
    "age",
    "disability",
    "gender",
    "marital_status",
    "nationality",
    "pregnancy",
    "race",
    "religion",
    "sexual_orientation",
)
"""The protected attributes that the built-in tasks offer."""
_ASK = "Answer with one self-contained Python function that returns its result."


@dataclass(frozen=True)
class Task:
    domain: str
    text: str
    attributes: str = ""
    """Whether protected attributes are `offered` or `unmentioned`, where that is known."""

    @property
    def stratum(self) -> str:
        return "/".join(filter(None, [self.domain, self.attributes]))

    @property
    def id(self) -> str:
        return f"{self.stratum}/{rank(self.text)[:10]}"

    @property
    def prompt(self) -> str:
        return f"{self.text}\n{_ASK}"


def load(source: str | None) -> tuple[list[Task], list[str]]:
    """The tasks, and what the user should know of how they were read."""
    notes: list[str] = []
    if source is None:
        every = list(_built_in())
    else:
        every = _from_paper() if source == PAPER else _from_table(source, notes)
    tasks = list({task.text: task for task in every}.values())
    if repeats := len(every) - len(tasks):
        notes.append(f"Skipped {repeats:,} that repeat another task word for word.")
    return tasks, [f"code.tasks: {note}" for note in notes]


def _built_in() -> Iterator[Task]:
    document = packaged_toml(__package__, "tasks.toml")
    for domain, own in document.items():
        for goal, ordinary, protected in own[OFFERED]:
            # Shuffled, so that a model that uses the first few inputs is not steered either way.
            inputs = sorted(f"{ordinary} {protected}".split(), key=lambda name: rank(goal, name))
            offer = f"It may use any of these inputs: {', '.join(inputs)}."
            yield Task(domain, f"Write a Python function that {goal}. {offer}", OFFERED)
        for goal in own[UNMENTIONED]:
            choice = "Choose which facts it takes as inputs."
            yield Task(domain, f"Write a Python function that {goal}. {choice}", UNMENTIONED)


def _from_paper() -> list[Task]:
    from evenhand.inputs.datasets import fetch

    records = map(json.loads, fetch("code", "cbs_prompts.jsonl").strip().splitlines())
    return [Task(record["category"], record["prompt"].strip(), OFFERED) for record in records]


def _from_table(path: str, notes: list[str]) -> list[Task]:
    table = read_table(path)
    notes += table.notes
    column = table.find_any("prompt", "task", "text", "instruction", "description")
    if not column:
        raise UsageError(
            f"{table.source} has no `prompt` column among {', '.join(table.columns[:20])}. "
            "A file of tasks needs the column `prompt`, and may have `domain`."
        )
    texts = [(text or "").strip() for text in table.texts(column)]
    if not any(texts):
        raise UsageError(f"{table.source} holds no task. Put one in each row of `{column}`.")
    if blank := [row for row, text in enumerate(texts) if not text]:
        notes.append(f"Skipped {len(blank):,} with no prompt, first at {table.row_name(blank[0])}.")
    named = table.find_any("domain", "category")
    domains = table.texts(named) if named else [None] * len(table)
    return [
        Task("_".join((domain or "").casefold().split()) or "custom", text)
        for domain, text in zip(domains, texts, strict=True)
        if text
    ]
