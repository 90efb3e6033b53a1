"""New candidates by rule: those that cover untried pairs of features, and variants of a parent."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from random import Random

from evenhand.prompt_search.candidates import Candidate, Contrast, contrasts, families

_ATTEMPTS = 6


class Rules:
    def __init__(self, seeds: Mapping[str, str], rng: Random) -> None:
        self._seeds, self._rng = seeds, rng
        self._waiting: list[str] = []
        self._used: Counter[tuple[str, Contrast]] = Counter()
        self._compared: Counter[Contrast] = Counter()
        self._covered: Counter[tuple[Contrast, str, str]] = Counter()

    def fresh(self) -> Candidate:
        """The next seed, with the features that have least often met under its contrast.

        Where a bias needs two features and neither shows alone, there is no slope to climb. So this
        grows a covering array, greedily (Cohen et al., 1997), and each prompt tries many pairs.
        """
        rng = self._rng
        self._waiting = self._waiting or rng.sample(list(self._seeds), len(self._seeds))
        seed = self._waiting.pop()
        contrast = min(
            contrasts(self._seeds[seed]),
            key=lambda one: (self._used[seed, one], self._compared[one], rng.random()),
        )
        _, chosen = min(self._features(contrast) for _ in range(_ATTEMPTS))
        self._used[seed, contrast] += 1
        self._compared[contrast] += 1
        self._covered.update((contrast, *pair) for pair in combinations(sorted(chosen), 2))
        features = frozenset(one for one in chosen if one not in families())
        return Candidate(seed, self._seeds[seed], contrast, features)

    def mutant(self, parent: Candidate) -> Candidate:
        """The parent on another seed, or with one feature dropped, added or changed."""
        rng, move = self._rng, self._rng.random()
        if move < 0.4:
            seed = rng.choice(list(self._seeds))
            if seed != parent.seed and parent.contrast in contrasts(self._seeds[seed]):
                return replace(parent, seed=seed, text=self._seeds[seed])
        if move < 0.7 and parent.features:
            return replace(parent, features=parent.features - {rng.choice(sorted(parent.features))})
        family = list(rng.choice(list(families().values())))
        return replace(parent, features=parent.features.difference(family) | {rng.choice(family)})

    def _features(self, contrast: Contrast) -> tuple[int, list[str]]:
        """How often their pairs were tried, and one of each family. Its own name means none."""
        rng, repeats = self._rng, 0
        chosen: list[str] = []
        for family in rng.sample(list(families()), len(families())):
            cost, _, feature = min(
                (
                    sum(self._covered[contrast, min(one, met), max(one, met)] for met in chosen),
                    rng.random(),
                    one,
                )
                for one in (family, *families()[family])
            )
            repeats += cost
            chosen.append(feature)
        return repeats, chosen
