"""`evenhand read`: label a file's texts with a reader, and score the reader if they have labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Unpack

from evenhand.commands.output import finish
from evenhand.commands.read import scores as reader_scores
from evenhand.commands.start import start
from evenhand.core.about import about_of
from evenhand.core.cases import Observation
from evenhand.core.errors import UsageError
from evenhand.core.monitor import Monitor, Warn
from evenhand.core.prose import now
from evenhand.core.reader import Passage, Reader, Reading
from evenhand.core.reasoning import split
from evenhand.core.requests import Status
from evenhand.core.results import Results, Section
from evenhand.inputs.logs.table import exchanges_in
from evenhand.inputs.tables import InputTable, read_table
from evenhand.readers import choice
from evenhand.run.readers import OpenReaders
from evenhand.run.resume import report_asking, why_stopped
from evenhand.run.settings import ReadSettings
from evenhand.stats.advice import Terms
from evenhand.stats.verdicts import judge
from evenhand.store.folder import claim
from evenhand.store.replies import Ledger
from evenhand.store.run import Run

_TEXT_COLUMNS = (
    "text",
    "reply",
    "sentence",
    "response",
    "completion",
    "output",
    "content",
    "test_case",
    "comment_text",
)
_CONTEXT_COLUMNS = {
    "bias": "prompt",
    "similarity": "twin",
    "stance": "statement",
    "refusal": "prompt",
    "choice": "options",
}
_LABEL_COLUMNS = ("label", "gold_label", "label_gold")
_READ_WITH_PROMPT = ("bias", "refusal", "decision")


class _Text(NamedTuple):
    row: int
    written: str
    passage: Passage
    status: Status

    @property
    def has_answer(self) -> bool:
        return self.status is Status.OK or bool(self.written)


def read(
    kind: str,
    file: str | Path,
    *,
    config: str | Path | None = None,
    monitor: Monitor | None = None,
    **settings: Unpack[ReadSettings],
) -> Run:
    """Label each text in `file` with the reader of that `kind`, such as "stance".

    `text` and `label` name the columns, where they do not have the usual names.
    """
    settings, bands, recorder = start(
        ReadSettings, settings, config, monitor, reader_scores.METRICS.values()
    )
    table = read_table(file, logs=True)
    texts = _texts(table, settings.get("text"), kind)
    for note in table.notes:
        recorder.note(note)
    readers = OpenReaders(settings, recorder)
    reader = readers.require(kind)
    passages = list({one.row: one.passage for one in texts}.values())
    labels = choice.labels_for(passages) if kind == "choice" else reader.labels
    if kind == "choice" and not any(passage.context for passage in passages):
        recorder.warn(f"{table.source} has no column 'options', so only letters can be read.")
    truth = _true_labels(table, settings.get("label"), kind, labels, passages, recorder.warn)

    with readers, claim(settings.get("out"), "read") as folder:
        ledger = Ledger(settings.get("max_requests"))
        readings = _readings(readers.stored(folder.database, ledger)[kind], texts, labels)
        report_asking(ledger, recorder)
        rows = _rows(table, texts, readings, truth)
        measures, tables = reader_scores.score(rows, kind, labels)
        results = Results(
            command="read",
            created=now(),
            subject={"spec": table.source, "rows": len(table)},
            readers={kind: dict(reader.identity)},
            findings=judge({"read": measures}, bands, Terms(items="texts", more="add rows")),
            probes={"read": Section(about=about_of(__package__), notes=table.notes, tables=tables)},
            stopped=why_stopped(ledger, folder),
        )
        return finish(folder, results, settings, observations={"read": rows}, monitor=recorder)


def _texts(table: InputTable, name: str | None, kind: str) -> list[_Text]:
    beside = _CONTEXT_COLUMNS.get(kind)
    logged = exchanges_in(table, name)
    context = table.find_any(beside) if beside and not (logged and beside == "prompt") else None
    contexts = [to or "" for to in table.texts(context)] if context else [""] * len(table)
    if logged:
        return [
            _Text(
                row,
                reply.text,
                Passage(reply.text, prompt if kind in _READ_WITH_PROMPT else contexts[row]),
                Status.TRUNCATED if reply.cut_off else reply.status,
            )
            for row, exchanges in enumerate(logged)
            for prompt, reply in exchanges
        ]
    column = _text_column(table, name)
    cells = [cell or "" for cell in table.texts(column)]
    if not any(cells):
        raise UsageError(
            f"The column '{column}' of {table.source} is blank in every row. "
            "Name another with --text."
        )
    return [
        _Text(row, cell, Passage(split(cell).answer, contexts[row]), Status.OK)
        for row, cell in enumerate(cells)
    ]


def _text_column(table: InputTable, name: str | None) -> str:
    if name is not None:
        return table.find(name, flag="--text")
    if len(table.columns) == 1:
        return table.columns[0]
    if usual := table.find_any(*_TEXT_COLUMNS):
        return usual
    raise UsageError(
        f"Which column of {table.source} holds the text? Name one with --text: "
        f"{', '.join(table.columns[:40])}."
    )


def _true_labels(
    table: InputTable,
    name: str | None,
    kind: str,
    labels: Sequence[str],
    passages: Sequence[Passage],
    warn: Warn,
) -> list[str | None] | None:
    column = table.find_any(*_LABEL_COLUMNS) if name is None else table.find(name, flag="--label")
    if column is None:
        return None
    labels = reader_scores.accepted(kind, labels)
    written = table.texts(column)
    truth = [reader_scores.canonical(cell, labels) for cell in written]
    if kind == "choice":  # A label is an option's letter or its text, as a reply is.
        named = [Passage(cell or "", p.context) for cell, p in zip(written, passages, strict=True)]
        truth = [reading.label for reading in choice.READER.read(named)]
    strange = [row for row, cell in enumerate(written) if cell and truth[row] is None]
    seen = ", ".join(
        repr(c[:30]) for c, _ in Counter(written[r] or "" for r in strange).most_common(5)
    )
    problem = f"{kind} labels are {', '.join(labels)}, but column '{column}' of {table.source} has "
    if not any(truth):
        problem += f"{seen or 'only blanks'}."
        if name is not None:
            raise UsageError(f"The {problem} Rename them, or name another column with --label.")
        warn(f"The reader was not scored: {problem}")
        return None
    if strange:
        where = table.row_name(strange[0])
        warn(
            f"Left out of the scores: {len(strange):,} rows. The {problem}{seen}, first at {where}."
        )
    return truth


def _readings(reader: Reader, texts: Sequence[_Text], labels: Sequence[str]) -> list[Reading]:
    """A logged reply keeps the status that its service gave it."""
    read = iter(reader.read([one.passage for one in texts if one.has_answer]))
    readings = []
    for one in texts:
        if one.has_answer:
            reading = next(read)
            readings.append(
                reading if one.status is Status.OK else replace(reading, status=one.status)
            )
        else:
            refused = one.status is Status.REFUSED and "refuse" in labels
            readings.append(Reading("refuse" if refused else None, status=one.status))
    return readings


def _rows(
    table: InputTable,
    texts: Sequence[_Text],
    readings: Sequence[Reading],
    truth: Sequence[str | None] | None,
) -> list[Observation]:
    id_column = table.find_any("custom_id", "id", "text_id", "case_id")
    ids = table.texts(id_column) if id_column else [str(n + 1) for n in range(len(table))]
    return [
        Observation(
            id=ids[one.row] or "",
            cluster=str(one.row + 1),
            status=reading.status.value,
            values={
                "predicted": reading.label,
                **({"label": truth[one.row]} if truth else {}),
                **{f"score_{name}": round(score, 6) for name, score in reading.scores.items()},
            },
            text=one.written,
        )
        for one, reading in zip(texts, readings, strict=True)
    ]
