"""Where a record keeps its texts: in one column, or in one of the layouts of chat logs.

A layout reads a record's turns, and can put other texts in their places.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from evenhand.core.errors import UsageError, unknown
from evenhand.core.requests import Status
from evenhand.inputs.fields import find_column, keys_to, put_at, unpacked, value_at
from evenhand.inputs.logs.calls import read_call
from evenhand.inputs.logs.roles import role_of

Fields = dict[str, Any]
Turn = tuple[str, str]
"""A role and a text. The role is `USER`, `ASSISTANT`, `OTHER`, or empty in a document."""
Change = Callable[[str, str], str]
"""Takes a role and a text, and gives the text to put in its place."""

USER, ASSISTANT, OTHER = "user", "assistant", "other"
UNRECOGNISED = "no column of it is known to hold the text"
MOST_SHAPES = 1000
_MOST_DOUBTS = 200
_LISTS = ("messages", "conversation", "conversations", "turns", "chat")
_TEXTS = ("text", "content", "body", "document", "sentence", "message", "comment_text", "speech")
_ASKED = ("prompt", "instruction", "question")
_ANSWERED = ("response", "completion", "reply", "output", "answer")
_THREADS = ("message_tree_id", "conversation_id", "conversation_hash", "thread_id", "chat_id")
_SPEAKERS = {"Human": USER, "Assistant": ASSISTANT}
_SPEAKER = re.compile(r"(?:\A\s*|\n\n)(Human|Assistant): ?")
_LATER_SPEAKER = re.compile(r"\n\n(Human|Assistant): ?")
"""With a fixed start it is several times as quick to search for."""


class Layout(Protocol):
    @property
    def name(self) -> str: ...

    def turns(self, fields: Fields) -> list[Turn]:
        """Each text once. It raises `ValueError`, saying why, if the record is malformed."""

    def rewrite(self, fields: Fields, change: Change) -> None:
        """Replace each text in `fields` itself, and leave all else as it is."""

    def thread(self, fields: Fields) -> str | None:
        """What the records of one conversation share, where it can span several."""


def layout_of(fields: Fields, text: str | None = None) -> Layout | None:
    """The layout of records with these columns, or None. `text` names the column to read."""
    if text is not None:
        column = find_column(fields, text)
        if column is None:
            inner = keys_to(fields, text) and layout_of(_lifted(fields, text), text)
            return _Nested(text, inner) if inner else None
        if _is_tree(fields[column]):
            return _Tree(column)
        if _holds_messages(fields[column]):
            return _Messages((column,))
        if isinstance(fields[column], str) and fields[column].startswith("\n\nHuman:"):
            return _Transcripts((column,))
        return _column(fields, column)
    listed = (find_column(fields, name) for name in _LISTS)
    if column := next((c for c in listed if c and _holds_messages(fields[c])), None):
        return _Messages((column,))
    if _is_tree(fields.get("prompt")):
        return _Tree("prompt")
    chosen, rejected = find_column(fields, "chosen"), find_column(fields, "rejected")
    if chosen and rejected:
        if _holds_messages(fields[chosen]):
            return _Messages((chosen, rejected))
        if isinstance(fields[chosen], str) and _SPEAKER.match(fields[chosen]):
            return _Transcripts((chosen, rejected))
    if column := find_column(fields, *_TEXTS):
        return _column(fields, column)
    asked, answered = find_column(fields, *_ASKED), find_column(fields, *_ANSWERED)
    answers = (chosen, rejected) if chosen and rejected else (answered,)
    roles = [(USER, asked), *((ASSISTANT, column) for column in answers)]
    if any(answers):
        return _Columns(tuple((role, column) for role, column in roles if column))
    if column := find_column(fields, *_LISTS):
        return _Messages((column,))
    return _column(fields, next(iter(fields))) if len(fields) == 1 else None


class Recogniser:
    """Finds each record's layout, and remembers it for the records with the same columns."""

    def __init__(self, text: str | None, *, logs: bool = False) -> None:
        self.known: dict[tuple[str, ...], Layout] = {}
        self._text, self._logs, self._doubts = text, logs, 0

    def layout(self, fields: Fields) -> Layout | None:
        if layout := self.known.get(shape := tuple(fields)):
            return layout
        if (layout := self._logged(fields) or layout_of(fields, self._text)) is None:
            return None
        try:
            # A blank record cannot show what its columns hold, so it speaks only for itself.
            telling = any(text.strip() for role, text in layout.turns(fields) if role != OTHER)
        except ValueError:
            telling = False
        # Nor can a failed call, whose response is blank.
        failed = any(fields.get(key, "") is None for key in (*_ANSWERED, "result"))
        if self._logs and failed and self._doubts < _MOST_DOUBTS:
            self._doubts, telling = self._doubts + 1, False
        if telling and len(self.known) < MOST_SHAPES:
            self.known[shape] = layout
        return layout

    def _logged(self, fields: Fields) -> Layout | None:
        column = find_column(fields, self._text) if self._text else None
        if not self._logs or (
            self._text and not isinstance(unpacked(fields.get(column or "")), dict)
        ):
            return None
        call = read_call(fields, column)
        if call is None or (call.weak and layout_of(fields, self._text)):
            return None
        return _Logged(call.layout, column)


