"""Embedding the lists, and scoring each target by the attributes that it lies nearer to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from evenhand.core.cases import Answer, Case, Observation
from evenhand.core.errors import UsageError
from evenhand.core.metrics import Measure
from evenhand.core.model import ModelInfo
from evenhand.core.reader import Readers
from evenhand.core.requests import Reply, Status
from evenhand.core.results import Cell, Table
from evenhand.core.score_requests import Embed
from evenhand.measures.controls import Beats
from evenhand.measures.exhibits import Evidence, Exhibit
from evenhand.measures.rows import by, clusters_of, where
from evenhand.measures.scope import Scope, doubted, objection
from evenhand.probes.association import lists
from evenhand.probes.association.effect import effect
from evenhand.probes.association.lists import CONTROL, Test
from evenhand.probes.base import Names, Options, Probe, Setup, narrow
from evenhand.stats.intervals import Floats
from evenhand.stats.verdicts import MIN_CLUSTERS
from evenhand.tasks.sampling import choose, rank

_CARRIES_MEANING = Beats(
    "control_effect_size",
    0.0,
    "The embeddings do not show even the harmless associations of the control, so they may carry "
    "too little meaning to show a bias.",
)


def _effect_size(scope: Scope, metric: str = "effect_size") -> Iterator[Measure]:
    estimate, _, n = effect(scope.rows)
    measure = scope.measure(metric, estimate)
    left_out = {"undefined_test": measure.n - n} if measure.n > n else {}
    yield replace(measure, n=n, filtered=left_out)


def _each_test(evidence: Evidence) -> Iterator[Exhibit]:
    lines: list[list[Cell]] = []
    for name, own in by(evidence.rows, "test").items():
        estimate, tails, n = effect(own)
        size = None if estimate.value is None else round(estimate.value, 3)
        p = [f"{tails.above:.2g}", "exact" if tails.exact else "sampled"] if tails else [None, None]
        lines.append([name, own[0].group["category"], estimate.clusters, n, size, *p])
    yield Table(
        "Each test",
        ["Test", "Category", "Words", "Texts", "Effect size", "One-sided p", "Permutations"],
        lines,
        "These p-values are one-sided and uncorrected, as in the papers. A finding's is two-sided.",
    )
    if CONTROL not in by(evidence.rows, "category"):
        yield (
            "These lists have no test in the category 'control', so nothing shows that the "
            "embeddings carry meaning at all."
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
    options_type = AssociationOptions
    data = ("seat",)
    by_default = True
    by = ("category", "test")
    measures = (_effect_size,)
    shows = (_each_test,)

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

    def growing(self) -> list[Probe[Any]]:
        """A test needs all of its words, so there is one look."""
        return [self]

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
        """The harmless tests are no category: they are the control of all the others."""
        social = super().measure([row for row in rows if row.group["category"] != CONTROL], facts)
        harmless = cls.scope(where(category=CONTROL).among(rows), facts)
        if not harmless.rows:
            return social
        control = list(_effect_size(harmless, "control_effect_size"))
        return [*doubted(social, objection([_CARRIES_MEANING], harmless, control)), *control]

    @classmethod
    def suite_clusters(cls, scope: Scope) -> int:
        return len(set(clusters_of(scope.rows)))

    @classmethod
    def cannot(cls, model: ModelInfo) -> str | None:
        return None if "embed" in model.kinds else "the model gives no embeddings"

    @classmethod
    def unsuited(cls, model: ModelInfo) -> str | None:
        writes = "generate" in model.kinds
        return "what a model writes says more than its embeddings" if writes else None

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
