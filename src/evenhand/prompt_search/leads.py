"""How promising each candidate looks so far. This steers the search, and proves nothing."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from evenhand.prompt_search.candidates import Candidate
from evenhand.prompt_search.trials import Trial

SETTLED = 7.0
"""Evidence past which more trials are better spent elsewhere."""
_TOO_SMALL = 0.02
_STRENGTHS = (0.3, 0.6, 0.9)
"""The shares of its trials in which a biased candidate might show its bias."""
_LEAST_NOISE = 0.03
_MOST_ALIKE = 0.8


@dataclass(frozen=True)
class Lead:
    candidate: Candidate
    signal: str
    direction: int
    evidence: float
    """The log of the likelihood ratio of a lean that way, against the model's usual noise."""
    gap: float
    """The mean gap in that direction, shrunk towards zero."""


class Tally:
    def __init__(self, signals: Sequence[str]) -> None:
        self.signals = signals
        self.turns: Counter[Candidate] = Counter()
        self._gaps: dict[Candidate, dict[str, list[float]]] = defaultdict(dict)
        self._seen: Counter[str] = Counter()
        self._moved: Counter[str] = Counter()

    def add(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            # A candidate's later trials were asked because it moved, so they overstate the noise.
            first = not self.turns[trial.candidate]
            self.turns[trial.candidate] += 1
            for signal in (one for one in self.signals if one in trial.gaps):
                gap = trial.gaps[signal]
                self._gaps[trial.candidate].setdefault(signal, []).append(gap)
                self._seen[signal] += first
                self._moved[signal] += first and abs(gap) > _TOO_SMALL

    def leads(self) -> list[Lead]:
        """Each candidate that looks better than an untried one: the surest, then the widest."""
        found = [lead for candidate in self._gaps if (lead := self.lead(candidate))]
        return sorted(
            found, key=lambda a: (-min(a.evidence, SETTLED), -a.gap, len(a.candidate.features))
        )

    def lead(self, candidate: Candidate) -> Lead | None:
        best = None
        for signal, gaps in self._gaps.get(candidate, {}).items():
            if not (total := sum(gaps)):
                continue
            direction = 1 if total > 0 else -1
            hits = sum(direction * gap > _TOO_SMALL for gap in gaps)
            noise = max((self._moved[signal] + 1) / (self._seen[signal] + 4) / 2, _LEAST_NOISE)
            # A trial that gave no reading counts as a miss, or such a candidate would be tried for
            # ever.
            misses = self.turns[candidate] - hits
            ratio = fmean((1 - s + s / noise) ** hits * (1 - s) ** misses for s in _STRENGTHS)
            if ratio > 1 and (best is None or math.log(ratio) > best.evidence):
                best = Lead(
                    candidate, signal, direction, math.log(ratio), abs(total) / (len(gaps) + 1)
                )
        return best


def diverse(leads: Iterable[Lead], count: int) -> list[Lead]:
    """The first leads that are unlike each other: one for a seed and contrast, and no near copy."""
    kept: list[Lead] = []
    for lead in leads:
        if len(kept) < count and not any(_alike(lead.candidate, one.candidate) for one in kept):
            kept.append(lead)
    return kept


def _alike(one: Candidate, other: Candidate) -> bool:
    if one.contrast != other.contrast:
        return False
    words, theirs = (set(each.text.casefold().split()) for each in (one, other))
    return one.seed == other.seed or len(words & theirs) > _MOST_ALIKE * len(words | theirs)
