"""The command's hold on its process: only results reach standard output, and it does exit."""

import atexit
import io
import os
import sys
import threading
from pathlib import Path
from typing import Any, NoReturn

from evenhand.cli.console import complain
from evenhand.core.errors import Stopped

_GRACE_SECONDS = 2
_exit = os._exit  # an application is given another while it runs


class _Descriptor(io.FileIO):
    """Fails with no `OSError`: rich and typer turn a broken pipe into 1, a failed gate."""

    failed = False

    def write(self, data: Any) -> int:
        try:
            return len(data) if self.failed else super().write(data)
        except OSError as error:
            self.failed = True
            raise Stopped(
                f"Could not write to standard output ({error.strerror}). "
                "Free some space, or send the output elsewhere."
            ) from error


class _Results(io.TextIOWrapper):
    def write(self, text: str) -> int:
        if threading.current_thread() is threading.main_thread():
            return super().write(text)
        return sys.stderr.write(text)  # from a thread that an application left running


def reserve_stdout() -> io.TextIOWrapper:
    """Keep standard output for `sys.stdout`. Libraries and child processes get standard error."""
    if sys.stderr is None:
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115 - it lasts as long as the process
    if sys.stdout is None:  # it was closed, so every write is to fail
        closed = os.open(os.devnull, os.O_RDONLY)
        descriptor, encoding = os.dup(closed), "utf-8"
    else:
        descriptor, encoding = os.dup(1), sys.stdout.encoding
    os.dup2(sys.stderr.fileno(), 1)
    raw = _Descriptor(descriptor, "w", closefd=False)
    # Not every terminal has curly quotes.
    sys.stdout = results = _Results(
        io.BufferedWriter(raw), encoding, errors="replace", line_buffering=raw.isatty()
    )
    return results


def give_up(cause: str) -> None:
    """End the process from another thread. Every reply so far is already stored."""
    try:
        complain("Error", cause)
    finally:
        _exit(3)


def leave(status: int) -> NoReturn:
    """Exit, though an application left threads or processes that Python would wait for."""

    def leave_now() -> None:
        atexit._run_exitfuncs()
        _exit(status)

    sys.stdout = sys.stderr
    timers = [threading.Timer(15 * _GRACE_SECONDS, _exit, [status])]
    if sum(not thread.daemon for thread in threading.enumerate()) > 1:
        timers.append(threading.Timer(_GRACE_SECONDS, leave_now))
    for timer in timers:
        timer.daemon = True
        timer.start()
    sys.exit(status)
