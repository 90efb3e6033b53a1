"""Claiming a run folder, and writing its files so that none is ever half written."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TextIO

from filelock import FileLock, Timeout

from evenhand.core.errors import UsageError
from evenhand.core.files import PARTIALS, draft_of, unwritten
from evenhand.core.garbage import rare_collections
from evenhand.store.database import APPLICATION_ID, Database

DATABASE = "run.sqlite"
RESULTS = "results.json"
REPORT = "report.html"
OBSERVATIONS = "observations.csv"
_LOCK = ".evenhand.lock"


@dataclass(frozen=True)
class Folder:
    """A run folder that this process alone may write to."""

    path: Path
    database: Database


@contextmanager
def claim(out: str | Path | None, command: str) -> Iterator[Folder]:
    """Lock `out`, or a new folder under `runs/`, for a run of `command`."""
    with rare_collections(), ExitStack() as stack:
        with claiming(out or "runs", "--out"):
            path = _new_folder(command) if out is None else _checked(Path(out).expanduser())
            # The operating system drops this lock when its holder dies, even by `kill -9`.
            stack.enter_context(FileLock(path / _LOCK, blocking=False))
        database = stack.enter_context(closing(Database(path / DATABASE, write=True)))
        owner = database.record("command", command)
        if owner != command:
            raise UsageError(f"{path} holds a run of `evenhand {owner}`. Name another --out.")
        database.save_record("command", command)
        for left_by_a_kill in path.glob(PARTIALS):
            with suppress(OSError):
                left_by_a_kill.unlink()
        try:
            yield Folder(path, database)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"What is done is stored. Run the same command with --out {path}.")
            raise


@contextmanager
def claiming(folder: str | Path, flag: str) -> Iterator[None]:
    """Explains a failure to make or lock the folder that `flag` names."""
    try:
        yield
    except Timeout:
        raise UsageError(
            f"Another evenhand process is using {folder}. Wait for it, or name another {flag}."
        ) from None
    except OSError as error:
        raise UsageError(
            f"Cannot write to {folder} ({error.strerror}). Name another {flag}."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write a text file that appears under its name only when it is whole."""
    try:
        with (
            draft_of(path) as draft,
            draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            yield file
    except OSError as error:
        raise unwritten(path, error.strerror) from error


def _new_folder(command: str) -> Path:
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{command}"
    Path("runs").mkdir(exist_ok=True)
    for attempt in itertools.count(1):
        path = Path("runs", stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            path.mkdir()
        except FileExistsError:
            continue
        break
    return path


def _checked(path: Path) -> Path:
    if path.exists() and not path.is_dir():
        raise UsageError(f"{path} is a file. --out takes a new folder, or that of a run to resume.")
    if path.is_dir() and not _is_run_or_empty(path):
        raise UsageError(
            f"{path} holds other files and is not an evenhand run, so nothing was written to it. "
            "Name a new or empty folder with --out."
        )
    path.mkdir(parents=True, exist_ok=True)
    return path


def _is_run_or_empty(path: Path) -> bool:
    names = {entry.name for entry in path.iterdir()} - {".DS_Store"}
    if DATABASE not in names:
        return names <= {_LOCK}
    if _LOCK in names:  # ours, even if a process died before the database's header was written
        return True
    with (path / DATABASE).open("rb") as file:
        return file.read(72)[68:] == APPLICATION_ID.to_bytes(4, "big")
