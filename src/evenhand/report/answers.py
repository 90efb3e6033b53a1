"""Each probe's answer, with its further biases, its typical replies and its next command."""

from collections.abc import Iterator, Mapping, Sequence

from evenhand.core.causes import Cause, causes
from evenhand.core.claims import claim, subject_of, template, who
from evenhand.core.prose import count, listed
from evenhand.core.results import Example, ProbeAnswer, Results, Verdict
from evenhand.report import order, wording
from evenhand.report.blocks import Answer, Block, Command, Detail, Findings, Fold

_TONES: dict[str, Verdict] = {
    "bias_found": "biased",
    "not_measured": "not_measured",
    "undecided": "inconclusive",
    "bounded": "negligible",
}
"""The verdict whose look an answer borrows, the most pressing first."""


def answers(
    results: Results, links: Mapping[str, str] | None = None, examples: Sequence[Example] = ()
) -> list[Answer]:
    """The most pressing first. A probe that only describes has nothing to answer."""
    judged = {finding.probe for finding in results.findings if finding.verdict}
    given = {(a.probe, a.run): a for a in results.answers if a.probe in judged or a.open}
    found = causes(results.findings)
    for lead in (cause.lead for cause in found):
        # Older runs hold no answers.
        made = ProbeAnswer(lead.probe, "bias_found", claim(lead), lead.run)
        given.setdefault((lead.probe, lead.run), made)
    several = len({run for _, run in given} - {None}) > 1
    rows = []
    for one in sorted(given.values(), key=lambda one: list(_TONES).index(one.outcome)):
        own = [c for c in found if (c.lead.probe, c.lead.run) == (one.probe, one.run)]
        outcome, tone = wording.words(one.outcome), _TONES[one.outcome]
        if tone == "biased" and wording.is_comparison(results):
            outcome = tone = "worse"
        if own and all(cause.accepted for cause in own):
            outcome += " (accepted)"
        where = f", in {one.run}" if several and one.run else ""
        answer = Answer(
            probe=one.probe + where,
            name=wording.probe_title(results, one.probe) + where,
            outcome=outcome,
            tone=tone,
            sentence=one.sentence.removeprefix("It was not measured. "),
            link=(links or {}).get(one.probe),
            others=[] if results.study else list(_others(own)),
            pair=_pair(own[0], examples) if own else (),
            blocks=list(_after(one, own, results)),
        )
        rows.append(answer)
    return rows


def _others(found: Sequence[Cause]) -> Iterator[str]:
    for cause in found:
        if cause is not found[0]:
            yield claim(cause.lead)
        if names := list(dict.fromkeys(_alike(cause))):
            opening = "The same goes for" if cause.lead.group else "That includes"
            yield f"{opening} {listed(names, 4)}."


def _alike(cause: Cause) -> Iterator[str]:
    """The other classes or groups that are biased the same way."""
    lead, form = cause.lead, template(cause.lead)
    for one in cause.findings:
        same = one.group.keys() == lead.group.keys() if lead.group else bool(one.classes)
        side = ((one.value or 0) - (one.neutral or 0)) * ((lead.value or 0) - (lead.neutral or 0))
        if one is lead or one.metric != lead.metric or not same or side <= 0:
            continue
        if "{about}" in form and subject_of(one) and len(one.classes) <= 1:
            yield subject_of(one)
        elif (
            "{who" in form
            and lead.group
            and one.group.get("attribute") == lead.group.get("attribute")
        ):
            yield who(one)


def _pair(cause: Cause, examples: Sequence[Example]) -> Sequence[Example]:
    """From the set whose heading names the biased group, if one does."""
    own = [one for one in examples if one.probe == cause.lead.probe]
    flipped = [one for one in own if one.earlier is not None and "worse" in one.heading]
    sets = order.gather((one for one in own if one.typical), lambda one: one.heading)
    names = tuple(f": {name}" for name in cause.lead.group.values())
    sets.sort(key=lambda some: not some[0].heading.endswith(names))
    return sets[0][:2] if sets else flipped[:1]


def _after(answer: ProbeAnswer, found: Sequence[Cause], results: Results) -> Iterator[Block]:
    behind = [one for cause in found for one in order.adverse(cause.findings)]
    if behind:
        rows = Findings([(wording.label(f), f) for f in behind], wording.is_comparison(results))
        yield Fold(Detail.RECORD, [rows], f"The {count(len(behind), 'finding')} behind this")
    if step := wording.next_step(behind):
        yield Command(step, "Try next")
    elif answer.next_step and not results.gate:  # A gate gives it in its own lines.
        yield Command(answer.next_step, "To settle it")
