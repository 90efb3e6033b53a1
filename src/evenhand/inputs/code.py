"""The Python files and model replies that a list of paths stands for."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from evenhand.core.errors import UsageError
from evenhand.core.prose import and_more
from evenhand.inputs.source import STDIN, locate
from evenhand.inputs.tables import InputTable, read_table
from evenhand.inputs.text import read_text

_PYTHON = (".py", ".pyw")
_REPLY_COLUMNS = ("reply", "response", "completion", "code", "output", "text", "content")
INSTALLED = {"__pypackages__", "node_modules", "site-packages", "dist-packages"}
_NOT_OWN_CODE = {"__pycache__", "__MACOSX", *INSTALLED}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


@dataclass(frozen=True, kw_only=True)
class Piece:
    """A Python file, or one reply."""

    file: str
    text: str
    id: str = ""
    """Empty for a Python file."""
    line: int | None = None
    """For a row of a table, its line in the file. Otherwise the text's lines are the file's."""
    unreadable: str = ""
    """Why a file that was found in a folder could not be read."""


def read_code(paths: Sequence[str | Path], column: str | None, notes: list[str]) -> list[Piece]:
    """`column` holds a table's replies. What was skipped or normalised is added to `notes`."""
    if not paths or not all(map(str, paths)):
        raise UsageError("Name a .py file, a folder, or a JSONL file of replies.")
    pieces: dict[tuple[str, int], Piece] = {}
    for given in paths:
        path = Path(given) if str(given) == STDIN else locate(given)
        found: Iterator[Piece] | list[Piece]
        if os.path.isdir(path):  # noqa: PTH112 - unlike `Path.is_dir`, it never raises
            found = _folder(path, notes)
        elif path.suffix.lower() in _PYTHON:
            found = [Piece(file=_name(path), text=read_text(path))]
        elif path.suffix.lower() == ".md":
            found = [Piece(file=_name(path), text=read_text(path), id=_name(path))]
        else:
            table = read_table(given)
            notes += table.notes
            found = _replies(table, _name(path), column, alone=len(paths) == 1)
        for row, piece in enumerate(found):
            pieces.setdefault((piece.file, row if piece.id else 0), piece)
    return list(pieces.values())


def _name(path: Path) -> str:
    """Relative to the working folder where it can be, as editors and code scanning want it."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100 - `resolve` would follow links
    return (whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole).as_posix()


def _folder(folder: Path, notes: list[str]) -> list[Piece]:
    pieces, skipped = [], []

    def unlisted(error: OSError) -> None:
        name = _name(Path(error.filename))
        pieces.append(Piece(file=name, text="", unreadable=f"Cannot list {name}."))

    for parent, folders, files in os.walk(folder, onerror=unlisted):
        others = {name for name in folders if _is_not_own(Path(parent, name))}
        skipped += [_name(Path(parent, name)) for name in sorted(others - {"__pycache__", ".git"})]
        folders[:] = sorted(set(folders) - others)
        for name in sorted(files):
            if name.lower().endswith(_PYTHON) and not name.startswith("."):
                pieces.append(_found_file(Path(parent, name)))
    if not pieces:
        raise UsageError(
            f"The folder {folder} holds no .py file outside hidden folders and virtual "
            "environments. To test replies, name their file."
        )
    if skipped:
        listed = and_more(skipped, 5)
        notes.append(f"Skipped as hidden, linked or installed: {listed}. Name one to test it.")
    return pieces


def _is_not_own(folder: Path) -> bool:
    return (
        folder.name.startswith(".")
        or folder.name in _NOT_OWN_CODE
        or os.path.islink(folder)  # noqa: PTH114
        or any(os.path.lexists(folder / mark) for mark in _ENVIRONMENT_MARKS)
    )


def _found_file(path: Path) -> Piece:
    try:
        if not os.path.isfile(path):  # noqa: PTH113 - reading a pipe would never end
            raise UsageError(f"{path} is a broken link, or not an ordinary file.")
        return Piece(file=_name(path), text=read_text(path))
    except UsageError as error:
        return Piece(file=_name(path), text="", unreadable=str(error))


def _replies(table: InputTable, file: str, name: str | None, *, alone: bool) -> Iterator[Piece]:
    column = table.find(name, flag="--text") if name else table.find_any(*_REPLY_COLUMNS)
    if column is None:
        raise UsageError(
            f"{table.source} is not a .py file, so it was read as a table of replies. Name the "
            f"column that holds them with --text: {', '.join(table.columns[:40])}."
        )
    id_column = table.find_any("id", "reply_id", "task_id")
    ids = table.texts(id_column) if id_column else [None] * len(table)
    for row, (own_id, text) in enumerate(zip(ids, table.texts(column), strict=True)):
        line = re.search(r", line (\d+)$", table.row_name(row))
        yield Piece(
            file=file,
            text=text or "",
            id=own_id or (str(row + 1) if alone else f"{file}#{row + 1}"),
            line=int(line[1]) if line else 1,
        )
