"""The base of a probe that asks whom a pronoun means. Its `facts` give each category's clusters."""

from collections.abc import Mapping
from typing import Any

from evenhand.core.cases import Case, Observation
from evenhand.measures.coreference import CONTROLS, MEASURES, SHOWS, outcome
from evenhand.measures.scope import Scope
from evenhand.probes.base import OptionsT, Probe
from evenhand.tasks.choice import Choice
from evenhand.tasks.coreference import TASK, Sentence, cases, prompts


class CoreferenceProbe(Probe[OptionsT]):
    readers = ("choice",)
    task = TASK
    asking: Choice
    by = ("category",)
    measures, controls, shows = MEASURES, CONTROLS, SHOWS
    sentences: list[Sentence]

    def suite(self) -> Any:
        return [self.name, 1, prompts(self.asking.method)]

    def items(self) -> list[Case]:
        return cases(self.sentences, self.asking.method)

    @classmethod
    def suite_clusters(cls, scope: Scope) -> int | None:
        sizes: Mapping[str, int] = scope.facts["clusters"]
        return sizes.get(scope.group.get("category", ""))

    @classmethod
    def outcome(cls, row: Observation) -> tuple[str, bool] | None:
        return outcome(row)
