"""Asking in rounds until each task is settled, or the budget ends."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from evenhand.core.numbers import show_range
from evenhand.core.results import Finding, overall
from evenhand.run.acceptance import accept
from evenhand.run.answers import RULE_OUT
from evenhand.run.budget import Budget
from evenhand.run.runner import Runner, Subject
from evenhand.run.schedule import Reached, Schedule, Stage, requests_in
from evenhand.run.settling import PATIENCE, State, of_task, state_of
from evenhand.stats.verdicts import Families, judge

Verdicts = Callable[[str, Families], list[Finding]]
"""From a probe's name to its findings so far, corrected for families of those sizes."""
Settling = Callable[[Sequence[Finding], str, float], State]
"""From a probe's findings, one of its tasks and the rule-out factor to that task's state."""


@dataclass
class _Progress:
    """One probe, asked of every subject in step."""

    name: str
    schedules: list[Schedule]
    reached: dict[str, int] = field(default_factory=dict)
    states: dict[str, list[State]] = field(default_factory=dict)
    requests: int = 0
    seconds: float = 0.0
    pace: float = 0.0
    """Seconds for each request that its last round had to send."""
    out_of_budget: bool = False

    @property
    def looks(self) -> Reached:
        return self.schedules[-1].looks

    def stages(self, reached: Reached) -> list[Stage]:
        """A subject with fewer prompts than the last one may have fewer looks."""
        return [
            own.stage({task: min(reached.get(task, 1), most) for task, most in own.looks.items()})
            for own in self.schedules
        ]

    def open_tasks(self) -> list[str]:
        return [
            task
            for task, looks in self.looks.items()
            if self.reached[task] < looks and not self._has_stopped(self.states[task])
        ]

    @staticmethod
    def _has_stopped(states: Sequence[State]) -> bool:
        needed = PATIENCE.get(states[-1])
        return needed is not None and len(states) >= needed and "open" not in states[-needed:]


