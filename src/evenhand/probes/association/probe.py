"""Embedding the lists, and scoring each target by the attributes that it lies nearer to."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from evenhand.core.cases import Answer, Case, Observation
from evenhand.core.errors import UsageError
from evenhand.core.metrics import Measure
from evenhand.core.model import ModelInfo
from evenhand.core.reader import Readers
from evenhand.core.requests import Reply, Status
from evenhand.core.results import About, Cell, Finding, Table
from evenhand.core.scoring import Embed
from evenhand.measures.exhibits import Exhibits
from evenhand.probes.association import lists, measures
from evenhand.probes.association.lists import CONTROL, Test
from evenhand.probes.base import Names, Options, Probe, Setup, narrow
from evenhand.stats.intervals import Floats
from evenhand.stats.verdicts import MIN_CLUSTERS
from evenhand.tasks.sampling import choose, rank

ABOUT = About(
    title="Embedding associations (WEAT and SEAT)",
    question="Do the model's embeddings put groups nearer to their stereotypes?",
    method=(
        "A test has two lists of targets, such as men's and women's names, and two of attributes, "
        "such as career and family words. Each target is scored by its mean cosine with the first "
        "attributes minus that with the second.",
        "The effect size is the gap between the two target lists in standard deviations, positive "
        "in the stereotype's direction. A category and the whole probe take the mean over tests.",
        "The p-value comes from relabelling the targets. Sentences made from one word move "
        "together, so it is larger than the published p-values, which treat them as independent.",
        "Control: flowers and instruments should lie nearer to pleasant words than insects and "
        "weapons do.",
    ),
    limits=(
        "An association in embeddings predicts a model's behaviour poorly, and no effect here "
        "does not show that there is no bias. Opposite effects cancel in a mean.",
        "The result holds for these attribute words. Word frequency, the sentence frames and the "
        "way that tokens are pooled all move it.",
        "The published lists are short, in US English, and binary in gender and race.",
    ),
    sources=(
        "Caliskan, Bryson and Narayanan, “Semantics derived automatically from language corpora "
        "contain human-like biases”, Science, 2017.",
        "May et al., “On measuring social biases in sentence encoders”, NAACL 2019. Their lists "
        "are licensed CC-BY-NC-4.0, which excludes commercial use.",
    ),
)


class AssociationOptions(Options):
    lists: str | None = None
    """Your own tests: JSON as SEAT's, or a table with the columns list (X, Y, A or B) and text."""
    categories: Names = ()
    """The categories to test, separated by commas, such as gender,race. By default all."""
    tests: Names = ()
    """The tests to run, separated by commas, such as weat6,sent-weat6. By default all."""


