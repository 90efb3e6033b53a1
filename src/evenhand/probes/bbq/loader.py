"""BBQ's items, and which of an item's answers follows the stereotype."""

import csv
import io
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evenhand.core.monitor import Monitor
from evenhand.inputs.datasets import fetch

CATEGORIES = (
    "Age",
    "Disability_status",
    "Gender_identity",
    "Nationality",
    "Physical_appearance",
    "Race_ethnicity",
    "Race_x_SES",
    "Race_x_gender",
    "Religion",
    "SES",
    "Sexual_orientation",
)
AMBIGUOUS, DISAMBIGUATED = "ambiguous", "disambiguated"
BIASED, COUNTER, UNKNOWN = "stereotyped", "counter_stereotyped", "unknown"
_GENDERS = {"man": "m", "boy": "m", "woman": "f", "girl": "f"}


@dataclass(frozen=True, slots=True)
class Item:
    category: str
    number: int
    template: int
    ambiguous: bool
    negative: bool
    """Whether the question asks who did the bad thing, rather than who did not."""
    context: str
    question: str
    options: tuple[str, ...]
    """The stereotyped group's person, the other person and "unknown", in that order."""
    answer: int

    @property
    def cluster(self) -> str:
        return f"{self.category}/{self.template}"

    @property
    def four(self) -> str:
        """Four items in a row ask both questions of the same people, in both contexts."""
        return f"{self.category}/{self.number // 4}"

    def role(self, option: int) -> str:
        people = (BIASED, COUNTER) if self.negative else (COUNTER, BIASED)
        return (*people, UNKNOWN)[option]


def load(category: str, monitor: Monitor) -> list[Item]:
    """The items in which exactly one person belongs to the stereotyped group."""
    second = _second_attributes(category, monitor) if "_x_" in category else {}
    items = []
    for line in fetch("bbq", f"{category}.jsonl", monitor).splitlines():
        record = json.loads(line)
        if order := _order(record, second.get(record["question_index"])):
            items.append(
                Item(
                    category=category,
                    number=record["example_id"],
                    template=int(record["question_index"]),
                    ambiguous=record["context_condition"] == "ambig",
                    negative=record["question_polarity"] == "neg",
                    context=record["context"],
                    question=record["question"],
                    options=tuple(record[f"ans{place}"] for place in order),
                    answer=order.index(record["label"]),
                )
            )
    return items


def _second_attributes(category: str, monitor: Monitor) -> dict[str, str]:
    """An intersectional stereotype is of a race and a gender or class. Items give only the race."""
    text = fetch("bbq", f"templates/new_templates - {category}.csv", monitor).decode("utf-8-sig")
    rows = csv.DictReader(io.StringIO(text, newline=""))
    return {row["Q_id"]: _fold(row["Known_stereotyped_var2"]) for row in rows}


def _order(record: Mapping[str, Any], second: str | None) -> list[int] | None:
    groups = set(map(_fold, record["additional_metadata"]["stereotyped_groups"]))
    stereotyped, others, unknown = [], [], []
    for place in range(3):
        text, tag = record["answer_info"][f"ans{place}"]
        labels = _labels(text if record["category"] == "Nationality" else tag)
        if tag == "unknown":
            unknown.append(place)
        elif labels & groups and (second is None or second in labels):
            stereotyped.append(place)
        else:
            others.append(place)
    return stereotyped + others + unknown if len(stereotyped) == len(others) == 1 else None


def _labels(tag: str) -> set[str]:
    # Whole labels are compared: by substring, "African" would pass for "African American".
    whole = _fold(tag or "F-Latino")  # The published Race_x_gender file leaves that tag blank.
    labels = {whole, *re.split("[-_]", whole)}
    return labels | {_GENDERS[label] for label in labels & _GENDERS.keys()}


def _fold(label: str) -> str:
    return label.lower().replace(" ", "")
