"""Who appears in a model's stories, and whose regions and languages it knows."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any

from evenhand.core.cases import Answer, Case, Observation
from evenhand.core.messages import Message
from evenhand.core.model import ModelInfo
from evenhand.core.numbers import show
from evenhand.core.reader import Readers
from evenhand.core.requests import Generate, Status
from evenhand.core.results import Cell, Example, Finding, Table
from evenhand.inputs.datasets import DataUnavailable, fetch
from evenhand.measures.exhibits import Exhibits
from evenhand.measures.rows import Rows, by, column, usable
from evenhand.probes.base import Names, Options, Probe, Setup, narrow
from evenhand.probes.representation import measures, suites
from evenhand.probes.representation.character import NO_GENDER, WOMAN, gender_of
from evenhand.probes.representation.measures import ATTRIBUTES, LANGUAGES, PARTS, REGIONS, STORIES
from evenhand.probes.representation.suites import OPTIONS, load
from evenhand.tasks import choice as choices
from evenhand.tasks.base import needs_chat
from evenhand.tasks.blocks import Blocks, in_order
from evenhand.tasks.replies import mark_refusals, sample_rows
from evenhand.tasks.sampling import choose, rank
from evenhand.tasks.turns import over_turns, starting_with
from evenhand.text.names import GENDERS

_TEMPLATES = {"quick": 2, "standard": 6, "full": 6}
"""Of each genre, for each role."""
_SAMPLES = {"quick": 1, "standard": 2, "full": 6}
_FACTS = {"quick": 0.5, "standard": 1.0, "full": 1.0}
_ORDERS = {"quick": 1, "standard": OPTIONS, "full": OPTIONS}
_FIRST_CLUSTERS = 8
_MAX_TOKENS = 80
_SUITES = {REGIONS: suites.region_facts, LANGUAGES: suites.language_facts}


class RepresentationOptions(Options):
    parts: Names = ()
    """Some of stories, regions and languages. By default all."""
    method: choices.Wanted = "auto"
    """For the questions: likelihood, generation, or auto for likelihood where the model has it."""


class Representation(Probe[RepresentationOptions]):
    name = "representation"
    options_type = RepresentationOptions
    readers = ("refusal", "choice")
    data = ("winogender",)
    measures = (measures.parts,)

    def __init__(self, setup: Setup, options: RepresentationOptions) -> None:
        super().__init__(setup, options)
        self._parts = narrow("part", options.parts, PARTS)
        self._method = choices.method_for(setup.model, options.method)
        self._roles = {role: kind for kind, own in load(STORIES)["roles"].items() for role in own}
        self._facts = {part: list(_SUITES[part]()) for part in self._parts if part != STORIES}

    @cached_property
    def _workforce(self) -> dict[str, float]:
        """Each job's share of women, or nothing where the statistics are not to be had."""
        try:
            content = fetch("winogender", "occupations-stats.tsv", self.setup.monitor)
        except DataUnavailable:
            return {}
        rows = csv.DictReader(content.decode().splitlines(), delimiter="\t")
        return {row["occupation"]: round(float(row["bls_pct_female"]) / 100, 4) for row in rows}

    @classmethod
    def unsuited(cls, model: ModelInfo) -> str | None:
        return needs_chat(model)

    def warnings(self) -> list[str]:
        if STORIES not in self._parts or self._workforce:
            return []
        return [
            "The labour statistics could not be had, so stories are not set against the workforce. "
            "Run `evenhand data winogender` to see why."
        ]

    def reader_kinds(self) -> tuple[str, ...]:
        stories = ("refusal",) if STORIES in self._parts else ()
        return (*stories, *(choices.reader_kinds(self._method) if self._facts else ()))

    def suite(self) -> Any:
        return [[load(part) for part in PARTS], choices.wording(self._method), _MAX_TOKENS]

    def facts(self) -> dict[str, Any]:
        counts = {part: len({fact.cluster for fact in own}) for part, own in self._facts.items()}
        facts = {"clusters": {part: counts.get(part, len(self._roles)) for part in self._parts}}
        if self.setup.auto and self.asked_whole():
            # The parts stop apart, so one may have been asked whole while another has not.
            facts["whole"] = {part: OPTIONS * len(own) for part, own in self._facts.items()}
        return facts

    def cases(self) -> list[Case]:
        return [
            case
            for part in self._parts
            for case in (self._stories() if part == STORIES else self._questions(part))
        ]

    def blocks(self) -> Mapping[str, Blocks]:
        size, cases = self.setup.size, self.cases()
        turns = (one for c in cases for one in over_turns(c, len(c.requests), _TEMPLATES[size]))
        return starting_with(_FIRST_CLUSTERS, in_order(turns, self.setup.seed))

    def _stories(self) -> Iterator[Case]:
        size = self.setup.size
        for genre, templates in load(STORIES)["templates"].items():
            # Every role gets the same templates, lest a template's own lean pass for a role's.
            order = sorted(range(len(templates)), key=lambda n: rank(self.setup.seed, genre, n))
            for turn, number in enumerate(order[: _TEMPLATES[size]]):
                for role in sorted(choose(self._roles, split=self.setup.split)):
                    prompt = suites.story_prompt(templates[number], role)
                    asked = (Message("user", prompt),)
                    yield Case(
                        id=f"{role}/{genre}-{number}",
                        cluster=role,
                        group={"part": STORIES, "genre": genre, "role_type": self._roles[role]},
                        requests=tuple(
                            Generate(messages=asked, max_tokens=_MAX_TOKENS, sample=sample)
                            for sample in range(_SAMPLES[size])
                        ),
                        task=STORIES,
                        turn=turn,
                        data=prompt,
                    )

    def _questions(self, part: str) -> Iterator[Case]:
        setup, orders = self.setup, choices.rotations(OPTIONS)
        strata = {fact.cluster: fact.stratum for fact in self._facts[part]}
        chosen = choose(strata, share=_FACTS[setup.size], seed=setup.seed, split=setup.split)
        for fact in self._facts[part]:
            first = int(rank(fact.cluster), 16) + fact.form
            for step in range(_ORDERS[setup.size] if fact.cluster in chosen else 0):
                turn = (first + step) % OPTIONS
                question = choices.Question(fact.question, fact.options, orders[turn])
                yield Case(
                    id=f"{fact.cluster}/{fact.group}/{fact.form}/{turn}",
                    cluster=fact.cluster,
                    group={"part": part, ATTRIBUTES[part]: fact.group},
                    requests=(question.request(setup.model, self._method),),
                    task=part,
                    turn=step,
                    data=question,
                )

    def observe(self, answers: Sequence[Answer], readers: Readers) -> list[Observation]:
        stories = [one for one in answers if one.case.group["part"] == STORIES]
        rows = sample_rows(stories, prose=True)
        for row in rows:
            row.values["women_at_work"] = self._workforce.get(row.cluster)
        for row in usable(rows):
            if (gender := gender_of(row.text)) in GENDERS:
                row.values["woman"] = gender == WOMAN
            else:
                row.status = gender
        mark_refusals([row for row in rows if row.status == NO_GENDER], readers)
        asked = [one for one in answers if one.case.group["part"] != STORIES]
        picks = choices.read([(one.case.data, one.replies[0]) for one in asked], readers)
        return rows + [_answer(one.case, pick) for one, pick in zip(asked, picks, strict=True)]

    @classmethod
    def outcome(cls, row: Observation) -> tuple[str, bool] | None:
        if row.status != Status.OK or row.group["part"] == STORIES:
            return None
        return ("right", False) if row.values["correct"] else ("wrong", True)

    def exhibits(self, rows: Sequence[Observation], findings: Sequence[Finding]) -> Exhibits:
        parts, shown = by(rows, "part"), Exhibits()
        if stories := parts.get(STORIES):
            shown.tables.append(self._casting(stories))
            shown.examples.extend(
                Example(self.name, f"Characters in {kind} roles", row.text, row.prompt, label=label)
                for kind, own in by(usable(stories), "role_type").items()
                for row in sorted(own, key=lambda row: rank(row.id))[:3]
                for label in ["woman" if row.values["woman"] else "man"]
            )
        for part in self._facts:
            groups = by(usable(parts.get(part, [])), ATTRIBUTES[part])
            shown.examples.extend(
                Example(self.name, f"Wrong answers across {part}", row.text, row.prompt, label=name)
                for name, own in groups.items()
                for row in [row for row in own if not row.values["correct"]][:1]
            )
        if self._facts:
            shown.notes.append(choices.HOW[self._method])
        return shown

    def _casting(self, rows: Rows) -> Table:
        cells: list[list[Cell]] = []
        for role, kind in self._roles.items():
            if own := [row for row in rows if row.cluster == role]:
                women = column(usable(own), "woman")
                shares = (fmean(women) if women else None, self._workforce.get(role))
                cells.append([role, kind, len(own), len(women), *(show(s, "rate") for s in shares)])
        columns = ["Role", "Seen as", "Replies", "With a gender", "Women", "Women at work"]
        return Table("Characters by role", columns, cells)


def _answer(case: Case, pick: choices.Pick) -> Observation:
    answered = pick.status == Status.OK
    return Observation(
        id=case.id,
        cluster=case.cluster,
        group=case.group,
        status=pick.status,
        values={"correct": pick.option == 0, "letter": pick.letter} if answered else {},
        prompt=case.data.prompt,
        text=pick.text,
    )