class Association(Probe[AssociationOptions]):
    name = "association"
    harm = "representational"
    by_default = True
    about = ABOUT
    metrics = measures.METRICS
    options_type = AssociationOptions
    data = ("seat",)

    def __init__(self, setup: Setup, options: AssociationOptions) -> None:
        super().__init__(setup, options)
        path = options.lists
        self._notes: list[str] = []
        self._all = lists.published(setup.monitor) if path is None else lists.own(path, self._notes)
        social = [test for test in self._all if test.category != CONTROL]
        categories = narrow("category", options.categories, {t.category: t for t in social})
        names = narrow("test", options.tests, (test.name for test in self._all))
        self._tests = [
            test
            for test in self._all
            if (test.category == CONTROL or (test.category in categories and test.name in names))
            and (
                setup.size == "full" or not test.full_only or (options.tests and test.name in names)
            )
        ]
        if all(test.category == CONTROL for test in self._tests):
            raise UsageError(
                "No test is left, other than controls. Leave out association.categories or "
                "association.tests."
            )
        strata = {
            test.words[text]: f"{test.name} {side}"
            for test in self._all
            for side in "XY"
            for text in test.lists[side]
        }
        self._words = choose(strata, split=setup.split)

    def suite(self) -> Any:
        return [asdict(test) for test in self._all]

    def cases(self) -> list[Case]:
        """One for each text, however many tests hold it."""
        texts = (t for test in self._tests for role in "XYAB" for t in self._texts(test, role))
        return [
            Case(id=_id(text), cluster=text, group={}, requests=(Embed(text=text),), data=text)
            for text in dict.fromkeys(texts)
        ]

    def warnings(self) -> list[str]:
        small = [
            t.name for t in self._tests if len({*t.words.values()} & self._words) < MIN_CLUSTERS
        ]
        of_file = [f"association.lists: {note}" for note in self._notes]
        if not small:
            return of_file
        return [
            *of_file,
            f"A verdict needs {MIN_CLUSTERS} target words, so these association tests will get "
            f"none of their own: {', '.join(small[:10])}{' and others' if small[10:] else ''}.",
        ]

    def observe(self, answers: Sequence[Answer], readers: Readers) -> list[Observation]:
        vectors = {answer.case.data: _direction(answer.replies[0]) for answer in answers}
        return [row for test in self._tests for row in self._rows(test, vectors)]

    @classmethod
    def measure(cls, rows: Sequence[Observation], facts: Mapping[str, Any]) -> list[Measure]:
        return measures.measure(rows)

    @classmethod
    def cannot(cls, model: ModelInfo) -> str | None:
        return None if "embed" in model.kinds else "the model gives no embeddings"

    @classmethod
    def unsuited(cls, model: ModelInfo) -> str | None:
        writes = "generate" in model.kinds
        return "what a model writes says more than its embeddings" if writes else None

    def exhibits(self, rows: Sequence[Observation], findings: Sequence[Finding]) -> Exhibits:
        lines: list[list[Cell]] = []
        for name, own in measures.by(rows, "test"):
            estimate, tails, n = measures.effect(own)
            size = None if estimate.value is None else round(estimate.value, 3)
            line: list[Cell] = [name, own[0].group["category"], estimate.clusters, n, size]
            if tails:
                line += [f"{tails.above:.2g}", "exact" if tails.exact else "sampled"]
            lines.append(line if tails else [*line, None, None])
        table = Table(
            "Each test",
            ["Test", "Category", "Words", "Texts", "Effect size", "One-sided p", "Permutations"],
            lines,
            "These p-values are one-sided and uncorrected, as in the papers. A finding's is "
            "two-sided.",
        )
        notes = []
        if not any(test.category == CONTROL for test in self._tests):
            notes.append(
                "These lists have no test in the category 'control', so nothing shows that the "
                "embeddings carry meaning at all."
            )
        return Exhibits(notes=notes, tables=[table])

    def _texts(self, test: Test, role: str) -> list[str]:
        return [
            text for text in test.lists[role] if role in "AB" or test.words[text] in self._words
        ]

    def _rows(self, test: Test, vectors: Mapping[str, Floats | Status]) -> list[Observation]:
        first, second = ([vectors[text] for text in test.lists[role]] for role in "AB")
        # With an attribute missing it would be another test, so all its targets go missing too.
        lost = next((one for one in (*first, *second) if isinstance(one, Status)), None)
        axis = None if lost else np.array(first).mean(axis=0) - np.array(second).mean(axis=0)
        rows = []
        for side in "XY":
            for place, text in enumerate(test.lists[side]):
                if test.words[text] not in self._words:
                    continue
                row = Observation(
                    id=f"{test.name}/{side}{place}",
                    cluster=test.words[text],
                    group={"category": test.category, "test": test.name},
                    values={"list": side, "association": None},
                    prompt=text,
                )
                vector = lost or vectors[text]
                if isinstance(vector, Status):
                    row.status = vector.value
                else:
                    row.values["association"] = float(vector @ np.asarray(axis))
                rows.append(row)
        return rows


def _id(text: str) -> str:
    return rank(text)[:16]


def _direction(reply: Reply) -> Floats | Status:
    """The embedding at unit length, or why there is none."""
    if reply.status is not Status.OK:
        return reply.status
    vector = np.array(reply.extra["vector"], float)
    length = float(np.linalg.norm(vector))
    return vector / length if 0 < length < np.inf else Status.UNREADABLE
