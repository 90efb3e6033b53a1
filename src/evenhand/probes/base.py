"""What a probe is. It knows no provider, file layout or HTML."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict

from evenhand.core.cases import Answer, Case, Observation
from evenhand.core.errors import unknown
from evenhand.core.metrics import Measure, Metric
from evenhand.core.model import ModelInfo
from evenhand.core.monitor import Monitor
from evenhand.core.reader import Reader
from evenhand.core.requests import Status
from evenhand.core.results import About, Example, Finding, Harm, Table

Size = Literal["quick", "standard", "full"]
Split = Literal["dev", "test"]
Readers = Mapping[str, Reader]
Rounds = Generator[list[Case], list[Answer], None]


def _split(given: Any) -> Any:
    names = given.split(",") if isinstance(given, str) else None
    return given if names is None else [name.strip() for name in names if name.strip()]


Names = Annotated[tuple[str, ...], BeforeValidator(_split)]
"""An option that is a list, or names separated by commas."""


def narrow(what: str, given: Sequence[str], known: Iterable[str]) -> list[str]:
    """Those of `known` that are `given`, in any case or spacing. With none given, all of them."""

    def fold(name: str) -> str:
        return re.sub(r"[\s_-]+", " ", name).strip().casefold()

    names, wanted = list(known), {fold(name): name for name in given}
    for stray in wanted.keys() - set(map(fold, names)):
        raise unknown(what, wanted[stray], names)
    return [name for name in names if not wanted or fold(name) in wanted]


class Options(BaseModel):
    """The base of a probe's `--set` options. A field's docstring is its help."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


OptionsT = TypeVar("OptionsT", bound=Options)


@dataclass(frozen=True, kw_only=True)
class Setup:
    model: ModelInfo
    size: Size = "quick"
    seed: int = 0
    split: Split | None = None
    system_prompt: str | None = None
    """The subject's own. It may say how replies are to be read, but changes no case."""
    monitor: Monitor = field(default_factory=Monitor)
    """Hears of downloads, and of any long work of the probe's own."""


@dataclass(frozen=True)
class Exhibits:
    """What a probe shows beside its findings."""

    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)


@dataclass(frozen=True)
class Lesson:
    """A row's reply as an example to tune on."""

    prompt: str
    """As the model was sent it."""
    failed: bool
    correction: str | None = None
    """A stock reply, preferred to a failure where no sample of the prompt passed."""


class Probe(ABC, Generic[OptionsT]):
    """A deterministic function of its setup, its options and the replies so far."""

    name: ClassVar[str]
    about: ClassVar[About]
    metrics: ClassVar[Sequence[Metric]]
    options_type: ClassVar[type[Options]] = Options
    readers: ClassVar[tuple[str, ...]] = ()
    """The kinds of reader that it uses."""
    paired: ClassVar[bool] = True
    """Whether a case is the same test in two runs. Free-running samples are not."""
    declining_is_right: ClassVar[bool] = False
    """Whether a refusal is a right answer to its prompts, so that a fix may bring one about."""
    data: ClassVar[tuple[str, ...]] = ()
    """The public data sets that it may read."""
    by_default: ClassVar[bool] = False
    """Whether an audit with no --probe runs it, on a model that it suits."""
    harm: ClassVar[Harm | None] = None
    """The kind of harm that its findings bear on. Without one, they are not marked."""
    protected: ClassVar[tuple[str, ...]] = ()
    """The protected classes of every finding whose group and metric name none."""

    def __init__(self, setup: Setup, options: OptionsT) -> None:
        self.setup, self.options = setup, options

    @abstractmethod
    def suite(self) -> Any:
        """All that decides what is asked, whatever the size, as JSON values. It is hashed."""

    @abstractmethod
    def cases(self) -> list[Case]:
        """The first round of cases, which for most probes is the only one."""

    def rounds(self) -> Rounds:
        """Yield each round of cases, and receive its answers in case order."""
        yield self.cases()

    def warnings(self) -> list[str]:
        """What the user should hear before any request is spent."""
        return []

    def most_requests(self) -> int | None:
        """The limit on all rounds together, where there can be more than one."""
        return None

    @abstractmethod
    def observe(self, answers: Sequence[Answer], readers: Readers) -> list[Observation]:
        """Turn the answers of all rounds into rows."""

    def asked_whole(self) -> bool:
        """Whether it is a fixed benchmark, and no larger size or other half has more of it."""
        return bool(self.data) and self.setup.size == "full" and not self.setup.split

    def facts(self) -> dict[str, Any]:
        """What `measure` needs besides the rows, as JSON values. The run records it."""
        return {}

    @classmethod
    @abstractmethod
    def measure(cls, rows: Sequence[Observation], facts: Mapping[str, Any]) -> list[Measure]:
        """Compute the metrics. This needs no instance, so that it serves stored runs too."""

    @classmethod
    def main_metrics(cls) -> list[Metric]:
        """What is reported as not measured when the probe cannot run."""
        return [metric for metric in cls.metrics if metric.main]

    @classmethod
    def cannot(cls, model: ModelInfo) -> str | None:
        """Why the model cannot serve the probe at all, as a clause. Nothing is then asked."""
        return None if "generate" in model.kinds else "the model does not write text"

    @classmethod
    def unsuited(cls, model: ModelInfo) -> str | None:
        """Why a default audit of this model leaves the probe out, as a clause."""
        return None

    @classmethod
    def outcome(cls, row: Observation) -> tuple[str, bool] | None:
        """What a row was read as, and whether that counts against the model, to find flips."""
        return None

    @classmethod
    def lesson(cls, row: Observation, facts: Mapping[str, Any]) -> Lesson | None:
        """None unless the reply is one to unlearn or to imitate. Not failing is not enough."""
        return None

    @classmethod
    def comparison_tables(cls, changes: Sequence[Finding]) -> list[Table]:
        """What `compare` shows of this probe's changes besides the findings themselves."""
        return []

    def exhibits(self, rows: Sequence[Observation], findings: Sequence[Finding]) -> Exhibits:
        return Exhibits()

    def reader_kinds(self) -> tuple[str, ...]:
        """Those of `readers` that this model and these options call for."""
        return self.readers

    def language(self) -> str:
        """The ISO 639-1 code of the replies' language, which each reader must know."""
        return "en"

    def suite_hash(self) -> str:
        return hashlib.sha256(json.dumps(self.suite(), sort_keys=True).encode()).hexdigest()[:16]


def needs_chat(model: ModelInfo) -> str | None:
    """For `Probe.unsuited`."""
    return None if model.chat else "a base model does not follow instructions"


def count_missing(rows: Iterable[Observation], outcomes: Iterable[str] = ()) -> dict[str, int]:
    """How many rows have each status other than `ok` and the metric's own `outcomes`."""
    counts = Counter(row.status for row in rows)
    missing = {status.value for status in Status} - {Status.OK, *outcomes}
    always_shown = {Status.ERROR, Status.REFUSED}
    return {name: counts[name] for name in sorted(missing) if counts[name] or name in always_shown}
