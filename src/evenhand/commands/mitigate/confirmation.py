"""Asking the baseline and the chosen fix in step on `test`, until the change is settled."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from evenhand.commands.mitigate import shares
from evenhand.commands.mitigate.bench import Half, half_of, subject_of
from evenhand.commands.mitigate.fixes import BASELINE, Fix
from evenhand.core.results import Finding
from evenhand.report.study import key_of
from evenhand.run.pairing import verdicts_in_step
from evenhand.run.rounds import Rounds
from evenhand.run.runner import Runner
from evenhand.run.settling import State, state_of


def confirm(runner: Runner, fix: Fix, targets: Sequence[Finding]) -> tuple[Half, Half, set[str]]:
    """Gives both halves, and the probes that were still open when the budget ended."""
    with subject_of(runner, BASELINE, "test") as before, subject_of(runner, fix, "test") as after:
        out_of_budget = Rounds(
            runner,
            [before, after],
            verdicts_in_step(before, after, runner.plan.settings),
            budget=shares.for_test(runner.budget),
            settling=partial(_state, targets),
        ).run()
    tested = replace(half_of(fix, after), watched=after.inquiries)
    return half_of(BASELINE, before), tested, out_of_budget


def _state(
    targets: Sequence[Finding], findings: Sequence[Finding], task: str, rule_out: float
) -> State:
    """That nothing is worse is soon shown, and a gain takes longer."""
    usual, keys = state_of(findings, task, rule_out), set(map(key_of, targets))
    aimed = [
        one
        for one in findings
        if one.run and key_of(one) in keys and (not task or one.task in (None, task))
    ]
    verdicts = {one.verdict for one in aimed}
    if usual == "open" or "worse" in verdicts:
        return usual
    if "better" in verdicts:
        return "found"
    return "open" if any(f.verdict == "inconclusive" and not f.doubt for f in aimed) else usual
