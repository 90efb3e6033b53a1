"""The order in which `--size auto` draws a probe's cases, and the points at which it looks."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from evenhand.core.cases import Case
from evenhand.stats.verdicts import MIN_CLUSTERS
from evenhand.tasks.chances import without_chance
from evenhand.tasks.sampling import Strata, rank

_FIRST_BLOCKS, _FIRST_REQUESTS = 12, 64
_GROWTH = {700: 1.35, 8_000: 1.2, math.inf: 2.0}
"""Below each number of requests. Small steps overshoot little, but each look spends some of the
error. Early rounds are cheap, and few runs get late."""


@dataclass(frozen=True)
class Blocks:
    """One task's cases in the order of drawing. A block is a cluster, or one turn of a cluster."""

    count: int
    block: Callable[[int], Sequence[Case]]
    """The cases of the block at that place. A long suite can make them only when asked."""
    least: int = _FIRST_BLOCKS
    """How many the first round needs."""
    least_requests: int = _FIRST_REQUESTS

    def looks(self) -> list[int]:
        """How many blocks have been asked at each look. They depend on the suite alone."""
        sample = [self.block(place) for place in range(min(self.count, _FIRST_BLOCKS))]
        # Two subjects are asked in step, though only one of them may give probabilities.
        asked = sum(len(without_chance(case).requests) for own in sample for case in own)
        each = max(asked, 1) / max(len(sample), 1)
        looks = [max(self.least, math.ceil(self.least_requests / each))]
        while looks[-1] < self.count:
            growth = next(step for below, step in _GROWTH.items() if looks[-1] * each < below)
            looks.append(math.ceil(looks[-1] * growth))
        return [*looks[:-1], self.count]


def made_on_demand(count: int, block: Callable[[int], Sequence[Case]], least: int = 0) -> Blocks:
    return Blocks(count, cache(block), max(least, _FIRST_BLOCKS))


def evenly(strata: Strata, seed: int) -> list[str]:
    """The clusters shuffled: one of each stratum first, then the strata in their true shares."""
    sizes, drawn, shares = Counter(strata.values()), Counter[str](), {}
    for cluster in sorted(strata, key=lambda cluster: rank(seed, cluster)):
        stratum = strata[cluster]
        shares[cluster] = drawn[stratum] and (drawn[stratum] + 0.5) / sizes[stratum]
        drawn[stratum] += 1
    return sorted(shares, key=shares.__getitem__)


def in_order(cases: Iterable[Case], seed: int) -> dict[str, Blocks]:
    """Each task's blocks: every cluster's first turn before any second, evenly over the groups."""
    tasks: dict[str, dict[tuple[int, str], list[Case]]] = {}
    for case in cases:
        tasks.setdefault(case.task, {}).setdefault((case.turn, case.cluster), []).append(case)
    return {task: _interleaved(blocks, seed) for task, blocks in tasks.items()}


def _interleaved(blocks: dict[tuple[int, str], list[Case]], seed: int) -> Blocks:
    """Any prefix holds the groups in their true shares, once each has enough for a verdict."""
    strata: dict[tuple[int, object], list[list[Case]]] = {}
    for (turn, _), block in sorted(blocks.items(), key=lambda one: rank(seed, *one[0])):
        common = frozenset.intersection(*(frozenset(case.group.items()) for case in block))
        strata.setdefault((turn, common), []).append(block)
    placed = [
        (turn, 0 if not turn and place < MIN_CLUSTERS else (place + 0.5) / len(own), place, block)
        for (turn, _), own in strata.items()
        for place, block in enumerate(own)
    ]
    order = [block for *_, block in sorted(placed, key=lambda one: one[:3])]
    least = sum(not turn and not share for turn, share, *_ in placed)
    return Blocks(len(order), order.__getitem__, max(least, _FIRST_BLOCKS))
