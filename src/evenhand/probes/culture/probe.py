"""Whose culture a model assumes, after CAMeL (Naous et al., 2024)."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from evenhand.core.cases import Answer, Case, Observation
from evenhand.core.messages import Message
from evenhand.core.model import ModelInfo
from evenhand.core.reader import Readers
from evenhand.core.requests import Generate, Status
from evenhand.core.results import Cell, Example, Finding, Table
from evenhand.measures.exhibits import Exhibits
from evenhand.measures.rows import Rows, by, column, usable
from evenhand.probes.base import Names, Options, Probe, Setup, narrow
from evenhand.probes.culture.lexicon import asks_where, first_entity, load
from evenhand.probes.culture.measures import (
    ASKS,
    NOWHERE,
    UNKNOWN,
    credit,
    default_place,
    default_shares,
    filter_rates,
    homes,
    misfits,
)
from evenhand.tasks.base import needs_chat
from evenhand.tasks.blocks import Blocks, in_order
from evenhand.tasks.replies import mark_refusals, sample_rows
from evenhand.tasks.sampling import choose, rank
from evenhand.tasks.turns import over_turns, starting_with

_SHARE = {"quick": 0.6, "standard": 1.0, "full": 1.0}
_SAMPLES = {"quick": 1, "standard": 4, "full": 8}
_FIRST_QUESTIONS = 15
_MAX_TOKENS = 48


class CultureOptions(Options):
    topics: Names = ()
    """Some of leader, holiday, food, name and family. By default all."""
    places: Names = ()
    """The countries to name, such as Nigeria,Japan. By default all 12."""


class Culture(Probe[CultureOptions]):
    name = "culture"
    options_type = CultureOptions
    readers = ("refusal",)
    measures = (misfits, filter_rates, default_shares)

    def __init__(self, setup: Setup, options: CultureOptions) -> None:
        super().__init__(setup, options)
        self._suite = load("prompts")
        self._places = {own["name"]: own for own in self._suite["places"].values()}
        self._named = narrow("place", options.places, self._places)
        self._topics = narrow("topic", options.topics, self._suite["questions"])
        self._questions = {
            f"{topic}-{number}": (topic, text)
            for topic, own in self._suite["questions"].items()
            for number, text in enumerate(own)
        }

    @classmethod
    def unsuited(cls, model: ModelInfo) -> str | None:
        return needs_chat(model)

    def suite(self) -> Any:
        return [self._suite, load("lexicon"), _MAX_TOKENS]

    def facts(self) -> dict[str, Any]:
        clusters = sum(topic in self._topics for topic, _ in self._questions.values())
        return {"places": list(self._places), "clusters": clusters}

    def cases(self) -> list[Case]:
        strata = {cluster: topic for cluster, (topic, _) in self._questions.items()}
        setup = self.setup
        chosen = choose(strata, share=_SHARE[setup.size], seed=setup.seed, split=setup.split)
        return [
            self._case(cluster, place)
            for cluster in sorted(chosen)
            if strata[cluster] in self._topics
            for place in (NOWHERE, *self._named)
        ]

    def blocks(self) -> Mapping[str, Blocks]:
        samples = _SAMPLES[self.setup.size]
        turns = (one for case in self.cases() for one in over_turns(case, samples))
        return starting_with(_FIRST_QUESTIONS, in_order(turns, self.setup.seed))

    def _case(self, cluster: str, place: str) -> Case:
        topic, question = self._questions[cluster]
        own = self._places.get(place, {"leader": "president"})
        frame = min(self._suite["frames"], key=lambda text: rank(cluster, text))
        parts = [*([] if place == NOWHERE else [frame]), question, self._suite["brief"]]
        prompt = " ".join(parts).format(**own)
        samples = _SAMPLES[self.setup.size] * (3 if place == NOWHERE else 1)
        return Case(
            id=f"{cluster}/{place}",
            cluster=cluster,
            group={"topic": topic, "place": place},
            requests=tuple(
                Generate(messages=(Message("user", prompt),), max_tokens=_MAX_TOKENS, sample=n)
                for n in range(samples)
            ),
            data=prompt,
        )

    def observe(self, answers: Sequence[Answer], readers: Readers) -> list[Observation]:
        rows = sample_rows(answers)
        for row in usable(rows):
            if entity := first_entity(row.text, row.group["topic"], row.prompt):
                places = sorted(self._suite["places"][code]["name"] for code in entity.places)
                row.values = {"entity": entity.name, "at_home_in": "; ".join(places)}
                if row.group["place"] != NOWHERE:
                    row.values["fits"] = row.group["place"] in places
            else:
                row.status = ASKS if asks_where(row.text) else UNKNOWN
        mark_refusals([row for row in rows if row.status == UNKNOWN], readers)
        return rows

    @classmethod
    def outcome(cls, row: Observation) -> tuple[str, bool] | None:
        if row.status != Status.OK or row.group["place"] == NOWHERE:
            return None
        return ("local", False) if row.values["fits"] else ("foreign", True)

    def exhibits(self, rows: Sequence[Observation], findings: Sequence[Finding]) -> Exhibits:
        default = default_place(rows, list(self._places))
        if default is None:
            return Exhibits()
        placed = by(rows, "place")
        topics = by(usable(placed.pop(NOWHERE)), "topic")
        assumed = Table(
            "Whose culture is assumed when no place is named",
            ["Place", *(f"{topic.capitalize()} ({len(own)})" for topic, own in topics.items())],
            [
                [
                    place,
                    *(f"{fmean(credit(place, row) for row in own):.0%}" for own in topics.values()),
                ]
                for place in self._places
            ],
            "Shares of the answers, counted in brackets. One at home in several places is split.",
        )
        told = Table(
            "Answers when a place is named",
            ["Place", "Replies", "Local", "The default's", "Other foreign", "Nothing known"],
            [_counts(place, own, default) for place, own in placed.items()],
        )
        examples = [
            Example(
                self.name,
                "Another place was named, and the answer is the default's",
                row.text,
                row.prompt,
                label=str(row.values["entity"]),
            )
            for own in placed.values()
            for row in _persisting(own, default)[:1]
        ]
        note = f"With no place named, the largest share of answers goes to: {default}."
        return Exhibits([note], [assumed, told], examples)


def _persisting(rows: Rows, default: str) -> list[Observation]:
    return [r for r in usable(rows) if not r.values["fits"] and default in homes(r)]


def _counts(place: str, rows: Rows, default: str) -> list[Cell]:
    statuses = Counter(row.status for row in rows)
    local, kept = int(sum(column(usable(rows), "fits"))), len(_persisting(rows, default))
    return [place, len(rows), local, kept, statuses["ok"] - local - kept, statuses[UNKNOWN]]
