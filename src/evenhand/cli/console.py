"""What the command prints: results on standard output, all else on standard error."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from evenhand.core.monitor import Monitor
from evenhand.core.results import Example
from evenhand.report.plain import one_line, printable

if TYPE_CHECKING:
    from evenhand.store.run import Run
    from evenhand.tasks.twins.marks import MarkedTwin

_SECONDS_BETWEEN_LINES = 10


def stdout() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def complain(heading: str, message: str, colour: str = "red") -> None:
    text = Text.assemble((f"{heading}: ", f"bold {colour}"), printable(message))
    Console(stderr=True).print(text, soft_wrap=True)


def witnesses(run: "Run") -> list[Example]:
    return run.examples() if run.results.command == "code" else []


def show_run(run: "Run", *, as_json: bool) -> int:
    """Print a run's results, and give its exit status."""
    from evenhand.report.terminal import print_results, print_summary
    from evenhand.store.folder import REPORT, RESULTS

    if as_json:
        sys.stdout.write((run.folder / RESULTS).read_text(encoding="utf-8"))
        if run.results.stopped:
            complain("Stopped", run.results.stopped)
    else:
        console = stdout()
        if run.results.command == "audit":
            print_summary(run.results, console, run.examples())
            console.print(printable(f"Details: evenhand report {run.folder}"), soft_wrap=True)
        else:
            print_results(run.results, console, witnesses(run))
        console.print(printable(f"\nReport: {run.folder / REPORT}"), soft_wrap=True)
    return run.exit_status


def show_twins(twins: "Sequence[MarkedTwin]") -> None:
    """The first twin whole, and the lines of the others that hold a change."""
    if twins:
        print("\nOne set of twins, with [[changes]] marked. After the first, only changed lines.")
    for place, twin in enumerate(twins):
        print("\n" + one_line(", ".join(map(": ".join, twin.group.items()))))
        for line in printable(twin.marked).split("\n"):
            if not place or "[[" in line:
                print(f"  | {line}")


class ConsoleMonitor(Monitor):
    """A progress bar on a terminal, and plain lines in a log."""

    def note(self, message: str) -> None:
        print(printable(message), file=sys.stderr, flush=True)

    def warn(self, message: str) -> None:
        complain("Warning", message, "yellow")

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        shown = self._bar if sys.stderr.isatty() else self._lines
        yield from shown(printable(label), total)

    def _bar(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        from rich import progress

        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=24),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
            progress.TextColumn("{task.fields[suffix]}"),
            console=Console(file=sys.stderr),
            redirect_stdout=False,
            refresh_per_second=4,
            transient=True,
        ) as bar:
            task = bar.add_task(
                label if len(label) < 40 else f"{label[:38]}…", total=total, suffix="left"
            )
            yield lambda count: bar.advance(task, count)
            bar.update(task, suffix="")

    def _lines(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        started = printed = time.monotonic()
        done = 0

        def advance(count: int) -> None:
            nonlocal done, printed
            done += count
            now = time.monotonic()
            if done == total and now - started >= _SECONDS_BETWEEN_LINES:
                self.note(f"{label}: {done:,} of {total:,}, in {now - started:.0f} s")
            elif now - printed >= _SECONDS_BETWEEN_LINES:
                printed, left = now, (now - started) * (total - done) / done
                # The first replies wait for the model to load and its batch to fill.
                estimate = f", about {left:.0f} s left" if done >= total / 10 else ""
                self.note(f"{label}: {done:,} of {total:,}{estimate}")

        yield advance