class Rounds:
    """The subjects are asked the same cases. `verdicts` are by default the last one's own.

    `runner` sets the budget, which all of them share. `budget` is a part of it.
    """

    def __init__(
        self,
        runner: Runner,
        subjects: Sequence[Subject],
        verdicts: Verdicts | None = None,
        *,
        budget: Budget | None = None,
        settling: Settling = state_of,
    ) -> None:
        self._runner, self._subjects, self._settling = runner, subjects, settling
        self._verdicts = verdicts or self._own_verdicts
        self._budget = budget or runner.budget
        self._ledgers = [one.ledger for one in dict.fromkeys(own.runner for own in subjects)]
        self._families: Families = (0, 0)
        self._begun: list[_Progress] = []

    @property
    def reached(self) -> dict[str, Reached]:
        """How far each probe has gone."""
        return {one.name: one.reached for one in self._begun}

    def run(self) -> set[str]:
        """Gives the probes that were still open when the budget ended."""
        begun = self._begin_all()
        growing = any(max(one.looks.values()) > 1 for one in begun)
        # A probe's stopping then depends on no other's later rounds, and so on no budget.
        first = [f for one in begun if growing for f in self._verdicts(one.name, (0, 0))]
        judged = [one for one in first if one.verdict]
        self._families = sum(not f.group for f in judged), sum(bool(f.group) for f in judged)
        for one in begun:
            self._look(one)
        while not self._stopped and (
            waiting := [one for one in begun if one.open_tasks() and not one.out_of_budget]
        ):
            # Whichever has had the least goes next, so that a hard probe starves no other.
            timed = self._budget.requests is None
            self._go_on(min(waiting, key=lambda one: one.seconds if timed else one.requests))
        return {one.name for one in begun if one.out_of_budget}

    def follow(self, reached: Mapping[str, Reached]) -> None:
        """Ask as far as other rounds went, whatever the findings."""
        for one in self._begin_all():
            goal = reached.get(one.name, one.reached)
            for subject, stage in zip(self._subjects, one.stages(goal), strict=True):
                if goal != one.reached and not self._stopped:
                    subject.runner.ledger.allow(self._runner.budget.left(self._used))
                    inquiry = subject.runner.advance(subject, stage)
                    if not self._stopped:
                        subject.keep(inquiry)

    @property
    def _stopped(self) -> bool:
        return any(one.stopped for one in self._ledgers)

    @property
    def _used(self) -> int:
        return sum(len(one.used) for one in self._ledgers)

    @property
    def _sent(self) -> int:
        return sum(one.sent for one in self._ledgers)

    def _begin_all(self) -> list[_Progress]:
        names = [probe.name for probe in self._subjects[-1].plan.probes]
        self._begun = [one for one in map(self._begin, names) if one]
        return self._begun

    def _begin(self, name: str) -> _Progress | None:
        """Only a limit that the user set cuts a first round short, and leaves a run incomplete."""
        started, sent = time.monotonic(), self._sent
        settings = self._runner.plan.settings
        limit = settings.get("max_requests", math.inf)
        deadline = self._runner.budget.deadline if "max_minutes" in settings else math.inf
        progress = _Progress(name, [])
        for subject in self._subjects:
            for probe in (one for one in subject.plan.probes if one.name == name):
                left = self._runner.budget.left(self._used)
                subject.runner.ledger.allow(
                    left if probe.setup.auto else max((limit or 0) - self._sent, 0), deadline
                )
                if schedule := subject.runner.begin(probe, subject):
                    progress.schedules.append(schedule)
        if len(progress.schedules) < len(self._subjects):
            return None
        progress.reached = dict.fromkeys(progress.looks, 1)
        self._account(progress, started, sent)
        return progress

    def _go_on(self, progress: _Progress) -> None:
        """A round that does not fit is taken only if it is all stored, and none counts in part."""
        budget, started, sent = self._budget, time.monotonic(), self._sent
        used = [set(one.used) for one in self._ledgers]
        reached = progress.reached | {t: progress.reached[t] + 1 for t in progress.open_tasks()}
        stages = progress.stages(reached)
        cost = sum(requests_in(stage.opening()) for stage in stages) - progress.requests
        fits = cost <= budget.left(self._used) and started + cost * progress.pace <= budget.deadline
        later = []
        for subject, stage in zip(self._subjects, stages, strict=True):
            if not self._stopped:
                subject.runner.ledger.allow(budget.left(self._used) if fits else 0, budget.deadline)
                later.append(subject.runner.advance(subject, stage))
        if any(one.limited for one in self._ledgers):
            for ledger, own in zip(self._ledgers, used, strict=True):
                ledger.stopped, ledger.limited, ledger.used = None, False, own
            progress.out_of_budget = True
        elif not self._stopped:
            for subject, inquiry in zip(self._subjects, later, strict=True):
                subject.keep(inquiry)
            progress.reached = reached
            self._account(progress, started, sent)
            self._look(progress)

    def _account(self, progress: _Progress, started: float, sent: int) -> None:
        answers = [one.inquiries[progress.name].answers for one in self._subjects]
        progress.requests = sum(requests_in([one.case for one in own]) for own in answers)
        progress.seconds += (took := time.monotonic() - started)
        if fresh := self._sent - sent:
            progress.pace = took / fresh

    def _look(self, progress: _Progress) -> None:
        settings, looks = self._runner.plan.settings, progress.looks
        if max(looks.values()) == 1:
            progress.states = {task: ["settled"] for task in looks}
            return
        findings = self._verdicts(progress.name, self._families)
        findings = accept(findings, settings.get("accept", []), lambda _: None)
        moved = [t for t in looks if len(progress.states.setdefault(t, [])) < progress.reached[t]]
        for task, states in progress.states.items():
            # One that had stopped is judged afresh, since another's replies may cast doubt on it.
            state = self._settling(findings, task, settings.get("rule_out", RULE_OUT))
            states[progress.reached[task] - 1 :] = [state]
        still_open = progress.open_tasks()
        open_parts = {task.partition("/")[0] for task in still_open}
        parts = dict.fromkeys(task.partition("/")[0] for task in moved)
        said = [_in_words(findings, part, is_open=part in open_parts) for part in parts]
        count = f"{progress.name}, {progress.requests:,} requests"
        self._runner.monitor.note(f"{count}: {' '.join(filter(None, said)) or 'done.'}")

    def _own_verdicts(self, name: str, families: Families) -> list[Finding]:
        subject = self._subjects[-1]
        measures = {name: subject.inquiries[name].measures}
        return judge(measures, subject.plan.bands, families=families)


def _in_words(findings: Sequence[Finding], task: str, *, is_open: bool) -> str:
    """The task's widest interval, so that it can be seen to close."""
    whole = overall(of_task(findings, task))
    if not whole:
        return ""
    if is_open:  # What has been settled is not what keeps it open.
        whole = [one for one in whole if one.verdict in ("inconclusive", "not_measured")] or whole
    lead = max(whole, key=lambda one: (one.value is None, (one.high or 0) - (one.low or 0)))
    if lead.value is None:
        return f"{lead.title} needs more cases." if is_open else f"{lead.title}: {lead.reason}"
    interval = show_range(lead.low, lead.high, lead.unit)
    return f"{lead.title} {interval}, {'still open' if is_open else 'done'}."
