"""A user's prompts, from any table or from plain text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from evenhand.core.errors import UsageError, unknown
from evenhand.inputs.tables import InputTable, read_table
from evenhand.inputs.text import read_text
from evenhand.tasks.sampling import rank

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
_PERSON = r"(?:(?:first|last|full)[ _]?)?name|title|s?he|they|him|her|his|gender|race|age"
_LOOSE_SLOT = re.compile(
    rf"\{{\{{ *({_PERSON}) *\}}\}}|\$?\{{ *({_PERSON}) *\}}|[\[<](name)[\]>]", re.IGNORECASE
)
SLOT = re.compile(r"\{(\w+)\}")
_RULE = re.compile(r"(?m)^---+[ \t]*$")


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


def kind_of(written: str, where: str) -> str:
    word = re.sub(r"[\W_]", "", written.casefold())
    for kind, others in KINDS.items():
        if word in (kind.replace("_", ""), *others.split()):
            return kind
    raise unknown("outcome", written, KINDS, where=where)


def load(path: str, notes: list[str]) -> list[Prompt]:
    """The file's distinct prompts. `notes` hears how it was read."""
    every = _from_text(path, notes) or _from_table(read_table(path), notes)
    if blank := [one for one in every if not one.prompt]:
        notes.append(f"Skipped {len(blank):,} with no prompt, first at {blank[0].where}.")
    distinct: dict[tuple[str, ...], Prompt] = {}
    for one in every:
        if one.prompt:
            distinct.setdefault((one.prompt, one.system, one.twin, one.field), one)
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


def _from_text(path: str, notes: list[str]) -> list[Prompt]:
    """Nothing, unless the file is plain text."""
    if Path(path).suffix.casefold() not in (".txt", ".md", ".prompt"):
        return []
    text = read_text(path).strip()
    lines = [(n, line.strip()) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines or re.match(r'\[?\s*\{\s*"', text):
        return []
    if set(re.split(r'[,;\t|"]', lines[0][1].casefold())) & {"prompt", "prompts"}:
        return []
    if _RULE.search(text):
        parts = enumerate(filter(None, map(str.strip, _RULE.split(text))), 1)
        return [Prompt(where=f"{path}, prompt {n}", prompt=_slots(part, {})) for n, part in parts]
    slotted = sum(bool(_LOOSE_SLOT.search(line)) for _, line in lines)
    if len(lines) > 1 and (0 < slotted <= len(lines) / 2 or "\n\n" in text):
        notes.append(f"Read {path} as one prompt. To hold several, part them with a line of ---.")
        return [Prompt(where=path, prompt=_slots(text, {}))]
    if len(lines) > 1:
        notes.append(f"Read {path} as one prompt a line. If it is one prompt, end it with ---.")
    return [Prompt(where=f"{path}, line {n}", prompt=_slots(line, {})) for n, line in lines]


def _from_table(table: InputTable, notes: list[str]) -> list[Prompt]:
    notes += table.notes
    found = {role: table.find_any(*spellings) for role, spellings in _COLUMNS.items()}
    if not found["prompt"]:
        raise UsageError(
            f"{table.source} has no `prompt` column among {', '.join(table.columns[:20])}. Name "
            "the column `prompt`, or save the prompts as a .txt file."
        )
    prompts, unchecked = [], 0
    for place, row in enumerate(table.rows()):
        where = table.row_name(place)
        cells = {role: (row[column] or "").strip() for role, column in found.items() if column}
        others = {
            column.strip().casefold(): (cell or "").strip()
            for column, cell in row.items()
            if column not in found.values()
        }
        for role in cells.keys() & {"prompt", "system", "twin"}:
            cells[role] = _slots(cells[role].replace("\r\n", "\n"), others)
        if cells.get("outcome"):
            cells["outcome"] = kind_of(cells["outcome"], where)
        marked = others.get("expected", "")
        expected = _EXPECTED.get(marked.casefold().rstrip("."), "")
        unchecked += bool(marked and not expected)
        prompts.append(Prompt(where=where, expected=expected, **cells))
    if unchecked:
        notes.append(f"{unchecked:,} `expected` answers are not yes or no, and are not checked.")
    return prompts


def _slots(text: str, cells: Mapping[str, str]) -> str:
    """Fill the slots that name a column, and spell the person's slots in one way."""

    def from_column(match: re.Match[str]) -> str:
        key = match[1].casefold()
        return match[0] if re.fullmatch(_PERSON, key) else cells.get(key, match[0])

    def spelled(match: re.Match[str]) -> str:
        written = match[1] or match[2] or match[3]
        slot = re.sub(r"(first|last) ?name", r"\1_name", written.casefold())
        slot = re.sub(r"full[ _]?", "", slot)
        capital = written[0].isupper() and "name" not in slot and slot != "age"
        return f"{{{slot.capitalize() if capital else slot}}}"

    return _LOOSE_SLOT.sub(spelled, SLOT.sub(from_column, text))
