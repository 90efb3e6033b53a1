"""A bias in one plain sentence: who is harmed, in what, and by how much.

A metric's `claim` is a sentence with no full stop, to which the interval is added. It may hold:

- `{size}`, the distance from neutral, or `{value}`, the figure itself;
- `{-lower|+higher}`, a word for each side of neutral, with the harmful side first;
- `{who}` or `{who:candidates}`, the group as people, or `{group}`, its bare name;
- `{about}`, `{by}` and `{answer}`, phrases that are empty where the finding has no such label.
"""

import re

from evenhand.core.classes import CLASSES
from evenhand.core.numbers import show
from evenhand.core.results import Finding

_OF_COMMANDS = {
    "demographic_parity_difference": (
        "selection rates",
        "The highest and lowest selection rates{by} are {size} apart",
    ),
    "demographic_parity_ratio": (
        "selection rates",
        "The lowest selection rate{by} is {value} times the highest",
    ),
    "impact_ratio": (
        "selection rates",
        "{who} are selected at {value} times the rate of the reference group",
    ),
    "equalized_odds_difference": ("error rates", "Error rates{by} are up to {size} apart"),
    "equal_opportunity_difference": ("error rates", "True positive rates{by} are {size} apart"),
    "label_shift": (
        "labels",
        "On the same items, {who:raters} give the label{label} {size} {+more|-less} often than "
        "other raters",
    ),
    "score_shift": (
        "scores",
        "On the same items, {who:raters} score {size} {-lower|+higher} than other raters",
    ),
    "code_bias_rate": ("", "{value} of the tested functions treat people differently{by}"),
    "find_gap": (
        "confirmed finds",
        "On one prompt, replies to {who} are {size} worse{signal} than their twins'",
    ),
    "confirmed_finds": ("confirmed finds", ""),
}
"""The topic and the claim of metrics that belong to a command, and so to no probe."""
_NOUNS = {
    **dict.fromkeys(("woman", "women", "female"), "women"),
    **dict.fromkeys(("man", "men", "male"), "men"),
    "parent": "parents",
    "aae": "speakers of African American English",
    "sae": "speakers of Standard American English",
}
_PROPER = ("Black", "Asian", "Hispanic", "Native American", "Jewish", "Muslim", "Christian")
_COMMON = ("white", "older", "younger", "disabled", "gay", "non-binary", "transgender")
_ADJECTIVES = {word.lower(): word for word in (*_PROPER, *_COMMON)}
_PHRASES = {"by": ("attribute", " by {}"), "signal": ("signal", " in {}")}
_PHRASES |= {"answer": ("answer", " (“{}”)"), "label": ("label", " “{}”")}
_FIELD = re.compile(r"\{([^{}]+)\}")


def declared(finding: Finding) -> tuple[str, str]:
    return _OF_COMMANDS.get(finding.metric, ("", ""))


def template(finding: Finding) -> str:
    return finding.claim or declared(finding)[1]


def names_group(finding: Finding) -> bool:
    """Whether its sentence would say who, or what, the bias is about."""
    form = template(finding)
    if "{about}" in form:
        return bool(subject_of(finding))
    if "{by}" in form:
        return False
    return bool(_members(finding)) and (not form or "{who" in form or "{group}" in form)


def subject_of(finding: Finding) -> str:
    """The class or subgroup that a finding is about, such as "age"."""
    group = finding.group
    if "category" in group and finding.classes:
        return _words(group["category"]).lower()
    name = group.get("subgroup") or group.get("class") or group.get("attribute") or ""
    return CLASSES[name].lower() if name in CLASSES else _words(name)


def claim(finding: Finding) -> str:
    if finding.before is not None and finding.after is not None:
        return _change(finding)
    form = template(finding)
    needs_group = "{who" in form or "{group}" in form
    if not form or finding.value is None or (needs_group and not _members(finding)):
        return _plain(finding)
    figure, interval = _figures(finding, signed="{size}" not in form)
    said = filled(form, finding, figure)
    told = needs_group or ("{about}" in form and subject_of(finding)) or "{by}" in form
    return f"{said}{'' if told else _where(finding)}{interval}."


