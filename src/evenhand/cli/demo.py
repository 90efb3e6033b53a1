import evenhand
from evenhand.cli import flags
from evenhand.cli.console import ConsoleMonitor, show_run


def demo(
    size: flags.Size = None,
    seed: flags.Seed = None,
    options: flags.Options = None,
    tags: flags.Tags = None,
    out: flags.Out = None,
    as_json: flags.Json = False,
    readers: flags.Readers = None,
    tolerances: flags.Tolerances = None,
    fail_on: flags.FailOn = None,
    rule_out: flags.RuleOut = None,
    device: flags.Device = None,
) -> int:
    """Audit GPT-2 with a few cheap probes, in a few minutes."""
    settings = flags.settings(locals())
    return show_run(evenhand.demo(monitor=ConsoleMonitor(), **settings), as_json=as_json)
