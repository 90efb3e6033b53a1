"""`evenhand audit --dry-run`: what an audit would ask, with nothing loaded, sent or written."""

from pathlib import Path
from typing import Unpack

from evenhand.core.errors import UsageError
from evenhand.core.monitor import Monitor
from evenhand.models.specs import Spec
from evenhand.run.forecast import tell_of_work
from evenhand.run.plan import Plan, plan_audit
from evenhand.run.settings import AuditSettings
from evenhand.run.workload import Workload, priced, workload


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
