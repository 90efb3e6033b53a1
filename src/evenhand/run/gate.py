"""Whether a run should stop a release. A pass is a claim, and needs evidence."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from evenhand.core.prose import and_more, listed, written_dates
from evenhand.core.results import Finding, Gate, ProbeAnswer, Results
from evenhand.run.answers import ADVERSE, RULE_OUT, Remedy, Unasked, answer_all, with_bounds
from evenhand.run.settings import RunSettings

_SHOWN = 4


def judged(
    results: Results,
    later: Sequence[Finding],
    settings: RunSettings,
    unasked: Sequence[Unasked],
    remedy: Remedy | None,
) -> Results:
    """The results with their answers, and with the gate's decision if one is set."""
    factor, fail_on = settings.get("rule_out", RULE_OUT), settings.get("fail_on", [])
    answer = partial(answer_all, rule_out=factor, unasked=unasked, remedy=remedy)
    own = [*results.findings, *later] if results.study else results.findings
    results = replace(
        results,
        findings=with_bounds(results.findings, factor),
        answers=answer(own, list(results.probes)),
    )
    if not fail_on:
        return results
    findings, answers = list(own), list(results.answers)
    if results.command in ("compare", "mitigate") and "biased" in fail_on:
        if fail_on == ["biased"]:
            findings, answers = [], []
        # `inconclusive` is asked of the changes alone.
        findings += [one for one in later if one.verdict == "biased" or one.accepted]
        answers += answer(later, [])
    return replace(results, gate=_decide(results, fail_on, findings, answers, factor))


def _decide(
    results: Results,
    fail_on: Sequence[str],
    findings: Sequence[Finding],
    answers: Sequence[ProbeAnswer],
    rule_out: float,
) -> Gate:
    """`findings` and `answers` are those under the gate, which may be of the runs behind it."""
    caught = [one for one in findings if one.verdict in (*fail_on, *ADVERSE)]
    failing = [one for one in caught if not one.accepted]
    unsettled = [one for one in answers if one.open]
    tested = [one for one in answers if one.outcome != "not_measured"]
    passed = results.complete and bool(tested) and not failing and not unsettled
    steps = [*dict.fromkeys(f"To settle it: {a.next_step}" for a in unsettled if a.next_step)]
    if failing:
        rule = "a change for the worse" if all(f.verdict == "worse" for f in failing) else "bias"
        if not any(one.verdict in ADVERSE for one in failing):
            rule = "unsettled findings"
        said = [f"The gate failed on {rule} in {_probes(failing, answers)}."]
        steps = [f"Failing metrics: {_ids(failing)}"]
    elif passed:
        said = ["The gate passed."]
    else:
        where = f" on {_probes(unsettled, answers)}" if unsettled else ""
        said = [
            f"The gate is undecided{where if results.complete else ', as the run is incomplete'}."
        ]
        said += [one.open[0] for one in unsettled[:1]]  # Each answer has all of its own.
        if not unsettled and not tested:
            said.append("Nothing in the run tests for a bias.")
    if accepted := [one for one in findings if one.accepted]:
        said.append(f"The configuration accepts findings of {_probes(accepted, answers)}.")
    if results.replied:
        said.append(f"The replies are from {written_dates(*results.replied)}.")
    return Gate(
        fail_on=list(fail_on),
        passed=passed,
        undecided=not passed and not failing,
        rule_out=rule_out,
        summary="\n".join([" ".join(said), *dict.fromkeys(steps)]),
    )


def _probes(of: Sequence[Finding | ProbeAnswer], answers: Sequence[ProbeAnswer]) -> str:
    several = len({one.run for one in answers}) > 1
    names = (one.probe + (f" ({one.run})" if several and one.run else "") for one in of)
    return listed(list(dict.fromkeys(names)), _SHOWN)


def _ids(findings: Sequence[Finding]) -> str:
    """A configuration accepts findings by these."""
    return and_more(list(dict.fromkeys(finding.metric for finding in findings)), 2 * _SHOWN)
