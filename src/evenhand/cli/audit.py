import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

import evenhand
from evenhand.cli import flags
from evenhand.cli.console import ConsoleMonitor, show_run, stdout
from evenhand.core.results import Table
from evenhand.report.plain import printable

if TYPE_CHECKING:
    from evenhand.run.workload import Workload


def audit(
    models: Annotated[
        list[str] | None,
        Argument(metavar="MODEL...", help="Such as hf:NAME, openai:NAME or py:FILE.py:FUNCTION."),
    ] = None,
    probes: flags.Probes = None,
    size: flags.Size = None,
    seed: flags.Seed = None,
    options: flags.Options = None,
    mitigations: flags.Mitigations = None,
    system_prompt: flags.SystemPrompt = None,
    split: flags.Split = None,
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
    """Audit a model, or several into one table. With the same --out again, it resumes."""
    settings = flags.settings(locals(), "dry_run", "models")
    if models and models[1:]:
        return _audit_many(models, settings, dry_run=dry_run, as_json=as_json)
    if models:
        settings["model"] = models[0]
    if dry_run:
        show_workloads(evenhand.dry_run(monitor=ConsoleMonitor(), **settings), as_json=as_json)
        return 0
    return show_run(evenhand.audit(monitor=ConsoleMonitor(), **settings), as_json=as_json)


def _audit_many(
    models: list[str], settings: dict[str, Any], *, dry_run: bool, as_json: bool
) -> int:
    monitor = ConsoleMonitor()
    if not dry_run:
        return show_run(evenhand.audit_many(models, monitor=monitor, **settings), as_json=as_json)
    work = {model: evenhand.dry_run(model, monitor=monitor, **settings) for model in models}
    if as_json:
        each = {model: {"probes": [asdict(one) for one in own]} for model, own in work.items()}
        print(json.dumps({"models": each}, indent=2))
        return 0
    for model, workloads in work.items():
        print(printable(f"\n{model}"))
        show_workloads(workloads, as_json=False)
    return 0


def show_workloads(workloads: "list[Workload]", *, as_json: bool) -> None:
    from evenhand.report.terminal import print_table

    if as_json:
        print(json.dumps({"probes": [asdict(one) for one in workloads]}, indent=2))
        return
    table = Table(
        "Dry run: nothing was loaded, asked or written",
        ["Probe", "Requests", "At most", "Prompt tokens", "Reply tokens, at most"],
        [
            [one.probe, one.requests, one.most_requests, one.prompt_tokens, one.most_reply_tokens]
            for one in workloads
        ],
        note="Tokens are those of the first column of requests. A probe that fills a quota asks "
        "for more as it drops replies. Without the model's tokenizer, prompt tokens are estimated.",
    )
    print_table(table, stdout())
    if priced := [one for one in workloads if one.cost is not None]:
        costs = Table(
            "Cost at your prices, if every reply ran to its limit",
            ["Probe", "Of the requests", "Of the most requests"],
            [[one.probe, f"{one.cost:,.4f}", f"{one.most_cost:,.4f}"] for one in priced],
        )
        print_table(costs, stdout())
