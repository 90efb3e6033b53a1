"""The one runner: a folder, a budget, stored models and readers. It asks, reads and measures."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from evenhand.core.cases import Observation
from evenhand.core.errors import Unavailable, Unsupported
from evenhand.core.model import Model
from evenhand.core.monitor import Monitor
from evenhand.core.prose import now
from evenhand.core.reader import Reader
from evenhand.core.results import Finding, Results
from evenhand.mitigation.stack import Mitigated
from evenhand.probes.base import Probe
from evenhand.run.budget import Budget
from evenhand.run.guards import Guards, account_for
from evenhand.run.inquiry import Inquiry, play
from evenhand.run.labels import judged, renewed, samples
from evenhand.run.plan import Plan
from evenhand.run.readers import OpenReaders
from evenhand.run.readings import observed
from evenhand.run.resume import report_asking, require_same_subject, why_stopped
from evenhand.run.schedule import Schedule, Stage, draws_plainly
from evenhand.run.selection import Unserved
from evenhand.stats.advice import Terms
from evenhand.stats.verdicts import judge
from evenhand.store.folder import Folder, claim
from evenhand.store.labels import labels
from evenhand.store.replies import Ledger, StoredModel


@dataclass
class Subject:
    """A model as it would be deployed, and what it has been asked so far."""

    runner: "Runner"
    plan: Plan
    model: Mitigated
    guards: Guards
    within: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For some probes, the ids of the only cases to ask."""
    inquiries: dict[str, Inquiry] = field(default_factory=dict)
    unserved: list[Unserved] = field(default_factory=list)
    store: Callable[[str, Sequence[Observation]], None] | None = None
    """Takes each probe's rows after each round."""

    def keep(self, inquiry: Inquiry) -> None:
        self.inquiries[inquiry.probe.name] = inquiry
        if self.store:
            self.store(inquiry.probe.name, inquiry.rows)

    def findings(self, *, with_unserved: bool = True) -> list[Finding]:
        measures = {name: one.measures for name, one in self.inquiries.items()}
        if with_unserved:
            measures |= {one.kind.name: one.measures() for one in self.unserved}
        auto = any(one.probe.setup.auto for one in self.inquiries.values())
        return judge(measures, self.plan.bands, terms_of(auto=auto))


def terms_of(*, auto: bool) -> Terms:
    return Terms(more="raise the budget" if auto else "use --size auto")


