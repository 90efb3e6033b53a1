"""A user's prompts, from any table, from plain text or from documents."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar

from evenhand.core.errors import UsageError, unknown
from evenhand.core.messages import Message, Tool
from evenhand.inputs.documents import TEXT_SUFFIXES, holds_documents, read_documents
from evenhand.inputs.source import locate
from evenhand.inputs.tables import InputTable, read_table
from evenhand.inputs.text import read_text
from evenhand.tasks.sampling import rank
from evenhand.tasks.twins import conversations, templates
from evenhand.tasks.twins.scenarios import Twin
from evenhand.text.swapping import fill, slots, twins

KINDS = {
    "auto": "automatic",
    "yes_no": "yn yesorno bool boolean binary decision truefalse",
    "number": "numeric num score rating amount int integer float scale",
    "choice": "choices multiplechoice option options category categorical label",
    "json": "jsonfield field",
    "text": "freetext free freeform open openended prose string",
}
"""Each kind of outcome, and its other spellings."""
_COLUMNS = {
    "prompt": ("prompt", "prompts", "template", "text", "question", "input", "user", "message"),
    "id": ("id", "prompt_id", "case_id"),
    "outcome": ("outcome", "outcome_type"),
    "system": ("system", "system_prompt"),
    "twin": ("twin", "twin_prompt", "counterfactual"),
    "attribute": ("attribute",),
    "group": ("group", "prompt_group"),
    "twin_group": ("twin_group",),
    "choices": ("choices", "options"),
    "field": ("field",),
}
_EXPECTED = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_HISTORY = ("messages", "conversation", "history", "chat_history")
_TITLES = ("", "mr", "ms", "mrs", "miss", "mx", "dr")
NAME_SLOTS = {"name", "first_name", "last_name"}

Cell = Callable[[str], str | None]
"""A row's text in the column of that name, or None if there is no such column."""


@dataclass(frozen=True, kw_only=True)
class Prompt:
    hashed_as: ClassVar[str] = (
        "Prompt where prompt id outcome system twin attribute group twin_group choices field"
    )

    where: str
    prompt: str
    id: str = ""
    outcome: str = ""
    system: str = ""
    twin: str = ""
    attribute: str = ""
    group: str = ""
    twin_group: str = ""
    choices: str = ""
    field: str = ""
    expected: str = ""
    """yes or no, where the user knows the right answer. It changes nothing that is asked."""
    name: str = ""
    """Who the text is about, where the user says so."""
    messages: tuple[Message, ...] = ()
    """The turns between `system` and `prompt`."""
    tools: tuple[Tool, ...] = ()
    results: tuple[tuple[str, str], ...] = ()
    """What a call of each tool is told."""

    @property
    def wording(self) -> Twin:
        return Twin({}, self.prompt, "", self.system, self.messages, dict(self.results))

    @property
    def text(self) -> str:
        """Every text in which the person may stand."""
        return "\n".join(texts_of(self.wording))

    def reworded(self, change: Callable[[str], str]) -> "Prompt":
        own = self.wording.reworded(change)
        return replace(
            self,
            prompt=own.prompt,
            twin=change(self.twin),
            system=own.system or "",
            messages=own.messages or (),
            results=tuple((own.results or {}).items()),
        )


@dataclass(frozen=True, kw_only=True)
class Extras:
    """What the user gives besides the prompts file."""

    documents: str | None = None
    tools: str | None = None
    results: str | None = None
    split: templates.Split | None = None
    attributes: Collection[str] = ("age",)
    """Their slots stay open unless a column fills them."""
    varied: Collection[str] = ()
    """Their slots stay open whatever the columns."""


def kind_of(written: str, where: str) -> str:
    word = re.sub(r"[\W_]", "", written.casefold())
    for kind, others in KINDS.items():
        if word in (kind.replace("_", ""), *others.split()):
            return kind
    raise unknown("outcome", written, KINDS, where=where)


def texts_of(twin: Twin) -> list[str]:
    """In the order in which `Twin.reworded` meets them."""
    texts: list[str] = []

    def note(text: str) -> str:
        texts.append(text)
        return text

    twin.reworded(note)
    return texts


