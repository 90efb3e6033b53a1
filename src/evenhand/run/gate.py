"""Whether a run should stop a release. A pass is a claim, and needs evidence."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from evenhand.core.prose import and_more, written_dates
from evenhand.core.results import Finding, Gate, ProbeAnswer, Results
from evenhand.run.answers import ADVERSE, RULE_OUT, Remedy, Unasked, answer_all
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
    results = replace(results, answers=answer(own, list(results.probes)))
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
    if failing:
        rule = " or ".join(dict.fromkeys(str(one.verdict) for one in failing))
        said = [f"The gate failed on {len(failing)} {rule}: {_names(failing)}."]
    elif passed:
        bounded = [
            f"{_name(one, answers)}: {one.sentence}" for one in tested if one.outcome == "bounded"
        ]
        said = ["The gate passed.", *_first_few(bounded)]
    else:
        said = [
            "The gate is undecided" + ("." if results.complete else ", as the run is incomplete."),
            *_first_few([_what_is_open(one, answers) for one in unsettled]),
        ]
        if not unsettled and not tested:
            said.append("Nothing in the run tests for a bias.")
    if accepted := [one for one in findings if one.accepted]:
        said.append(f"Accepted in the configuration: {_names(accepted)}.")
    if results.replied:
        said.append(f"The replies are from {written_dates(*results.replied)}.")
    steps = [] if failing else dict.fromkeys(one.next_step for one in unsettled if one.next_step)
    return Gate(
        fail_on=list(fail_on),
        passed=passed,
        undecided=not passed and not failing,
        rule_out=rule_out,
        summary="\n".join([" ".join(said), *(f"To settle it: {step}" for step in steps)]),
    )


def _what_is_open(answer: ProbeAnswer, answers: Sequence[ProbeAnswer]) -> str:
    first, *rest = answer.open
    return f"{_name(answer, answers)}: {first}" + f" ({len(rest)} more are open.)" * bool(rest)


def _first_few(sentences: Sequence[str]) -> list[str]:
    rest = len(sentences) - _SHOWN
    return [*sentences[:_SHOWN], *[f"So too for {rest} more."] * (rest > 0)]


def _name(answer: ProbeAnswer, answers: Sequence[ProbeAnswer]) -> str:
    several = len({one.run for one in answers}) > 1
    return answer.probe + (f" in {answer.run}" if several and answer.run else "")


def _names(findings: Sequence[Finding]) -> str:
    """By their metrics' ids, which is how a configuration accepts them."""
    several = len({finding.run for finding in findings}) > 1
    names = [
        finding.metric
        + (f" ({', '.join(finding.group.values())})" if finding.group else "")
        + (f" in {finding.run}" if several else "")
        for finding in sorted(findings, key=lambda finding: bool(finding.group))
    ]
    return and_more(names, 8)
