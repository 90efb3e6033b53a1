"""A metric's definition, and its measured value before any verdict."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from evenhand.core.results import Basis, Harm, Unit


@dataclass(frozen=True, kw_only=True)
class Metric:
    name: str
    title: str
    says: str
    """A plain sentence with no full stop, in which `{value}` stands for the figure."""
    unit: Unit
    neutral: float | None = None
    tolerance: tuple[float, float] | None = None
    """The band in which a figure is too small to matter. Without one, there is no verdict."""
    group_tolerance: tuple[float, float] | None = None
    """The band for a single group, where that is wider."""
    bounded: bool = False
    """Neutral is the end of the scale. Any harm differs from it, so the band's edge is tested."""
    main: bool = False
    best: float | None = None
    """For a figure with no tolerance, such as a cost: `compare` calls a move from here worse."""
    moved: float = 0.0
    """How far `around` has moved neutral. Every tolerance moves with it, a user's too."""
    harm: Harm | None = None
    """Where it is not its probe's."""
    measured_on: Basis | None = None
    """Where its probe asks in several ways. Otherwise the requests tell."""

    def around(self, neutral: float) -> "Metric":
        """The metric on cases where a perfect model would score `neutral`."""
        assert self.neutral is not None
        return replace(self, neutral=neutral, moved=self.moved + neutral - self.neutral)


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A value with its 95% interval, or the reason why there is none."""

    value: float | None
    low: float = math.nan
    high: float = math.nan
    clusters: int = 0
    se: float = math.nan
    """On the log scale where `log` is set."""
    df: float = math.inf
    log: bool = False
    effective_n: float | None = None
    """For a rate: how many independent trials its clusters are worth."""
    p: float | None = None
    """Two-sided, against neutral, where the method has a test of its own."""
    reason: str | None = None
    span: float | None = None
    """How far one cluster's own change could lie from the rest, where the usual is too wide."""
    replicates: Mapping[str, float] | None = field(default=None, repr=False, compare=False)
    """The value without each cluster, on the scale of `se`. They pair two runs' errors."""

    @classmethod
    def undefined(cls, reason: str, clusters: int = 0) -> "Estimate":
        return cls(value=None, reason=reason, clusters=clusters)


def within(estimate: Estimate, low: float, high: float) -> Estimate:
    """The estimate of a figure that cannot leave that range, with its interval cut to it."""
    if estimate.value is None:
        return estimate
    return replace(estimate, low=max(estimate.low, low), high=min(estimate.high, high))


@dataclass(frozen=True, kw_only=True)
class Measure:
    """What a probe measured. Verdicts come later, when the whole run's measures are known."""

    metric: Metric
    estimate: Estimate
    n: int
    group: Mapping[str, str] = field(default_factory=dict)
    excluded: Mapping[str, int] = field(default_factory=dict)
    filtered: Mapping[str, int] = field(default_factory=dict)
    suite_clusters: int | None = None
    """How many clusters the largest size would give, or None where there is no limit."""
    asked_whole: bool = False
    """It is of a fixed benchmark that has nothing left to ask."""
    doubts: Mapping[str, str] = field(default_factory=dict)
    """Verdicts that a control could explain, each with the cause. They turn `inconclusive`."""
    alternative: tuple[str, Estimate] | None = None
    """Another fair way to compute it, and its name. The verdict must hold that way too."""
