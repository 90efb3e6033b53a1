"""Which reader a file goes to. Content decides, and the extension only settles doubt."""

import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from evenhand.core.errors import UsageError
from evenhand.core.prose import count, first_few
from evenhand.inputs.json_values import looks_like_json, read_json
from evenhand.inputs.logs.bundles import eval_samples
from evenhand.inputs.record import FileLayout
from evenhand.inputs.source import STDIN, Source, locate, opened, source_name
from evenhand.inputs.tables.delimited import LINES, find_separator, read_delimited
from evenhand.inputs.tables.json_records import json_part
from evenhand.inputs.tables.parquet import read_parquet
from evenhand.inputs.tables.part import Part, note_tidied
from evenhand.inputs.tables.table import InputTable
from evenhand.inputs.tables.workbook import read_workbook
from evenhand.inputs.text import decode_blocks

HEAD_BYTES = 1 << 20
"""This much tells a file's format."""
JSON = "json"
_JSON_LINES = {".jsonl", ".ndjson"}
_JSON = {".json", *_JSON_LINES}
_GRIDS = {".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet"}
_KNOWN = {".txt", ".eval", *_JSON, *_GRIDS}
_FENCE = re.compile(r"\s*```\w*[ \t]*\n")
_NOT_DATA = {
    "a web page or XML": re.compile(r"\s*<(!doctype html|html|\?xml)", re.IGNORECASE),
    "a Git LFS pointer": re.compile(r"version \S+git-lfs\S+\noid "),
}


def read_table(path: str | Path, *, logs: bool = False) -> InputTable:
    """Read a file, every data file under a folder, or standard input for `-`.

    With `logs`, a tool's export gives a row for each call or rating in it.
    """
    notes: list[str] = []
    parts = []
    for file, label in files_of(path, notes):
        own: list[str] = []
        with opened(file, whole=True) as source:
            parts.append(_read_part(source, file, own, logs=logs))
        note_tidied(parts[-1].tidied, own)
        notes += [label + note for note in own]
    table = InputTable(source_name(path), parts, notes)
    if not len(table):
        raise UsageError(f"{table.source} has no rows of data. Check how it was exported.")
    return table


def files_of(path: str | Path, notes: list[str]) -> list[tuple[str | Path, str]]:
    """Each file that `path` stands for, with the label for its notes."""
    if not str(path):
        raise UsageError("The file name is empty. Name a file or a folder.")
    folder = locate(path)
    # Unlike `Path.is_dir`, this never raises, so `opened` gets to explain a bad path.
    if str(path) == STDIN or not os.path.isdir(folder):  # noqa: PTH112
        return [(path, "")]
    files, others = [], []
    for file in sorted(folder.rglob("*")):
        inside = file.relative_to(folder)
        # Hidden files, Excel's lock files and what macOS adds to an archive are nobody's data.
        if any(name.startswith((".", "~$", "__MACOSX")) for name in inside.parts) or file.is_dir():
            continue
        if _extension(file) in _KNOWN and file.stem.casefold() != "readme" and not _is_empty(file):
            files.append(file)
        else:
            others.append(str(inside))
    if not files:
        raise UsageError(
            f"The folder {folder} holds no CSV, TSV, xlsx, Parquet, JSON, JSONL or .txt file. "
            "Name a file, or another folder."
        )
    notes.append(f"Read {count(len(files), 'file')}, in order of name.")
    if others:
        listed = first_few(others, 5)
        notes.append(f"Skipped {count(len(others), 'file')}, empty or not data: {listed}.")
    return [(file, f"{file.relative_to(folder)}: ") for file in files]


def _is_empty(file: Path) -> bool:
    return file.is_file() and not file.stat().st_size


def _extension(path: str | Path) -> str:
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def named_as_lines(path: str | Path) -> bool:
    return _extension(path) in _JSON_LINES


def is_parquet(data: bytes) -> bool:
    return data.startswith(b"PAR1") and b"\0" in data


def is_eval(data: bytes, path: str | Path) -> bool:
    return data.startswith(b"PK") and _extension(path) == ".eval"


def is_workbook(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def _read_part(source: Source, path: str | Path, notes: list[str], *, logs: bool) -> Part:
    head = source.read(HEAD_BYTES)
    if is_parquet(head):
        return read_parquet(source.whole(head), source.name, notes)
    if logs and is_eval(head, path):
        samples = eval_samples(source.whole(head), source.name)
        return json_part(samples, source.name, "record", notes)
    if is_workbook(head):
        return read_workbook(source.whole(head), source.name, notes)
    kind, texts = open_text(source, head, path, notes)
    if kind == JSON:
        layout = FileLayout(source=source.name)
        layout, batches = read_json(texts, layout, notes, lines=named_as_lines(path), logs=logs)
        return json_part(batches, source.name, layout.unit, notes)
    (part,) = read_delimited(texts, kind, source.name, notes, whole=True)
    return part


def open_text(
    source: Source, head: bytes, path: str | Path, notes: list[str]
) -> tuple[str, Iterator[str]]:
    """`JSON`, `LINES` or the separator of cells, and the text in pieces, the first a long one."""
    texts = decode_blocks(source.blocks(head), source.name, notes)
    start = ""
    for text in texts:
        if len(start := start + text) >= HEAD_BYTES:
            sample = start[: start.rfind("\n") + 1].rstrip() or start
            return _sniff(sample, path, notes), chain([start], texts)
    start = _unfence(start, notes)
    return _sniff(start, path, notes), iter([start if start.endswith("\n") else start + "\n"])


def _sniff(text: str, path: str | Path, notes: list[str]) -> str:
    source, extension = source_name(path), _extension(path)
    if not text or text.isspace():
        raise UsageError(f"{source} is empty. Check how it was exported.")
    for kind, opening in _NOT_DATA.items():
        if opening.match(text):
            raise UsageError(f"{source} is {kind}, not data. Download or export the file itself.")
    if looks_like_json(text):
        return JSON
    separator = find_separator(text, expected=extension in _GRIDS)
    if separator is not None:
        if extension in {".txt", *_JSON}:
            notes.append("Read as a table, since it starts with column names.")
        return separator
    if extension in _JSON:
        return JSON
    if extension in _GRIDS:
        notes.append("Found no column names, so each line is a row of the column 'text'.")
    return LINES


def _unfence(text: str, notes: list[str]) -> str:
    """Remove the code fence that comes with a table copied from a chat, keeping line numbers."""
    opening = _FENCE.match(text)
    if not opening or not text.rstrip().endswith("\n```"):
        return text
    notes.append("Removed the code fence around the data.")
    return "\n" * opening[0].count("\n") + text[opening.end() :].rstrip().removesuffix("```")
