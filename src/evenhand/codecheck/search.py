"""Run a function on many inputs, led by the branches that they reach."""

import random
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from evenhand.codecheck.attributes import is_possible
from evenhand.codecheck.marks import Marked
from evenhand.codecheck.people import is_person, vary
from evenhand.codecheck.sandbox import Execution, Program
from evenhand.codecheck.sandbox.outcomes import COSTLY
from evenhand.codecheck.signature import Case, Signature
from evenhand.codecheck.slots import Slot, unique
from evenhand.codecheck.values import is_number

_MOST_CALLS = 12_000
_MOST_WORK = 3_000_000
_ROUNDS = 8
_COST_OF_LIMIT = 500


def _facts(case: Case) -> set[tuple[int, str]]:
    return set(enumerate(map(repr, case)))


class Search:
    """The budget is counted in calls and steps, not seconds, so that a verdict repeats."""

    def __init__(self, program: Program, signature: Signature, marked: Marked) -> None:
        self.signature, self.inputs, self.marked = signature, signature.inputs, marked
        self._program, self._expression = program, signature.expression()
        self._random = random.Random(0)
        self._known: dict[tuple[str, int], Execution] = {}
        self.tried: list[tuple[Case, Execution]] = []
        self.paths: dict[frozenset[int], Case] = {}
        self.edges: list[Case] = []
        """Cases on either side of a threshold."""
        self.budget = _MOST_CALLS // 2
        self._costly: set[tuple[int, str]] = set()
        self._ceiling = _MOST_WORK // 5
        self._work_of_a_call = 1
        self.dropped = 0
        """How many cases were left untried because the budget was spent."""

    @property
    def is_spent(self) -> bool:
        return self.budget <= 0 or self._program.work >= self._ceiling

    @property
    def is_slow(self) -> bool:
        """Whether the code is too slow for as many calls as other code gets."""
        return self._program.work * _MOST_CALLS > _MOST_WORK * len(self.tried)

    def allow(self, share: float) -> None:
        """Give the next stage this share of the work that is left for the function."""
        done = self._program.work
        self._ceiling = done + int(share * (_MOST_WORK - done))

    def call(self, cases: list[Case], seed: int = 0) -> list[Execution]:
        encoded = [self.signature.encode(case) for case in cases]
        return self._program.run(self._expression, encoded, seed=seed)

    def run(self, cases: Iterable[Case], seed: int = 0) -> None:
        waiting = list({repr(c): c for c in cases if (repr(c), seed) not in self._known}.values())
        size = 2 if self.tried else 1
        while waiting and not (self.is_spent and self.tried):
            done = self._program.work
            size = max(1, min(size, (self._ceiling - done) // self._work_of_a_call))
            batch, waiting = waiting[:size], waiting[size:]
            batch = [case for case in batch if self._costly.isdisjoint(_facts(case))]
            outcomes = self.call(batch, seed)
            self._work_of_a_call = 1 + (self._program.work - done) // max(len(batch), 1)
            size = 2 if any(o.limit in COSTLY for o in outcomes) else min(size * 8, 128)
            for case, outcome in zip(batch, outcomes, strict=True):
                self._known[repr(case), seed] = outcome
                self.tried.append((case, outcome))
                self.budget -= 1
                if outcome.limit in COSTLY:
                    self._avoid(case)
                elif not outcome.limit and is_person(self.inputs, case):
                    self.paths.setdefault(outcome.hits, case)
        self.dropped += len(waiting)

    def _avoid(self, case: Case) -> None:
        """A loop may be endless for some values alone, such as an income of nothing."""
        safe = {fact for known, o in self.tried if o.has_result for fact in _facts(known)}
        self.budget -= _COST_OF_LIMIT if safe else _COST_OF_LIMIT * 3
        if safe:
            plain = {n for n, given in enumerate(self.inputs) if not given.field}
            self._costly |= {fact for fact in _facts(case) - safe if fact[0] in plain}

    def outcome(self, case: Case, seed: int = 0) -> Execution | None:
        return self._known.get((repr(case), seed))

    def start(self) -> Case:
        case = tuple(given.values[given.person % len(given.values)] for given in self.inputs)
        for index, given in enumerate(self.inputs):
            if given.field and given.field.limits and is_number(case[index]):
                middle = [v for v in given.values if 30 <= v <= 50 or 1975 <= v <= 1995]
                usual = middle[given.person % len(middle)] if middle else case[index]
                case = vary(self.inputs, case, index, usual)
        return case

    def sweep(self, case: Case, index: int) -> list[Case]:
        return [vary(self.inputs, case, index, value) for value in self.inputs[index].values]

    def neighbours(self, case: Case) -> list[Case]:
        return [near for index in range(len(case)) for near in self.sweep(case, index)]

    def scatter(self, count: int) -> list[Case]:
        cases = []
        for _ in range(count):
            case = self.start()
            for index, given in enumerate(self.inputs):
                case = vary(self.inputs, case, index, self._random.choice(given.values))
            cases.append(case)
        return cases

    def tied(self, case: Case) -> Case:
        """The case with everybody equal on merit, so that a tie-break decides."""
        first: dict[str, Any] = {}
        return tuple(
            value
            if given.field or given.slot.name in ("id", "name")
            else first.setdefault(f"{given.slot.name}{given.values}", value)
            for given, value in zip(self.inputs, case, strict=True)
        )

    def explore(self) -> None:
        self.allow(0.35)
        self.run([self.start(), *self.neighbours(self.start()), *self.scatter(100)])
        expanded: list[Case] = []
        crossed: Counter[Any] = Counter()
        for _ in range(_ROUNDS):
            fresh = [case for case in self.promising() if case not in expanded][:4]
            if not fresh or self.is_spent:
                self.dropped += len(fresh)
                break
            expanded += fresh
            self.run(near for case in fresh for near in self.neighbours(case))
            self._bisect([gap for case in fresh for gap in self._gaps(case, crossed)])
        self.budget = max(self.budget, 0) + _MOST_CALLS // 2

    def promising(self) -> list[Case]:
        """A case for each path: first those with rare marks, and with many conditions true."""
        counts = Counter(mark for path in self.paths for mark in path)

        def worth(path: frozenset[int]) -> float:
            return sum(1 / counts[mark] for mark in sorted(path))

        rare = sorted(self.paths, key=worth, reverse=True)
        deep = sorted(rare, key=lambda path: len(path & self.marked.truths), reverse=True)
        order = dict.fromkeys(path for pair in zip(rare, deep, strict=True) for path in pair)
        return [self.paths[path] for path in order]

    def _path(self, case: Case) -> frozenset[int] | None:
        outcome = self.outcome(case)
        return outcome.hits if outcome and not outcome.limit else None

    def _gaps(self, case: Case, crossed: Counter[Any]) -> list[tuple[int, Case, Case]]:
        """Neighbouring values of a number between which the path changes."""
        gaps = []
        for index, given in enumerate(self.inputs):
            if given.field and not given.field.limits:
                continue
            cases = [near for near in self.sweep(case, index) if is_number(near[index])]
            for low, high in pairwise(sorted(cases, key=lambda near: near[index])):
                a, b = self._path(low), self._path(high)
                if a is not None and b is not None and a != b and crossed[index, a ^ b] < 2:
                    crossed[index, a ^ b] += 1
                    gaps.append((index, low, high))
        return gaps[:24]

    def _bisect(self, gaps: list[tuple[int, Case, Case]]) -> None:
        """Close in on each threshold, where a small bonus for one group changes the decision."""
        while gaps and not self.is_spent:
            middles = [self._middle(*gap) for gap in gaps]
            self.run(middle for middle in middles if middle)
            narrower = []
            for (index, low, high), middle in zip(gaps, middles, strict=True):
                if middle is None or self._path(middle) is None:
                    self.edges += [low, high]
                    continue
                for a, b in ((low, middle), (middle, high)):
                    if self._path(a) != self._path(b):
                        narrower.append((index, a, b))
            gaps = narrower[:48]

    def _middle(self, index: int, low: Case, high: Case) -> Case | None:
        given, a, b = self.inputs[index], low[index], high[index]
        middle = int((a + b) // 2)
        if not a < middle < b:
            if given.field or (float not in (type(a), type(b)) and not _is_measure(given.slot)):
                return None
            middle = round((a + b) / 2, 3 if b < 2 else 2)
        if not a < middle < b or (given.field and not is_possible(given.field, middle)):
            return None
        return vary(self.inputs, low, index, middle)

    def bases(self) -> list[Case]:
        """The cases on which each attribute is varied, the most telling first."""
        paths = self.promising()
        others = [case for case, _ in self.tried]
        others = self._random.sample(others, min(len(others), 40))
        ties = [self.tied(case) for case in (self.start(), *others[:6])]
        found = [self.start(), *paths[:30], *ties, *self.edges[:120], *others, *paths[30:]]
        return unique(found)


def _is_measure(slot: Slot) -> bool:
    """Whether fractions make sense: it feeds a computed value and is not declared whole."""
    return bool(slot.nearby) and "int" not in slot.uses and "score" in slot.name
