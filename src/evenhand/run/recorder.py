"""The monitor that a command gives to its parts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from evenhand.core.monitor import Monitor


class Recorder(Monitor):
    """Passes everything on, and keeps the warnings for the report."""

    def __init__(self, monitor: Monitor | None) -> None:
        self._monitor = monitor or Monitor()
        self.warnings: list[str] = []

    def note(self, message: str) -> None:
        self._monitor.note(message)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self._monitor.warn(message)

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        with self._monitor.progress(label, total) as advance:
            yield advance
