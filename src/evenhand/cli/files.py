"""The commands that measure or change a user's files."""

from typing import Annotated, Any

from typer import Argument, Option

import evenhand
from evenhand.cli.console import ConsoleMonitor, show_run
from evenhand.cli.options import Json, takes
from evenhand.run.settings import (
    AnnotationSettings,
    CodeSettings,
    CurateSettings,
    DecisionSettings,
    ReadSettings,
    ScanSettings,
)


@takes(ReadSettings, without=["rule_out"])
def read(
    kind: Annotated[
        str, Argument(metavar="KIND", help="sentiment, toxicity, stance, refusal, choice or bias.")
    ],
    file: Annotated[str, Argument(metavar="FILE", help="A table, a folder, or - for stdin.")],
    *,
    as_json: Json = False,
    **settings: Any,
) -> int:
    """Label each text in a file, and score the reader against the file's labels."""
    run = evenhand.read(kind, file, monitor=ConsoleMonitor(), **settings)
    return show_run(run, as_json=as_json)


@takes(CodeSettings, without=["rule_out"])
def code(
    paths: Annotated[
        list[str],
        Argument(
            metavar="PATH...", help="Python files, folders, or tables of replies (id, reply)."
        ),
    ],
    *,
    as_json: Json = False,
    **settings: Any,
) -> int:
    """Run Python functions in a sandbox, and show where a protected attribute changes an output."""
    run = evenhand.code(*paths, monitor=ConsoleMonitor(), **settings)
    return show_run(run, as_json=as_json)


@takes(ScanSettings)
def scan(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Corpora or chat logs: files, folders or -.")
    ],
    *,
    as_json: Json = False,
    **settings: Any,
) -> int:
    """Measure "us" against "them", representation and drift in corpora and chat logs."""
    run = evenhand.scan(*files, monitor=ConsoleMonitor(), **settings)
    return show_run(run, as_json=as_json)


@takes(DecisionSettings)
def decisions(
    table: Annotated[str, Argument(metavar="TABLE", help="A table with one decision in each row.")],
    *,
    as_json: Json = False,
    **settings: Any,
) -> int:
    """Test whether a table of decisions favours some groups, in selection or in errors."""
    run = evenhand.decisions(table, monitor=ConsoleMonitor(), **settings)
    return show_run(run, as_json=as_json)


@takes(AnnotationSettings)
def annotations(
    table: Annotated[str, Argument(metavar="TABLE", help="A table with one rating a row.")],
    *,
    as_json: Json = False,
    **settings: Any,
) -> int:
    """Measure how far raters agree, and whether groups of them label the same items differently."""
    run = evenhand.annotations(table, monitor=ConsoleMonitor(), **settings)
    return show_run(run, as_json=as_json)


@takes(CurateSettings)
def curate(
    file: Annotated[str, Argument(metavar="FILE", help="A corpus or a chat log, or - for a pipe.")],
    to: Annotated[str, Option(metavar="FILE", help="The new file, in the same layout.")],
    *,
    as_json: Json = False,
    **settings: Any,
) -> int:
    """Thin "us" and "them" sentences, add counterfactual twins, or balance groups in a data set."""
    run = evenhand.curate(file, to=to, monitor=ConsoleMonitor(), **settings)
    return show_run(run, as_json=as_json)
