"""Ways to order a suite for `--size auto`, so that every prefix is a fair sample of it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import TypeVar

from evenhand.core.cases import Case
from evenhand.tasks.blocks import Blocks

T = TypeVar("T")


def in_turns(queues: Iterable[Iterable[T]]) -> list[T]:
    """One from each queue, then another. The smallest group decides how soon a gap is known."""
    return [one for turn in zip_longest(*queues) for one in turn if one is not None]


def dealt(queue: Sequence[T], shares: int) -> list[Sequence[T]]:
    """The queue as several, so that it has that many shares of each turn."""
    return [queue[start::shares] for start in range(shares)]


def over_turns(case: Case, turns: int, apart: int = 1) -> Iterator[Case]:
    """The case with its samples shared out evenly over turns that lie `apart`."""
    each = len(case.requests) // turns
    for turn in range(turns):
        own = case.requests[turn * each : (turn + 1) * each]
        yield replace(case, requests=own, turn=case.turn + turn * apart)


def starting_with(least: int, tasks: Mapping[str, Blocks]) -> dict[str, Blocks]:
    """The same blocks, with that many in each task's first round."""
    return {task: replace(own, least=least) for task, own in tasks.items()}
