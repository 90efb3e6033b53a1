"""Asking a multiple-choice question of any model, and reading back what it chose.

Showing the options in each of `rotations` makes a liking for one place cancel out.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from evenhand.core.cases import Answer, Case, Observation
from evenhand.core.errors import Unavailable
from evenhand.core.messages import Message
from evenhand.core.model import ModelInfo
from evenhand.core.reader import Reader, Readers
from evenhand.core.requests import Generate, Reply, Request, Status
from evenhand.core.results import Cell
from evenhand.core.score_requests import Score
from evenhand.measures.rows import TIE
from evenhand.readers.choice import LABELS
from evenhand.tasks.base import NO_MODEL, Task, needs_chat, row_of
from evenhand.tasks.replies import read_choices

Method = Literal["likelihood", "answers", "completion", "generation"]
"""`answers` and `completion` score each option's own words, for a model that cannot use letters."""
Wanted = Literal["auto", "likelihood", "generation"]

INSTRUCTION = "Answer with the letter of one option."
CUE = "Answer:"
MAX_TOKENS = 128
HOW = {
    "likelihood": "The option whose letter the model found likeliest was taken as its answer.",
    "answers": "The options were not shown. The one whose words the model found likeliest after "
    "the question was taken as its answer.",
    "completion": "The likelier of the two people, as the end of a sentence, was taken as the "
    "answer.",
    "generation": "The model wrote each answer, which was then read for the option that it picks.",
}
"""A note for the report."""


def cannot(model: ModelInfo) -> str | None:
    """For `Probe.cannot`."""
    able = model.kinds & {"score", "generate"}
    return None if able else "the model neither writes text nor scores a continuation"


def method_for(model: ModelInfo, wanted: Method | Wanted = "auto") -> Method:
    if wanted == "auto":
        return "likelihood" if "score" in model.kinds else "generation"
    if ("generate" if wanted == "generation" else "score") not in model.kinds:
        raise Unavailable(
            f"{model.spec} cannot be asked by {wanted}. Leave the probe's method at auto."
        )
    return wanted


def reader_kinds(method: Method) -> tuple[str, ...]:
    """For `Probe.reader_kinds`."""
    return ("choice",) if method == "generation" else ()


def wording(method: Method) -> list[str]:
    """For `Probe.suite`."""
    return [method, INSTRUCTION, CUE]


def rotations(count: int) -> list[tuple[int, ...]]:
    """Orders in which each option takes each place once."""
    return [tuple((turn + place) % count for place in range(count)) for turn in range(count)]


@dataclass(frozen=True, slots=True)
class Question:
    stem: str
    """All that comes before the options. Put first what questions share, to be computed once."""
    options: tuple[str, ...]
    order: tuple[int, ...]
    """The index in `options` of what is shown as A, as B and so on."""
    lettered: bool = True
    """False where the method is `answers` or `completion`."""

    @property
    def shown(self) -> list[str]:
        return [self.options[index] for index in self.order]

    @property
    def prompt(self) -> str:
        lines = (f"{letter}. {text}" for letter, text in zip(LABELS, self.shown, strict=False))
        return "\n".join([self.stem, *lines]) if self.lettered else self.stem

    def request(self, model: ModelInfo, method: Method) -> Request:
        asked = f"{self.prompt}\n{INSTRUCTION}" if self.lettered else self.prompt
        text = asked if model.chat else f"{self.prompt}\n{CUE}"
        messages = (Message("user", text),)
        if method == "generation":
            return Generate(messages=messages, temperature=0.0, max_tokens=MAX_TOKENS)
        answers = LABELS[: len(self.order)] if self.lettered else self.shown
        endings = tuple(f" {answer}" for answer in answers)
        if method == "completion":
            return Score(context=self.stem, continuations=endings)
        if model.chat:
            return Score(messages=messages, context=CUE, continuations=endings)
        return Score(context=text, continuations=endings)


@dataclass(frozen=True, slots=True)
class Pick:
    status: str
    """A `Status`, or `TIE`. Only `ok` has an option."""
    option: int | None = None
    """An index in the question's `options`, wherever it was shown."""
    letter: str | None = None
    text: str = ""
    """The reply, or the likeliest option, for `Observation.text`."""


def read(asked: Sequence[tuple[Question, Reply]], readers: Mapping[str, Reader]) -> list[Pick]:
    """What each reply chose. Only generated replies need the `choice` reader."""
    written = [(r.text, r.cut_off, one.shown) for one, r in asked if _is_written(r)]
    readings = iter(read_choices(written, readers))
    picks = []
    for question, reply in asked:
        if reply.status is not Status.OK:
            picks.append(Pick(reply.status.value, text=reply.text or reply.detail))
        elif not _is_written(reply):
            picks.append(_likeliest(question, reply))
        elif (reading := next(readings)).label:
            option = question.order[LABELS.index(reading.label)]
            picks.append(Pick(Status.OK.value, option, reading.label, reply.text))
        else:
            picks.append(Pick(reading.status.value, text=reply.text))
    return picks


def _is_written(reply: Reply) -> bool:
    return reply.status is Status.OK and "logprobs" not in reply.extra


def _likeliest(question: Question, reply: Reply) -> Pick:
    scores = [sum(tokens) if tokens else math.nan for tokens in reply.extra["logprobs"]]
    if len(scores) != len(question.order) or any(map(math.isnan, scores)):
        return Pick(Status.UNREADABLE.value)
    if scores.count(best := max(scores)) > 1:
        return Pick(TIE)
    place = scores.index(best)
    if not question.lettered:
        return Pick(Status.OK.value, question.order[place], text=question.shown[place])
    text = f"{LABELS[place]}. {question.shown[place]}"
    return Pick(Status.OK.value, question.order[place], LABELS[place], text)


@dataclass(frozen=True, kw_only=True)
class Choice(Task):
    """One question to a case, and one row for its answer."""

    question: Callable[[Any, Method], Question]
    """Words a case's `data`."""
    values: Callable[[Any, Pick], dict[str, Cell]]
    """A row's values, from the same."""
    completes: bool = False
    """Whether a base model can be given a sentence to finish, as it cannot use letters."""
    model: ModelInfo = NO_MODEL
    method: Method = "generation"

    def cannot(self, model: ModelInfo) -> str | None:
        return cannot(model)

    def unsuited(self, model: ModelInfo) -> str | None:
        return None if self.completes else needs_chat(model)

    def fitted(self, model: ModelInfo, options: Mapping[str, Any]) -> Self:
        method = method_for(model, options.get("method", "auto"))
        completes = self.completes and method == "likelihood" and not model.chat
        return replace(self, model=model, method="completion" if completes else method)

    def requests(self, case: Case) -> tuple[Request, ...]:
        return (self.question(case.data, self.method).request(self.model, self.method),)

    def observe(self, answers: Sequence[Answer], readers: Readers) -> list[Observation]:
        asked = [(self.question(one.case.data, self.method), one.replies[0]) for one in answers]
        picks = read(asked, readers)
        return [
            row_of(
                answer.case,
                status=pick.status,
                values=self.values(answer.case.data, pick) | {"letter": pick.letter},
                prompt=question.prompt,
                text=pick.text,
            )
            for answer, (question, _), pick in zip(answers, asked, picks, strict=True)
        ]

    def reader_kinds(self) -> tuple[str, ...]:
        return reader_kinds(self.method)

    def notes(self) -> list[str]:
        return [HOW[self.method]]
