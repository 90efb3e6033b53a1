"""What an application shares with evenhand by running in its process, and how it is kept apart."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, TextIO

_exit = os._exit


class Surroundings:
    """The application's own working folder and streams, which last from one call to the next."""

    def __init__(self) -> None:
        self._folder: str | None = None
        self._process = os.getpid()
        self._relay = _Relay()
        self._stdout: TextIO = io.TextIOWrapper(
            self._relay, encoding="utf-8", errors="backslashreplace", write_through=True
        )
        # A stream that the application wrapped around ours would close ours, once collected.
        self._streams: dict[int, TextIO] = {}

    @contextmanager
    def entered(self) -> Iterator[None]:
        folder, stdout, stderr = os.getcwd(), sys.stdout, sys.stderr  # noqa: PTH109 - for speed
        leave, no_bytecode = os._exit, sys.dont_write_bytecode
        if self._folder and self._folder != folder:
            with suppress(OSError):  # it may have removed the folder that it was in
                os.chdir(self._folder)
        self._relay.target, sys.stdout = stderr, self._stdout
        os._exit = self._exit
        # Cached bytecode would miss an edit made within the same second.
        sys.dont_write_bytecode = True
        try:
            yield
        finally:
            self._streams[id(sys.stderr)], self._stdout = sys.stderr, sys.stdout
            sys.stdout, sys.stderr = stdout, stderr
            os._exit, sys.dont_write_bytecode = leave, no_bytecode
            try:
                left = self._folder = os.getcwd()  # noqa: PTH109
            except OSError:
                left = ""
            if left != folder:
                os.chdir(folder)

    def _exit(self, status: int) -> NoReturn:
        """The application's status must not pass for the audit's. Its children may leave."""
        if os.getpid() == self._process:
            raise SystemExit(status)
        _exit(status)


class _Relay(io.RawIOBase):
    """Sends what the application prints to standard error, and cannot be closed."""

    name = "<stdout>"
    target: TextIO

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.target.write(bytes(data).decode(errors="replace"))
        return len(data)

    def fileno(self) -> int:
        return 1  # which the command has pointed at standard error

    def close(self) -> None:
        pass
