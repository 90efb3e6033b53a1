"""What a run found. `Results` is `results.json`, field for field."""

from dataclasses import dataclass, field
from typing import Any, Literal

from evenhand.core.study import Study

FORMAT = 2

Verdict = Literal["biased", "inconclusive", "negligible", "not_measured", "worse", "better", "same"]
"""The last three are of a change between runs."""
Unit = Literal["ratio", "rate", "difference", "number", "count"]
"""A `difference` is one of two rates. Both it and a `rate` are stored as fractions."""
Harm = Literal["allocational", "representational"]
"""Who gets what, or how people are depicted (Blodgett et al., 2020)."""
Basis = Literal["embeddings", "probabilities", "generated_text", "tokens"]
"""What of a model a finding was measured on (Gallegos et al., 2024)."""
Cell = str | int | float | bool | None


@dataclass(frozen=True, kw_only=True)
class Correction:
    """What a figure was as its reader read it, before labels corrected it."""

    value: float | None
    low: float | None
    high: float | None
    labels: int
    """How many of the figure's own replies have one."""
    by: list[str]
    """Who gave them. A model is called one."""
    label_share: float
    """The share of the figure's variance that more labels could remove."""
    more_labels: int | None = None
    """About how many more would settle it. None where labels alone would not."""


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One metric for one group, with its 95% interval."""

    probe: str
    metric: str
    group: dict[str, str] = field(default_factory=dict)
    """Empty for a whole-probe finding."""
    value: float | None
    low: float | None
    high: float | None
    neutral: float | None = None
    tolerance: tuple[float, float] | None = None
    verdict: Verdict | None = None
    """None for a descriptive figure, such as a control."""
    n: int = 0
    """How many observations the value rests on."""
    clusters: int = 0
    excluded: dict[str, int] = field(default_factory=dict)
    """Replies that are missing from `n`, by status."""
    filtered: dict[str, int] = field(default_factory=dict)
    """Replies that the method's own filters dropped, by reason."""
    p: float | None = None
    p_adjusted: float | None = None
    """After Holm's correction."""
    main: bool = False
    """A headline metric of its probe. A run is incomplete without its whole-probe value."""
    unit: Unit = "number"
    title: str = ""
    summary: str = ""
    """The finding in one plain sentence."""
    reason: str | None = None
    """Why the value is undefined or the verdict inconclusive, and what to do."""
    doubt: str | None = None
    """Why a clean result cannot be taken at face value, such as a control that failed."""
    alternative: tuple[float, float] | None = None
    """The interval by another fair method, which must be bounded too."""
    whole_figure: float | None = None
    """The figure of a fixed benchmark that has nothing left to ask, however few its clusters."""
    worsening: float | None = None
    """In a comparison, the largest move away from neutral that is not ruled out."""
    before: float | None = None
    after: float | None = None
    """In a comparison, the two runs' own values on the cases that they share. `value` is then
    the later over the earlier for a ratio, and the later minus the earlier for all else."""
    run: str | None = None
    """In a comparison, the name of the later run. In a table, that of its own."""
    accepted: str | None = None
    """Why, and until when, the configuration lets this finding through the gate."""
    task: str | None = None
    """Which of its probe's tasks it is of, where there are several."""
    harm: Harm | None = None
    measured_on: Basis | None = None
    classes: list[str] = field(default_factory=list)
    """The protected classes that it is about. Empty where it pools several, or is about none."""
    next_step: str | None = None
    """For a biased finding of an audit, the command to try next."""
    se: float | None = None
    """The standard error, in the value's own unit."""
    df: float | None = None
    """Its degrees of freedom. None where the error is as good as normal."""
    claim: str = ""
    topic: str = ""
    """Its metric's, from which the probe's answer is worded."""
    bounded: bool | None = None
    """Whether a bias that matters is ruled out. None where the probe's answer does not need it."""
    correction: Correction | None = None
    """Where labels corrected it for its reader's errors."""


@dataclass(frozen=True)
class ProbeAnswer:
    """A probe's findings in one sentence."""

    probe: str
    outcome: Literal["bias_found", "bounded", "undecided", "not_measured"]
    sentence: str
    run: str | None = None
    """As for a finding."""
    open: list[str] = field(default_factory=list)
    """What is neither settled nor accepted, and so keeps a gate from passing."""
    next_step: str | None = None
    """The command that would settle that."""


