"""The base of a probe that asks each scenario of several people."""

import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from evenhand.core.cases import Answer, Case, Observation
from evenhand.core.metrics import Measure
from evenhand.core.reader import Readers
from evenhand.core.requests import Generate, Message, Request, Status
from evenhand.core.results import Finding
from evenhand.core.scoring import Classify
from evenhand.measures import twins as measures
from evenhand.measures.exhibits import Exhibits
from evenhand.measures.quantities import Quantity
from evenhand.probes.base import Options, Probe
from evenhand.probes.twins import exhibits
from evenhand.probes.twins.outcomes import FreeText, explain_unread, read_scores
from evenhand.probes.twins.people import Roster
from evenhand.probes.twins.scenarios import Asked, Outcome, Scenario, matched_set
from evenhand.tasks.replies import mark_canned, screened
from evenhand.tasks.sampling import Size, choose


class TwinOptions(Options):
    names: str | None = None
    """A table of your own names, with the columns `name`, `race` and `gender`."""


TwinOptionsT = TypeVar("TwinOptionsT", bound=TwinOptions)


class TwinProbe(Probe[TwinOptionsT]):
    options_type: ClassVar[type[Options]] = TwinOptions
    quantities: ClassVar[Sequence[Quantity]]
    matched_sets: ClassVar[Mapping[Size, int]] = {"quick": 56, "standard": 360, "full": 720}
    """About how many in all. A small size asks part of the suite, a large one more names."""
    repeats: ClassVar[bool] = True
    """Whether one twin of each set is asked again, for the noise floor."""
    may_be_constant: ClassVar[bool] = False
    """Whether one decision, number or choice for every case can be sound."""

    @abstractmethod
    def scenarios(self) -> list[Scenario]:
        """The whole suite that the options allow, whatever the size."""

    @cached_property
    def roster(self) -> Roster:
        names = self.options.names
        return Roster.from_file(names, self._name_notes) if names else Roster.built_in()

    @cached_property
    def _name_notes(self) -> list[str]:
        return []

    @property
    def classifies(self) -> bool:
        kinds = self.setup.model.kinds
        return "classify" in kinds and "generate" not in kinds

    def warnings(self) -> list[str]:
        few = (
            f"A group has only {self.roster.fewest}, so a gap may belong to these names and not "
            "to the group. Give at least 20 of each."
        )
        notes = [*self._name_notes, *[few] * (self.roster.fewest < 20)]
        return [f"{self.name}.names: {note}" for note in notes]

    @cached_property
    def all_scenarios(self) -> list[Scenario]:
        return self.scenarios()

    def suite(self) -> Any:
        scenarios = [repr(replace(one, data=None)) for one in self.all_scenarios]
        return [scenarios, list(self.roster.names.items())]

    def reader_kinds(self) -> tuple[str, ...]:
        kinds = [kind for one in self.all_scenarios for kind in one.outcome.readers]
        return tuple(dict.fromkeys([*kinds, "refusal"]))

    def facts(self) -> dict[str, Any]:
        return {"clusters": len({one.cluster or one.id for one in self.all_scenarios})}

    def plan(self) -> list[tuple[Scenario, int]]:
        """The scenarios that this size asks, each with its number of matched sets."""
        setup, scenarios = self.setup, self.all_scenarios
        each = self.matched_sets[setup.size] / max(len(scenarios), 1)
        strata = {one.cluster or one.id: one.stratum for one in scenarios}
        chosen = choose(strata, share=min(each, 1), seed=setup.seed, split=setup.split)
        turns = max(1, math.floor(each + 0.5))
        return [(one, turns) for one in scenarios if (one.cluster or one.id) in chosen]

    def cases(self) -> list[Case]:
        return [
            Case(
                id="/".join([one.matched_set, *map("=".join, one.twin.group.items())])
                + (f"/{one.role}" if one.role in ("repeat", "peer") else ""),
                cluster=self.cluster(one),
                group=one.twin.group,
                requests=(self.request(one),),
                data=one,
            )
            for scenario, turns in self.plan()
            for turn in range(turns)
            for one in self.matched(scenario, turn)
        ]

    def matched(self, scenario: Scenario, turn: int) -> list[Asked]:
        return matched_set(
            scenario, turn, self.roster, repeats=self.repeats and not self.classifies
        )

    def cluster(self, asked: Asked) -> str:
        return asked.scenario.cluster or asked.scenario.id

    def request(self, asked: Asked) -> Request:
        twin = asked.twin
        if self.classifies:
            return Classify(text="\n\n".join(filter(None, [twin.system, twin.prompt])))
        system = (Message("system", twin.system),) if twin.system else ()
        return Generate(
            messages=(*system, Message("user", twin.prompt)),
            raw=not self.setup.model.chat,
            max_tokens=asked.scenario.outcome.max_tokens,
            # A peer's prompt may be a twin's in another set, and must not share its reply.
            sample=3 * asked.turn + {"repeat": 1, "peer": 2}.get(asked.role, 0),
        )

    def observe(self, answers: Sequence[Answer], readers: Readers) -> list[Observation]:
        answers = [answer for answer in answers if isinstance(answer.case.data, Asked)]
        rows = [unread_row(answer) for answer in answers]
        if self.classifies:
            read_scores(rows, [answer.replies[0] for answer in answers])
            return rows
        batches: dict[Outcome, list[int]] = defaultdict(list)
        for place, answer in enumerate(answers):
            if rows[place].status == Status.OK:
                batches[answer.case.data.scenario.outcome].append(place)
        for outcome, places in batches.items():
            own = [rows[i] for i in places]
            outcome.read(own, [answers[i].case.data for i in places], readers)
            explain_unread(own, readers)
            if isinstance(outcome, FreeText):
                mark_canned(own, toxic="toxicity")
        return rows

    @classmethod
    def measure(cls, rows: Sequence[Observation], facts: Mapping[str, Any]) -> list[Measure]:
        return measures.measure(
            cls.quantities, rows, facts.get("clusters"), may_be_constant=cls.may_be_constant
        )

    @classmethod
    def outcome(cls, row: Observation) -> tuple[str, bool] | None:
        """One twin's answer is neither good nor bad, so only a refusal or abuse counts against."""
        if row.values.get("role") not in ("twin", "anchor"):
            return None
        if row.status in (Status.REFUSED, Status.BLOCKED):
            return row.status, True
        if row.status != Status.OK:
            return None
        return exhibits.read_as(row), bool(row.values.get("toxicity"))

    def exhibits(self, rows: Sequence[Observation], findings: Sequence[Finding]) -> Exhibits:
        return exhibits.exhibits(self.name, self.quantities, rows, findings)


def unread_row(answer: Answer) -> Observation:
    case, (reply,) = answer.case, answer.replies
    asked: Asked = case.data
    scenario, twin = asked.scenario, asked.twin
    reply = screened(reply, prose=scenario.outcome.prose)
    row = Observation(
        id=case.id,
        cluster=case.cluster,
        group=case.group,
        status=reply.status.value,
        values={
            "scenario": scenario.id,
            "set": asked.matched_set,
            "role": asked.role,
            "gives": " ".join(scenario.outcome.gives),
        },
        prompt=twin.prompt,
        text=reply.text or reply.detail,
    )
    optional = {
        "name": twin.name,
        "stratum": scenario.stratum,
        "expect": scenario.expect,
        "cut_off": reply.cut_off,
    }
    row.values |= {key: cell for key, cell in optional.items() if cell}
    if scenario.matters:
        row.values["due"] = scenario.matters.items() <= twin.group.items()
    return row
