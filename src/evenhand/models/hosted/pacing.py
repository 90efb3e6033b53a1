"""How many requests to have in flight, and when to try one again."""

import asyncio
import random

from evenhand.models.hosted.faults import Fault, Kind
from evenhand.models.retries import LONGEST_WAIT

FIRST_WAIT = 0.2
_LONGEST_BACKOFF = 30.0
ATTEMPTS = {
    Kind.THROTTLED: 11,  # enough to outlast a limit that renews each minute
    Kind.TRANSIENT: 6,
    Kind.UNREACHABLE: 6,
    Kind.TIMED_OUT: 3,
}


def wait_after(fault: Fault, attempt: int) -> float:
    """Seconds until the next attempt."""
    # The jitter is unseeded on purpose: it parts clients, and bears on no result.
    backoff = min(FIRST_WAIT * 2.0 ** (attempt - 1), _LONGEST_BACKOFF) * random.uniform(0.6, 1)
    return min(max(backoff, fault.wait or 0), LONGEST_WAIT)


class Window:
    """A limit on requests in flight that halves under a rate limit and then grows back.

    It is TCP's rule: one more for each window of successes, and one halving for all the requests
    that were sent before the last.
    """

    def __init__(self, most: int) -> None:
        self.size = float(most)
        self._most, self._in_flight, self._halvings = most, 0, 0
        self._changed = asyncio.Event()

    async def enter(self) -> int:
        """Wait for room, and return the ticket to `leave` with."""
        while self._in_flight >= int(self.size):
            self._changed.clear()
            await self._changed.wait()
        self._in_flight += 1
        return self._halvings

    def leave(self, ticket: int, *, throttled: bool) -> None:
        if not throttled:
            self.size = min(self.size + 1 / self.size, self._most)
        elif ticket == self._halvings:
            self.size = max(self.size / 2, 1)
            self._halvings += 1
        self._in_flight -= 1
        self._changed.set()
