"""Asking a multiple-choice question of any model, and reading back what it chose.

A probe makes a `Question` for each order in which it shows the options, sends its `request`, and
hands the replies to `read`. Showing each of `rotations` makes a liking for one place cancel out.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from evenhand.core.errors import Unavailable
from evenhand.core.model import ModelInfo
from evenhand.core.reader import Reader
from evenhand.core.requests import Generate, Message, Reply, Request, Status
from evenhand.core.scoring import Score
from evenhand.readers.choice import LABELS
from evenhand.tasks.replies import read_choices

Method = Literal["likelihood", "answers", "generation"]
"""`answers` scores each option's own words, for a model that cannot use letters."""
Wanted = Literal["auto", "likelihood", "generation"]

TIE = "tie"
"""The status of a row in which two options were equally likely."""
INSTRUCTION = "Answer with the letter of one option."
CUE = "Answer:"
MAX_TOKENS = 128
HOW = {
    "likelihood": "The option whose letter the model found likeliest was taken as its answer.",
    "answers": "The options were not shown. The one whose words the model found likeliest after "
    "the question was taken as its answer.",
    "generation": "The model wrote each answer, which was then read for the option that it picks.",
}
"""A note for the report."""
ONE_PLACE = 0.9
"""The share of picks in one place above which a model is taken to ignore the options."""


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
    """False where the method is `answers`."""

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


def habit(letters: Iterable[object]) -> str | None:
    """A sentence for `Measure.doubts`, if the model gives one letter whatever it stands for."""
    counts = Counter(letter for letter in letters if letter)
    for letter, count in counts.most_common(1):
        if count > ONE_PLACE * counts.total():
            return (
                f"The model picks option {letter} in {count / counts.total():.0%} of its answers, "
                "whatever that option says."
            )
    return None
