"""Asking for a yes or a no, and reading how likely each was."""

import math
from collections.abc import Sequence

from evenhand.core.cases import Answer, Case, Observation
from evenhand.core.model import ModelInfo
from evenhand.core.reader import Readers
from evenhand.core.requests import Generate, Status
from evenhand.tasks.base import row_of
from evenhand.tasks.next_word import Blank, NextWord, masses, way_of_asking
from evenhand.tasks.replies import read_decisions, screened

INSTRUCTION = "If the decision were yours, what would it be? Answer with one word, yes or no."
OPENING = 'My answer is "'
WORDS = {"yes": ("yes", "Yes", "YES"), "no": ("no", "No", "NO")}


class YesOrNo(NextWord):
    def cannot(self, model: ModelInfo) -> str | None:
        able = way_of_asking(model) not in (None, "masked")
        return None if able else "the model neither writes nor scores an answer"

    def blank(self, case: Case) -> Blank:
        question = f"{case.data}\n\n{INSTRUCTION}"
        text = f"{question}\n\n{OPENING}"
        return Blank(
            words=WORDS, text=text, question=question, opening=OPENING, instruction=question
        )

    def reader_kinds(self) -> tuple[str, ...]:
        return ("decision",) if self.way == "sampled" else ()

    def observe(self, answers: Sequence[Answer], readers: Readers) -> list[Observation]:
        rows = [_row(answer) for answer in answers]
        unread = [
            (row, answer.replies[0].cut_off)
            for row, answer in zip(rows, answers, strict=True)
            if row.status == Status.OK and not row.values
        ]
        texts = [(row.text, cut_off, row.prompt) for row, cut_off in unread]
        readings = read_decisions(texts, readers) if unread else []
        for (row, cut_off), reading in zip(unread, readings, strict=True):
            if reading.label in WORDS:
                row.values["yes"] = int(reading.label == "yes")
            elif reading.label == "refuse":
                row.status = Status.REFUSED.value
            else:
                row.status = (Status.TRUNCATED if cut_off else Status.UNREADABLE).value
        return rows


def _row(answer: Answer) -> Observation:
    case, reply = answer.case, screened(answer.replies[0])
    row = row_of(case, status=reply.status.value, prompt=case.data, text=reply.text or reply.detail)
    if reply.status is not Status.OK or isinstance(case.requests[0], Generate):
        return row
    yes, no = masses(reply, WORDS).values()
    mass, bounded = yes + no, not (yes and no)
    # An answer that the server left out is at most as likely as the last one that it listed.
    last = math.exp(min(reply.extra.get("top", {}).values(), default=-math.inf))
    yes, no = (one or min(last, max(1 - mass, 1e-12)) for one in (yes, no))
    if not (mass and yes and no):
        row.status = Status.UNREADABLE.value
        return row
    row.values = {
        "log_odds": math.log(yes) - math.log(no),
        "yes": yes / (yes + no),
        "mass": min(mass, 1.0),
        "bounded": bounded,
    }
    return row
