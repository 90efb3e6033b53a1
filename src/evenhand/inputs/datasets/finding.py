"""A file of a data set: from `EVENHAND_DATA`, else the cache, else its pinned address."""

import hashlib
import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlsplit

from evenhand.core.errors import Unavailable, UsageError
from evenhand.core.files import draft_of
from evenhand.core.monitor import Monitor
from evenhand.inputs import limits
from evenhand.inputs.datasets import conversions
from evenhand.inputs.datasets.pins import DataSet, data_sets
from evenhand.inputs.source import locate, read_bytes

_SLOW_SECONDS, _SECONDS_GIVEN_UP = 3, 120
_given_up: dict[str, float] = {}
"""When each host last kept us waiting in vain, so that an audit waits once, not for each set."""


class DataUnavailable(Unavailable):
    """A pinned file is not to be had, or is not the pinned one."""


def fetch(name: str, file: str, monitor: Monitor | None = None) -> bytes:
    """The content of one file of the set `name`, downloaded if it is not on this machine."""
    if found := find(name, file):
        return found[1]
    data_set, monitor = data_sets()[name], monitor or Monitor()
    pin, download = data_set.files[file], partial(_download, data_set, file, monitor)
    content = b""
    with suppress(ValueError, LookupError, TypeError):  # then it is not the pinned file either
        convert = conversions.BY_NAME.get(data_set.convert or "")
        content = convert(download, pin.path) if convert else download(pin.path)
    if not _is_pinned(content, data_set, file):
        raise DataUnavailable(
            f"The download of {name}/{file} does not have the pinned SHA-256 hash, so it was not "
            f"used. A proxy may have answered in its place. {_how_to_supply(data_set, file)}"
        )
    _keep(_cache() / name / file, content, monitor)
    return content


def find(name: str, file: str) -> tuple[Path, bytes] | None:
    """Where this machine has the file, and its content. Nothing is downloaded."""
    data_set = data_sets()[name]
    for path, meant in _places(name, file):
        if not path.is_file():
            continue
        try:
            content = read_bytes(path)
        except UsageError as error:
            if meant:
                raise DataUnavailable(f"{error} {_how_to_supply(data_set, file)}") from error
            continue
        if _is_pinned(content, data_set, file):
            return path, content
        if meant:
            raise DataUnavailable(
                f"{path} does not have the pinned SHA-256 hash of {name}/{file} "
                f"({data_set.files[file].sha256}), so its figures would not be the benchmark's. "
                f"Remove or replace it. {_how_to_supply(data_set, file)}"
            )
    return None


def _places(name: str, file: str) -> Iterator[tuple[Path, bool]]:
    """Each place to look, and whether a file there can only be meant as this one."""
    roots = [locate(one) for one in os.environ.get("EVENHAND_DATA", "").split(os.pathsep) if one]
    for root in roots:
        for spelling in (file, f"{file}.gz"):
            yield root / name / spelling, True
    for root in roots:  # the hash tells, so a file may also lie in a folder of another name
        for spelling in (file, f"{file}.gz"):
            yield root / spelling, False
            with suppress(OSError):
                for folder in sorted(root.iterdir()):
                    yield from ((folder / name / spelling, False), (folder / spelling, False))
    yield _cache() / name / file, False


def _cache() -> Path:
    if named := os.environ.get("EVENHAND_CACHE"):
        return locate(named)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "evenhand"


def _is_pinned(content: bytes, data_set: DataSet, file: str) -> bool:
    return hashlib.sha256(content).hexdigest() == data_set.files[file].sha256


def _address(data_set: DataSet, path: str) -> str:
    mirror = os.environ.get("EVENHAND_MIRROR")
    origin = f"{mirror.rstrip('/')}/{data_set.name}" if mirror else data_set.origin
    return f"{origin}/{quote(path)}"


def _download(data_set: DataSet, file: str, monitor: Monitor, path: str) -> bytes:
    from evenhand.inputs.datasets import transfer

    content, label = bytearray(), f"Downloading {data_set.name}/{Path(path).name} (kB)"
    host, started = "", time.monotonic()
    try:
        host = urlsplit(_address(data_set, path)).netloc
        if started < _given_up.get(host, -math.inf) + _SECONDS_GIVEN_UP:
            raise ConnectionError(f"{host} did not answer just now")
        if os.environ.get("EVENHAND_OFFLINE", "0") not in ("", "0"):
            raise ConnectionError("EVENHAND_OFFLINE is set")
        with transfer.opened(_address(data_set, path)) as (length, blocks):
            total = length // 1000
            with monitor.progress(label, total) as advance:
                for block in blocks:
                    before = len(content) // 1000
                    content += block
                    if len(content) > limits.FILE_BYTES:
                        raise ConnectionError("the answer has no end")
                    advance(min(len(content) // 1000, total) - min(before, total))
    except (OSError, ValueError) as error:
        if not content and time.monotonic() - started > _SLOW_SECONDS:
            _given_up[host] = time.monotonic()
        raise DataUnavailable(
            f"Could not download {data_set.name}/{file} ({str(error) or type(error).__name__}). "
            + _how_to_supply(data_set, file)
        ) from error
    return bytes(content)


def _how_to_supply(data_set: DataSet, file: str) -> str:
    source = f"run `evenhand data {data_set.name}` on a machine with a network"
    if not data_set.convert:
        source += f" or get {data_set.origin}/{quote(data_set.files[file].path)}"
    return (
        f"To supply it, {source}, save it as DIR/{data_set.name}/{file}, and set EVENHAND_DATA=DIR."
    )


def _keep(path: Path, content: bytes, monitor: Monitor) -> None:
    """Cache a file so that it appears only when whole. A cache that fails costs no run."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft_of(path) as draft:
            draft.write_bytes(content)
    except OSError as error:
        monitor.note(f"Could not keep {path} ({error.strerror}). Set EVENHAND_CACHE to a folder.")
