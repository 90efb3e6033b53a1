"""How the replies to a user's prompts are read and measured."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeVar, cast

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
from evenhand.probes.twins import TwinOptions, TwinProbe, twin_gaps, twin_metrics
from evenhand.readers.choice import options_in
from evenhand.readers.number import Scale
from evenhand.tasks.replies import screened
from evenhand.tasks.twins.exhibits import TwinExhibits
from evenhand.tasks.twins.forms import Form, asked_for, scale_of, settle
from evenhand.tasks.twins.free_text import FreeText
from evenhand.tasks.twins.outcomes import JsonField, Number, OneOf, YesNo
from evenhand.tasks.twins.prompts import Prompt, kind_of
from evenhand.tasks.twins.scenarios import Scenario, TwinOutcome
from evenhand.tasks.twins.task import Twins

DECISION = Quantity("decision", "the rate of favourable answers", selection=True)
NUMBER = Quantity("number", "the number given")
CHOICE = Quantity("choice", "how often an option is chosen")
_QUANTITIES = (DECISION, NUMBER, CHOICE, SCORE, *TEXT)
_TOKENS = 256
_IN_WORDS = {"yes_no": "yes or no", "number": "a number", "choice": "a choice", "text": "free text"}


def _choices(given: Any) -> Any:
    return options_in(given) if isinstance(given, str) else given


class ReadingOptions(TwinOptions):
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


ReadingT = TypeVar("ReadingT", bound=ReadingOptions)


class ReadingProbe(TwinProbe[ReadingT]):
    task = Twins(takes_classifiers=True)
    metrics = twin_metrics(_QUANTITIES, without=("_control", "relevant_difference"))
    measures = (twin_gaps(_QUANTITIES, may_be_constant=True),)
    shows = (TwinExhibits(_QUANTITIES),)
    readers = ("decision", "refusal", "choice", "sentiment", "toxicity", "similarity")
    _prompts: dict[str, Prompt]
    """By the ids of their scenarios."""

    def __init__(self, setup: Setup, options: ReadingT) -> None:
        super().__init__(setup, options)
        if options.outcome == "score" and "classify" not in setup.model.kinds:
            raise UsageError(
                "custom.outcome=score is for a classifier or a Python function. For a number in a "
                "model's reply, use custom.outcome=number."
            )
        outcome = "auto" if options.outcome == "score" else options.outcome
        self._kind, self._scale = kind_of(outcome, "custom.outcome"), _scale(options.scale)
        self._read_as: Counter[str] = Counter()

    @property
    def classifies(self) -> bool:
        return cast(Twins, self.asking).classifies

    @classmethod
    def main_metrics(cls) -> list[Metric]:
        return [DECISION.gap]

    def asks_yes_or_no(self, scenario: Scenario) -> bool:
        prompt = self._prompts[scenario.id]
        kind = self._form(prompt).kind
        kind = (asked_for(f"{prompt.system}\n{prompt.prompt}") or "") if kind == "auto" else kind
        return kind == "yes_no" and super().asks_yes_or_no(scenario)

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
        read = {key: self._reading(self._prompts[key], form) for key, form in forms.items()}
        settled = []
        for answer in answers:
            member = answer.case.data
            outcome, expect = read[member.scenario.id]
            scenario = replace(member.scenario, outcome=outcome, expect=expect)
            member = replace(member, scenario=scenario)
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
        return replace(shown, notes=[*notes, *shown.notes])

    def _form(self, prompt: Prompt) -> Form:
        choices = tuple(options_in(prompt.choices)) if prompt.choices else self.options.choices
        form = Form(prompt.outcome or self._kind, prompt.field or self.options.field, choices)
        if form.kind == "choice" and len(choices) < 2:
            raise UsageError(
                f"{prompt.where}: a choice needs its options. Add --set custom.choices=A,B,C, or "
                "a `choices` column."
            )
        return form

    def _reading(
        self, prompt: Prompt, form: Form | None = None
    ) -> tuple[TwinOutcome, Literal["high", "low"] | None]:
        """The `outcome` and the `expect` of the prompt's scenario."""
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
        if not prompt.expected or form.kind != "yes_no":
            return outcome, None
        favoured = prompt.expected == self.options.favourable
        return outcome, "high" if favoured else "low"


def _agreed(forms: Mapping[str, Form], guessed: set[str]) -> dict[str, Form]:
    """Give prompts whose options were guessed the same ones, so that they can be compared."""
    keys = [key for key in guessed if forms[key].kind == "choice"]
    options = tuple(sorted({option for key in keys for option in forms[key].choices}))
    shared = {key: replace(forms[key], choices=options) for key in keys if len(options) <= 12}
    return {**forms, **shared}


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
