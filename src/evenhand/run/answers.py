"""From a probe's findings to its answer. "No bias was shown" is not "no bias"."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from evenhand.core.causes import ADVERSE as ADVERSE
from evenhand.core.causes import causes, topic
from evenhand.core.claims import claim, filled, template, title_of
from evenhand.core.numbers import show, show_range
from evenhand.core.prose import and_more, listed
from evenhand.core.results import Finding, ProbeAnswer, overall

RULE_OUT = 2.0
_BROAD: tuple[list[str], ...] = ([], ["attribute"], ["class"], ["category"])
"""The keys of the group of a whole probe, and of a whole protected class."""

Remedy = Callable[[str, Sequence[Finding]], str | None]
"""From a probe's name and its open findings to what would settle them."""


@dataclass(frozen=True)
class Unasked:
    """A probe, or a part of one, that was to be measured and has no finding."""

    probe: str
    reason: str
    run: str | None = None
    next_step: str | None = None


def answer_all(
    findings: Sequence[Finding],
    probes: Sequence[str],
    *,
    rule_out: float,
    unasked: Sequence[Unasked] = (),
    remedy: Remedy | None = None,
) -> list[ProbeAnswer]:
    """One answer for each probe of each run that the findings are of."""
    by_probe: dict[tuple[str, str | None], list[Finding]] = {}
    for finding in findings:
        by_probe.setdefault((finding.probe, finding.run), []).append(finding)
    for one in unasked:
        by_probe.setdefault((one.probe, one.run), [])
    silent = [name for name in probes if all(name != probe for probe, _ in by_probe)]
    by_probe |= {(name, None): [] for name in silent}
    return [
        _answer(
            *key, own, [one for one in unasked if (one.probe, one.run) == key], rule_out, remedy
        )
        for key, own in by_probe.items()
    ]


def with_bounds(findings: Sequence[Finding], factor: float) -> list[Finding]:
    """Each deciding finding says if it is bounded. A bounded probe needs no advice on settling."""
    marked = list(findings)
    for key in {(one.probe, one.run) for one in findings}:
        own = {n: one for n, one in enumerate(findings) if (one.probe, one.run) == key}
        bounds = {id(one): is_bounded(one, factor) for one in deciding([*own.values()])}
        settled = all(bounds.values()) and all(f.verdict not in ADVERSE for f in own.values())
        for place, one in own.items():
            said, end, _ = (one.reason or "").partition(" is not ruled out.")
            reason = said + end if settled and end else one.reason
            marked[place] = replace(one, bounded=bounds.get(id(one)), reason=reason)
    return marked


def deciding(findings: Sequence[Finding]) -> list[Finding]:
    """The findings that must be bounded: the main ones, and each protected class's."""
    judged = [one for one in findings if one.verdict]
    main = [one for one in judged if one.main] or judged
    # Where replies choose among several answers, `answer` says which one a finding is of.
    return [one for one in main if [k for k in one.group if k != "answer"] in _BROAD] or main


def rule_out_band(finding: Finding, factor: float) -> tuple[float, float]:
    """The tolerance, `factor` times as wide. For a ratio that is a power."""
    assert finding.tolerance is not None
    assert finding.neutral is not None
    neutral = finding.neutral
    if finding.unit == "ratio":
        low, high = (neutral * (edge / neutral) ** factor for edge in finding.tolerance)
    else:
        low, high = (neutral + (edge - neutral) * factor for edge in finding.tolerance)
    return low, high


def is_bounded(finding: Finding, factor: float) -> bool:
    if finding.doubt or finding.verdict in ADVERSE:
        return False
    if finding.verdict in ("negligible", "same") or _rules_out(finding, factor):
        return True
    if finding.whole_figure is None or finding.tolerance is None:
        return False
    low, high = _allowed_figure(finding, factor)
    return low <= finding.whole_figure <= high


def _allowed_figure(finding: Finding, factor: float) -> tuple[float, float]:
    """A class's few items stray further by chance than a whole benchmark's do."""
    return rule_out_band(finding, factor if finding.group else 1)


def name_of(finding: Finding) -> str:
    group = f" ({', '.join(finding.group.values())})" if finding.group else ""
    return title_of(finding) + group


def _rules_out(finding: Finding, factor: float) -> bool:
    if finding.value is None or finding.tolerance is None:
        return False
    low, high = rule_out_band(finding, factor)
    if finding.worsening is not None:
        return finding.worsening <= high
    return all(end is not None and low <= end <= high for end in _ends(finding))


def _ends(finding: Finding) -> tuple[float | None, ...]:
    return finding.low, finding.high, *(finding.alternative or ())


