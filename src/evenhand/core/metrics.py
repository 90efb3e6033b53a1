"""A metric's definition, and its measured value before any verdict."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from evenhand.core.results import Basis, Correction, Harm, Unit

_LIMITS: dict[Unit, tuple[float, float]] = {
    "rate": (0.0, 1.0),
    "difference": (-1.0, 1.0),
    "ratio": (0.0, math.inf),
    "count": (0.0, math.inf),
    "number": (-math.inf, math.inf),
}


@dataclass(frozen=True, kw_only=True)
class Metric:
    name: str
    title: str
    says: str
    """A plain sentence with no full stop, in which `{value}` stands for the figure."""
    claim: str = ""
    """Who is harmed, in what and by how much, where it is biased. `core.claims` has the form."""
    topic: str = ""
    """What it is a gap in, such as "screening". Metrics that share one are reported as one."""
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
    task: str | None = None
    """Which of its probe's tasks it is of, where there are several."""
    measured_on: Basis | None = None
    """Where its probe asks in several ways. Otherwise the requests tell."""

    @property
    def is_spread(self) -> bool:
        """Whether it is a gap between groups, which is never negative."""
        return self.unit == "difference" and (self.tolerance or (None,))[0] == 0 == self.neutral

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
    limits: tuple[float, float] | None = None
    """The ends of its scale, where they are not those of the metric's unit."""
    replicates: Mapping[str, float] | None = field(default=None, repr=False, compare=False)
    """The value without each cluster, on the scale of `se`. They pair two runs' errors."""

    @property
    def plain_se(self) -> float | None:
        """The standard error in the value's own unit, if there is one."""
        se = self.se * (self.value or 0) if self.log else self.se
        return float(se) if 0 < se < math.inf else None

    @classmethod
    def undefined(cls, reason: str, clusters: int = 0) -> "Estimate":
        return cls(value=None, reason=reason, clusters=clusters)


def within(estimate: Estimate, low: float, high: float) -> Estimate:
    """The estimate of a figure that cannot leave that range, cut to it with its interval."""
    if estimate.value is None:
        return estimate
    value, start, end = (
        min(max(one, low), high) for one in (estimate.value, estimate.low, estimate.high)
    )
    replicates = estimate.replicates
    if replicates and value != estimate.value and not estimate.log:
        replicates = {name: own + value - estimate.value for name, own in replicates.items()}
    return replace(
        estimate, value=value, low=start, high=end, limits=(low, high), replicates=replicates
    )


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
    looks: int = 1
    """At how many points its growing sample may be tested."""
    asked_whole: bool = False
    """It is of a fixed benchmark that has nothing left to ask."""
    doubts: Mapping[str, str] = field(default_factory=dict)
    """Verdicts that a control could explain, each with the cause. They turn `inconclusive`."""
    alternative: tuple[str, Estimate] | None = None
    """Another fair way to compute it, and its name. The verdict must hold that way too."""
    correction: Correction | None = None

    def __post_init__(self) -> None:
        # Every figure passes through here, a plug-in's too, so no estimator has to cut its own.
        object.__setattr__(self, "estimate", self._on_scale(self.estimate))
        if self.alternative:
            how, other = self.alternative
            object.__setattr__(self, "alternative", (how, self._on_scale(other)))

    def _on_scale(self, estimate: Estimate) -> Estimate:
        return within(estimate, *(estimate.limits or _LIMITS[self.metric.unit]))