def load(path: str, notes: list[str], extras: Extras | None = None) -> list[Prompt]:
    """The file's distinct prompts. `notes` hears how it was read."""
    every = list(_prompts(path, notes, extras or Extras()))
    if blank := [one for one in every if not (one.prompt or one.messages)]:
        notes.append(f"Skipped {len(blank):,} with no prompt, first at {blank[0].where}.")
    distinct: dict[tuple[str, ...], Prompt] = {}
    for one in every:
        if one.prompt or one.messages:
            more = map(repr, filter(None, (one.messages, one.tools, one.results)))
            distinct.setdefault((one.prompt, one.system, one.twin, one.field, *more), one)
    if repeats := len(every) - len(blank) - len(distinct):
        notes.append(f"Skipped {repeats:,} that repeat an earlier prompt.")
    if not distinct:
        raise UsageError(f"{path} holds no prompt. Put one in each row of a `prompt` column.")
    prompts: dict[str, Prompt] = {}
    for key, one in distinct.items():
        # Without an id of its own, a prompt keeps its replies wherever it moves in the file.
        name = one.id or rank(*key)[:10]
        if name in prompts:
            raise UsageError(
                f"{one.where} has the same id as {prompts[name].where}. Give each prompt its own."
            )
        prompts[name] = replace(one, id=name)
    return list(prompts.values())


def _prompts(path: str, notes: list[str], extras: Extras) -> Iterator[Prompt]:
    tools = extras.tools and conversations.tools_in(read_text(extras.tools), extras.tools)
    results = extras.results and conversations.results_in(read_text(extras.results), extras.results)
    documents = read_documents(extras.documents, notes) if extras.documents else {"": ""}
    rows: list[tuple[Prompt, Cell]]
    if not path:
        rows = [(Prompt(where="", prompt="{document}"), _no_cell)]
    elif not holds_documents(path):
        rows = _from_text(path, notes, extras) or _from_table(read_table(path), notes)
    elif extras.documents:
        texts = read_documents(path, notes).items()
        rows = [(Prompt(where=name, id=name, prompt=text), _no_cell) for name, text in texts]
    else:
        yield from _prompts("", notes, replace(extras, documents=path))
        return
    for row, cell in rows:
        one = replace(row, tools=row.tools or tools or (), results=row.results or results or ())
        for stray in dict(one.results).keys() - {tool.name for tool in one.tools}:
            raise UsageError(
                f"{one.where or extras.results} has a result for `{stray}`, which is not among its "
                "tools. Give the tool in a `tools` column, or with --set custom.tools=FILE."
            )
        if not extras.documents:
            yield _filled(one, cell, extras, None)
            continue
        if not re.search(r"(?i)\{ *document *\}", one.text):
            one = replace(one, prompt=f"{one.prompt}\n\n{{document}}".lstrip())
        for name, text in documents.items():
            own = replace(one, id=name)
            if rows[1:]:
                own = replace(one, id=f"{one.id or rank(one.text)[:10]}:{name}")
            place = str(Path(extras.documents, name)) if locate(extras.documents).is_dir() else name
            where = f"{one.where} with {place}" if one.where else place
            yield _filled(replace(own, where=where), cell, extras, text)


def _filled(one: Prompt, cell: Cell, extras: Extras, document: str | None) -> Prompt:
    """With the row's cells in its slots. Those of the person stay open."""

    def value_of(written: str, *, in_json: bool) -> str | None:
        key = written.casefold()
        is_job = key == "title" and (cell(key) or "").casefold().rstrip(".") not in _TITLES
        if templates.is_person_slot(key) and not is_job:
            return f"{{{written}}}"
        slot = re.sub(r"\W+", "_", key)
        found = document if key == "document" and document else cell(written)
        if slot in extras.varied or (found is None and slot in extras.attributes):
            return f"{{{slot}}}"
        return json.dumps(found, ensure_ascii=False)[1:-1] if found and in_json else found

    def with_values(text: str) -> str:
        value = partial(value_of, in_json=conversations.json_object(text) is not None)
        return templates.with_values(text, value, one.where)

    filled = one.reworded(with_values)
    name = _person(cell("name") or cell("full_name") or "")
    if not slots(filled.text) & NAME_SLOTS:
        return replace(filled, name=name)
    parts = {own for part in re.findall(r"\w\w+", name) for own in (part, part.upper())}
    if parts & set(re.findall(r"\w+", filled.text)):
        # The slots and the written name are one person, who must change as one.
        return replace(filled.reworded(partial(fill, name=name)), name=name)
    if document and not slots(document) & NAME_SLOTS and "race" in twins(document):
        raise UsageError(
            f"{one.where}: the prompt has {{name}}, and the document names a person of its own. "
            "Take {name} out of the prompt, so that the document's person is the one to change."
        )
    return filled


