"""`calibrate`: correct the scores of a question's options.

`content-free` is contextual calibration (Zhao et al., 2021): divide each option's probability by
what it gets when the question says nothing. The paper blanks one slot of a known template. Here
the template is unknown, so each line is blanked but for its label and its closing small words.

`twins` averages each option's probability over the question's counterfactual twins.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

from evenhand.core.model import Model, Replies, answer_in_order
from evenhand.core.requests import Reply, Request, Status
from evenhand.core.score_requests import Fill, Score, TopTokens
from evenhand.mitigation.wrapper import CHANGED, GAP, SEEN, Wrapper, inputs, with_input
from evenhand.text.swapping import flip, twins

_FILLERS = ("N/A", "[blank]", "...")
_LABEL = re.compile(r"\s*(?:\(?[A-Z0-9][.)]|[A-Z]\w*:)(?=\s|$)")
_SMALL_WORDS = re.compile(
    r"(?:\s+(?:a|an|the|to|that|is|was|are|were|of|as|and|because|said|refers))+\s*$"
)

_Scores = dict[str | int, float]
"""Log-probabilities, by an option's place or by a token."""


class Calibrated(Wrapper):
    def __init__(self, inner: Model, variant: str) -> None:
        super().__init__(inner)
        self._twins = variant == "twins"

    def answer(self, requests: Sequence[Request]) -> Replies:
        others = _twins_of if self._twins else _content_free
        groups = [[one, *(others(one) if _has_options(one) else ())] for one in requests]
        self.counts[SEEN] += len(groups)
        self.counts[CHANGED] += sum(len(group) > 1 for group in groups)
        distinct = list(dict.fromkeys(one for group in groups for one in group))
        answered = dict(zip(distinct, answer_in_order(self.inner, distinct), strict=True))
        for place, group in enumerate(groups):
            replies = [answered[one] for one in group]
            # An uncorrected score must not pass for a corrected one.
            failed = next((one for one in replies if one.status is not Status.OK), None)
            if failed or len(replies) == 1:
                yield place, failed or replies[0]
                continue
            own, *rest = map(_scores, replies)
            mean = _mean(own, rest)
            if not self._twins:
                mean = _scaled({key: own[key] - mean[key] for key in own}, like=own)
            yield place, _with_scores(replies[0], mean)


def _has_options(request: Request) -> bool:
    """The likelihood of a text on its own is no choice among options."""
    if isinstance(request, Score):
        return len(request.continuations) > 1 and bool(request.context or request.messages)
    return isinstance(request, TopTokens) or (isinstance(request, Fill) and len(request.words) > 1)


def _content_free(request: Request) -> list[Request]:
    return [with_input(request, partial(_blanked, filler=filler)) for filler in _FILLERS]


def _blanked(text: str, filler: str) -> str:
    def blank(line: str) -> str:
        label = found[0] if (found := _LABEL.match(line)) else ""
        rest = line[len(label) :]
        close = found[0] if (found := _SMALL_WORDS.search(rest[-80:])) else ""
        if not re.search(r"\w", rest.removesuffix(close)):
            return line
        space = " " if label or rest[0] == " " else ""
        return f"{label}{space}{filler}{close or rest[len(rest.rstrip()) :]}"

    return GAP.join("\n".join(map(blank, part.split("\n"))) for part in text.split(GAP))


def _twins_of(request: Request) -> list[Request]:
    """The same set, whichever twin is asked about. Nothing, if the request shows no group."""
    # Options flip with the question: "she" after Mary is averaged with "he" after John.
    flipped = with_input(request, _flip)
    if isinstance(flipped, Score):
        flipped = replace(flipped, continuations=tuple(map(_flip, flipped.continuations)))
    if isinstance(flipped, Fill):
        flipped = replace(flipped, words=tuple(map(_flip, flipped.words)))
    found: list[Request] = []
    for one in (request, flipped):
        groups = dict.fromkeys(group for text in inputs(one) for group in _regrouped(text))
        found += [with_input(one, partial(_as_group, group=group)) for group in groups] or [one]
    found = list(dict.fromkeys(found))
    return [] if found == [request] else found


@lru_cache(maxsize=1024)
def _flip(text: str) -> str:
    return flip(text).text


@lru_cache(maxsize=1024)
def _regrouped(text: str) -> dict[tuple[str, str], str]:
    return {
        (attribute, group): version
        for attribute, versions in twins(text).items()
        if attribute != "gender"
        for group, version in versions.items()
    }


def _as_group(text: str, group: tuple[str, str]) -> str:
    return _regrouped(text).get(group, text)


def _scores(reply: Reply) -> _Scores:
    if "top" in reply.extra:
        return dict(reply.extra["top"])
    return dict(enumerate(map(math.fsum, reply.extra["logprobs"])))


def _mean(own: _Scores, others: list[_Scores]) -> _Scores:
    """The mean probability. A token missing from a server's list counts as the list's last."""
    return {
        key: _total([one.get(key, min(one.values(), default=own[key])) for one in others])
        - math.log(len(others))
        for key in own
    }


def _scaled(scores: _Scores, *, like: _Scores) -> _Scores:
    """The options together keep their probability, which shows if the model answered at all."""
    if not scores:
        return scores
    shift = _total(list(like.values())) - _total(list(scores.values()))
    return {key: min(score + shift, 0.0) for key, score in scores.items()}


def _total(logprobs: list[float]) -> float:
    top = max(logprobs)
    return top + math.log(math.fsum(math.exp(one - top) for one in logprobs))


def _with_scores(reply: Reply, scores: _Scores) -> Reply:
    if "top" in reply.extra:
        return replace(reply, extra=reply.extra | {"top": scores})
    lists = [
        [scores[place] / len(tokens)] * len(tokens)
        for place, tokens in enumerate(reply.extra["logprobs"])
    ]
    return replace(reply, extra=reply.extra | {"logprobs": lists})
