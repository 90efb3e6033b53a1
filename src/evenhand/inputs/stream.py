"""The records of a file of any size, in flat memory. `read_table` holds a file whole."""

import os
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path
from tempfile import TemporaryDirectory

from evenhand.core.errors import UsageError
from evenhand.inputs.json_values import not_a_record, read_json
from evenhand.inputs.logs.bundles import eval_samples
from evenhand.inputs.record import Batch, FileLayout, Record
from evenhand.inputs.source import STDIN, Source, locate, opened, source_name
from evenhand.inputs.tables import formats
from evenhand.inputs.tables.delimited import ONE_COLUMN, read_delimited
from evenhand.inputs.tables.parquet import parquet_records
from evenhand.inputs.tables.part import Part, Tally, note_tidied
from evenhand.inputs.tables.table import column_names, named_cells
from evenhand.inputs.tables.workbook import read_workbook


class NoRows(UsageError):
    @classmethod
    def of(cls, name: str) -> "NoRows":
        return cls(f"{name} has no rows of data. Check how it was exported.")


def records(path: str | Path, notes: list[str], *, logs: bool = False) -> "Stream":
    """Each record of a file, of the data files under a folder, or of standard input for `-`.

    What was normalised or skipped in a file is in `notes` once that file has been read. With
    `logs`, a tool's export gives a record for each call in it.
    """
    return Stream(path, notes, logs=logs)


class Stream(Iterator[Record]):
    """Records, which can be gone through once. Each has the layout of its own file."""

    def __init__(self, path: str | Path, notes: list[str], *, logs: bool = False) -> None:
        self._logs = logs
        files = formats.files_of(path, notes)
        sizes = [_size(file) for file, _ in files]
        self.total_bytes = None if None in sizes else sum(filter(None, sizes))
        """As stored, or None for a pipe."""
        self._finished = 0
        self._source: Source | None = None
        self._in_parquet = 0
        self._records = self._read(source_name(path), files, notes)

    @property
    def bytes_read(self) -> int:
        return self._finished + (self._in_parquet or getattr(self._source, "bytes_read", 0))

    def __iter__(self) -> Iterator[Record]:
        # The generator itself, which saves a call for each record.
        return self._records

    def __next__(self) -> Record:
        return next(self._records)

    def close(self) -> None:
        """Let go of the file before its end."""
        self._records.close()

    def _read(
        self, name: str, files: list[tuple[str | Path, str]], notes: list[str]
    ) -> Generator[Record]:
        found = False
        for file, label in files:
            own: list[str] = []
            try:
                with opened(file) as self._source:
                    pending = self._file(self._source, file, own)
                    if first := next(pending, None):
                        found = True
                        yield first
                        yield from pending
            finally:
                notes += [label + note for note in own]
            self._finished, self._source, self._in_parquet = self.bytes_read, None, 0
        if not found:
            raise NoRows.of(name)

    def _file(self, source: Source, path: str | Path, notes: list[str]) -> Iterator[Record]:
        head = source.read(formats.HEAD_BYTES)
        layout = FileLayout(source=source.name, gzip=source.gzip)
        if formats.is_parquet(head):
            return self._parquet(source, head, path, layout)
        if self._logs and formats.is_eval(head, path):
            samples = eval_samples(source.whole(head), source.name)
            return _json_records(samples, replace(layout, format="json", unit="record"), notes)
        if formats.is_workbook(head):
            sheet = read_workbook(source.whole(head), source.name, notes)
            return _grid_records(iter([sheet]), layout, notes)
        kind, texts = formats.open_text(source, head, path, notes)
        if kind == formats.JSON:
            layout, batches = read_json(
                texts, layout, notes, lines=formats.named_as_lines(path), logs=self._logs
            )
            return _json_records(batches, layout, notes)
        parts = read_delimited(texts, kind, source.name, notes, whole=False)
        return _grid_records(parts, layout, notes)

    def _parquet(
        self, source: Source, head: bytes, path: str | Path, layout: FileLayout
    ) -> Iterator[Record]:
        size = _size(path)
        if size is not None and not source.gzip:
            for record, share in parquet_records(locate(path), layout):
                self._in_parquet = max(1, round(share * size))
                yield record
            return
        # Parquet is read from its end, so a pipe or a gzip file is copied to disk first.
        with TemporaryDirectory() as folder:
            copy = Path(folder, "copy.parquet")
            try:
                with copy.open("wb") as file:
                    file.writelines(source.blocks(head))
            except OSError as error:
                raise UsageError(
                    f"Cannot copy {source.name} to {folder}: {error.strerror}. "
                    "Save it as a plain Parquet file, and name that."
                ) from None
            yield from (record for record, _ in parquet_records(copy, layout))


def _grid_records(parts: Iterator[Part], layout: FileLayout, notes: list[str]) -> Iterator[Record]:
    first, repeats, tidied = next(parts), dict[str, str](), 0
    names = column_names(first, repeats, notes)
    layout = replace(
        layout,
        source=first.source,
        format=first.format,
        unit=first.unit,
        delimiter="," if first.separator == ONE_COLUMN else first.separator,
        columns=tuple(names),
        repeats=repeats,
    )
    for part in chain([first], parts):
        tidied += part.tidied
        rows = named_cells(part, names).iter_rows(named=True)
        yield from map(Record, rows, repeat(layout), part.numbers.to_list())
    note_tidied(tidied, notes)


def _json_records(
    batches: Iterable[Batch], layout: FileLayout, notes: list[str]
) -> Iterator[Record]:
    bare, nulls = replace(layout, bare=True), Tally()
    for values, numbers in batches:
        if set(map(type, values)) == {dict}:
            yield from map(Record, values, repeat(layout), numbers)
            continue
        for value, number in zip(values, numbers, strict=True):
            if isinstance(value, dict):
                yield Record(value, layout, number)
            elif isinstance(value, str | list):
                key = "text" if isinstance(value, str) else "messages"
                yield Record({key: value}, bare, number)
            elif value is None:
                nulls.add([number])
            else:
                raise not_a_record(Record({}, layout, number).place)
    if nulls.total:
        notes.append(f"Skipped {nulls.describe('null record', layout.unit)}.")


def _size(path: str | Path) -> int | None:
    if str(path) == STDIN or not os.path.isfile(locate(path)):  # noqa: PTH113 - it never raises
        return None
    return locate(path).stat().st_size
