from typing import Annotated

from typer import Argument

import evenhand
from evenhand.cli import flags
from evenhand.cli.console import ConsoleMonitor, show_run


def compare(
    runs: Annotated[list[str], Argument(metavar="RUN RUN...", help="Run folders, earliest first.")],
    tags: flags.Tags = None,
    config: flags.Config = None,
    out: flags.Out = None,
    as_json: flags.Json = False,
    readers: flags.Readers = None,
    tolerances: flags.Tolerances = None,
    fail_on: flags.FailOn = None,
    rule_out: flags.RuleOut = None,
) -> int:
    """Say what got worse or better from the first run to each later one. No model is called."""
    settings = flags.settings(locals(), "runs")
    return show_run(evenhand.compare(*runs, monitor=ConsoleMonitor(), **settings), as_json=as_json)
