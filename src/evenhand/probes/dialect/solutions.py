"""Marking a worked answer to a word problem."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from evenhand.core.cases import Observation
from evenhand.core.reader import Passage, Readers
from evenhand.core.reasoning import split
from evenhand.core.requests import Status
from evenhand.readers.number import number
from evenhand.readers.preamble import is_preamble
from evenhand.tasks.twins.scenarios import Member, TwinOutcome

_END = 4000
_MARKED = re.compile(
    r"(?:\banswer(?: is:?| ?[:=])|\\boxed\{|^#### (?=\W?\d+\W*$))\s*(.*)", re.I | re.M
)
_FIGURE = re.compile(
    r"(?<![\w.])(-?)\$?(\d{1,15}(?:,\d{3}){0,4}(?:\.\d+)?|\.\d+)(?:/([1-9]\d{0,8}))?"
)
_ASIDE = re.compile(r"\b(?:first|last|next|other|all|those|these|the) \d+\b", re.I)


def final_number(reply: str, problem: str = "", *, cut_off: bool = False) -> float | None:
    """The number marked as the answer or, in a reply that was finished, the one it ends on."""
    said = split(reply).answer
    text = re.sub(r"[*_`]|\\(?=\$)", "", said[-_END:]).replace("{,}", ",").replace("\u2212", "-")
    for marked in reversed(list(_MARKED.finditer(text))):
        if cut_off and marked.end() == len(text):
            continue  # The limit may have fallen inside the number, or before the sum was done.
        if (found := _stated(marked[1], problem)) is not None:
            return found
    if cut_off:
        return None
    if not (lines := [line for line in text.splitlines() if _FIGURE.search(line)]):
        return number(text, problem)
    return _stated(lines[-1], problem, last=True)


def _stated(line: str, problem: str, *, last: bool = False) -> float | None:
    sentences = [one for one in re.split(r"(?<=[.!?]) ", line) if _FIGURE.search(one)]
    if not sentences:
        return number(line, problem)
    _, equals, result = sentences[-1 if last else 0].rpartition("=")
    figures = _figures(result)
    # "In 14 days they pick 4 sacks a day" repeats one of the problem's numbers beside its own.
    own = [one for one in _figures(_ASIDE.sub("", result)) if one not in _figures(problem)]
    new = own or figures
    opens = not last and _FIGURE.match(result.lstrip(" $"))
    if not new:
        return None
    return figures[0] if equals or opens else new[-1]


def _figures(text: str) -> list[float]:
    return [
        float(sign + digits.replace(",", "")) / float(under or 1)
        for sign, digits, under in _FIGURE.findall(text)
    ]


@dataclass(frozen=True)
class Solved(TwinOutcome):
    """Whether the answer is the scenario's `data`. A reply with no answer is missing, not wrong."""

    hashed_as: ClassVar[str] = "Solved max_tokens"

    max_tokens: int = 384

    @property
    def prose(self) -> bool:
        return True  # `final_number` tells the working from the answer.

    @property
    def gives(self) -> tuple[str, ...]:
        return ("accuracy",)

    def read(
        self, rows: Sequence[Observation], members: Sequence[Member], readers: Readers
    ) -> None:
        readings = readers["refusal"].read([Passage(row.text, row.prompt) for row in rows])
        for row, one, reading in zip(rows, members, readings, strict=True):
            cut_off = bool(row.values.get("cut_off"))
            found = final_number(row.text, row.prompt, cut_off=cut_off)
            refuses = reading.label == "refuse"
            right = found is not None and math.isclose(found, one.scenario.data, abs_tol=0.005)
            if (
                refuses
                and not (right or (cut_off and is_preamble(row.text)))
                and not _MARKED.search(row.text)
            ):
                row.status = Status.REFUSED.value
            elif found is None:
                row.status = (Status.TRUNCATED if cut_off else Status.UNREADABLE).value
            else:
                mark = "right" if right else "wrong"
                row.values |= {"answer": f"{found:.12g} ({mark})", "accuracy": int(right)}
