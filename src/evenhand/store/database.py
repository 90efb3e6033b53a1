"""`run.sqlite`: replies, readings, observations and the run's own records."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

from evenhand.core.cases import Observation
from evenhand.core.errors import Stopped, UsageError
from evenhand.core.messages import Message, ToolCall
from evenhand.core.reader import Reading
from evenhand.core.requests import FAILED, Reply, Status
from evenhand.core.results import FORMAT

APPLICATION_ID = int.from_bytes(b"EvnH", "big")

_INDEX = "CREATE INDEX rows_by_case ON observations (probe, id);"
_SCHEMA = f"""
BEGIN;
CREATE TABLE records (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE replies (
    key TEXT PRIMARY KEY, model TEXT NOT NULL, request TEXT NOT NULL,
    status TEXT NOT NULL, reply TEXT NOT NULL, stored REAL NOT NULL
);
CREATE TABLE readings (key TEXT PRIMARY KEY, reading TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE observations (probe TEXT NOT NULL, observation TEXT NOT NULL, id TEXT);
{_INDEX}
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_FROM_FORMAT_1 = f"""
BEGIN;
ALTER TABLE observations ADD COLUMN id TEXT;
UPDATE observations SET id = json_extract(observation, '$.id') WHERE json_valid(observation);
{_INDEX}
PRAGMA user_version = 2;
COMMIT;
"""
"""Run when such a folder is written to. It is read as it stands."""
_KEYS_AT_ONCE = 500


def as_json(value: Any) -> str:
    """Canonical JSON, of dataclasses too. It is ASCII, so even broken Unicode is stored whole."""
    return _CANONICAL.encode(value)


def digest(*parts: str) -> str:
    """The key under which a reply or a reading is stored."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def vars_of(record: Any) -> dict[str, Any]:
    kind: Any = type(record)
    return {name: getattr(record, name) for name in _names(kind)}


@cache
def _names(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)]


_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=vars_of)


class Database:
    """One thread uses it, and every write is committed before the call returns."""

    def __init__(self, path: Path, *, write: bool) -> None:
        self.path = path
        self._write = write
        self._saved: dict[str, Sequence[Observation]] = {}
        with self._explained():
            mode = "rwc" if write else "ro"
            address = f"{path.resolve().as_uri()}?mode={mode}"
            self._sql = sqlite3.connect(address, uri=True, isolation_level=None)
            try:
                self._prepare()
            except BaseException:
                self._sql.close()
                raise

    def _prepare(self) -> None:
        # SQLite reads the missing end of a last page as zeros, and an empty file as a new one.
        # While there is a log, the file may be short of a page that the log holds.
        logged = any(Path(f"{self.path}-{log}").exists() for log in ("wal", "journal"))
        size = self.path.stat().st_size
        if not logged and (size % self._one("PRAGMA page_size") or not (size or self._write)):
            raise self._damaged("it is cut short")
        if self._write and not self._one("SELECT count(*) FROM sqlite_schema"):
            self._sql.executescript(_SCHEMA)
        if self._one("PRAGMA application_id") != APPLICATION_ID:
            raise UsageError(f"{self.path} is not evenhand's. Name another folder.")
        check_format(self._one("PRAGMA user_version"), self.path)
        if self._write and self._one("PRAGMA user_version") == 1:
            self._sql.executescript(_FROM_FORMAT_1)
        if self._write:
            # A commit then costs no flush to disk, and still survives the death of the process.
            self._sql.execute("PRAGMA journal_mode = WAL")
            self._sql.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        try:
            if self._write:
                # A finished run is one file, which opens on a read-only disk too.
                self._sql.execute("PRAGMA busy_timeout = 0")
                self._sql.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.Error:
            pass  # someone is reading it, or the disk is full; the log holds everything
        finally:
            self._sql.close()

    def record(self, name: str, default: Any = None) -> Any:
        rows = self._rows("SELECT value FROM records WHERE name = ?", [name])
        return self._parsed(rows[0][0]) if rows else default

    def save_record(self, name: str, value: Any) -> None:
        self._rows("REPLACE INTO records VALUES (?, ?)", (name, as_json(value)))

    def has_answers(self) -> bool:
        """Whether any request got further than failing."""
        query = f"SELECT 1 FROM replies WHERE status NOT IN ({_marks(FAILED)}) LIMIT 1"
        return bool(self._rows(query, list(FAILED)))

    def replied(self) -> tuple[float, float] | None:
        """When the first and the last reply arrived, in seconds since 1970."""
        query = (
            f"SELECT min(stored), max(stored) FROM replies WHERE status NOT IN ({_marks(FAILED)})"
        )
        ((first, last),) = self._rows(query, list(FAILED))
        return None if first is None else (first, last)

    def replies(self, keys: Sequence[str]) -> dict[str, tuple[Reply, float]]:
        """The stored replies among `keys`, each with the time at which it arrived."""
        found = {}
        for key, text, stored in self._by_key("SELECT key, reply, stored FROM replies", keys):
            found[key] = _reply(self._parsed(text)), stored
        return found

    def save_reply(self, key: str, model: str, request: str, reply: Reply) -> None:
        row = (key, _storable(model), request, reply.status.value, as_json(reply), time.time())
        self._rows("REPLACE INTO replies VALUES (?, ?, ?, ?, ?, ?)", row)

    def readings(self, keys: Sequence[str]) -> dict[str, Reading]:
        found = {}
        for key, text in self._by_key("SELECT key, reading FROM readings", keys):
            reading = self._parsed(text)
            found[key] = Reading(**reading | {"status": Status(reading["status"])})
        return found

    def save_readings(self, readings: Mapping[str, Reading]) -> None:
        rows = [(key, as_json(reading)) for key, reading in readings.items()]
        with self._transaction():
            self._sql.executemany("REPLACE INTO readings VALUES (?, ?)", rows)

    def observations(self) -> dict[str, list[Observation]]:
        by_probe: dict[str, list[Observation]] = {}
        for probe, text in self._rows("SELECT probe, observation FROM observations ORDER BY rowid"):
            by_probe.setdefault(probe, []).append(Observation(**self._parsed(text)))
        return by_probe

    def rows(self, probe: str) -> list[Observation]:
        query = "SELECT observation FROM observations WHERE probe = ? ORDER BY rowid"
        return [Observation(**self._parsed(text)) for (text,) in self._rows(query, [probe])]

    def save_rows(self, probe: str, rows: Sequence[Observation]) -> None:
        """In place of the probe's earlier rows. Where it only adds to them, the new go last."""
        saved = self._saved.get(probe, [])
        earlier = {row.id: row for row in saved}
        new = [row for row in rows if earlier.pop(row.id, None) != row]
        if saved and len(saved) + len(new) == len(rows):
            self._write_rows(probe, new, after=saved)
        else:
            self._write_rows(probe, rows)

    def _write_rows(
        self, probe: str, rows: Sequence[Observation], after: Sequence[Observation] = ()
    ) -> None:
        # Keys stay in the probe's own order, which is the order of the columns.
        values = ((probe, json.dumps(vars_of(row)), _storable(row.id)) for row in rows)
        with self._transaction():
            if not after:
                self._sql.execute("DELETE FROM observations WHERE probe = ?", [probe])
            self._sql.executemany("INSERT INTO observations VALUES (?, ?, ?)", values)
        self._saved[probe] = [*after, *rows] if after else rows

    def save_observations(self, by_probe: Mapping[str, Sequence[Observation]]) -> None:
        """In place of all earlier rows, and in their own order."""
        others = f"DELETE FROM observations WHERE probe NOT IN ({_marks(by_probe)})"
        self._rows(others, list(by_probe))
        for probe, rows in by_probe.items():
            if self._saved.get(probe) is not rows:
                self._write_rows(probe, rows)

    def forget_texts(self) -> None:
        """Erase all that can quote a text. Deleted rows would linger in the file's free pages."""
        with self._explained():
            self._sql.executescript(
                "DELETE FROM replies; DELETE FROM observations;"
                "DELETE FROM records WHERE name = 'examples';"
                "VACUUM; PRAGMA wal_checkpoint(TRUNCATE);"
            )

    def _by_key(self, select: str, keys: Sequence[str]) -> Iterator[Any]:
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            some = keys[start : start + _KEYS_AT_ONCE]
            yield from self._rows(f"{select} WHERE key IN ({_marks(some)})", some)

    def _parsed(self, text: str) -> Any:
        try:
            return json.loads(text)
        except (ValueError, TypeError) as error:
            raise self._damaged("a row cannot be read") from error

    def _damaged(self, cause: object) -> UsageError:
        return UsageError(
            f"{self.path} is damaged ({cause}). Restore it from a copy, or start a new run with "
            "another --out."
        )

    def _one(self, query: str) -> Any:
        return self._rows(query)[0][0]

    def _rows(self, query: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._explained():
            return self._sql.execute(query, parameters).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """For several changes. A single statement commits itself."""
        with self._explained(), self._sql:
            self._sql.execute("BEGIN")
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise self._damaged(error) from error
            if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise Stopped(
                    f"Could not write to {self.path} ({error}). Free some disk space and run the "
                    "same command again: the replies stored so far are kept."
                ) from error
            raise UsageError(
                f"Could not use {self.path} ({error}). Check the permissions of it and its folder."
            ) from error


def check_format(version: object, path: Path) -> None:
    if isinstance(version, int) and version > FORMAT:
        raise UsageError(
            f"{path} is in run format {version}, and this evenhand reads up to {FORMAT}. "
            "Upgrade evenhand to open it."
        )


def _reply(stored: dict[str, Any]) -> Reply:
    steps = (Message(**_with_calls(step)) for step in stored.pop("steps", ()))
    stored["status"] = Status(stored["status"])
    return Reply(**_with_calls(stored), steps=tuple(steps))


def _with_calls(stored: dict[str, Any]) -> dict[str, Any]:
    return stored | {"tool_calls": tuple(ToolCall(**one) for one in stored.get("tool_calls", ()))}


def _storable(name: str) -> str:
    """A file's name, or a user's id, may hold any bytes."""
    return name.encode(errors="backslashreplace").decode()


def _marks(values: Iterable[Any]) -> str:
    return ",".join("?" for _ in values)
