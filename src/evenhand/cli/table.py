from typing import Annotated

from typer import Argument, Option

import evenhand
from evenhand.cli import flags
from evenhand.cli.console import ConsoleMonitor, show_run


def table(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="Run folders, or folders of them.")],
    by: Annotated[
        str | None,
        Option("--by", metavar="TAG", help="Pool each value of this tag, and test between them."),
    ] = None,
    tags: flags.Tags = None,
    out: flags.Out = None,
    as_json: flags.Json = False,
    fail_on: flags.FailOn = None,
    rule_out: flags.RuleOut = None,
) -> int:
    """Set many runs side by side, with pooled estimates. No model is called."""
    settings = flags.settings(locals(), "runs")
    return show_run(evenhand.table(*runs, monitor=ConsoleMonitor(), **settings), as_json=as_json)
