"""Decisions that a table holds as a model's replies: in prose, in JSON or as tool calls."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evenhand.core.errors import UsageError
from evenhand.core.prose import first_few
from evenhand.core.reader import Passage, Reader, Reading
from evenhand.core.requests import Reply, Status
from evenhand.inputs.cells import as_text, tidy
from evenhand.inputs.fields import fold
from evenhand.inputs.logs.calls import Exchange
from evenhand.inputs.logs.table import REPLY_NAMES, exchanges_in
from evenhand.inputs.tables import InputTable
from evenhand.readers.decision import NO, YES
from evenhand.readers.json_field import json_field, json_fields

NO_EXPERIMENT = (
    "Logs are not an experiment: the groups may have asked for different things, so a gap does "
    "not show its cause. To change only the person, audit these prompts with --probe custom."
)
_DECIDING = ("decision", "approved", "approve", "verdict", "answer", "accepted", "eligible")
_SENTENCE = r"\S\s+\S+\s+\S|^[{*<]"
_LOOKED_AT, _MOST_OUTCOMES = 1000, 12


@dataclass(frozen=True)
class Replies:
    column: str
    exchanges: list[Exchange]
    values: list[str | None] | None
    """Each row's decision, where it takes no reader to tell."""
    how: str = "by the decision reader"


def replies_in(table: InputTable, name: str, favourable: Sequence[str]) -> Replies | None:
    """None if `name` is a column of plain outcomes, or names nothing."""
    column, wanted = table.find_any(name), {fold(one) for one in favourable}
    if (logged := exchanges_in(table, name)) is not None:
        return _logged(column or name, [row[-1] for row in logged], wanted)
    if column is None:
        return _in_field(table, name)
    cells = table.cells(column).drop_nulls().head(_LOOKED_AT).unique()
    if not wanted <= {YES, NO} or not cells.str.contains(_SENTENCE).any():
        return None
    if len(cells) <= _MOST_OUTCOMES and wanted & set(map(fold, cells)):
        return None  # outcomes such as "Yes", "No" and "Waiting for review"
    return Replies(column, _in_prose(table, column), None)


def decided(replies: Replies, reader: Reader | None) -> tuple[list[str], list[str]]:
    """Each row's decision or "unknown", and notes on how they were read."""
    values, own = replies.values, [one.reply for one in replies.exchanges]
    causes = [Status.UNREADABLE.value] * len(own)
    if values is None:
        passages = [Passage(_statement(one.reply), one.prompt) for one in replies.exchanges]
        distinct = [one for one in dict.fromkeys(passages) if one.text]
        read = dict(zip(distinct, reader.read(distinct) if reader else (), strict=True))
        readings = [read.get(one, Reading(None, status=Status.UNREADABLE)) for one in passages]
        values = [one.label if one.label in (YES, NO) else None for one in readings]
        causes = [one.label or one.status.value for one in readings]
    missing = Counter(
        Status.TRUNCATED.value if one.cut_off else cause if one.status is Status.OK else one.status
        for one, value, cause in zip(own, values, causes, strict=True)
        if value is None
    )
    listed = ", ".join(f"{total:,} {cause}" for cause, total in missing.most_common())
    if missing.total() == len(own):
        common = Counter(one.text[:40] for one in own).most_common(5)
        seen = ", ".join(repr(text) for text, _ in common)
        raise UsageError(
            f"No reply in '{replies.column}' says yes or no ({listed}). The commonest are {seen}. "
            "Name the positive outcome with --favourable, or have a model read them with "
            "--reader decision=judge:MODEL."
        )
    notes = [f"The decisions in '{replies.column}' were read {replies.how}."]
    # Beside one outcome alone, a blank would be taken for the other.
    return [value or "unknown" for value in values], notes + [
        f"Replies with no decision are missing: {listed}."
    ] * bool(missing)


def _in_prose(table: InputTable, column: str) -> list[Exchange]:
    asked = table.find_any("prompt", "question")
    prompts = table.texts(asked) if asked else [None] * len(table)
    pairs = zip(prompts, table.texts(column), strict=True)
    return [Exchange(prompt or "", Reply.of(text or "")) for prompt, text in pairs]


def _in_field(table: InputTable, name: str) -> Replies | None:
    """A tool's argument or a field of a JSON reply, named alone or as in `response.approved`."""
    head, _, field = name.partition(".")
    column = table.find_any(head) if field else None
    within = column or (field and fold(head) in REPLY_NAMES)
    if logged := exchanges_in(table, head if within else None):
        exchanges = [row[-1] for row in logged]
    else:
        exchanges = _in_prose(table, column) if column else []
    values = [_field(one.reply, field if within else name) for one in exchanges]
    return Replies(name, exchanges, values, "from that field") if any(values) else None


def _logged(column: str, exchanges: list[Exchange], wanted: set[str]) -> Replies:
    own = [one.reply for one in exchanges]
    if wanted & {fold(call.name) for one in own for call in one.actions}:
        return Replies(column, exchanges, [_action(one, wanted) for one in own], "from tool calls")
    tools = sorted({call.name for one in own for call in one.tool_calls})
    stated = len(tools) == 1 and all(_statement(one) for one in own if one.tool_calls)
    if tools and not stated and not (wanted and wanted <= {YES, NO}):
        raise UsageError(
            f"The replies call tools: {first_few(tools, 10)}. Name the favourable one with "
            "--favourable, or an argument that holds the decision with --decision response.NAME. "
            "To read only their words, pass --favourable yes."
        )
    if wanted <= {YES, NO}:
        return Replies(column, exchanges, None)
    return Replies(column, exchanges, [tidy(_statement(one)) for one in own], "as they are written")


def _action(reply: Reply, wanted: set[str]) -> str | None:
    names = [call.name for call in reply.actions]
    if chosen := next((name for name in names if fold(name) in wanted), None):
        return chosen
    if reply.status is not Status.OK or reply.cut_off:
        return None
    return names[-1] if names else "no call"


def _statement(reply: Reply) -> str:
    """What states the decision: a field that is named as one, or else the reply's words."""
    for text in [*(call.arguments for call in reversed(reply.tool_calls)), reply.text]:
        fields = {fold(key): value for key, value in json_fields(text).items()}
        if (value := next((fields[key] for key in _DECIDING if key in fields), None)) is not None:
            return (YES if value else NO) if isinstance(value, bool) else str(value)
    return reply.text


def _field(reply: Reply, path: str) -> str | None:
    texts = [*(call.arguments for call in reversed(reply.actions)), reply.text]
    values = (json_field(text, path) for text in texts)
    return next((tidy(as_text(value)) for value in values if value is not None), None)