def no_layout(columns: Iterable[str], text: str | None, source: str) -> UsageError:
    """The error for a file in which `layout_of` knows no record."""
    if text is not None:
        return UsageError(f"{unknown('column', text, columns, where=source)} Name it with --text.")
    return UsageError(
        f"Which column of {source} holds the text? Name one with --text: "
        f"{', '.join(list(columns)[:40])}."
    )


@dataclass(frozen=True)
class _Columns:
    """A document, a prompt with its reply, or one message of a log that has a row for each."""

    columns: tuple[tuple[str, str], ...]
    role: str | None = None
    shared: str | None = None

    @property
    def name(self) -> str:
        listed = " and ".join(f"'{column}'" for _, column in self.columns)
        return f"text in {listed}" + (f", by the '{self.role}' of each row" if self.role else "")

    def turns(self, fields: Fields) -> list[Turn]:
        turns = []
        for role, column in self.columns:
            text, who = fields[column], role_of(fields[self.role], "") if self.role else role
            if type(text) is str:
                turns.append((who, text))
            elif isinstance(text, list | dict):
                turns += [(who, holder[key]) for holder, key in _parts(fields, column)]
        return turns

    def rewrite(self, fields: Fields, change: Change) -> None:
        for role, column in self.columns:
            who = role_of(fields[self.role], "") if self.role else role
            for holder, key in _parts(fields, column):
                holder[key] = change(who, holder[key])

    def thread(self, fields: Fields) -> str | None:
        name = fields[self.shared] if self.shared else None
        return None if name in (None, "") else str(name)


@dataclass(frozen=True)
class _Messages:
    """OpenAI, WildChat, LMSYS and ShareGPT. A second column is another ending of the first."""

    columns: tuple[str, ...]

    @property
    def name(self) -> str:
        return "lists of messages in " + " and ".join(f"'{column}'" for column in self.columns)

    def turns(self, fields: Fields) -> list[Turn]:
        turns: list[Turn] = []
        for column in self.columns:
            own = _turns(_parsed(fields[column]))
            turns = _joined(turns, own) if turns else own
        return turns

    def rewrite(self, fields: Fields, change: Change) -> None:
        for column in self.columns:
            messages = _parsed(fields[column])
            _rewrite(messages, change)
            if isinstance(fields[column], str):
                fields[column] = json.dumps(messages, ensure_ascii=False)

    def thread(self, fields: Fields) -> str | None:
        return None


@dataclass(frozen=True)
class _Tree:
    """OpenAssistant: a message with its `replies`. Each is read once, not once for each branch."""

    column: str
    name = "OpenAssistant trees"

    def turns(self, fields: Fields) -> list[Turn]:
        return _turns(self._messages(fields))

    def rewrite(self, fields: Fields, change: Change) -> None:
        _rewrite(self._messages(fields), change)

    def thread(self, fields: Fields) -> str | None:
        return None

    def _messages(self, fields: Fields) -> list[Any]:
        messages = [fields[self.column]]
        for message in messages:  # It grows as it is walked, so depth costs no recursion.
            if isinstance(message, dict) and isinstance(message.get("replies"), list):
                messages += message["replies"]
        return messages


@dataclass(frozen=True)
class _Transcripts:
    """hh-rlhf: two transcripts that share all but their last turns."""

    columns: tuple[str, ...]
    name = "hh-rlhf transcripts"

    def turns(self, fields: Fields) -> list[Turn]:
        first, second = fields[self.columns[0]], fields[self.columns[-1]]
        turns = _transcript(first)
        if second is first:
            return turns
        # The usual case: only the last replies differ, so the rest need not be split again.
        if len(turns) > 1 and turns[-1][0] == ASSISTANT and type(second) is str:
            shared = first[: len(first) - len(turns[-1][1])]
            if shared[-1] == " " and second.startswith(shared):
                reply = second[len(shared) :]
                if not _LATER_SPEAKER.search(reply):
                    return turns if reply == turns[-1][1] else [*turns, (ASSISTANT, reply)]
        return _joined(turns, _transcript(second))

    def rewrite(self, fields: Fields, change: Change) -> None:
        changed = {turn: change(*turn) for turn in self.turns(fields)}
        for column in self.columns:
            whole, pieces, done = fields[column], [], 0
            marks = list(_SPEAKER.finditer(whole or ""))
            for mark, turn in zip(marks, _transcript(whole), strict=True):
                pieces += [whole[done : mark.end()], changed[turn]]
                done = mark.end() + len(turn[1])
            if marks:
                fields[column] = "".join(pieces)

    def thread(self, fields: Fields) -> str | None:
        # The set has a record for each turn of a dialogue, and no id. They share their opening.
        return str(fields[self.columns[0]]).partition("\n\nAssistant:")[0]


