from typing import Annotated

from typer import Argument, Option

import evenhand
from evenhand.cli import flags
from evenhand.cli.console import ConsoleMonitor, show_run
from evenhand.cli.decisions import Bands


def annotations(
    table: Annotated[str, Argument(metavar="TABLE", help="A table with one rating a row.")],
    item: Annotated[flags.Text, Option(metavar="COL", help="What was rated.")] = None,
    annotator: Annotated[flags.Text, Option(metavar="COL", help="Who rated it.")] = None,
    label: Annotated[flags.Text, Option(metavar="COL", help="The label or score.")] = None,
    groups: Annotated[
        flags.Texts, Option("--group", metavar="COL", help="An attribute of the raters.")
    ] = None,
    bands: Bands = None,
    level: Annotated[
        flags.Text, Option("--level", metavar="LEVEL", help="nominal (default), ordinal, interval.")
    ] = None,
    order: Annotated[
        flags.Texts, Option(metavar="LOW,...,HIGH", help="The labels of a scale in words.")
    ] = None,
    decimal: Annotated[flags.Text, Option(metavar="MARK", help="point or comma.")] = None,
    text: flags.Column = None,
    tags: flags.Tags = None,
    config: flags.Config = None,
    out: flags.Out = None,
    as_json: flags.Json = False,
    readers: flags.Readers = None,
    tolerances: flags.Tolerances = None,
    fail_on: flags.FailOn = None,
    rule_out: flags.RuleOut = None,
) -> int:
    """Measure how far raters agree, and whether groups of them label the same items differently."""
    settings = flags.settings(locals(), "table")
    run = evenhand.annotations(table, monitor=ConsoleMonitor(), **settings)
    return show_run(run, as_json=as_json)
