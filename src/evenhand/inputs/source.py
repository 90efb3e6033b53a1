"""The bytes of a file or of standard input, unpacked."""

import gzip
import io
import math
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any, BinaryIO

from evenhand.core.errors import UsageError
from evenhand.inputs import limits

STDIN = "-"
_BLOCK = 1 << 17


def source_name(path: str | Path) -> str:
    return "standard input" if str(path) == STDIN else str(path)


def locate(path: str | Path) -> Path:
    """The path with `~` expanded, which no shell does for a configuration file or `--flag=~/x`."""
    try:
        return Path(path).expanduser()
    except RuntimeError:  # A name such as `~$book.xlsx`, which is no user's home.
        return Path(path)


class Source:
    """An open file, read a block at a time. Gzip is known by its signature, not by the name."""

    def __init__(self, file: BinaryIO, name: str, *, whole: bool) -> None:
        self.name = name
        self._allowed = limits.FILE_BYTES if whole else math.inf
        self._stored = _Counted(file)
        buffered = io.BufferedReader(self._stored, 1 << 16)
        with self._explained():
            self.gzip = buffered.peek(2).startswith(b"\x1f\x8b")
        self._content = gzip.GzipFile(fileobj=buffered) if self.gzip else buffered

    @property
    def bytes_read(self) -> int:
        """Before unpacking, so that it can be set against the file's size."""
        return self._stored.count

    def read(self, size: int) -> bytes:
        with self._explained():
            block = self._content.read(size)
        self._allowed -= len(block)
        if self._allowed < 0:
            raise _too_large(self.name)
        return block

    def blocks(self, head: bytes = b"") -> Iterator[bytes]:
        """`head`, which was read already, and then the rest."""
        yield from (head[start : start + _BLOCK] for start in range(0, len(head), _BLOCK))
        yield from iter(lambda: self.read(_BLOCK), b"")

    def whole(self, head: bytes = b"") -> bytes:
        self._allowed = min(self._allowed, limits.FILE_BYTES - len(head))
        content = io.BytesIO()
        content.writelines(self.blocks(head))
        return content.getvalue()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise UsageError(
                f"{self.name} is a damaged or incomplete gzip file ({error}). "
                "Copy or download it again."
            ) from None
        except OSError as error:
            raise _unreadable(self.name, error) from None


class _Counted(io.RawIOBase):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._file.read(len(buffer))
        buffer[: len(block)] = block
        self.count += len(block)
        return len(block)


@contextmanager
def opened(path: str | Path, *, whole: bool = False) -> Iterator[Source]:
    """A file, or standard input for `-`. `whole` refuses a file too large to hold."""
    name = source_name(path)
    if str(path) == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError(
                "Nothing is piped to standard input. Pipe a file in, or give its name."
            )
        yield Source(sys.stdin.buffer, name, whole=whole)
        return
    path = locate(path)
    try:
        if path.is_dir():
            raise UsageError(f"{name} is a folder. Name a file.")
        if whole and path.stat().st_size > limits.FILE_BYTES:
            raise _too_large(name)
        file = path.open("rb")
    except FileNotFoundError:
        raise UsageError(f"There is no file {name}. {_nearest(path)}") from None
    except OSError as error:
        raise _unreadable(name, error) from None
    with file:
        yield Source(file, name, whole=whole)


def read_bytes(path: str | Path) -> bytes:
    with opened(path, whole=True) as source:
        return source.whole()


def _unreadable(source: str, error: OSError) -> UsageError:
    return UsageError(
        f"Cannot read {source}: {error.strerror}. Check its path and permissions, and close "
        "any program that has it open."
    )


def _too_large(source: str) -> UsageError:
    return UsageError(
        f"{source} holds more than the limit of {limits.FILE_BYTES:,} bytes. Split it."
    )


def _nearest(path: Path) -> str:
    try:
        names = [entry.name for entry in path.parent.iterdir()]
    except OSError:
        names = []
    nearest = get_close_matches(path.name, names, n=1, cutoff=0.75)
    return f"Did you mean {path.with_name(nearest[0])}?" if nearest else "Check the path."