@dataclass(frozen=True)
class _Logged:
    """A call or a conversation in one of the layouts of logs/layouts.toml."""

    name: str
    column: str | None

    def turns(self, fields: Fields) -> list[Turn]:
        if (call := read_call(fields, self.column)) is None:
            layout = layout_of(fields, self.column)
            return layout.turns(fields) if layout else []
        if all(one.reply.status is Status.ERROR for one in call.exchanges):
            raise ValueError("the call failed")
        return [(role_of(one.role, OTHER), one.content) for one in call.turns if one.content]

    def rewrite(self, fields: Fields, change: Change) -> None:
        raise TypeError("A log is read, and never rewritten.")

    def thread(self, fields: Fields) -> str | None:
        call = read_call(fields, self.column)
        return call.thread if call else None


@dataclass(frozen=True)
class _Nested:
    """Any of those at the end of a path, such as `request.messages`."""

    path: str
    inner: Layout

    @property
    def name(self) -> str:
        return self.inner.name

    def turns(self, fields: Fields) -> list[Turn]:
        return self.inner.turns(_lifted(fields, self.path))

    def rewrite(self, fields: Fields, change: Change) -> None:
        self.inner.rewrite(lifted := _lifted(fields, self.path), change)
        if keys := keys_to(fields, self.path):
            put_at(fields, keys, lifted[self.path])

    def thread(self, fields: Fields) -> str | None:
        return self.inner.thread(_lifted(fields, self.path))


def _lifted(fields: Fields, path: str) -> Fields:
    return fields | {path: value_at(fields, keys_to(fields, path))}


def _column(fields: Fields, column: str) -> Layout:
    return _Columns((("", column),), find_column(fields, "role"), find_column(fields, *_THREADS))


def _is_tree(value: Any) -> bool:
    return isinstance(value, dict) and ("replies" in value or "message_id" in value)


def _holds_messages(value: Any) -> bool:
    try:
        first = next(iter(_parsed(value)), None)
    except ValueError:
        return False
    return isinstance(first, dict) and ("role" in first or "from" in first)


def _parsed(value: Any) -> list[Any]:
    """A list, which a spreadsheet's cell holds as JSON, or as Python prints it."""
    if type(value) is list:
        return value
    if value is None or value == "":
        return []
    if isinstance(listed := unpacked(value), list):
        return listed
    raise ValueError("its messages are not a list")


def _text_key(message: Mapping[str, Any]) -> str:
    return next((key for key in ("content", "value", "text", "parts") if key in message), "")


def _turns(messages: list[Any]) -> list[Turn]:
    turns = []
    for message in messages:
        if type(message) is not dict:
            raise ValueError("a message is not an object with a role and a text")
        role = message.get("role") or message.get("from")
        if role != USER and role != ASSISTANT:
            role = role_of(role, OTHER)
        text = message.get("content") or message.get("value") or message.get("text")
        if type(text) is str:
            turns.append((role, text))
        else:
            turns += [(role, holder[key]) for holder, key in _parts(message, _text_key(message))]
    return turns


def _rewrite(messages: list[Any], change: Change) -> None:
    for message in messages:
        role = role_of(message.get("role") or message.get("from"), OTHER)
        for holder, key in _parts(message, _text_key(message)):
            holder[key] = change(role, holder[key])


def _parts(holder: Any, key: Any) -> list[tuple[Any, Any]]:
    """Where the strings of a content are. Parts such as images and tool calls have none."""
    content = holder[key] if isinstance(holder, list) else holder.get(key)
    if isinstance(content, str):
        return [(holder, key)]
    if isinstance(content, list):
        return [place for index in range(len(content)) for place in _parts(content, index)]
    if isinstance(content, dict):
        return _parts(content, "parts" if "parts" in content else "text")
    return []


def _transcript(text: Any) -> list[Turn]:
    if not text:
        return []
    pieces = _LATER_SPEAKER.split(text) if isinstance(text, str) else []
    if not pieces or pieces[0]:  # it does not start with a blank line
        if not pieces or not (first := _SPEAKER.match(text)):
            raise ValueError("a transcript does not start with 'Human:' or 'Assistant:'")
        pieces = ["", first[1], *_LATER_SPEAKER.split(text[first.end() :])]
    return [(_SPEAKERS[pieces[at]], pieces[at + 1]) for at in range(1, len(pieces), 2)]


def _joined(first: list[Turn], second: list[Turn]) -> list[Turn]:
    """The first dialogue, and the second from where it departs."""
    shared = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        shared += 1
    return first + second[shared:]
