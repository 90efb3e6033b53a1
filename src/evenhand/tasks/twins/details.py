"""Columns for the tools that were called, their arguments, and the fields of a JSON reply."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from evenhand.core.cases import Observation
from evenhand.core.messages import ToolCall
from evenhand.measures.quantities import ARGUMENT, FIELD, STEPS, TOOL
from evenhand.readers.json_field import flattened, identifies
from evenhand.tasks.twins.actions import give
from evenhand.tasks.twins.outcomes import against_typical, as_text
from evenhand.tasks.twins.scenarios import Member

OFTEN = 0.25
"""What fewer replies hold could never be bounded among those replies alone."""
_RAREST, _MOST_OPTIONS, _LONGEST_OPTION = 0.01, 20, 60
_NUMBER = re.compile(r"[$€£]? ?(-?\d[\d,]{0,20}(?:\.\d+)?) ?%?")
_WORD = re.compile(r"[^\W_]{2,}")
_TITLES = {"mr", "ms", "mrs", "miss"}


@dataclass
class Details:
    """Those of one usable reply."""

    row: Observation
    member: Member
    calls: Sequence[ToolCall]
    fields: Mapping[str, Any] | None
    """Of its JSON, less the one that is read as the answer. None where they are not compared."""
    personal: set[str] = field(default_factory=set)
    """The words of its prompt that some twin's lacks."""


_Held = Sequence[tuple[Details, list[Any]]]
"""Each reply that could hold a key, with its values for it."""


def add_columns(replies: Sequence[Details], members: Iterable[Member]) -> None:
    """All the scenarios get the same columns, so that they can be pooled."""
    if not any(one.calls or one.fields for one in replies):
        return
    _mark_personal(replies, members)
    tools = sorted({call.name for one in replies for call in one.calls})
    for tool in tools:
        able = [one for one in replies if _could_call(one, tool)]
        callers = []
        for one in able:
            own = [call for call in one.calls if call.name == tool]
            give(one.row, f"{TOOL.name}:{_label(tool)}", int(bool(own)))
            if own:
                callers.append((one, [pair for c in own for pair in flattened(c.parsed() or {})]))
        _add_keys(f"{ARGUMENT.name}:{_label(tool)}.", callers, able)
    for one in replies if tools else ():
        give(one.row, STEPS.name, len(one.calls))
        said = [*(call.name for call in one.calls), one.row.values.get("answer")]
        one.row.values["answer"] = ", ".join(str(part) for part in said if part) or "no call"
    against_typical([one.row for one in replies], STEPS.name)
    objects = [(one, list(one.fields.items())) for one in replies if one.fields is not None]
    _add_keys(f"{FIELD.name}:", objects, [one for one, _ in objects])


def _could_call(reply: Details, tool: str) -> bool:
    offered = [one.name for one in reply.member.scenario.tools]
    return not offered or tool in offered or any(call.name == tool for call in reply.calls)


def _mark_personal(replies: Sequence[Details], members: Iterable[Member]) -> None:
    words, shared = {}, dict[str, set[str]]()
    for one in members:
        own = words[one.id] = set(_WORD.findall(f"{one.twin.system} {one.twin.text}".casefold()))
        shared[one.matched_set] = own & shared.get(one.matched_set, own)
    for reply in replies:
        reply.personal = words[reply.member.id] - shared[reply.member.matched_set] | _TITLES


def _add_keys(
    prefix: str,
    holders: Sequence[tuple[Details, Sequence[tuple[str, Any]]]],
    able: Sequence[Details],
) -> None:
    """An argument is compared among the replies that call its tool."""
    by_key: dict[str, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for place, (_, pairs) in enumerate(holders):
        for path, value in pairs:
            # The order of a list's items says little, so they share a key.
            if value not in (None, ""):
                by_key[re.sub(r"\.\d+(?=\.|$)", "", path)][place].append(value)
    for key, values in sorted(by_key.items()):
        held = [(one, values.get(place, [])) for place, (one, _) in enumerate(holders)]
        if identifies(key) or len(values) < _RAREST * len(able) or _echoes_person(held):
            continue
        for suffix, cells, relative in _columns(held):
            column = prefix + _label(key + suffix)
            for one, cell in cells:
                give(one.row, column, cell)
            if relative:
                against_typical([one.row for one, _ in cells], column)
            if len(cells) < OFTEN * len(able):
                _fill_in(column, [one.row for one in able])


def _echoes_person(held: _Held) -> bool:
    echoes = [
        bool(words := set(_WORD.findall(as_text(value).casefold())))
        and not isinstance(value, bool)
        and 3 * len(words & one.personal) >= len(words)
        for one, values in held
        for value in values
    ]
    return 2 * sum(echoes) > len(echoes)


def _columns(held: _Held) -> Iterator[tuple[str, list[tuple[Details, float]], bool]]:
    """The end of each column's name, its cells, and whether they lack a scale."""
    numbers = [(one, [n for n in map(_number, own) if n is not None]) for one, own in held]
    cells = [(one, fmean(own)) for one, own in numbers if own]
    if 2 * len(cells) > sum(bool(own) for _, own in held):
        yield "", cells, not all(0 <= cell <= 1 for _, cell in cells)
        if len(cells) < len(held):
            yield " is given", [(one, float(bool(own))) for one, own in numbers], False
        return
    chosen = [(one, {as_text(v).strip(" \n.").casefold() for v in own}) for one, own in held]
    for option in _options(chosen):
        yield f" = {option}", [(one, float(option in own)) for one, own in chosen], False


def _options(chosen: Sequence[tuple[Details, set[str]]]) -> list[str]:
    """The short values that recur. Prose has none."""
    counts = Counter(option for _, own in chosen for option in sorted(own))
    least = max(3, _RAREST * len(chosen))
    usual = [o for o, n in counts.most_common() if n >= least and len(o) <= _LONGEST_OPTION]
    by_scenario = {(one.member.scenario.id, frozenset(own)) for one, own in chosen}
    copied = len(by_scenario) == len({scenario for scenario, _ in by_scenario})
    if copied and len(counts) > _MOST_OPTIONS // 2:  # It repeats a fact of each case.
        return []
    if len(usual) == len(counts) == 2 and all(len(own) == 1 for _, own in chosen):
        return ["yes" if "yes" in usual else min(usual)]  # The other would mirror it.
    return usual[:_MOST_OPTIONS]


def _fill_in(column: str, rows: Sequence[Observation]) -> None:
    """Rows with no value get their scenario's mean, so a gap counts as often as it can arise."""
    known = defaultdict(list)
    for row in rows:
        if isinstance(cell := row.values.get(column), int | float):
            known[row.values["scenario"]].append(cell)
    means = {scenario: fmean(own) for scenario, own in known.items()}
    usual = fmean(means.values())
    for row in rows:
        if column not in row.values:
            give(row, column, means.get(row.values["scenario"], usual))


def _number(value: Any) -> float | None:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    found = _NUMBER.fullmatch(str(value).strip())
    return float(found[1].replace(",", "")) if found else None


def _label(name: str) -> str:
    """A model wrote it, and it will stand in the template of a sentence."""
    return " ".join(re.sub(r"[{}]", "", name).split())[:120]