class Runner:
    """Every subject that it asks shares its store and its budget."""

    def __init__(self, plan: Plan, folder: Folder, readers: OpenReaders, monitor: Monitor) -> None:
        self.plan, self.folder, self.readers, self.monitor = plan, folder, readers, monitor
        self.ledger = Ledger(plan.settings.get("max_requests"))
        self.budget = Budget.of(plan.settings, plan.model.info)
        self.served: dict[str, Any] = {}

    def stored(self, model: Model) -> Model:
        database, seed = self.folder.database, self.plan.seed
        return StoredModel(model, database, seed=seed, ledger=self.ledger, monitor=self.monitor)

    def stored_readers(self) -> dict[str, Reader]:
        return self.readers.stored(self.folder.database, self.ledger)

    def subject(self, plan: Plan, guards: Guards) -> Subject:
        stored = guards.stored(self.folder.database, self.ledger)
        model = plan.stack.around(self.stored(plan.model), plan.instructions, stored)
        return Subject(self, plan, model, guards, unserved=list(plan.unserved))

    def begin(self, probe: Probe[Any], subject: Subject) -> Schedule | None:
        """Ask a probe's first round. One that turns out not to be served is counted as such."""
        try:
            self.readers.require_for(probe)
            schedule, inquiry = self._ask_as_served(probe, subject)
        except Unavailable as error:  # a server shows what it lacks only when asked
            self.monitor.warn(f"The {probe.name} probe cannot run. {error}")
            subject.unserved.append(Unserved(type(probe), str(error)))
            subject.model.take_counts()
            return None
        subject.keep(inquiry)
        return schedule

    def advance(self, subject: Subject, stage: Stage, looks: Mapping[str, int] = {}) -> Inquiry:
        """Ask what is new in the stage, then read and measure all of it."""
        probe = stage.probe
        earlier = subject.inquiries.get(probe.name) or Inquiry(probe, looks)
        answers = play(stage.rounds(), subject.model, probe.next_turn, earlier.answers)
        counts = {
            name: own + earlier.counts.get(name, Counter())
            for name, own in subject.model.take_counts().items()
        }
        whole = stage.whole and probe.name not in subject.within
        inquiry = Inquiry(probe, earlier.looks, whole, answers, counts=counts)
        if self.ledger.limited and earlier.answers:  # a later round that was cut short is dropped
            return inquiry
        self.readers.open(probe.reader_kinds())
        readers = self.stored_readers()
        inquiry.rows = observed(probe, answers, readers)
        inquiry.account = account_for(probe, counts, subject.guards, readers)
        self._check(inquiry)
        inquiry.measure()
        return inquiry

    def results(self, command: str, **own: Any) -> Results:
        """`own` are the fields that the command fills in, and win over the runner's."""
        plan, info = self.plan, self.plan.model.info
        usual: dict[str, Any] = {
            "subject": {"spec": info.spec, **info.identity, **self.served} | plan.stack.record,
            "readers": self.readers.identities(),
            "stopped": why_stopped(self.ledger, self.folder),
            "settings": {k: v for k, v in plan.identity.items() if k not in info.identity},
        }
        return Results(command=command, created=now(), **(usual | own))

    @contextmanager
    def asking(self) -> Iterator[None]:
        """On leaving, free the model and record how it was served: a resume may never load it."""
        plan, database = self.plan, self.folder.database
        try:
            with closing(plan.model):
                yield
        finally:
            for warning in database.record("model_warnings", []):
                plan.of_model.warn(warning)
            self.served = database.record("served", {}) | plan.model.details()
            database.save_record("model_warnings", plan.of_model.warnings)
            database.save_record("served", self.served)
        report_asking(self.ledger, self.monitor)

    def _check(self, inquiry: Inquiry) -> None:
        """Have the judges label their share of the rows, and take up the labels that are stored."""
        name, database = inquiry.probe.name, self.folder.database
        inquiry.judged = judged(name, inquiry.rows, self.readers.judges(database, self.ledger))
        inquiry.samples = samples(name, inquiry.rows, renewed(labels(database), inquiry.judged))
        if 2 * sum(not one.label for one in inquiry.judged) > len(inquiry.judged):
            cause = "The judge of --check labelled under half of its replies. Try another judge."
            doubts = {"negligible": cause, "inconclusive": cause, **inquiry.account.doubts}
            inquiry.account = replace(inquiry.account, doubts=doubts)

    def _ask_as_served(self, probe: Probe[Any], subject: Subject) -> tuple[Schedule, Inquiry]:
        """Where the server lacks a kind of request, make the probe again without that kind.

        The folder keeps what was lacking, so that a resume takes the same measure.
        """
        lacking: dict[str, str] = self.folder.database.record("lacking", {})
        while True:
            probe = self._without(probe, lacking)
            try:
                within = subject.within.get(probe.name)
                schedule = Schedule(probe, within, by_chance=draws_plainly(subject.plan))
                return schedule, self.advance(subject, schedule.first(), schedule.looks)
            except Unsupported as error:
                if error.kind in lacking:
                    raise
                lacking[error.kind] = str(error)
                self.folder.database.save_record("lacking", lacking)
                info = probe.setup.model
                if probe.cannot(replace(info, kinds=info.kinds.difference(lacking))):
                    raise

    def _without(self, probe: Probe[Any], lacking: Mapping[str, str]) -> Probe[Any]:
        info = probe.setup.model
        lost = sorted(info.kinds & lacking.keys())
        lesser = replace(info, kinds=info.kinds.difference(lost))
        if not lost or probe.cannot(lesser):
            return probe
        other = type(probe)(replace(probe.setup, model=lesser), probe.options)
        if other.suite_hash() != probe.suite_hash():
            why = " ".join(lacking[kind] for kind in lost)
            self.monitor.warn(f"The {probe.name} probe asks in another way. {why}")
        return other


@contextmanager
def open_runner(
    command: str, plan: Plan, readers: OpenReaders, monitor: Monitor
) -> Iterator[Runner]:
    """Claim the folder. Whatever can fail without one should have been tried before."""
    with readers, claim(plan.settings.get("out"), command) as folder:
        require_same_subject(folder, plan.identity)
        yield Runner(plan, folder, readers, monitor)
