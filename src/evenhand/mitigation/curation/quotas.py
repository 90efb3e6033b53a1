"""Choosing an exact number from a stream whose length is known."""

import math
import random
from fractions import Fraction


def share_of(total: int, share: float) -> int:
    """Rounded half up, with the share as it was typed: 0.35 of 10 is 4."""
    return math.floor(Fraction(str(share)) * total + Fraction(1, 2))


class Quota:
    """Spreads `wanted` copies over `total` items as evenly as they go, and the rest at random.

    It is selection sampling (Knuth's Algorithm S): every subset is equally likely.
    """

    def __init__(self, wanted: int, total: int, seed: str) -> None:
        self._each, self._spare = divmod(wanted, total) if total else (1, 0)
        self._left = total
        self._random = random.Random(seed)

    def next(self) -> int:
        """How many times the next item is kept."""
        extra = self._spare > 0 and self._random.randrange(self._left) < self._spare
        self._left -= 1
        self._spare -= extra
        return self._each + extra
