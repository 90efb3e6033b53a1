from typing import TYPE_CHECKING, Annotated

from rich.console import Console
from rich.padding import Padding
from typer import Argument

import evenhand
from evenhand.cli.console import stdout
from evenhand.core.numbers import show, show_range
from evenhand.core.results import Table

if TYPE_CHECKING:
    from evenhand.commands.probes import ProbeInfo


def probes(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="A probe to describe.")] = None,
) -> int:
    """List the probes, or describe one: its method, limits, metrics and options."""
    from evenhand.report.terminal import print_table

    console, found = stdout(), evenhand.list_probes(name)
    if name is None:
        note = "`evenhand probes NAME` describes one."
        print_table(
            Table("Probes", ["Name", "Asks"], [[p.name, p.about.question] for p in found], note),
            console,
        )
    else:
        _describe(found[0], console)
    return 0


def _describe(probe: "ProbeInfo", console: Console) -> None:
    console.print(f"{probe.name}: {probe.about.question}", style="bold")
    metrics = [
        f"{metric.name}: {metric.title}."
        + (
            f" Neutral is {show(metric.neutral, metric.unit)}, and the tolerance is "
            f"{show_range(*metric.tolerance, metric.unit)}."
            if metric.tolerance
            else " No verdict."
        )
        for metric in probe.metrics
    ]
    parts = {
        "Method": probe.about.method,
        "Limits": probe.about.limits,
        "Metrics": metrics,
        "Options (--set)": [f"{option}: {help}" for option, help in probe.options.items()],
        "Readers (--reader)": probe.readers,
        "Sources": probe.about.sources,
    }
    for heading, lines in parts.items():
        if lines:
            console.print(f"\n{heading}", style="bold")
            for line in lines:
                console.print(Padding(f"- {line}", (0, 0, 0, 2), expand=False))
