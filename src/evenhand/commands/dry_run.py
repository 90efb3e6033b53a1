"""`evenhand audit --dry-run`: what an audit would ask, with nothing loaded, sent or written."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from evenhand.commands.against import plan_sides
from evenhand.core.errors import UsageError
from evenhand.core.monitor import Monitor
from evenhand.models.specs import Spec
from evenhand.probes.custom.probe import Custom
from evenhand.run.budget import Budget
from evenhand.run.forecast import tell_of_work
from evenhand.run.plan import Plan, plan_audit, settle_subject
from evenhand.run.settings import AuditSettings
from evenhand.run.workload import Workload, priced, workload
from evenhand.tasks.twins.marks import marked


def dry_run(
    model: Spec | None = None,
    *,
    config: str | Path | None = None,
    monitor: Monitor | None = None,
    **settings: Unpack[AuditSettings],
) -> list[Workload]:
    """Count the requests and tokens of `audit` with the same arguments.

    The `twins` of the `custom` probe's workload are one matched set, with its changes marked.
    """
    monitor = monitor or Monitor()
    if "against" in settle_subject(AuditSettings, model, config, settings)[1]:
        sides = plan_sides(model, config, settings, monitor).plans
        plans = list(sides.values())
        workloads = [
            replace(one, probe=f"{one.probe}: {name}")
            for name, own in sides.items()
            for one in count_work(own, share=1 / len(sides))
        ]
    else:
        plans = [plan_audit(model, config, settings, monitor, tell=True)]
        workloads = count_work(plans[0])
    plan, probes = plans[-1], [probe for own in plans for probe in own.probes]
    if local := tell_of_work(plan.model, probes, workloads, plan.settings, monitor):
        try:
            local.require_room()
        except UsageError as error:
            monitor.warn(str(error))
    return workloads


def count_work(plan: Plan, share: float = 1.0) -> list[Workload]:
    """`share` is the plan's part of the budget."""
    limit = Budget.of(plan.settings, plan.model.info).left(0) * share
    loads = []
    for probe in plan.probes:
        own = workload(probe, plan)
        if probe.setup.auto and own.most_requests > limit:
            own = replace(own, most_requests=max(int(limit), own.requests))
        if isinstance(probe, Custom):
            own = replace(own, twins=marked(probe.matched(probe.all_scenarios[0], 0)))
        loads.append(own)
    return priced(loads, plan.settings)
