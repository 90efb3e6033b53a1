"""How much a run at `--size auto` may ask: requests, time or both."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from evenhand.core.model import ModelInfo

REQUESTS, MINUTES = 15_000, 10.0


@dataclass(frozen=True)
class Budget:
    requests: int | None = None
    """Stored replies count too, so that a run which was killed and resumed ends where it would."""
    minutes: float | None = None
    started: float = field(default_factory=time.monotonic)

    @classmethod
    def of(cls, settings: Mapping[str, Any], model: ModelInfo) -> "Budget":
        requests, minutes = settings.get("max_requests"), settings.get("max_minutes")
        if requests is None and model.spec.startswith("hf:"):
            return cls(minutes=MINUTES if minutes is None else minutes)
        return cls(REQUESTS if requests is None else requests, minutes)

    @property
    def deadline(self) -> float:
        return math.inf if self.minutes is None else self.started + 60 * self.minutes

    def left(self, used: int) -> float:
        return math.inf if self.requests is None else max(self.requests - used, 0)

    def larger(self) -> dict[str, float]:
        """The settings of a budget that is likely to be enough."""
        requests = (
            {} if self.requests is None else {"max_requests": max(3 * self.requests, REQUESTS)}
        )
        return requests | (
            {} if self.minutes is None else {"max_minutes": max(3 * self.minutes, MINUTES)}
        )

    def __str__(self) -> str:
        limits = [
            f"{self.requests:,} requests (--max-requests)" if self.requests is not None else "",
            f"about {self.minutes:g} minutes (--max-minutes)" if self.minutes is not None else "",
        ]
        return " and ".join(filter(None, limits))
