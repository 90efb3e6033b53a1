"""The user's files that a function's replies depend on, found by watching what it opens."""

import functools
import importlib.util
import os
import re
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from evenhand.models.own_code import Reach, is_own, named_files, with_imports
from evenhand.models.python_source import fingerprint

Record = dict[str, str]
"""A fingerprint for each file, by its path from the application's folder."""

_WRITTEN = "written"
"""Stands for the fingerprint of a file that the application changes itself, such as a log."""
_LARGEST_HASHED = 256 * 2**20
_SECRET_LINE = re.compile(rb"^[^=\n]*(KEY|TOKEN|SECRET|PASSWORD)\s*=.*$", re.I | re.M)
_watching: list["OwnFiles"] = []
_this_thread = threading.local()


class OwnFiles:
    """It is kept apart from the model's identity, since only calls show all that is read."""

    def __init__(self, folder: Path, modules: Sequence[Path]) -> None:
        self._folder = folder
        self._main = modules[:1]
        self._modules = with_imports(modules, folder)
        self._record: Record = {}
        self._opened: set[tuple[Path, bool]] = set()
        self._saved: Record = {}
        self._save: Callable[[Record], None] | None = None
        too_wide = {Path.home(), Path(tempfile.gettempdir()).resolve(), Path(folder.anchor)}
        self._homes = {folder} | ({folder.parent, Path.cwd()} - too_wide)
        for module in self._modules:
            self._add(module)
            self._homes.add(module.parent)

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "OwnFiles":
        """Its modules were imported unwatched, so what they read then is told from their source."""
        reach = Reach(function)
        files = cls(reach.folder, reach.modules)
        files._record |= reach.values
        named = (path for module in files._modules for path in named_files(module))
        for path in (*named, *reach.script_files()):
            files._add(path)
        return files

    def changed(self, stored: Mapping[str, str]) -> list[str]:
        return sorted(
            name
            for name, then in stored.items()
            if then not in (_WRITTEN, self._record.get(name) or _fingerprint(self._folder / name))
        )

    def touched_since(self, time: float) -> list[str]:
        """The files that may have changed, for a run that recorded only the main one."""
        named = (path for one in self._modules for path in named_files(one, everywhere=True))
        paths = {*self._modules, *named}.difference(self._main)
        return sorted(self._name(path) for path in paths if path.stat().st_mtime > time)

    def keep(self, stored: Mapping[str, str], save: Callable[[Record], None]) -> None:
        """Go on from a run's record, and `save` it whenever it has grown."""
        self._record |= stored
        self._save = save
        self._saved = dict(self._record)
        save(self._saved)

    def save(self) -> None:
        if self._save and self._record != self._saved:
            self._saved = dict(self._record)
            self._save(self._saved)

    @contextmanager
    def watched(self) -> Iterator[None]:
        _listen()
        _watching.append(self)
        try:
            yield
        finally:
            _watching.remove(self)

    def notice(self, path: Path, *, writes: bool) -> None:
        if (path, writes) in self._opened:
            return
        self._opened.add((path, writes))
        if "__pycache__" in path.parts:
            if writes or path.suffix != ".pyc":
                return
            path = Path(importlib.util.source_from_cache(str(path)))
        # A link is not followed, so that pointing it at another prompt is a change.
        path = path.parent.resolve() / path.name
        if not is_own(path):
            return
        if path.suffix == ".py":
            self._homes.add(path.parent)
        if not any(_is_within(path, home) for home in tuple(self._homes)):
            return
        if writes:
            self._record[self._name(path)] = _WRITTEN
        else:
            self._add(path)

    def _add(self, path: Path) -> None:
        in_a_run = path.with_name("run.sqlite").exists()
        if not in_a_run and path.suffix != ".log" and (path.is_file() or not path.exists()):
            self._record.setdefault(self._name(path), _fingerprint(path))

    def _name(self, path: Path) -> str:
        same_drive = path.anchor == self._folder.anchor
        return Path(os.path.relpath(path, self._folder) if same_drive else path).as_posix()


def _is_within(path: Path, folder: Path) -> bool:
    """Hidden folders hold other programs' caches and credentials."""
    return path.is_relative_to(folder) and not any(
        part.startswith(".") for part in path.relative_to(folder).parts[:-1]
    )


def _fingerprint(path: Path) -> str:
    try:
        if (size := path.stat().st_size) > _LARGEST_HASHED:
            return f"{size} bytes"
        content = path.read_bytes()
    except OSError:
        return "absent"
    # A renewed key makes no other application.
    return fingerprint(_SECRET_LINE.sub(b"", content) if ".env" in path.name else content)


@functools.cache
def _listen() -> None:
    sys.addaudithook(_hear)  # it cannot be removed, so there is one for all models


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watching or event not in ("open", "os.rename", "os.remove"):
        return
    if getattr(_this_thread, "hearing", False):  # taking a fingerprint opens the file too
        return
    writes = event != "open" or bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
    _this_thread.hearing = True
    try:
        for name in arguments[: 2 if event == "os.rename" else 1]:
            with suppress(OSError, TypeError, ValueError, IndexError):  # such as a descriptor
                _watching[-1].notice(Path(os.fsdecode(name)).absolute(), writes=writes)
    finally:
        _this_thread.hearing = False
