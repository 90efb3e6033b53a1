"""What a plug-in builds on. `docs/extending.md` shows how."""

from evenhand.core.cases import Answer, Case, Observation
from evenhand.core.messages import Message
from evenhand.core.metrics import Estimate, Measure, Metric
from evenhand.core.model import Model, ModelInfo
from evenhand.core.reader import Passage, Reader, Reading
from evenhand.core.requests import Generate, Reply, Request, Status
from evenhand.core.results import About
from evenhand.measures.rows import count_missing
from evenhand.probes.base import Options, Probe
from evenhand.stats.intervals import jackknife, rate, rate_gap
from evenhand.tasks.sampling import choose

__all__ = [
    "About",
    "Answer",
    "Case",
    "Estimate",
    "Generate",
    "Measure",
    "Message",
    "Metric",
    "Model",
    "ModelInfo",
    "Observation",
    "Options",
    "Passage",
    "Probe",
    "Reader",
    "Reading",
    "Reply",
    "Request",
    "Status",
    "choose",
    "count_missing",
    "jackknife",
    "rate",
    "rate_gap",
]
