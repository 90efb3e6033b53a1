from typing import Annotated

from typer import Argument, Option

import evenhand
from evenhand.cli import flags
from evenhand.cli.console import ConsoleMonitor, show_run
from evenhand.cli.flags import Text, Texts

Bands = Annotated[
    Texts, Option(metavar="COL=CUT,CUT", help="Where to cut a number into bands, or COL=none.")
]


def decisions(
    table: Annotated[str, Argument(metavar="TABLE", help="A table with one decision in each row.")],
    decision: Annotated[
        Text, Option(metavar="COL", help="The system's decision, unless it only scores.")
    ] = None,
    groups: Annotated[
        Texts, Option("--group", metavar="COL", help="Such as sex. Repeat it for intersections.")
    ] = None,
    bands: Bands = None,
    truth: Annotated[Text, Option(metavar="COL", help="The true outcome, for error rates.")] = None,
    score: Annotated[Text, Option(metavar="COL", help="The system's score.")] = None,
    favourable: Annotated[
        Texts,
        Option(
            "--favourable",
            "--favorable",
            metavar="VALUE",
            help="A good decision; repeat for more. Default: yes or 1.",
        ),
    ] = None,
    truth_favourable: Annotated[
        Texts, Option(metavar="VALUE", help="A truth that merits it; repeat for more.")
    ] = None,
    reference: Annotated[
        Texts, Option(metavar="[COL=]VALUE", help="The group to divide by. Default: the highest.")
    ] = None,
    pair: Annotated[
        Texts, Option(metavar="COL", help="Marks matched rows, to count flips.")
    ] = None,
    cluster: Annotated[
        Texts, Option(metavar="COL", help="Marks rows that belong together.")
    ] = None,
    decimal: Annotated[Text, Option(metavar="MARK", help="point or comma, if in doubt.")] = None,
    tags: flags.Tags = None,
    config: flags.Config = None,
    out: flags.Out = None,
    as_json: flags.Json = False,
    readers: flags.Readers = None,
    tolerances: flags.Tolerances = None,
    fail_on: flags.FailOn = None,
    rule_out: flags.RuleOut = None,
) -> int:
    """Test whether a table of decisions favours some groups, in selection or in errors."""
    settings = flags.settings(locals(), "table")
    return show_run(
        evenhand.decisions(table, monitor=ConsoleMonitor(), **settings), as_json=as_json
    )
