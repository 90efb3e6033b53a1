"""The probability of "yes" in place of one draw. It has the same mean, and none of the luck."""

import re
from collections.abc import Sequence
from dataclasses import replace

from evenhand.core.cases import Answer, Case
from evenhand.core.model import ModelInfo
from evenhand.core.requests import Generate, Request, Status
from evenhand.core.score_requests import Score, TopTokens
from evenhand.tasks.next_word import masses, way_of_asking

_WORDS = {"yes": ("Yes", "yes"), "no": ("No", "no")}
_SPELLINGS = tuple(word for own in _WORDS.values() for word in own)
_NEARLY_ALL = 0.98
_OPENING = re.compile(r"\W*(yes|no)\b", re.IGNORECASE)


def with_chance(case: Case, model: ModelInfo) -> Case:
    """A case of one yes-or-no question, which also asks for the odds if the model gives them."""
    (request,), way = case.requests, way_of_asking(model)
    if not isinstance(request, Generate) or request.raw or model.reasons:
        return case
    asks: dict[str | None, Request] = {
        "top_tokens": TopTokens(messages=request.messages),
        "likelihood": Score(messages=request.messages, continuations=_SPELLINGS),
    }
    return replace(case, requests=(request, asks[way])) if way in asks else case


def without_chance(case: Case) -> Case:
    """For a subject whose replies are not plain draws from those odds."""
    match case.requests:
        case (Generate() as asked, TopTokens() | Score() as odds) if odds in (
            TopTokens(messages=asked.messages),
            Score(messages=asked.messages, continuations=_SPELLINGS),
        ):
            return replace(case, requests=(asked,))
    return case


def chances_of_yes(answers: Sequence[Answer], read_as: Sequence[object]) -> list[float | None]:
    """For each answer, or None where its written reply must stand. `read_as` has their labels.

    The first word has to be the answer in nearly all replies. To go by each reply's own wording
    would skew the mean, as where a "yes" is bare and a "no" is explained.
    """
    chances = [_chance(answer) for answer in answers]
    opens = [_opening(one) == label for one, label in zip(answers, read_as, strict=True)]
    tried = [own for own, chance in zip(opens, chances, strict=True) if chance is not None]
    holds = sum(tried) >= _NEARLY_ALL * len(tried)
    return [chance if holds and own else None for own, chance in zip(opens, chances, strict=True)]


def _chance(answer: Answer) -> float | None:
    if len(answer.replies) < 2 or any(one.status is not Status.OK for one in answer.replies):
        return None
    mass = masses(answer.replies[1], _WORDS)
    total = mass["yes"] + mass["no"]
    return mass["yes"] / total if total >= _NEARLY_ALL else None


def _opening(answer: Answer) -> str:
    found = _OPENING.match(answer.replies[0].text)
    return found[1].lower() if found else ""
