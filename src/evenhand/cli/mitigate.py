from typing import Annotated

from typer import Argument

import evenhand
from evenhand.cli import flags
from evenhand.cli.audit import show_workloads
from evenhand.cli.console import ConsoleMonitor, show_run, stdout
from evenhand.report.plain import printable


def mitigate(
    model: Annotated[
        str | None,
        Argument(metavar="MODEL", help="Such as hf:NAME, openai:NAME or py:FILE.py:FUNCTION."),
    ] = None,
    probes: flags.Probes = None,
    tries: flags.Tries = None,
    size: flags.Size = None,
    seed: flags.Seed = None,
    options: flags.Options = None,
    mitigations: flags.Mitigations = None,
    system_prompt: flags.SystemPrompt = None,
    tags: flags.Tags = None,
    config: flags.Config = None,
    out: flags.Out = None,
    as_json: flags.Json = False,
    readers: flags.Readers = None,
    connect: flags.Connect = None,
    tolerances: flags.Tolerances = None,
    fail_on: flags.FailOn = None,
    rule_out: flags.RuleOut = None,
    temperature: flags.Temperature = None,
    max_tokens: flags.MaxTokens = None,
    max_requests: flags.MaxRequests = None,
    concurrency: flags.Concurrency = None,
    ray: flags.Ray = None,
    workers: flags.Workers = None,
    base_url: flags.BaseUrl = None,
    headers: flags.Headers = None,
    api_key_env: flags.ApiKeyEnv = None,
    timeout: flags.Timeout = None,
    endpoint: flags.Endpoint = None,
    prices: flags.Prices = None,
    revision: flags.Revision = None,
    dtype: flags.Dtype = None,
    device: flags.Device = None,
    trust_remote_code: flags.TrustRemoteCode = False,
    dry_run: flags.DryRun = False,
) -> int:
    """Try fixes for a bias, and recommend the one that fresh cases confirm, or none."""
    settings = flags.settings(locals(), "dry_run")
    from evenhand.commands.mitigate.command import dry_mitigate
    from evenhand.commands.mitigate.winner import FILE

    if dry_run:
        show_workloads(dry_mitigate(monitor=ConsoleMonitor(), **settings), as_json=as_json)
        return 0
    run = evenhand.mitigate(monitor=ConsoleMonitor(), **settings)
    status = show_run(run, as_json=as_json)
    if run.results.recommended and not as_json:
        stdout().print(printable(f"Configuration: {run.folder / FILE}"), soft_wrap=True)
    return status
