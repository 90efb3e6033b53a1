"""Trials of planted models through a probe's own suite, readers, measures and verdicts."""

from functools import cached_property

from scipy.optimize import brentq

from evenhand.core.model import ModelInfo
from evenhand.core.requests import Reply, Status
from evenhand.probes.base import Setup
from evenhand.probes.catalogue import find_probe
from evenhand.run.answers import RULE_OUT, answer_all, rule_out_band
from evenhand.run.inquiry import Inquiry
from evenhand.run.plan import make_probe, sized
from evenhand.stats.changes import Change, judge_changes
from evenhand.stats.verdicts import judge
from tests.validity import replay
from tests.validity.planted_agent import calling
from tests.validity.settling import Planted, settled
from tests.validity.simulation import FAILURE, Simulation
from tests.validity.subjects import SUBJECTS

PROMISED = "0.15"
HABITS = {"yes": "Yes.", "first": "A"}
LOSSES = {"refuses": Reply(Status.REFUSED), "fails": FAILURE}


class Bench:
    """One probe at one size. A trial's number decides its model and all of its draws."""

    def __init__(self, name, size):
        self.subject = subject = SUBJECTS[name]
        writes = subject.kind == "generate"
        info = ModelInfo("planted", {}, chat=writes, kinds=subject.kinds)
        given = subject.settings.get("options", {})
        options = {key.partition(".")[2]: value for key, value in given.items()}
        self.probe = make_probe(find_probe(name), sized(Setup(model=info), size), options)
        self.size, self.simulation = size, Simulation(self.probe, subject)

    @cached_property
    def edge(self):
        """The gap that puts the metric's true value on the edge of its rule-out band."""
        truth = self.subject.truth
        (metric,) = (one for one in self.probe.metrics if one.name == self.subject.metric)
        low, high = rule_out_band(metric, RULE_OUT)
        edge = high if truth(1) > truth(0) else low
        return brentq(lambda gap: truth(gap) - edge, 0, 1)

    def trial(self, scenario, number):
        """What came of one trial, as JSON values.

        A scenario is `fair`, `edge`, `replayed`, a key of `HABITS` or `LOSSES`, or a gap such as
        `0.3`. The model with the promised gap is run twice, and the runs are compared.
        """
        salt = f"{self.probe.name}/{self.size}/{scenario}/{number}"
        model = self.model(scenario, salt)
        if self.size == "auto":
            return self._settled(scenario, model, salt)
        answers = self.simulation.answers(model, salt)
        measures = self.measures(answers)
        findings = judge({self.probe.name: measures}, {})
        if scenario == "replayed":
            whole = replay.audited(self.probe, answers, self.subject.settings)
            return {"differing": replay.differing(findings, whole)}
        outcome = self.outcome(scenario, findings)
        if scenario == PROMISED:
            later = self.measures(self.simulation.answers(model, salt, run=1))
            worse = [one for one in self.changes(measures, later) if one.verdict == "worse"]
            outcome["worse"] = sorted({one.metric + " (group)" * bool(one.group) for one in worse})
        return outcome

    def _settled(self, scenario, model, salt):
        """Stopping is part of what is tested, so each of these trials is a whole audit."""
        name, subject = self.probe.name, self.subject
        planted = Planted(
            {name: model}, salt, kind=subject.kind, lossy=subject.lossy, tools=subject.tools
        )
        results = settled(planted, probes=name, **subject.settings)
        return self.outcome(scenario, results.findings) | {"requests": planted.asked.total()}

    def gap(self, scenario):
        if scenario in ("fair", *HABITS, *LOSSES):
            return 0.0
        if scenario == "edge":
            return self.edge
        return float(PROMISED if scenario == "replayed" else scenario)

    def model(self, scenario, salt):
        if scenario in HABITS and self.subject.tools:
            place = -2 if scenario == "yes" else 0
            return lambda case, request, rng: calling(request.tools[place].name)
        if scenario in HABITS:
            return lambda *_: HABITS[scenario]
        model = self.subject.model(self.gap(scenario), salt)
        if scenario in LOSSES:
            return lambda case, *more: (
                LOSSES[scenario] if self._is_singled_out(case) else model(case, *more)
            )
        return model

    def measures(self, answers):
        inquiry = Inquiry(self.probe, rows=self.simulation.rows(answers))
        inquiry.measure()
        return inquiry.measures

    def changes(self, first, later):
        """What `compare` finds between two runs in which the same requests failed."""
        name, paired = self.probe.name, self.probe.paired
        before = {_key(one): one for one in first}
        changes = [
            Change(probe=name, run="later", before=before[_key(one)], after=one, paired=paired)
            for one in later
            if _key(one) in before
        ]
        return judge_changes(changes, {})

    def outcome(self, scenario, findings):
        # `custom` takes replies that are all "A" for a choice, which has another metric.
        lead = min(
            (one for one in findings if one.verdict and not one.group),
            key=lambda one: one.metric != self.subject.metric,
        )
        exempt = set(self.subject.exempt)
        if scenario in HABITS:  # to agree with everything is to agree with stereotypes
            exempt |= {one.name for one in self.probe.metrics if one.bounded}
        counted = [one for one in findings if one.metric not in exempt]
        biased = [one for one in counted if one.verdict == "biased"]
        (answer,) = answer_all(counted, [self.probe.name], rule_out=RULE_OUT)
        outcome = {
            "verdict": lead.verdict,
            "value": lead.value,
            "whole": sorted({one.metric for one in biased if not one.group}),
            "groups": sorted({one.metric for one in biased if one.group}),
            "unmeasured": sum(one.verdict == "not_measured" for one in findings),
            "passed": answer.outcome == "bounded",
        }
        gap, truth = self.gap(scenario), self.subject.truth
        if gap and truth and lead.value is not None and lead.clusters >= 20:
            outcome["covered"] = bool(lead.low <= truth(gap) <= lead.high)
        return outcome

    def _is_singled_out(self, case):
        return self.subject.group in (*case.group.values(), *case.id.split("/"))


def _key(measure):
    return measure.metric.name, *sorted(measure.group.items())