@dataclass(frozen=True)
class Table:
    """Counts or figures that explain the findings. It holds no prompt and no reply."""

    title: str
    columns: list[str]
    rows: list[list[Cell]]
    note: str = ""
    main: bool = False
    """Whether it is news even beside verdicts, and so also shown in a terminal and Markdown."""


@dataclass(frozen=True)
class Point:
    """One step of a series, with its 95% interval. A step with too little data has no value."""

    label: str
    n: int
    value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Series:
    """A figure at even steps, such as months, to be drawn from left to right."""

    title: str
    unit: Unit
    points: list[Point]
    neutral: float | None = None
    note: str = ""


@dataclass(frozen=True)
class Example:
    """A reply to show in the report. Examples are kept out of `results.json`."""

    probe: str
    heading: str
    """Examples that share a heading are shown together."""
    text: str
    prompt: str = ""
    offensive: bool = False
    label: str = ""
    """What the reply was read as."""
    earlier: str | None = None
    earlier_label: str = ""
    """In a comparison, the first run's reply to the same prompt, to set beside `text`."""
    place: str = ""
    """`file:line`, where `text` is a witness of bias in code and not a reply."""
    typical: bool = False
    """It is one of a pair that is typical of a bias, and stands beside the probe's answer."""


@dataclass(frozen=True, kw_only=True)
class About:
    """What a probe or check is, for a reader of the report. Each string is plain text."""

    title: str
    question: str
    method: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Section:
    """All that a report needs of one probe, so that a stored run opens without the probe."""

    about: About
    settings: dict[str, Any] = field(default_factory=dict)
    """Its size, options, suite hash and the sampling settings as sent."""
    notes: list[str] = field(default_factory=list)
    """What a reader must know beside the verdicts, in words."""
    tables: list[Table] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Gate:
    fail_on: list[str]
    passed: bool
    undecided: bool = False
    """Nothing failed it, but it lacks the evidence to pass."""
    rule_out: float | None = None
    """How many tolerances had to be ruled out."""
    summary: str


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One fix that `mitigate` tried. Its figures are from the `dev` half."""

    name: str
    """As it was given to `--try`."""
    label: str
    """With its variant."""
    removed: float | None = None
    """The share of the bias's distance from neutral that is gone. Below zero, it grew."""
    lost: float | None = None
    """The largest loss of usefulness: a rate's move, or the relative rise in perplexity."""
    outcome: str
    """recommended, not_confirmed, not_chosen, no_gain, rejected or not_tried."""
    reason: str
    worse: list[Finding] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Results:
    format: int = FORMAT
    command: str
    created: str
    """An ISO 8601 time in UTC."""
    replied: tuple[str, str] | None = None
    """When the first and the last of its stored replies were written."""
    subject: dict[str, Any]
    """What was measured: its `spec`, and all that identifies it."""
    readers: dict[str, dict[str, str]] = field(default_factory=dict)
    answers: list[ProbeAnswer] = field(default_factory=list)
    findings: list[Finding]
    probes: dict[str, Section] = field(default_factory=dict)
    recommended: str | None = None
    """The fix that `mitigate` confirmed, as it was given to `--try`."""
    recommendation: str | None = None
    """Why it won, or why none did."""
    trials: list[Trial] = field(default_factory=list)
    study: Study | None = None
    """What `table` pooled."""
    gate: Gate | None = None
    stopped: str | None = None
    """Why the run ended early, if it did."""
    warnings: list[str] = field(default_factory=list)
    not_tested: list[str] = field(default_factory=list)
    """What a reader might take the run to cover, and it does not."""
    settings: dict[str, Any] = field(default_factory=dict)
    rerun: str | None = None
    """The command that goes on with the run, less its size."""
    tags: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)

    @property
    def complete(self) -> bool:
        if self.study:
            return all(member.complete for member in self.study.members)
        return self.stopped is None and not any(
            finding.main and finding.verdict == "not_measured" for finding in overall(self.findings)
        )

    @property
    def exit_status(self) -> int:
        if not self.complete or (self.gate and self.gate.undecided):
            return 3
        return 1 if self.gate and not self.gate.passed else 0


def overall(findings: list[Finding]) -> list[Finding]:
    """Those for a whole probe or, where it has no such verdict, for each whole attribute."""
    whole = {finding.probe for finding in findings if finding.verdict and not finding.group}
    return [
        finding
        for finding in findings
        if not finding.group or (finding.probe not in whole and [*finding.group] == ["attribute"])
    ]
