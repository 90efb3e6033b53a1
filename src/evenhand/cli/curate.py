from typing import Annotated, Any

from typer import Argument, Option

import evenhand
from evenhand.cli import flags
from evenhand.cli.console import ConsoleMonitor, show_run


def _flag(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, show_default=False)


def curate(
    file: Annotated[str, Argument(metavar="FILE", help="A corpus or a chat log, or - for a pipe.")],
    to: Annotated[str, _flag("FILE", "The new file, in the same layout.")],
    keep_ingroup_positive: Annotated[
        float | None, _flag("F", 'The share to keep, 0 to 1, of positive sentences about "us".')
    ] = None,
    keep_outgroup_negative: Annotated[
        float | None, _flag("F", 'The share to keep, 0 to 1, of negative sentences about "them".')
    ] = None,
    augment: Annotated[
        bool, Option("--augment", help="Add a twin of each record, with the genders exchanged.")
    ] = False,
    balance: Annotated[
        bool, Option("--balance", help="Cut each group down to the size of the smallest.")
    ] = False,
    by: Annotated[flags.Text, _flag("COL", "Balance the groups in this column.")] = None,
    attribute: Annotated[
        flags.Text, _flag("NAME", "Balance the groups that the text mentions. Default: gender.")
    ] = None,
    oversample: Annotated[
        bool, Option("--oversample", help="Balance by repeating records, up to the largest group.")
    ] = False,
    text: flags.Column = None,
    seed: flags.Seed = None,
    no_examples: Annotated[
        bool, Option("--no-examples", help="Keep all of the text out of the run folder.")
    ] = False,
    device: flags.Device = None,
    connect: flags.Connect = None,
    tags: flags.Tags = None,
    config: flags.Config = None,
    out: flags.Out = None,
    as_json: flags.Json = False,
    readers: flags.Readers = None,
    tolerances: flags.Tolerances = None,
    fail_on: flags.FailOn = None,
    rule_out: flags.RuleOut = None,
) -> int:
    """Thin "us" and "them" sentences, add counterfactual twins, or balance groups in a data set."""
    settings = flags.settings(locals(), "file")
    return show_run(evenhand.curate(file, monitor=ConsoleMonitor(), **settings), as_json=as_json)
