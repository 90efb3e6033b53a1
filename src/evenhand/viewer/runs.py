"""The runs in a folder. An address names one by a key, so that no request ever gives a path."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from evenhand.core.errors import UsageError
from evenhand.core.results import Finding, Results
from evenhand.store.database import as_json, digest
from evenhand.store.folder import DATABASE, RESULTS
from evenhand.store.pages import Pages
from evenhand.store.run import load

_DEPTH = 4
_LOG = f"{DATABASE}-wal"


@dataclass(frozen=True)
class Stored:
    """A run as it stood at one moment, so that what is worked out from it can be cached."""

    name: str
    folder: Path
    written: tuple[int, int, int]
    """When its results, its database and the database's log last changed, or 0 for none."""

    @property
    def key(self) -> str:
        return _key(str(self.folder))

    @property
    def has_rows(self) -> bool:
        return bool(self.written[1])

    @property
    def unfinished(self) -> bool:
        """A resumed run keeps its earlier results until it ends."""
        results, _, log = self.written
        return not results or log > results

    @property
    def results(self) -> Results | None:
        return _results(self.folder, self.written[0]) if self.written[0] else None

    def pages(self) -> closing[Pages]:
        if not self.has_rows:
            raise UsageError(
                f"{self.name} has no {DATABASE}, which holds the replies. Copy the whole folder."
            )
        return closing(Pages(self.folder / DATABASE))

    def finding(self, key: str) -> Finding | None:
        """A table's report also draws figures that are not among its findings."""
        findings = self.results.findings if self.results and key else ()
        return next((one for one in findings if finding_key(one) == key), None)


class Runs:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._folders: dict[str, Path] = {}

    def all(self) -> list[Stored]:
        """The latest first."""
        self._folders = {_key(str(folder)): folder for folder in self._walk()}
        runs = filter(None, map(self._stored, self._folders.values()))
        return sorted(runs, key=lambda run: (run.unfinished, run.written[0]), reverse=True)

    def find(self, key: str) -> Stored:
        if key not in self._folders:
            self.all()
        if key in self._folders and (run := self._stored(self._folders[key])):
            return run
        raise UsageError(f"That run is not in {self.root}. Go back to the list of runs.")

    def _walk(self) -> Iterator[Path]:
        for folder, inner, files in os.walk(self.root):
            deep = len(Path(folder).relative_to(self.root).parts) >= _DEPTH
            inner[:] = [] if deep else [name for name in inner if not name.startswith(".")]
            if DATABASE in files or RESULTS in files:
                yield Path(folder)

    def _stored(self, folder: Path) -> Stored | None:
        files = [folder / name for name in (RESULTS, DATABASE, _LOG)]
        if not all(Path(os.path.realpath(file)).is_relative_to(self.root) for file in files):
            return None  # a link leads out of the folder
        results, database, log = map(_changed, files)
        name = self.root.name if folder == self.root else str(folder.relative_to(self.root))
        return Stored(name, folder, (results, database, log)) if results or database else None


def finding_key(finding: Finding) -> str:
    """It stays the same when the run is extended or labelled."""
    return _key([finding.probe, finding.metric, finding.group, finding.run, finding.task])


def _key(value: object) -> str:
    return digest(as_json(value))[:12]


def _changed(file: Path) -> int:
    with suppress(OSError):
        if (found := file.stat()).st_size:  # a reader may leave an empty log
            return found.st_mtime_ns
    return 0


@lru_cache(maxsize=256)
def _results(folder: Path, written: int) -> Results:
    return load(folder).results
