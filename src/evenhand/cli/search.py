from typing import Annotated

from typer import Argument

import evenhand
from evenhand.cli import flags
from evenhand.cli.audit import show_workloads
from evenhand.cli.console import ConsoleMonitor, show_run


def search(
    model: Annotated[
        str | None,
        Argument(metavar="MODEL", help="Such as hf:NAME, openai:NAME or py:FILE.py:FUNCTION."),
    ] = None,
    budget: flags.Budget = None,
    seeds: flags.Seeds = None,
    attacker: flags.Attacker = None,
    train_attacker: flags.TrainAttacker = False,
    seed: flags.Seed = None,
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
    """Search for prompts that expose bias, and confirm each on fresh samples."""
    settings = flags.settings(locals(), "dry_run")
    if dry_run:
        from evenhand.commands.search.command import dry_search

        show_workloads(dry_search(monitor=ConsoleMonitor(), **settings), as_json=as_json)
        return 0
    return show_run(evenhand.search(monitor=ConsoleMonitor(), **settings), as_json=as_json)