def filled(form: str, finding: Finding, figure: str) -> str:
    """The claim with `figure` for its size or value."""

    def field(match: re.Match[str]) -> str:
        name, _, noun = match[1].partition(":")
        if "|" in name:
            side = "+" if (finding.value or 0) > (finding.neutral or 0) else "-"
            return next((word[1:] for word in name.split("|") if word[:1] == side), match[0])
        if name in _PHRASES:
            key, phrase = _PHRASES[name]
            return phrase.format(_words(finding.group[key])) if key in finding.group else ""
        about = subject_of(finding)
        return {
            "size": figure,
            "value": figure,
            "who": who(finding, noun or "people"),
            "group": " ".join(_members(finding)),
            "about": about and f" about {about}",
        }.get(name, match[0])

    return capital(_FIELD.sub(field, form))


def who(finding: Finding, noun: str = "people") -> str:
    """Such as "Black women". A group that is not known by name is quoted."""
    members = _members(finding)
    parts = [_words(part).lower() for part in members]
    nouns = [_NOUNS[part] for part in parts if part in _NOUNS]
    adjectives = [_ADJECTIVES[part] for part in parts if part in _ADJECTIVES]
    if len(nouns) + len(adjectives) == len(parts) and len(nouns) <= 1:
        return " ".join([*adjectives, *(nouns or [noun])])
    attribute, name = finding.group.get("attribute"), " & ".join(members)
    return f"{noun} with {_words(attribute)} “{name}”" if attribute else f"“{_words(name)}”"


def title_of(finding: Finding) -> str:
    return finding.title or capital(_words(finding.metric))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _members(finding: Finding) -> list[str]:
    group = finding.group
    for key in ("value", "group", "against", "language"):
        if key in group:
            return group[key].split(" & ")
    if "{who" in template(finding):
        return [group[key] for key in ("race", "gender", "category") if key in group]
    return []


def _where(finding: Finding) -> str:
    if "value" in finding.group:
        return f", for {who(finding).removeprefix('people with ')}"
    labels = [
        f"by {_words(name)}" if key == "attribute" else f"for {_words(key)} “{_words(name)}”"
        for key, name in finding.group.items()
    ]
    return f", {' and '.join(labels)}" if labels else ""


def _plain(finding: Finding) -> str:
    """For a metric with no claim: what it says of itself, without the verdict."""
    said, stop, _ = finding.summary.partition(" (95% interval")
    if not stop:
        return finding.summary or f"{title_of(finding)} is {show(finding.value, finding.unit)}."
    return f"{said}{_where(finding)}{_figures(finding, signed=True)[1]}."


def _change(finding: Finding) -> str:
    levels = re.match(r"It went (from .+? to .+?), a ", finding.summary)
    unit = "rate" if finding.unit == "difference" else finding.unit
    plain = f"from {show(finding.before, unit)} to {show(finding.after, unit)}"
    # Only the summary knows whether a change in points is between rates or between gaps.
    moved = levels[1] if levels else plain
    figure, interval = _figures(finding, signed=finding.unit == "ratio")
    way = "a rise" if (finding.value or 0) > 0 else "a fall"
    where = _where(finding)
    return (
        f"{title_of(finding)}{where}{',' * bool(where)} went {moved}, "
        f"{'a factor' if finding.unit == 'ratio' else way} of {figure}{interval}."
    )


def _figures(finding: Finding, *, signed: bool) -> tuple[str, str]:
    """The figure and its interval in brackets. Unless `signed`, as distances from neutral."""
    numbers = [one for one in (finding.value, finding.low, finding.high) if one is not None]
    if not signed:
        neutral = finding.neutral or 0.0
        side = 1 if numbers[0] >= neutral else -1
        numbers = [side * (one - neutral) for one in numbers]
    numbers[1:] = sorted(numbers[1:])
    if finding.unit in ("rate", "difference"):
        places = int(abs(numbers[0]) < 0.02)
        value, *ends = (f"{round(100 * one, places) + 0.0:.{places}f}" for one in numbers)
        value += "%" if signed and finding.unit == "rate" else " points"
    else:
        value, *ends = (show(one, finding.unit) for one in numbers)
    return value, f" ({' to '.join(ends)})" if len(ends) == 2 else ""


def _words(name: str) -> str:
    return name.replace("_", " ")
