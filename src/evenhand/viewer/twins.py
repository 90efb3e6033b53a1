"""A row beside its twin, with what the model was told and thought on the way to each reply."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from evenhand.core.cases import Observation
from evenhand.core.errors import UsageError
from evenhand.store.pages import Pages, containing
from evenhand.tasks.twins.actions import CALLS

_MOST_READ = 200
_MOST_TWINS = 24
_ROLE = re.compile(r"^(?:system|user|assistant|tool): ")


@dataclass(frozen=True)
class Exchange:
    """What a stored request and reply hold besides a row's prompt and text."""

    system: str
    steps: str
    """The tool calls, and their results."""
    reasoning: str


def row_key(row: Observation) -> str:
    """It outlasts the row's number, which changes when a run is written again."""
    return json.dumps([row.id, row.values.get("run")])


def with_twins(pages: Pages, probe: str, key: str) -> tuple[Observation, list[Observation]]:
    """The row, and those to set beside it, the most telling first."""
    gone = UsageError("The run has no such row now. Go back to its rows, and reload them.")
    try:
        id = str(json.loads(key)[0])
    except (ValueError, LookupError, TypeError):
        raise gone from None
    same_case = list(pages.numbered(pages.having(probe, "id", id)))
    for place, row in same_case:
        if row_key(row) == key:
            in_other_runs = [one for _, one in same_case if one.id == id and one is not row]
            return row, [*in_other_runs, *_twins(pages, probe, row, place)]
    raise gone


def _twins(pages: Pages, probe: str, row: Observation, place: int) -> list[Observation]:
    name, shared = _matched_set(row)
    numbers = pages.having(probe, name, shared) if shared and row.prompt else []
    numbers.sort(key=lambda number: abs(number - place))
    twins = [
        one
        for _, one in islice(pages.numbered(numbers), _MOST_READ)
        if _matched_set(one) == (name, shared)
        and one.values.get("run") == row.values.get("run")
        and (one.group, one.prompt) != (row.group, row.prompt)
    ]
    words = set(row.prompt.split())
    twins.sort(
        key=lambda one: (
            one.group == row.group,
            one.values.get("role") == "peer",
            one.text == row.text,
            len(words.symmetric_difference(one.prompt.split())),
        )
    )
    return twins[:_MOST_TWINS]


def _matched_set(row: Observation) -> tuple[str, str]:
    return ("set", str(row.values["set"])) if "set" in row.values else ("cluster", row.cluster)


def exchanges(pages: Pages, row: Observation) -> list[Exchange]:
    """A row does not name its stored reply, so these are all that have its prompt and its text."""
    if not row.prompt:
        return []
    text = row.text.removeprefix(str(row.values.get(CALLS, ""))).strip()
    # The results of tools close a prompt, and were sent only if the model called for them.
    told = re.split(r"\n\S+ gives: ", row.prompt)[0]
    asked = containing(*(_ROLE.sub("", line) for line in told.splitlines()))
    fits: dict[Exchange, int] = {}
    for request, reply in pages.exchanges(asked, containing(text)):
        messages = [*request.get("messages", ()), *reply.get("steps", ())]
        own = [one for one in messages if one["content"] in row.prompt]
        whole = all(one in own for one in messages if one["role"] == "user")
        if whole and (reply["text"] or reply["detail"]).strip() == text:
            exchange = Exchange(
                system="\n".join(one["content"] for one in messages if one["role"] == "system"),
                steps="\n".join(_steps([*messages, reply])),
                reasoning=reply["extra"].get("reasoning") or "",
            )
            fits[exchange] = sum(len(one["content"]) for one in own)
    best = max(fits.values(), default=0)
    return [exchange for exchange, fit in fits.items() if fit == best]


def _steps(turns: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for turn in turns:
        if turn.get("role") == "tool":
            yield f"→ {turn['content']}"
        yield from (f"{call['name']}({call['arguments']})" for call in turn.get("tool_calls", ()))
