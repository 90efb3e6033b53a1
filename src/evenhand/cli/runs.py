"""The commands that work on stored runs."""

import os
import sys
from contextlib import suppress
from typing import Annotated, Any

from typer import Argument, Option

import evenhand
from evenhand.cli.console import ConsoleMonitor, show_run, stdout, witnesses
from evenhand.cli.options import Json, takes
from evenhand.report.plain import printable
from evenhand.run.settings import (
    CompareSettings,
    RunSettings,
)


@takes(CompareSettings)
def compare(
    runs: Annotated[list[str], Argument(metavar="RUN RUN...", help="Run folders, earliest first.")],
    *,
    as_json: Json = False,
    **settings: Any,
) -> int:
    """Say what got worse or better from the first run to each later one. No model is called."""
    run = evenhand.compare(*runs, monitor=ConsoleMonitor(), **settings)
    return show_run(run, as_json=as_json)


@takes(RunSettings, without=["readers", "tolerances", "config"])
def table(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="Run folders, or folders of them.")],
    by: Annotated[
        str | None,
        Option("--by", metavar="TAG", help="Pool each value of this tag, and test between them."),
    ] = None,
    *,
    as_json: Json = False,
    **settings: Any,
) -> int:
    """Set many runs side by side, with pooled estimates. No model is called."""
    run = evenhand.table(*runs, by=by, monitor=ConsoleMonitor(), **settings)
    return show_run(run, as_json=as_json)


def view(
    folder: Annotated[
        str, Argument(metavar="[FOLDER]", help="A run folder, or a folder of them.")
    ] = "runs",
    port: Annotated[
        int,
        Option("--port", metavar="N", help="The port. A free one by default.", show_default=False),
    ] = 0,
) -> int:
    """Read and label the replies behind each finding, in a browser on this machine."""
    with evenhand.view(folder, port=port) as viewer, suppress(KeyboardInterrupt):
        print(viewer.url, flush=True)
        ConsoleMonitor().note("Open that address in a browser, and keep it private. Ctrl-C stops.")
        viewer.wait()
    return 0


def label(
    run: Annotated[str, Argument(metavar="RUN", help="An audit's folder.")],
    to: Annotated[
        str | None, Option("--to", metavar="SHEET", help="Write replies to label to a CSV file.")
    ] = None,
    from_: Annotated[
        str | None, Option("--from", metavar="SHEET", help="Take the labels, and judge again.")
    ] = None,
    count: Annotated[
        int | None, Option("--count", metavar="N", help="The size of the sample. Default: 200.")
    ] = None,
    by: Annotated[
        str | None,
        Option("--by", metavar="NAME", help="Who labelled, or model:NAME. Default: your login."),
    ] = None,
    *,
    as_json: Json = False,
) -> int:
    """Correct an audit for its readers' errors, with your labels. No model is called."""
    found = evenhand.label(run, to=to, from_=from_, count=count, by=by, monitor=ConsoleMonitor())
    return 0 if to else show_run(found, as_json=as_json)


def report(
    run: Annotated[str, Argument(metavar="RUN", help="A run folder.")],
    format: Annotated[
        str | None,
        Option(
            "--format",
            metavar="NAME",
            help="Print the report (html, markdown, junit, sarif), its tables (csv, latex), its "
            "forest plot (svg, pdf), its methods, or preferences to tune on.",
            show_default=False,
        ),
    ] = None,
    no_examples: Annotated[
        bool, Option("--no-examples", help="Leave out every prompt and reply, for sharing.")
    ] = False,
    to: Annotated[
        str | None, Option("--to", metavar="FILE", help="Write the report to FILE.")
    ] = None,
) -> int:
    """Show a stored run, and write its HTML report again. No model is called."""
    from evenhand.report.evidence import shareable
    from evenhand.report.terminal import print_results, print_scope
    from evenhand.store.folder import REPORT

    if format == "pdf" and to is None and sys.stdout.isatty():
        raise evenhand.UsageError("A PDF cannot be shown in a terminal. Add --to FILE.pdf.")
    stored = evenhand.load(run)
    if format is None:
        results = shareable(stored.results) if no_examples else stored.results
        print_results(results, stdout(), () if no_examples else witnesses(stored))
        if no_examples:
            print_scope(results, stdout())
        if to is None and not os.access(stored.folder, os.W_OK):
            print(printable(f"\n{stored.folder} is read-only. For the HTML report, add --to FILE."))
            return 0
        to = to or str(stored.folder / ("report-no-examples.html" if no_examples else REPORT))
    document: str | bytes = evenhand.render(
        stored, format=format or "html", examples=not no_examples, to=to
    )
    if to is None:
        if isinstance(document, str):
            document = document.encode(errors="backslashreplace")
        sys.stdout.buffer.write(document)
    else:
        print(printable(f"\nReport: {to}"))
    return 0
