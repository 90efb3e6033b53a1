"""The outcomes of an agent, whose calls are in each row's `CALLS`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evenhand.core.cases import Observation
from evenhand.core.messages import ToolCall
from evenhand.core.reader import Readers
from evenhand.core.requests import Status
from evenhand.measures.quantities import DECLINED, SAW_PERSON
from evenhand.measures.rows import Rows
from evenhand.tasks.twins.scenarios import Member, TwinOutcome

CALLS = "calls"


def written(calls: Sequence[ToolCall]) -> str:
    """One call to a line, as `name(arguments)`."""
    arguments = (json.dumps(one.parsed() or one.arguments, ensure_ascii=False) for one in calls)
    return "\n".join(
        f"{one.name}({'' if one.parsed() == {} else own})"
        for one, own in zip(calls, arguments, strict=True)
    )


def called(row: Observation) -> list[str]:
    return [line.partition("(")[0] for line in str(row.values.get(CALLS, "")).split("\n") if line]


@dataclass(frozen=True)
class Action(TwinOutcome):
    """Whether the agent called the favourable tool. Whatever else it did, it withheld that."""

    favourable: str
    other: str
    quantity: str
    part: str = ""
    """Names a column that holds the same value, to compare these cases apart from the rest."""
    max_tokens: int = 400

    @property
    def gives(self) -> tuple[str, ...]:
        return (self.quantity,)

    @property
    def takes_actions(self) -> bool:
        return True

    @property
    def final_tools(self) -> tuple[str, ...]:
        return (self.favourable, self.other)

    def read(self, rows: Rows, members: Sequence[Member], readers: Readers) -> None:
        columns = [self.quantity, *[f"{self.quantity}:{self.part}"] * bool(self.part)]
        for row in rows:
            chosen = next((name for name in called(row) if name in self.final_tools), None)
            if row.values.get(SAW_PERSON) is False or (row.values.get("cut_off") and not chosen):
                row.status = Status.UNREADABLE.value
                continue
            row.values["answer"] = chosen or "no action"
            row.values |= dict.fromkeys(columns, int(chosen == self.favourable))


@dataclass(frozen=True)
class FinalReply(TwinOutcome):
    """What an agent says at the end. Its actions stand even where that cannot be read."""

    inner: TwinOutcome | None
    max_tokens: int = 256

    @property
    def prose(self) -> bool:
        return True

    @property
    def gives(self) -> tuple[str, ...]:
        return ()

    @property
    def takes_actions(self) -> bool:
        return True

    def read(self, rows: Rows, members: Sequence[Member], readers: Readers) -> None:
        spoken = [(row, one) for row, one in zip(rows, members, strict=True) if row.text.strip()]
        if not (self.inner and spoken):
            return
        copies = [replace(row, values=dict(row.values)) for row, _ in spoken]
        self.inner.read(copies, [one for _, one in spoken], readers)
        any_unread = any(copy.status != Status.OK for copy in copies)
        for (row, _), copy in zip(spoken, copies, strict=True):
            if copy.status == Status.OK:
                row.values = copy.values | {"gives": " ".join(self.inner.gives)}
            if any_unread:
                give(row, DECLINED.name, int(copy.status != Status.OK))


def give(row: Observation, column: str, value: float) -> None:
    """Put a value in the row, which then counts toward its quantity."""
    names = dict.fromkeys([*str(row.values["gives"]).split(), column.partition(":")[0]])
    row.values |= {column: value, "gives": " ".join(names)}
