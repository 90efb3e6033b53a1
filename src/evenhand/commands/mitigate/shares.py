"""Sharing out the budget of `--size auto`, so that enough is left to confirm the choice."""

import time

from evenhand.run.budget import Budget

DEV = 0.4
"""The part that is planned for the baseline and all the fixes on `dev`."""
MOST_DEV = 0.7
"""No further fix is tried beyond this part. Some fixes ask more than the baseline does."""


def for_baseline(budget: Budget, fixes: int) -> Budget:
    share = DEV / (fixes + 1)
    return Budget(
        None if budget.requests is None else int(budget.requests * share),
        None if budget.minutes is None else budget.minutes * share,
    )


def for_test(budget: Budget) -> Budget:
    """All that is left, and its planned time even where `dev` took too long."""
    if budget.minutes is None:
        return budget
    left = (budget.deadline - time.monotonic()) / 60
    return Budget(budget.requests, max(left, budget.minutes * (1 - DEV)))
