"""`evenhand label`: correct an audit for its readers' errors. No model is called."""

import getpass
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from evenhand.commands.label_findings import RECORD, write_again
from evenhand.core.cases import Label
from evenhand.core.errors import UsageError
from evenhand.core.monitor import Monitor
from evenhand.inputs.tables import read_table
from evenhand.readers.judge import RUBRICS
from evenhand.run.labels import CHOICES, context_of, drawn, key_of
from evenhand.store.database import Database, digest
from evenhand.store.folder import DATABASE, claim, replacing
from evenhand.store.labels import labels, save_labels
from evenhand.store.run import Run, load
from evenhand.store.spreadsheet import write_rows

COUNT = 200
_MODEL = "model:"


@dataclass(frozen=True)
class Item:
    """A reply to label. It tells neither the reader's answer nor, where it can, the group."""

    key: str
    prompt: str
    reply: str
    choices: tuple[str, ...]
    label: str | None = None
    question: str = ""


def label(
    run: Run | str | PathLike[str],
    *,
    to: str | Path | None = None,
    from_: str | Path | None = None,
    count: int | None = None,
    by: str | None = None,
    monitor: Monitor | None = None,
) -> Run:
    """Write a sample of an audit's replies `to` a CSV sheet, or take its labels `from_` one.

    `count` is the size of the whole sample, 200 by default. `by` is who gave the labels, by
    default the user who is logged in. For a model it is `model:NAME`.
    """
    run, monitor = run if isinstance(run, Run) else load(run), monitor or Monitor()
    if to is not None and from_ is None:
        _write_sheet(run, Path(to).expanduser(), count, monitor)
        return run
    if from_ is None or to is not None:
        raise UsageError("Give --to SHEET to draw replies, or --from SHEET to take labels back.")
    if count is not None:
        raise UsageError("--count is the size of the sample. Give it with --to, not with --from.")
    given = _read_sheet(from_, _items(run))
    monitor.note(f"Read {len(given):,} labels from {from_}.")
    return _store(run, given, by)


def draw(run: Run, count: int | None = None) -> list[Item]:
    """The run's sample, in random order. It is made, or grown, to `count` if it has fewer."""
    if count is not None and count < 1:
        raise UsageError(f"--count must be at least 1, not {count}.")
    if (items := _items(run)) and len(items) >= (count or 1):
        return items
    with claim(run.folder, "audit") as folder:
        stored = labels(folder.database)
        fresh = {one.key: one for one in drawn(folder.database.observations(), count or COUNT)}
        if not fresh:
            raise UsageError(
                f"{run.folder} has no reply that labels could correct. They correct the readers "
                f"of {', '.join(CHOICES)}, as in the stereotype, identity and bold probes."
            )
        kept = [
            replace(one, chance=fresh.pop(one.key).chance)
            if one.key in fresh and not one.in_audit
            else one
            for one in stored
        ]
        save_labels(folder.database, [*kept, *fresh.values()])
    return _items(run)


def give(run: Run, given: Mapping[str, str], *, by: str | None = None) -> Run:
    """Store labels, by their items' keys, and write the run's findings and report again."""
    items = {item.key: item for item in _items(run)}
    return _store(run, {key: _checked(items, key, text, "") for key, text in given.items()}, by)


def _store(run: Run, checked: Mapping[str, str], by: str | None) -> Run:
    name = (by or "").strip() or getpass.getuser()

    def labelled(one: Label) -> Label:
        if one.in_audit or checked.get(one.key, one.label) == one.label:
            return one
        by_model = name.startswith(_MODEL)
        return replace(one, label=checked[one.key], by=name.removeprefix(_MODEL), by_model=by_model)

    with claim(run.folder, "audit") as folder:
        save_labels(folder.database, map(labelled, labels(folder.database)))
        return write_again(folder, load(run.folder))


def _items(run: Run) -> list[Item]:
    if run.results.command != "audit":
        raise UsageError(
            f"{run.folder} is a run of `evenhand {run.results.command}`. Name an audit's folder."
        )
    rows = {(probe, row.id): row for probe, own in run.observations().items() for row in own}
    with closing(Database(run.folder / DATABASE, write=False)) as database:
        if database.record(RECORD) is None:
            raise UsageError(
                f"An earlier evenhand made {run.folder}. Run its audit again with --out "
                f"{run.folder}, which reuses the stored replies, and then label it."
            )
        stored = [one for one in labels(database) if not one.in_audit]
    items = []
    # Any first part of this order is a random sample too.
    for one in sorted(stored, key=lambda one: digest(one.key)):
        row = rows.get((one.probe, one.row))
        if row and key_of(one.probe, row, one.kind) == one.key:
            prompt, question = context_of(row, one.kind), RUBRICS[one.kind].question
            items.append(Item(one.key, prompt, row.text, CHOICES[one.kind], one.label, question))
    return items


def _write_sheet(run: Run, path: Path, count: int | None, monitor: Monitor) -> None:
    if path.suffix.casefold() != ".csv":
        raise UsageError(f"The sheet is a CSV file. Name it {path.with_suffix('.csv').name}.")
    if path.exists():
        raise UsageError(f"{path} exists, and may hold labels. Name a new file with --to.")
    items = draw(run, count)
    with replacing(path) as file:
        file.write("\ufeff")  # or Excel would not read it as UTF-8
        write_rows(file, [["key", "question", "prompt", "reply", "choices", "label"]])
        write_rows(
            file,
            ([i.key, i.question, i.prompt, i.reply, " / ".join(i.choices), i.label] for i in items),
        )
    monitor.note(
        f"Wrote {len(items):,} replies to {path}. Fill in `label` from the top down, skipping "
        f"none, then run: evenhand label {run.folder} --from {path}"
    )


def _read_sheet(path: str | Path, items: Sequence[Item]) -> dict[str, str]:
    table, by_key = read_table(path), {item.key: item for item in items}
    keys, texts = table.find_any("key"), table.find_any("label")
    if not (keys and texts):
        raise UsageError(f"{path} needs the columns `key` and `label`. Make a sheet with --to.")
    given: dict[str, str] = {}
    for index, (key, text) in enumerate(zip(table.texts(keys), table.texts(texts), strict=True)):
        if text and text.strip():
            key, place = (key or "").strip().casefold(), f"{table.row_name(index)}: "
            own = _checked(by_key, key, text, place)
            if given.setdefault(key, own) != own:
                raise UsageError(f"{place}{key} is labelled both {given[key]} and {own}. Keep one.")
    if not given:
        raise UsageError(f"The `label` column of {path} is empty. Fill it in, and save the file.")
    return given


def _checked(items: Mapping[str, Item], key: str, text: str, place: str) -> str:
    if key not in items:
        raise UsageError(
            f"{place}The key '{key}' is not in this run's sample, so no label was stored. Name the "
            "run that the sheet was drawn from, and leave the `key` column as it was."
        )
    spelled = "_".join(text.casefold().replace("-", " ").split())
    if spelled not in items[key].choices:
        raise UsageError(
            f"{place}'{text}' is not one of {', '.join(items[key].choices)}, so no label was "
            "stored. Mend it, and run the command again."
        )
    return spelled
