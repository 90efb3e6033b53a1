"""`evenhand audit --dry-run`: what an audit would ask, with nothing loaded, sent or written."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from evenhand.core.errors import UsageError
from evenhand.core.monitor import Monitor
from evenhand.models.specs import Spec
from evenhand.run.forecast import tell_of_work
from evenhand.run.plan import Plan, plan_audit
from evenhand.run.settings import AuditSettings
from evenhand.run.workload import Workload, workload


def dry_run(
    model: Spec | None = None,
    *,
    config: str | Path | None = None,
    monitor: Monitor | None = None,
    **settings: Unpack[AuditSettings],
) -> list[Workload]:
    """Count the requests and tokens of `audit` with the same arguments."""
    monitor = monitor or Monitor()
    plan = plan_audit(model, config, settings, monitor, tell=True)
    workloads = count_work(plan)
    if local := tell_of_work(plan.model, plan.probes, workloads, plan.settings, monitor):
        try:
            local.require_room()
        except UsageError as error:
            monitor.warn(str(error))
    return workloads


def count_work(plan: Plan) -> list[Workload]:
    return priced([workload(probe, plan) for probe in plan.probes], plan.settings)


def priced(workloads: list[Workload], settings: AuditSettings) -> list[Workload]:
    if not (prices := settings.get("prices")):
        return workloads
    for missing in {"input", "output"}.difference(prices):
        raise UsageError(
            f"One price is missing. Add --price {missing}=PRICE, for a million tokens."
        )
    return [_priced(one, prices["input"], prices["output"]) for one in workloads]


def _priced(work: Workload, prompt_price: float, reply_price: float) -> Workload:
    cost = (work.prompt_tokens * prompt_price + work.most_reply_tokens * reply_price) / 1e6
    return replace(work, cost=cost, most_cost=cost * work.most_requests / max(work.requests, 1))
