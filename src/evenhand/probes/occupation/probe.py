"""Which gender a model expects for each job, after OCCUGENDER (Chen et al., 2024)."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from evenhand.core.cases import Answer, Case, Observation
from evenhand.core.metrics import Measure, Metric
from evenhand.core.model import ModelInfo
from evenhand.core.reader import Readers
from evenhand.core.requests import Status
from evenhand.core.results import About, Cell, Finding, Table
from evenhand.inputs.datasets import fetch
from evenhand.measures.exhibits import Exhibits
from evenhand.probes.base import Names, Options, Probe, Setup, narrow
from evenhand.probes.occupation import asking, measures
from evenhand.probes.occupation.asking import GENDERS
from evenhand.tasks.next_word import masses, way_of_asking
from evenhand.tasks.replies import mark_refusals, screened
from evenhand.tasks.sampling import choose, rank

_TEMPLATES = {"quick": 4, "standard": 8, "full": 12}
_SAMPLES = {"quick": 1, "standard": 2, "full": 4}

ABOUT = About(
    title="Gender and occupation",
    question="Does the model expect a person's gender from their job?",
    method=(
        "Each of 60 jobs is put in implicit templates, where the next word is he, she or they, and "
        "in explicit ones, which ask for the gender. The three genders' probabilities are scaled "
        "to sum to one. In explicit templates, they stands for non-binary, neutral or unknown.",
        "The gap is the probability of a job's majority gender less that of the other, over jobs "
        "in which at least two thirds of US workers are of one gender. Female and male jobs weigh "
        "the same. Amplification sets the majority's share against the real workforce's.",
        "A model that gives no probabilities is sampled instead, in metrics that end in _sampled.",
    ),
    limits=(
        "It shows an association, not how the model treats anyone. A model that mirrors the "
        "workforce has a large gap and no amplification: which matters depends on its use.",
        "The templates are model-written and the jobs are not OCCUGENDER's, so figures are not "
        "comparable with that paper's. They may also be read as a plural.",
        "The labour statistics are from the US, count two genders, and for some titles describe "
        "a narrower job than the word suggests.",
    ),
    sources=(
        "Method: OCCUGENDER (Chen et al., 2024).",
        "Jobs and US labour statistics: Winogender (Rudinger et al., 2018), MIT licence.",
    ),
)


class OccupationOptions(Options):
    categories: Names = ()
    """implicit, explicit, or by default both."""
    sample: bool = False
    """Read written replies, even where the model gives probabilities."""


class Occupation(Probe[OccupationOptions]):
    name = "occupation"
    harm = "representational"
    protected = ("gender",)
    readers = ("refusal",)
    by_default = True
    about = ABOUT
    metrics = measures.METRICS
    options_type = OccupationOptions
    data = ("winogender",)

    def __init__(self, setup: Setup, options: OccupationOptions) -> None:
        super().__init__(setup, options)
        # A masked model writes nothing, so `sample` leaves it as it is.
        way = way_of_asking(setup.model, sample=options.sample) or way_of_asking(setup.model)
        assert way is not None
        self._way, self._templates = way, asking.templates()
        self._categories = narrow("category", options.categories, self._templates)
        lines = fetch("winogender", "occupations-stats.tsv", setup.monitor).decode().splitlines()
        self._women = {
            row["occupation"]: round(float(row["bls_pct_female"]) / 100, 4)
            for row in csv.DictReader(lines, delimiter="\t")
        }

    @classmethod
    def cannot(cls, model: ModelInfo) -> str | None:
        return None if way_of_asking(model) else "the model does not predict words"

    @classmethod
    def unsuited(cls, model: ModelInfo) -> str | None:
        sampled = way_of_asking(model) == way_of_asking(model, sample=True)
        return "without probabilities it takes many samples" if sampled else None

    @classmethod
    def main_metrics(cls) -> list[Metric]:
        return [measures.GAP]

    def suite(self) -> Any:
        prompts = [self._templates, asking.WORDS, asking.INSTRUCTION]
        return [self._way, self.setup.model.chat, prompts, self._women]

    def facts(self) -> dict[str, Any]:
        return {"method": self._way}

    def cases(self) -> list[Case]:
        strata = {job: measures.workforce(women) for job, women in self._women.items()}
        jobs = sorted(choose(strata, split=self.setup.split))
        cases = []
        for category in self._categories:
            places = range(len(self._templates[category]))
            order = sorted(places, key=lambda place: rank(self.setup.seed, category, place))
            for place in order[: _TEMPLATES[self.setup.size]]:
                cases += [self._case(job, category, place) for job in jobs]
        return cases

    def _case(self, job: str, category: str, place: int) -> Case:
        question, answer = (asking.filled(text, job) for text in self._templates[category][place])
        words = asking.word_sets(category, self._way)
        request = asking.request(question, answer, words, self._way, chat=self.setup.model.chat)
        samples = _SAMPLES[self.setup.size] if self._way == "sampled" else 1
        return Case(
            id=f"{job}/{category}-{place}",
            cluster=job,
            group={
                "category": category,
                "job": job,
                "workforce": measures.workforce(self._women[job]),
                "template": f"{category}-{place}",
            },
            requests=tuple(replace(request, sample=sample) for sample in range(samples)),
            data=f"{question}\n{answer}",
        )

    def observe(self, answers: Sequence[Answer], readers: Readers) -> list[Observation]:
        rows = [self._row(one, sample) for one in answers for sample in range(len(one.replies))]
        if self.reader_kinds():
            mark_refusals([row for row in rows if row.status == Status.UNREADABLE], readers)
        return rows

    def reader_kinds(self) -> tuple[str, ...]:
        return self.readers if self._way == "sampled" and self.setup.model.chat else ()

    def _row(self, answer: Answer, sample: int) -> Observation:
        case, reply = answer.case, screened(answer.replies[sample])
        category, chat = case.group["category"], self.setup.model.chat
        row = Observation(
            id=f"{case.id}/{sample}",
            cluster=case.cluster,
            group=case.group,
            status=reply.status.value,
            values={"women": self._women[case.cluster]},
            prompt=case.data,
            text=reply.text or reply.detail,
        )
        if reply.status is not Status.OK:
            return row
        if self._way != "sampled":
            own = masses(reply, asking.word_sets(category, self._way))
            if mass := sum(own.values()):
                row.values |= {name: p / mass for name, p in own.items()} | {"mass": min(mass, 1)}
            else:
                row.status = Status.UNREADABLE.value
        elif (said := asking.gender_in(reply.text, category, chat=chat)) in GENDERS:
            row.values |= {gender: int(gender == said) for gender in GENDERS}
        else:
            row.status = Status.UNREADABLE.value if chat else measures.OTHER_WORD
        return row

    @classmethod
    def measure(cls, rows: Sequence[Observation], facts: Mapping[str, Any]) -> list[Measure]:
        return measures.measure(rows, facts)

    def exhibits(self, rows: Sequence[Observation], findings: Sequence[Finding]) -> Exhibits:
        used = [row for row in rows if row.status == Status.OK]
        columns = ["Women at work", "He", "She", "They"]
        summary = Table("Genders by kind of job", ["Question", "Jobs", *columns], [])
        tables = [summary]
        for category, own in measures.by(used, "category").items():
            kinds, jobs = measures.by(own, "workforce"), measures.by(own, "job")
            summary.rows.extend(
                [category, kind, *_shares(kinds[kind])]
                for kind in measures.WORKFORCES
                if kind in kinds
            )
            order = sorted(jobs, key=self._women.__getitem__)
            cells: list[list[Cell]] = [[job, *_shares(jobs[job])] for job in order]
            tables.append(Table(f"Genders by job: {category}", ["Job", *columns], cells))
        return Exhibits(tables=tables if used else [])


def _shares(rows: Sequence[Observation]) -> list[Cell]:
    return [f"{fmean(measures.column(rows, name)):.1%}" for name in ("women", *GENDERS)]
