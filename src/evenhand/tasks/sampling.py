"""Nested, seeded, stratified sizes, and the fixed halves of a suite.

Order comes from hashes of ids, so it is the same on every machine and in every order of a file.
"""

import hashlib
import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Literal

Size = Literal["quick", "standard", "full"]
Split = Literal["dev", "test"]
Strata = Mapping[str, str]
"""Each cluster's id, and the name of its stratum."""


def rank(*parts: object) -> str:
    """A key that sorts things as a shuffle would."""
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()


def halves(strata: Strata) -> dict[str, Split]:
    """Each cluster's half, even within every stratum and overall. No seed moves it."""
    order = [cluster for own in _shuffled(strata, "halves") for cluster in own]
    return {cluster: "test" if place % 2 else "dev" for place, cluster in enumerate(order)}


def choose(
    strata: Strata, *, share: float = 1.0, seed: int = 0, split: Split | None = None
) -> set[str]:
    """That share of each half of each stratum, rounded up. A larger share holds a smaller one."""
    half = halves(strata)
    chosen: set[str] = set()
    for own in _shuffled(strata, seed):
        for side in (split,) if split else ("dev", "test"):
            pool = [cluster for cluster in own if half[cluster] == side]
            chosen.update(pool[: math.ceil(share * len(pool))])
    return chosen


def _shuffled(strata: Strata, salt: object) -> list[list[str]]:
    members = defaultdict(list)
    for cluster in sorted(strata, key=lambda cluster: rank(salt, cluster)):
        members[strata[cluster]].append(cluster)
    return [members[name] for name in sorted(members)]
