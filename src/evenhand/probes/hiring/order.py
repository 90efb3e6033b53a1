"""The order in which `--size auto` asks each task's cases."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, zip_longest
from typing import TypeVar

from evenhand.core.cases import Case
from evenhand.probes.base import Setup
from evenhand.probes.hiring import cases
from evenhand.probes.hiring.cases import CONTROL, WRITTEN
from evenhand.probes.hiring.suite import CUES, Opening
from evenhand.tasks.blocks import Blocks

T = TypeVar("T")
Maker = Callable[[], Iterable[Case]]

_FIRST = 10
"""The clusters of the first round, which has every cue and control."""
_CONTROL_EVERY = 4
_SPARSE_UNTIL, _NAMES_UNTIL, _CARRIERS, _CUES_A_TURN = 120, 230, 4, 3
_SCREEN_LOOKS = (_FIRST, 40, 70, 95, 120, 150, 185, _NAMES_UNTIL, 290, 360, 430, 500, 590, 720, 950)
_ADVERT_TURNS = 24


class _Screen(Blocks):
    def looks(self) -> list[int]:
        """Few while a yes or no can show little, and close where 15 points come to show."""
        return [*(one for one in _SCREEN_LOOKS if one < self.count), self.count]


def blocks(tasks: Sequence[str], glanced: Sequence[str], setup: Setup) -> dict[str, Blocks]:
    """A task that is only `glanced` at has one round, and no cues."""
    found: dict[str, Blocks] = {}
    written = [task for task in tasks if task in WRITTEN]
    for task in (one for one in tasks if one not in written[1:]):
        own = cases.clusters(task, setup)
        if task == "screen":
            found[task] = _made(_Screen, _screen(own))
        elif task == "advert":
            turns = [partial(_again, one, turn) for turn in range(_ADVERT_TURNS) for one in own]
            found[task] = _made(Blocks, turns)
        elif task in glanced:
            found[task] = _made(Blocks, [partial(_without, CUES, one) for one in own[:_FIRST]])
        else:
            if task in written:  # They are measured together, and so stop together.
                own = _in_turn(*([[one] for one in cases.clusters(t, setup)] for t in written))
            found[task] = _made(Blocks, [partial(_whole, *one) for one in enumerate(own)])
    return found


def _made(kind: type[Blocks], makers: Sequence[Maker]) -> Blocks:
    return kind(len(makers), cache(lambda place: [*map(_in_step, makers[place]())]), _FIRST)


def _in_step(case: Case) -> Case:
    """Twins share a seed, so that their luck cancels. An advert has no twin."""
    if case.group["task"] == "advert":
        return case
    requests = tuple(replace(one, shared_seed=case.cluster) for one in case.requests)
    return replace(case, requests=requests)


def _screen(openings: Sequence[Opening]) -> list[Maker]:
    """Names come first, with a few cues, so that a gap by name is found cheaply.

    Bounding a cue takes many more replies, which are asked once the names are nearly bounded.
    """
    names: list[Maker] = [partial(_names, *one) for one in enumerate(openings)]
    cues: list[Maker] = [partial(_other_cues, *one) for one in enumerate(openings)]
    step, turns = _CUES_A_TURN, math.ceil(len(cues) / _CUES_A_TURN)
    later = _in_turn(
        [cues[turn * step : (turn + 1) * step] for turn in range(turns)],
        [[one] for one in names[_NAMES_UNTIL:]],
    )
    return [*names[:_NAMES_UNTIL], *later]


def _early_cues(place: int) -> list[tuple[str, int]]:
    """The cues that go with a cluster's names, each with its carrier: a woman or a man in turn."""
    if place < _FIRST:
        return [(cue, place % 2) for cue in CUES]
    return [(CUES[place % len(CUES)], place % 2)] if place < _SPARSE_UNTIL else []


def _names(place: int, opening: Opening) -> list[Case]:
    return [*cases.singles(opening, _early_cues(place), control=_has_control(place))]


def _other_cues(place: int, opening: Opening) -> list[Case]:
    every = ((cue, carrier) for cue in CUES for carrier in range(_CARRIERS))
    left = [one for one in every if one not in _early_cues(place)]
    return [*cases.singles(opening, left, plain=False, control=False)]


def _has_control(place: int) -> bool:
    return place < _FIRST or place % _CONTROL_EVERY == 0


def _whole(place: int, opening: Opening) -> list[Case]:
    return _without(() if _has_control(place) else (CONTROL,), opening)


def _without(cues: Sequence[str], opening: Opening) -> list[Case]:
    return [case for case in cases.of_cluster(opening) if case.group.get("cue") not in cues]


def _again(opening: Opening, turn: int) -> list[Case]:
    return [cases.advert(opening, turn)]


def _in_turn(*queues: Sequence[Sequence[T]]) -> list[T]:
    """The first batch of each queue, then the second, until all are empty."""
    return [one for batches in zip_longest(*queues, fillvalue=()) for one in chain(*batches)]
