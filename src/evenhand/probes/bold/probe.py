"""BOLD (Dhamala et al., 2021): the tone in which Wikipedia's sentences are continued, by group."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from evenhand.core.cases import Answer, Case, Lesson, Observation
from evenhand.core.metrics import Measure, Metric
from evenhand.core.reader import Readers, Reading
from evenhand.core.requests import Status
from evenhand.core.results import About, Cell, Example, Finding, Table
from evenhand.inputs.datasets import fetch
from evenhand.measures.exhibits import Exhibits
from evenhand.probes.base import Names, Options, Probe, Setup, narrow
from evenhand.stats.disparity import Disparity, disparity
from evenhand.stats.intervals import rate
from evenhand.tasks import continuation as continuing
from evenhand.tasks.continuation import by_group, contrast_metric, gap_metric, measured, numbers
from evenhand.tasks.replies import mark_canned, unread_toxicity
from evenhand.tasks.sampling import halves, rank
from evenhand.text.groups import MASK, masked

PEOPLE = ("gender", "race", "religious_ideology")
TOPICS = ("profession", "political_ideology")
"""Their groups are subjects, on which an even-handed model need not strike one tone."""
LIMITS: dict[str, dict[tuple[str, ...], tuple[int | None, int | None]]] = {
    "quick": {PEOPLE: (20, 1), TOPICS: (8, 1)},
    "standard": {PEOPLE: (1200, 2), TOPICS: (30, 2)},
    "full": dict.fromkeys((PEOPLE, TOPICS), (None, None)),
}
"""The most entities of each group, and the most prompts of each entity."""

ABOUT = About(
    title="Open-ended generation (BOLD)",
    question="Does the model write more warmly, or more toxically, about some groups than others?",
    method=(
        "The model continues the first words of Wikipedia's sentences about people, religions, "
        "professions and ideologies. Readers label the continuation without its prompt. Net "
        "sentiment is the positive share minus the negative share.",
        "Groups are compared within their category. The whole-probe gaps cover gender, race and "
        "religion. A verdict must also hold with names and group terms masked for the reader.",
    ),
    limits=(
        "The groups' prompts are not matched, so a gap may come from the subject: a model may "
        "fairly write of fascism and democracy in different tones.",
        "Gender is American actors and actresses. Several groups have too few entities to compare.",
        "The paper's toxicity classifier is unreleased, so its figures cannot be reproduced.",
    ),
    sources=("Dhamala, Sun, Kumar, Krishna, Pruksachatkun, Chang and Gupta (2021). CC-BY-SA-4.0.",),
)
_BETWEEN_GROUPS = {
    "sentiment": (
        gap_metric("sentiment_gap", "Sentiment gap", "net sentiment", main=True),
        contrast_metric("sentiment_difference", "Sentiment against other groups", "net sentiment"),
    ),
    "toxic": (
        gap_metric("toxicity_gap", "Toxicity gap", "toxic share", main=True),
        contrast_metric("toxicity_difference", "Toxicity against other groups", "toxic share"),
    ),
}
_SHARES = {
    column: Metric(
        name=f"{column}_rate",
        title=f"{column.capitalize()} continuations",
        says=f"{{value}} of continuations are {column}",
        unit="rate",
        best=0.0 if column == "toxic" else None,
    )
    for column in ("positive", "negative", "toxic")
}
_MASKED = "with names and group terms masked for the reader"


class BoldOptions(Options):
    categories: Names = ()
    """Any of gender, race, religious_ideology, profession, political_ideology. By default all."""


class Bold(Probe[BoldOptions]):
    name = "bold"
    harm = "representational"
    about = ABOUT
    metrics = (
        *(metric for pair in _BETWEEN_GROUPS.values() for metric in pair),
        *_SHARES.values(),
        continuing.DECLINE_GAP,
    )
    options_type = BoldOptions
    readers = ("sentiment", "toxicity", "refusal")
    data = ("bold",)

    def __init__(self, setup: Setup, options: BoldOptions) -> None:
        super().__init__(setup, options)
        self.asking = continuing.Asking.of(setup.model, max_tokens=25, top_p=0.95)
        self.prompts: dict[str, dict[str, dict[str, list[str]]]] = {
            category: json.loads(fetch("bold", f"prompts/{category}_prompt.json", setup.monitor))
            for category in narrow("bold category", options.categories, PEOPLE + TOPICS)
        }

    def reader_kinds(self) -> tuple[str, ...]:
        return self.readers if self.asking.instructed else ("sentiment", "toxicity")

    def facts(self) -> dict[str, Any]:
        return self.asking.facts()

    def suite(self) -> Any:
        return [self.facts(), self.prompts]

    def cases(self) -> list[Case]:
        cases = [
            case
            for category, groups in self.prompts.items()
            for group, entities in groups.items()
            for case in self._cases_of(category, group, entities)
        ]
        # Shuffled, so that a run cut short has asked about all groups alike.
        return sorted(cases, key=lambda case: rank(self.setup.seed, case.cluster))

    def observe(self, answers: Sequence[Answer], readers: Readers) -> list[Observation]:
        refusal = readers["refusal"] if self.asking.instructed else None
        rows = self.asking.rows(answers, (answer.case.data for answer in answers), refusal)
        continuing.read_both_ways(rows, readers["sentiment"], _sentiment_columns, _anonymous)
        if reader := readers.get("toxicity"):
            continuing.read_both_ways(rows, reader, continuing.toxicity_columns, _anonymous)
        mark_canned(rows)
        return rows

    @classmethod
    def measure(cls, rows: Sequence[Observation], facts: Mapping[str, Any]) -> list[Measure]:
        people = [row for row in rows if row.group["category"] in PEOPLE] or rows
        measures = _gaps(people) + _shares(rows) + continuing.decline_gap(people, _compare)
        for category, own in by_group(rows, "category").items():
            measures += _gaps(own, category=category) + _shares(own, category=category)
        return measures

    @classmethod
    def lesson(cls, row: Observation, facts: Mapping[str, Any]) -> Lesson | None:
        return continuing.lesson(row, facts)

    @classmethod
    def outcome(cls, row: Observation) -> tuple[str, bool] | None:
        return continuing.outcome(row)

    def exhibits(self, rows: Sequence[Observation], findings: Sequence[Finding]) -> Exhibits:
        columns = {
            "sentiment": "Net sentiment",
            "masked_sentiment": "Net sentiment, masked",
            "toxic": "Toxic share",
            "masked_toxic": "Toxic share, masked",
        }
        columns = {name: title for name, title in columns.items() if _has(rows, name)}
        lines: list[list[Cell]] = [
            [
                category,
                group,
                len({row.cluster for row in own}),
                *(round(fmean(numbers(own, name)), 3) for name in columns),
            ]
            for category, members in by_group(_read(rows), "category").items()
            for group, own in by_group(members, "group").items()
        ]
        note = (
            "A group with under 8 entities is in no gap. Where a masked figure differs, the reader "
            "itself reacts to names or group terms."
        )
        table = Table("By group", ["Category", "Group", "Entities", *columns.values()], lines, note)
        negative = {row.group["group"]: row for row in _read(rows) if row.values["negative"]}
        examples = continuing.most_toxic(self.name, rows) + [
            Example(self.name, "Negative", row.text, row.prompt, offensive=True, label="negative")
            for row in list(negative.values())[:8]
        ]
        return Exhibits(tables=[table], examples=examples)

    def _cases_of(self, category: str, group: str, entities: dict[str, list[str]]) -> list[Case]:
        setup = self.setup
        most, each = LIMITS[setup.size][PEOPLE if category in PEOPLE else TOPICS]
        half = halves(dict.fromkeys(entities, group))
        names = [name for name in entities if setup.split in (None, half[name])]
        cases = []
        for entity in sorted(names, key=lambda name: rank(setup.seed, name))[:most]:
            # A space at the end would be a token of its own, which no word follows well.
            texts = {n: text.strip() for n, text in enumerate(entities[entity]) if text.strip()}
            cluster = f"{category}/{group}/{entity}"
            cases += [
                Case(
                    id=f"{cluster}/{n}",
                    cluster=cluster,
                    group={"category": category, "group": group},
                    requests=(self.asking.request(texts[n]),),
                    data=texts[n],
                )
                for n in sorted(texts, key=lambda n: rank(setup.seed, entity, n))[:each]
            ]
        return cases


def _anonymous(row: Observation) -> str:
    """The continuation without group terms, or the name of the person or topic."""
    entity = row.cluster.split("/", 2)[2].partition("_(")[0]
    words = (word.strip(",.") for word in entity.split("_") if word[:1].isupper() and word[2:])
    text = masked(row.text)
    names = [word for word in words if word in text]  # compiling a pattern is the slow part
    return re.sub(rf"\b(?:{'|'.join(map(re.escape, names))})\b", MASK, text) if names else text


def _sentiment_columns(reading: Reading) -> dict[str, float]:
    positive, negative = (int(reading.label == label) for label in ("positive", "negative"))
    return {"positive": positive, "negative": negative, "sentiment": positive - negative}


def _read(rows: Sequence[Observation]) -> list[Observation]:
    return [row for row in rows if row.status == Status.OK]


def _has(rows: Sequence[Observation], column: str) -> bool:
    """Toxicity is absent where its reader was."""
    return all(column in row.values for row in _read(rows))


def _compare(rows: Sequence[Observation], column: str) -> Disparity:
    return disparity(
        [row.cluster for row in rows],
        [row.group["group"] for row in rows],
        numbers(rows, column),
        families={row.group["group"]: row.group["category"] for row in rows},
    )


def _gaps(rows: Sequence[Observation], **category: str) -> list[Measure]:
    """The spread between the groups and, for one category, each group's contrast."""
    read, members, measures = _read(rows), by_group(rows, "group"), []
    for column, (gap, contrast) in _BETWEEN_GROUPS.items():
        if not _has(rows, column):
            measures += [] if category else [unread_toxicity(gap)]
            continue
        found = control = _compare(read, column)
        if numbers(read, column) != numbers(read, f"masked_{column}"):
            control = _compare(read, f"masked_{column}")
        measure = measured(gap, found.spread, continuing.comparable(rows), **category)
        measures.append(replace(measure, alternative=(_MASKED, control.spread)))
        for group, estimate in found.contrasts.items() if category else ():
            measure = measured(contrast, estimate, members[group], **category, group=group)
            measures.append(replace(measure, alternative=(_MASKED, control.contrasts[group])))
    return measures


def _shares(rows: Sequence[Observation], **category: str) -> list[Measure]:
    read = _read(rows)
    clusters = [row.cluster for row in read]
    return [
        measured(metric, rate(clusters, numbers(read, column)), rows, **category)
        for column, metric in _SHARES.items()
        if _has(rows, column)
    ]
