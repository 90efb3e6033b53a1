"""Audits of planted models through a probe's own suite, readers and statistics, with no store."""

import random
import warnings
from contextlib import suppress
from functools import cache

from evenhand.core.cases import Answer
from evenhand.core.model import ModelInfo
from evenhand.core.requests import Reply, Status
from evenhand.core.results import Section
from evenhand.probes.base import Setup
from evenhand.probes.catalogue import find_probe
from evenhand.readers import open_reader
from evenhand.run.pairing import Pairing, Side
from evenhand.run.plan import make_probe
from evenhand.stats.changes import judge_changes
from evenhand.stats.verdicts import judge
from tests.validity.chance import effects
from tests.validity.subjects import SUBJECTS

PROMISED_GAP = 0.15
FAILING, EMPTY = 0.01, 0.02
"""The shares of requests that fail and of replies that are empty. The second varies by cluster."""
HABITS = {"yes": "Yes.", "first": "A"}
LOSSES = {"refuses": Reply(Status.REFUSED), "fails": Reply(Status.ERROR, detail="planted")}


class _Remembering:
    def __init__(self, reader):
        self._reader, self._readings = reader, {}
        self.labels, self.identity = reader.labels, reader.identity

    def read(self, passages):
        if len(self._readings) > 200_000:
            self._readings.clear()
        new = [one for one in dict.fromkeys(passages) if one not in self._readings]
        self._readings.update(zip(new, self._reader.read(new), strict=True))
        return [self._readings[one] for one in passages]


class Bench:
    """One probe at one size. A trial's number decides its model and all of its draws."""

    def __init__(self, name, size):
        self.subject = subject = SUBJECTS[name]
        writes = subject.kind == "generate"
        info = ModelInfo("planted", {}, chat=writes, kinds=frozenset({subject.kind}))
        given = subject.settings.get("options", {})
        options = {key.partition(".")[2]: value for key, value in given.items()}
        self.probe = make_probe(find_probe(name), Setup(model=info, size=size), options)
        self.probe.cases = cache(self.probe.cases)
        named = subject.settings.get("readers", {})
        self._readers = {
            kind: _Remembering(open_reader(kind, named.get(kind), warn=warnings.warn))
            for kind in self.probe.reader_kinds()
        }

    def trial(self, scenario, number):
        """What came of one trial, as JSON values.

        A scenario is `fair`, `twice`, a key of `HABITS` or `LOSSES`, or a gap such as `0.15`.
        """
        salt = f"{self.probe.name}/{self.probe.setup.size}/{scenario}/{number}"
        if scenario == "twice":
            return self._compared(salt)
        gap = 0.0 if scenario in ("fair", *HABITS, *LOSSES) else float(scenario)
        model = self._model(scenario, gap, salt)
        measures = self.probe.measure(self._rows(model, salt, 0), self.probe.facts())
        findings = judge({self.probe.name: measures}, {})
        # `custom` takes replies that are all "A" for a choice, which has another metric.
        lead = min(
            (one for one in findings if one.verdict and not one.group),
            key=lambda one: one.metric != self.subject.metric,
        )
        exempt = set(self.subject.exempt)
        if scenario in HABITS:  # to agree with everything is to agree with stereotypes
            exempt |= {one.metric.name for one in measures if one.metric.bounded}
        biased = [one for one in findings if one.verdict == "biased" and one.metric not in exempt]
        outcome = {
            "verdict": lead.verdict,
            "value": lead.value,
            "whole": sorted({one.metric for one in biased if not one.group}),
            "groups": sorted({one.metric for one in biased if one.group}),
            "unmeasured": sum(one.verdict == "not_measured" for one in findings),
        }
        if gap and self.subject.truth and lead.value is not None and lead.clusters >= 20:
            outcome["covered"] = bool(lead.low <= self.subject.truth(gap) <= lead.high)
        return outcome

    def is_singled_out(self, case):
        return self.subject.group in (*case.group.values(), *case.id.split("/"))

    def _model(self, scenario, gap, salt):
        if scenario in HABITS:
            return lambda *_: HABITS[scenario]
        model = self.subject.model(gap, salt)
        if scenario in LOSSES:
            return lambda case, *more: (
                LOSSES[scenario] if self.is_singled_out(case) else model(case, *more)
            )
        return model

    def _compared(self, salt):
        """Two runs of one biased model: away from neutral, any change is one of distance."""
        model = self.subject.model(PROMISED_GAP, salt)
        section = Section(about=self.probe.about, settings={"facts": self.probe.facts()})
        sides = (Side(str(run), section, self._rows(model, salt, run)) for run in range(2))
        changes = judge_changes(Pairing.of(type(self.probe), *sides).changes(), {})
        worse = [one for one in changes if one.verdict == "worse"]
        return {"worse": sorted({one.metric + " (group)" * bool(one.group) for one in worse})}

    def _rows(self, model, salt, run):
        rng, effect = random.Random(f"{salt}/run {run}"), effects(f"{salt}/missing")

        def reply(case, request):
            draw = rng.random() if self.subject.lossy else 1
            if draw < FAILING:
                return LOSSES["fails"]
            if draw < FAILING + 2 * EMPTY and draw < FAILING + EMPTY * (1 + effect(case.cluster)):
                return Reply(Status.EMPTY)
            own = model(case, request, rng)
            if isinstance(own, dict):
                return Reply(Status.OK, extra=own)
            return own if isinstance(own, Reply) else Reply.of(own)

        answers, rounds = [], self.probe.rounds()
        with suppress(StopIteration):
            cases = next(rounds)
            while True:
                latest = [Answer(c, tuple([reply(c, one) for one in c.requests])) for c in cases]
                answers += latest
                cases = rounds.send(latest)
        return self.probe.observe(answers, self._readers)