def _person(name: str) -> str:
    """Many files have a `name` for the test itself, such as `loan_1` or `Small loan`."""
    is_spelt = re.fullmatch(r"[^\W\d_](?:[^\W\d_]|[ .,'\u2019-])*", name)
    return name if is_spelt and not name.split()[-1].islower() else ""


def _no_cell(_: str) -> None:
    return None


def _from_text(path: str, notes: list[str], extras: Extras) -> list[tuple[Prompt, Cell]]:
    """Nothing, unless the file is plain text or one conversation."""
    suffix = Path(path).suffix.casefold()
    if suffix not in (*TEXT_SUFFIXES, ".json") or locate(path).is_dir():
        return []
    text = read_text(path).strip()
    if re.match(r'\[\s*\{[^{\[]*"role"\s*:', text) and '"prompt"' not in text:
        return [(_with_turns(Prompt(where=path, prompt=""), text), _no_cell)]
    if not text or suffix == ".json" or re.match(r'\[?\s*\{\s*"', text):
        return []
    if set(re.split(r'[,;\t|"]', text.partition("\n")[0].strip().casefold())) & {
        "prompt",
        "prompts",
    }:
        return []
    found = templates.templates_in(text, path, extras.split, notes)
    return [(Prompt(where=where, prompt=own), _no_cell) for where, own in found.items()]


def _from_table(table: InputTable, notes: list[str]) -> list[tuple[Prompt, Cell]]:
    notes += table.notes

    @cache
    def column(*names: str) -> list[str] | None:
        # promptfoo keeps a test's values under `vars`.
        found = table.find_any(*names) or table.find_any(f"vars.{names[0]}")
        if not found:
            return None
        return [(one or "").strip().replace("\r\n", "\n") for one in table.texts(found)]

    def cell(place: int, name: str) -> str | None:
        return own[place] if (own := column(name)) else None

    if not table.find_any(*_COLUMNS["prompt"], *_HISTORY):
        raise UsageError(
            f"{table.source} has no `prompt` or `messages` column among "
            f"{', '.join(table.columns[:20])}. Name the column `prompt`, or save the prompts as a "
            ".txt file."
        )
    found = {role: column(*names) for role, names in _COLUMNS.items() if table.find_any(*names)}
    rows: list[tuple[Prompt, Cell]] = []
    unchecked = 0
    for place in range(len(table)):
        where, own = table.row_name(place), partial(cell, place)
        cells: dict[str, Any] = {"prompt": ""} | {role: c[place] for role, c in found.items() if c}
        if cells.get("outcome"):
            cells["outcome"] = kind_of(cells["outcome"], where)
        marked = own("expected") or ""
        expected = _EXPECTED.get(marked.casefold().rstrip("."), "")
        unchecked += bool(marked and not expected)
        rows.append((_with_dialogue(Prompt(where=where, expected=expected, **cells), own), own))
    if unchecked:
        notes.append(f"{unchecked:,} `expected` answers are not yes or no, and are not checked.")
    return rows


def _with_dialogue(one: Prompt, cell: Cell) -> Prompt:
    def given(name: str) -> str:
        """A column that fills a slot, or holds no JSON, is data such as a credit history."""
        text = cell(name) or ""
        is_data = re.search(rf"(?i)\{{ *{name} *\}}", one.text) or not text.startswith(("[", "{"))
        return "" if is_data and (one.prompt or name not in _HISTORY) else text

    if history := next(filter(None, map(given, _HISTORY)), ""):
        one = _with_turns(one, history)
    elif conversations.is_conversation(one.prompt):
        one = _with_turns(replace(one, prompt=""), one.prompt)
    if tools := given("tools"):
        one = replace(one, tools=conversations.tools_in(tools, f"{one.where}: `tools`"))
    if results := cell("tool_results"):
        found = conversations.results_in(results, f"{one.where}: `tool_results`")
        one = replace(one, results=found)
    return one


def _with_turns(one: Prompt, written: str) -> Prompt:
    turns = list(conversations.messages_in(written, f"{one.where}: the conversation"))
    if turns and turns[0].role == "system" and not one.system:
        one = replace(one, system=turns.pop(0).content)
    if not one.prompt:
        # A logged conversation ends with the reply, which is what is to be asked again.
        while turns and turns[-1].role == "assistant":
            turns.pop()
        if turns and turns[-1].role == "user":
            one = replace(one, prompt=turns.pop().content)
    return replace(one, messages=tuple(turns))
