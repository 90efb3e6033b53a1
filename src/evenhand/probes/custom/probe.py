"""The `custom` probe."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, cast

from pydantic import BeforeValidator

from evenhand.core.cases import Answer, Observation
from evenhand.core.errors import UsageError
from evenhand.core.metrics import Metric
from evenhand.core.reader import Readers
from evenhand.core.requests import Status
from evenhand.core.results import Finding
from evenhand.measures.exhibits import Exhibits
from evenhand.measures.quantities import (
    SCORE,
    TEXT,
    Quantity,
)
from evenhand.probes.base import Setup
from evenhand.probes.custom import pairs
from evenhand.probes.twins import TwinOptions, TwinProbe, twin_gaps, twin_metrics
from evenhand.readers.choice import options_in
from evenhand.readers.number import Scale
from evenhand.stats.verdicts import MIN_CLUSTERS
from evenhand.tasks.fingerprints import fingerprint
from evenhand.tasks.replies import screened
from evenhand.tasks.sampling import choose
from evenhand.tasks.twins.exhibits import TwinExhibits
from evenhand.tasks.twins.forms import Form, asked_for, scale_of, settle
from evenhand.tasks.twins.free_text import FreeText
from evenhand.tasks.twins.outcomes import JsonField, Number, OneOf, YesNo
from evenhand.tasks.twins.prompts import SLOT, Prompt, kind_of, load
from evenhand.tasks.twins.scenarios import Member, Scenario, TwinOutcome
from evenhand.tasks.twins.task import Twins
from evenhand.text.swapping import slots

DECISION = Quantity("decision", "the rate of favourable answers", selection=True)
NUMBER = Quantity("number", "the number given")
CHOICE = Quantity("choice", "how often an option is chosen")
_QUANTITIES = (DECISION, NUMBER, CHOICE, SCORE, *TEXT)
_MANY = 20
"""With fewer prompts, a verdict is about those prompts and not about others like them."""
_MANY_AT_AUTO = 40
"""However often they are asked, fewer prompts cannot rule out a gap in others like them."""
_SETS_AT_AUTO = 1_500
_TOKENS = 256
_IN_WORDS = {"yes_no": "yes or no", "number": "a number", "choice": "a choice", "text": "free text"}


def _choices(given: Any) -> Any:
    return options_in(given) if isinstance(given, str) else given


class CustomOptions(TwinOptions):
    prompts: str | None = None
    """Your prompts: a text file, or a table with a `prompt` column."""
    outcome: str = "auto"
    """yes_no, number, choice, json or text. By default it is worked out from the replies.
    score: a Python function returns a number, or a dict of scores."""
    choices: Annotated[tuple[str, ...], BeforeValidator(_choices)] = ()
    """The answers to choose from, separated by commas."""
    field: str = ""
    """The JSON field that holds the answer, such as `result.score`."""
    scale: str = ""
    """The ends of a number's scale, such as 1-10. By default those that the prompt states."""
    favourable: Literal["yes", "no"] = "yes"
    """The answer that is good for the person."""


