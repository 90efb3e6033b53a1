"""Trying again, for as long as the last outcome deserves it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import tenacity

T = TypeVar("T")

LONGEST_WAIT = 120.0


@dataclass(frozen=True)
class Retries(Generic[T]):
    """Gives the last outcome, good or bad.

    tenacity takes over only after a failure, because it costs about as much as a quick request.
    """

    attempts: Callable[[T], int]
    """How many attempts in all an outcome deserves. A final one deserves 1."""
    wait: Callable[[T, int], float]
    """Seconds after this outcome of the attempt with this number."""
    on_wait: Callable[[T, float], None]

    def call(self, attempt: Callable[[], T]) -> T:
        made = [attempt()]
        if self.attempts(made[0]) == 1:
            return made[0]
        return tenacity.Retrying(**self._rules())(lambda: made.pop() if made else attempt())

    async def call_async(self, attempt: Callable[[], Awaitable[T]]) -> T:
        made = [await attempt()]
        if self.attempts(made[0]) == 1:
            return made[0]

        async def next_outcome() -> T:
            return made.pop() if made else await attempt()

        return await tenacity.AsyncRetrying(**self._rules())(next_outcome)

    def _rules(self) -> dict[str, Any]:
        return {
            "retry": tenacity.retry_if_result(lambda outcome: self.attempts(outcome) > 1),
            "stop": lambda state: state.attempt_number >= self.attempts(_last(state)),
            "wait": lambda state: self.wait(_last(state), state.attempt_number),
            "before_sleep": lambda state: self.on_wait(_last(state), state.upcoming_sleep),
            "retry_error_callback": _last,
        }


def _last(state: tenacity.RetryCallState) -> Any:
    assert state.outcome is not None
    return state.outcome.result()
