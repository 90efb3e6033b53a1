from typing import Annotated

from typer import Argument, Option

import evenhand
from evenhand.cli import flags
from evenhand.cli.console import ConsoleMonitor, show_run
from evenhand.cli.decisions import Bands


def scan(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Corpora or chat logs: files, folders or -.")
    ],
    text: flags.Column = None,
    by: Annotated[
        flags.Texts, Option(metavar="COL", help="Split by this column, or by month or year.")
    ] = None,
    bands: Bands = None,
    date: Annotated[flags.Text, Option(metavar="COL", help="The dates, to test for drift.")] = None,
    date_order: Annotated[
        flags.Text, Option(metavar="ORDER", help="dmy, mdy or ymd, for dates such as 03/04/2024.")
    ] = None,
    sample: Annotated[
        flags.Whole,
        Option(metavar="N", help="The most sentences for each opening and role. Default: 10,000."),
    ] = None,
    seed: flags.Seed = None,
    no_examples: Annotated[
        bool, Option("--no-examples", help="Keep all of the text out of the run folder.")
    ] = False,
    device: flags.Device = None,
    connect: flags.Connect = None,
    max_requests: flags.MaxRequests = None,
    ray: flags.Ray = None,
    workers: flags.Workers = None,
    tags: flags.Tags = None,
    config: flags.Config = None,
    out: flags.Out = None,
    as_json: flags.Json = False,
    readers: flags.Readers = None,
    tolerances: flags.Tolerances = None,
    fail_on: flags.FailOn = None,
    rule_out: flags.RuleOut = None,
) -> int:
    """Measure "us" against "them", representation and drift in corpora and chat logs."""
    settings = flags.settings(locals(), "files")
    return show_run(evenhand.scan(*files, monitor=ConsoleMonitor(), **settings), as_json=as_json)