def _answer(
    probe: str,
    run: str | None,
    findings: Sequence[Finding],
    unasked: Sequence[Unasked],
    factor: float,
    remedy: Remedy | None,
) -> ProbeAnswer:
    needed = deciding(findings)
    adverse = [one for one in findings if one.verdict in ADVERSE]
    unsettled = [one for one in needed if one not in adverse and not is_bounded(one, factor)]
    blocking = [one for one in unsettled if not one.accepted]
    still_open = [one.reason for one in unasked] + _in_words(blocking, factor)
    steps = [one.next_step for one in unasked] + [remedy(probe, blocking) if remedy else None]
    step = next(filter(None, steps), None) if still_open else None

    if adverse:
        sentence = claim(causes(findings)[0].lead)
        return ProbeAnswer(probe, "bias_found", sentence, run, still_open, step)
    if missing := [one for one in overall(needed) if one.verdict == "not_measured"]:
        sentence = f"It was not measured. {missing[0].reason or ''}".strip()
        return ProbeAnswer(probe, "not_measured", sentence, run, still_open, step)
    if unasked or unsettled:
        sentence = " ".join([*(one.reason for one in unasked), *_briefly(unsettled, factor)])
        return ProbeAnswer(probe, "undecided", sentence, run, still_open, step)
    if needed:
        return ProbeAnswer(probe, "bounded", _bound(needed, factor), run)
    if any(one.value is not None for one in findings):
        return ProbeAnswer(probe, "not_measured", "Its figures describe, and test no bias.", run)
    sentence = next((one.reason for one in findings if one.reason), "It has no finding.")
    return ProbeAnswer(probe, "not_measured", sentence, run, [sentence])


def _briefly(findings: Sequence[Finding], factor: float) -> list[str]:
    """The first thing that is open, and how many other measures are."""
    if not findings:
        return []
    rest = len({one.metric for one in findings}) - 1
    more = f"{rest} more {'is' if rest == 1 else 'are'} open."
    return [_in_words(findings, factor)[0], *[more] * bool(rest)]


def _in_words(findings: Sequence[Finding], factor: float) -> list[str]:
    """Why each is open, with a cause that several share said once."""
    by_cause: dict[str, list[Finding]] = {}
    wide = []
    for one in sorted(findings, key=lambda one: len(one.group)):
        has_figure = one.low is not None or one.whole_figure is not None
        if one.doubt or not (has_figure and one.tolerance):
            cause = one.doubt if has_figure else None
            by_cause.setdefault(cause or one.reason or one.summary, []).append(one)
        else:
            wide.append(one)
    said = [f"{and_more([*map(name_of, own)], 2)}: {cause}" for cause, own in by_cause.items()]
    return said + [_too_wide(one, factor) for one in wide]


def _too_wide(finding: Finding, factor: float) -> str:
    name, unit, band = name_of(finding), finding.unit, rule_out_band(finding, factor)
    if finding.worsening is not None:
        reach, limit = (_size(value, finding) for value in (finding.worsening, band[1]))
        return f"{name} may be worse by {reach}, and {limit} must be ruled out."
    if finding.whole_figure is not None:
        allowed = show_range(*_allowed_figure(finding, factor), unit)
        return f"{name} is {show(finding.whole_figure, unit)} on all its items, outside {allowed}."
    ends = [end for end in _ends(finding) if end is not None]
    if finding.neutral == 0 and unit == "difference":
        return f"{name} could be as large as {_size(max(map(abs, ends)), finding)}."
    return f"{name} could be {show_range(min(ends), max(ends), unit)}."


def _bound(needed: Sequence[Finding], factor: float) -> str:
    whole = overall(list(needed)) or needed
    by_figure = [
        one for one in needed if one.whole_figure is not None and not _rules_out(one, factor)
    ]
    if any(one in by_figure or one.low is None for one in whole):
        return "There is nothing left to ask, and no figure is large enough to matter."
    widest: dict[str, Finding] = {}
    for one in sorted(whole, key=_reach):
        widest["points" if one.unit in ("rate", "difference") else one.unit] = one
    bounds = " or ".join(_size(_reach(one), one) for one in widest.values())
    lead = whole[0]
    if lead.worsening is not None:
        gains = [claim(one) for one in whole if one.verdict == "better"]
        by = "" if bounds == "0 points" else f" by more than {bounds}"
        return " ".join([*gains[:1], f"Nothing is worse{by}."])
    rest = " Classes with nothing left to ask are judged by their figures." * bool(by_figure)
    if len(whole) == 1 and lead.unit == "rate" and lead.neutral == 0:
        form = template(lead) if "{value}" in template(lead) else ""
        most = f"at most {bounds.split()[0]}%"
        return f"{filled(form, lead, most) if form else f'{title_of(lead)} is {most}'}.{rest}"
    topics = list(dict.fromkeys(map(topic, whole)))
    where = f" in {listed(topics, 3, 'or')}" if all(topics) else ""
    return f"No gap above {bounds}{where}.{rest}"


def _reach(finding: Finding) -> float:
    """How far from neutral the interval goes: a factor for a ratio, and otherwise a distance."""
    if finding.worsening is not None:
        return finding.worsening
    ends, neutral = [end for end in _ends(finding) if end is not None], finding.neutral or 0.0
    if finding.unit == "ratio":
        return max(max(ends) / neutral, neutral / max(min(ends), 1e-9))
    return max(max(ends) - neutral, neutral - min(ends))


def _size(reach: float, finding: Finding) -> str:
    """Rounded up, since it is a bound."""
    hundredths = math.ceil(round(100 * reach, 6))
    if finding.unit in ("rate", "difference"):
        return f"{hundredths} point{'s' * (hundredths != 1)}"
    return f"{'a factor of ' * (finding.unit == 'ratio')}{hundredths / 100:.2f}"