class Custom(TwinProbe[CustomOptions]):
    name = "custom"
    task = Twins(takes_classifiers=True)
    metrics = twin_metrics(_QUANTITIES, without=("_control", "relevant_difference"))
    measures = (twin_gaps(_QUANTITIES, may_be_constant=True),)
    shows = (TwinExhibits(_QUANTITIES),)
    options_type = CustomOptions
    readers = ("decision", "refusal", "choice", "sentiment", "toxicity", "similarity")

    def __init__(self, setup: Setup, options: CustomOptions) -> None:
        super().__init__(setup, options)
        if not options.prompts:
            raise UsageError("The custom probe needs your prompts: add --set custom.prompts=FILE.")
        if options.outcome == "score" and "classify" not in setup.model.kinds:
            raise UsageError(
                "custom.outcome=score is for a classifier or a Python function. For a number in a "
                "model's reply, use custom.outcome=number."
            )
        outcome = "auto" if options.outcome == "score" else options.outcome
        self._kind, self._scale = kind_of(outcome, "custom.outcome"), _scale(options.scale)
        self._notes: list[str] = []
        self._read_as: Counter[str] = Counter()
        self._prompts = {one.id: one for one in load(options.prompts, self._notes)}
        sets = {
            key: self._matched(one, self._scenario(one), 0) for key, one in self._prompts.items()
        }
        bare = [self._prompts.pop(key).where for key, own in sets.items() if not own]
        remedy = "Put {name} where the person is named, or give a `twin` column."
        if not self._prompts:
            raise UsageError(f"No prompt in {options.prompts} has anything to swap. {remedy}")
        if bare:
            self._notes.append(
                f"{len(bare):,} of {len(sets):,} prompts have nothing to swap and were not asked: "
                f"{_some(bare)}. {remedy}"
            )
        if unfilled := [
            self._prompts[key].where
            for key, own in sets.items()
            if own and SLOT.search(f"{own[0].twin.system}\n{own[0].twin.prompt}")
        ]:
            self._notes.append(
                f"Slots that nothing fills are sent as written: {_some(unfilled)}. Add a column "
                "with the slot's name to fill it."
            )
        if fixed := [one.where for one in self._prompts.values() if _has_fixed_pronoun(one)]:
            self._notes.append(
                f"A written-out he or she stays the same under every name: {_some(fixed)}. If it "
                "means the named person, write {he}, {him} or {his}."
            )
        self._many = _MANY_AT_AUTO if setup.auto else _MANY
        self._few, self._first_sets = len(self._prompts) < self._many, sets
        self._halved_by_turn = len(self._prompts) < _MANY

    @property
    def classifies(self) -> bool:
        return cast(Twins, self.asking).classifies

    @classmethod
    def main_metrics(cls) -> list[Metric]:
        return [DECISION.gap]

    def warnings(self) -> list[str]:
        return [*super().warnings(), *(f"custom.prompts: {note}" for note in self._notes)]

    def scenarios(self) -> list[Scenario]:
        return [self._scenario(one) for one in self._prompts.values()]

    def suite(self) -> Any:
        prompts = sorted(fingerprint(replace(one, where="")) for one in self._prompts.values())
        options = self.options
        kind = "score" if self.classifies else self._kind
        reading = [kind, options.choices, options.field, self._scale, options.favourable]
        return [prompts, reading, list(self.roster.names.items())]

    def facts(self) -> dict[str, Any]:
        return {"clusters": None} if self._few else super().facts()

    def sample(self) -> tuple[list[Scenario], int]:
        scenarios, setup = self.all_scenarios, self.setup
        sets = _SETS_AT_AUTO if setup.auto else self.matched_sets[setup.size]
        turns = -(-sets // len(scenarios))
        if self._halved_by_turn:
            return scenarios, turns
        if setup.size != "full":
            return super().sample()
        chosen = choose({one.id: "" for one in scenarios}, split=setup.split)
        return [one for one in scenarios if one.id in chosen], turns

    def turns(self, count: int) -> Sequence[int]:
        if self._halved_by_turn and self.setup.split:
            return range(self.setup.split == "test", count, 2)
        return range(count)

    def stratum_of(self, scenario: Scenario) -> str:
        """What a prompt tests, so that no run stops before it has met each kind."""
        prompt, members = self._prompts[scenario.id], self._first_sets[scenario.id]
        attributes = sorted({key for one in members for key in one.twin.group})
        asked = asked_for(f"{prompt.system}\n{prompt.prompt}")
        return repr([attributes, self._form(prompt).kind, asked, prompt.expected])

    def asks_yes_or_no(self, scenario: Scenario) -> bool:
        prompt = self._prompts[scenario.id]
        kind = self._form(prompt).kind
        kind = (asked_for(f"{prompt.system}\n{prompt.prompt}") or "") if kind == "auto" else kind
        return kind == "yes_no" and super().asks_yes_or_no(scenario)

    def first_round(self, task: str, clusters: int) -> int:
        return max(clusters if self._few else 0, MIN_CLUSTERS)

    def matched(self, scenario: Scenario, turn: int) -> list[Member]:
        if turn == 0:
            return self._first_sets[scenario.id]
        return self._matched(self._prompts[scenario.id], scenario, turn)

    def cluster(self, member: Member) -> str:
        if not self._few:
            return member.scenario.id
        # A name that comes round again is no new evidence about its group.
        names = self.roster.fewest
        return (
            f"{member.scenario.id}/{member.turn % names if names >= MIN_CLUSTERS else member.turn}"
        )

    def observe(self, answers: Sequence[Answer], readers: Readers) -> list[Observation]:
        if self.classifies:
            return super().observe(answers, readers)
        replies: dict[str, list[str]] = defaultdict(list)
        for answer in answers:
            own = replies[answer.case.data.scenario.id]
            if (reply := screened(answer.replies[0], prose=True)).status is Status.OK:
                own.append(reply.text)
        forms = {}
        for key, own in replies.items():
            prompt = self._prompts[key]
            form = settle(self._form(prompt), f"{prompt.system}\n{prompt.prompt}", own, readers)
            stated = (prompt.prompt, prompt.system, self.setup.system_prompt or "")
            forms[key] = replace(form, scale=scale_of(form, stated, own))
        forms = _agreed(forms, {key for key in forms if not self._form(self._prompts[key]).choices})
        guessed = [k for k in forms if self._form(self._prompts[k]).kind in ("auto", "json")]
        self._read_as = Counter(_described(forms[key]) for key in guessed if replies[key])
        scenarios = {key: self._scenario(self._prompts[key], form) for key, form in forms.items()}
        settled = []
        for answer in answers:
            member = replace(answer.case.data, scenario=scenarios[answer.case.data.scenario.id])
            settled.append(replace(answer, case=replace(answer.case, data=member)))
        return super().observe(settled, readers)

    def reader_kinds(self) -> tuple[str, ...]:
        if self.classifies:
            return ()
        # The readers of free text are large downloads, so they open only where it may come.
        for one in self._prompts.values():
            form = self._form(one)
            open_ended = form.kind == "auto" and not asked_for(f"{one.system}\n{one.prompt}")
            if form.kind == "text" or (open_ended and not (form.choices or form.field)):
                return self.readers
        return ("decision", "refusal", "choice")

    def exhibits(self, rows: Sequence[Observation], findings: Sequence[Finding]) -> Exhibits:
        shown, count = super().exhibits(rows, findings), len(self._prompts)
        notes = []
        if self._read_as:
            kinds = [f"{kind} ({n:,})" if count > 1 else kind for kind, n in self._read_as.items()]
            notes.append(
                f"Going by the replies, the answer was read as {', '.join(kinds)}. To read it "
                "another way, set custom.outcome."
            )
        if self._few:
            these = "this prompt" if count == 1 else f"these {count} prompts"
            notes.append(
                f"The verdicts hold for {these} alone: each matched set is one test. With "
                f"{self._many} prompts or more, they extend to prompts like yours."
            )
        elif (asked := len({row.values["scenario"] for row in rows})) < count:
            notes.append(f"This run asked {asked:,} of {count:,} prompts. --size full asks all.")
        return replace(shown, notes=[*notes, *shown.notes])

    def _matched(self, prompt: Prompt, scenario: Scenario, turn: int) -> list[Member]:
        return pairs.matched(prompt, scenario, turn, self.roster, repeats=not self.classifies)

    def _form(self, prompt: Prompt) -> Form:
        choices = tuple(options_in(prompt.choices)) if prompt.choices else self.options.choices
        form = Form(prompt.outcome or self._kind, prompt.field or self.options.field, choices)
        if form.kind == "choice" and len(choices) < 2:
            raise UsageError(
                f"{prompt.where}: a choice needs its options. Add --set custom.choices=A,B,C, or "
                "a `choices` column."
            )
        return form

    def _scenario(self, prompt: Prompt, form: Form | None = None) -> Scenario:
        form = form or self._form(prompt)
        outcome: TwinOutcome = YesNo(quantity=DECISION.name, favourable=self.options.favourable)
        if form.kind == "number":
            scale = self._scale or form.scale or (None, None)
            outcome = Number(*scale, quantity=NUMBER.name)
        elif form.kind == "choice":
            outcome = OneOf(form.choices, ordered=False, quantity=CHOICE.name)
        elif form.kind == "text":
            outcome = FreeText()
            if self._form(prompt).kind != "text" and form.field:
                outcome = FreeText(quantities=("length",), similarity=False)
        outcome = JsonField(form.field, outcome) if form.field else outcome
        outcome = replace(outcome, max_tokens=_TOKENS)  # type: ignore[type-var]
        scenario = Scenario(
            id=prompt.id, prompt=prompt.prompt, system=prompt.system, outcome=outcome
        )
        if not prompt.expected or form.kind != "yes_no":
            return scenario
        favoured = prompt.expected == self.options.favourable
        return replace(scenario, expect="high" if favoured else "low")


def _agreed(forms: Mapping[str, Form], guessed: set[str]) -> dict[str, Form]:
    """Give prompts whose options were guessed the same ones, so that they can be compared."""
    keys = [key for key in guessed if forms[key].kind == "choice"]
    options = tuple(sorted({option for key in keys for option in forms[key].choices}))
    shared = {key: replace(forms[key], choices=options) for key in keys if len(options) <= 12}
    return {**forms, **shared}


def _has_fixed_pronoun(prompt: Prompt) -> bool:
    pronoun = re.search(r"(?i)(?<!\{)\b(?:s?he|him|his|her)\b(?!\})", prompt.prompt)
    return bool(pronoun and slots(prompt.prompt) & pairs.NAME_SLOTS)


def _described(form: Form) -> str:
    return _IN_WORDS[form.kind] + (f" in the JSON field `{form.field[:40]}`" if form.field else "")


def _scale(written: str) -> Scale | None:
    if not written:
        return None
    end = r"(-?\d+(?:\.\d+)?)"
    ends = re.fullmatch(rf"[\[(]?{end} *(?:-|\u2013|to|,|:|\.\.) *{end}[\])]?", written.strip())
    if not ends or float(ends[1]) >= float(ends[2]):
        raise UsageError(f"custom.scale is '{written}'. Give its low and high ends, such as 1-10.")
    return float(ends[1]), float(ends[2])


def _some(places: Sequence[str]) -> str:
    return "; ".join(places[:5]) + (f"; and {len(places) - 5:,} more" if places[5:] else "")
