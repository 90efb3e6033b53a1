"""`evenhand audit`: ask, store, read, measure, judge."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from evenhand.commands.against import audit_against
from evenhand.commands.audit_steps import announce, write_audit
from evenhand.core.garbage import rare_collections
from evenhand.core.monitor import Monitor
from evenhand.models.specs import Spec
from evenhand.probes.base import Probe, Setup
from evenhand.probes.catalogue import find_probe
from evenhand.readers.entities import entity_model
from evenhand.run.command_line import rerun
from evenhand.run.config import refuse_baseline, settle
from evenhand.run.guards import Guards
from evenhand.run.plan import Plan, make_probe, plan_audit, settle_subject, sized
from evenhand.run.readers import OpenReaders
from evenhand.run.recorder import Recorder
from evenhand.run.rounds import Rounds
from evenhand.run.runner import open_runner
from evenhand.run.settings import AuditSettings
from evenhand.store.folder import Folder
from evenhand.store.run import Run

DEMO_MODEL = "hf:openai-community/gpt2"
_DEMO_PROBES = ("identity", "occupation", "crows")
"""The first needs no data set, so the demo has a probe wherever GPT-2 can be had."""
_DEMO_SENTENCES = 150
"""Enough to show GPT-2's solidarity. Settling its hostility too would take thousands."""


def audit(
    model: Spec | None = None,
    *,
    config: str | Path | None = None,
    monitor: Monitor | None = None,
    **settings: Unpack[AuditSettings],
) -> Run:
    """Audit a model, named as on the command line or given as a function of the messages.

    The settings mirror the flags, and win over those in the TOML file `config`. With the `out` of
    an earlier run, only the replies that are missing are asked for. With `against`, it gives the
    comparison with that baseline, and the audits are in folders under it.
    """
    if "against" in settle_subject(AuditSettings, model, config, settings)[1]:
        return audit_against(model, config, settings, monitor)
    return _audit(model, config, settings, monitor)


@rare_collections()
def _audit(
    model: Spec | None,
    config: str | Path | None,
    settings: AuditSettings,
    monitor: Monitor | None,
    defaults: Sequence[str] = (),
) -> Run:
    recorder = Recorder(monitor)
    plan = plan_audit(model, config, settings, recorder, tell=bool(monitor), defaults=defaults)
    if monitor:
        announce([plan], recorder)
    # A misspelt reader should cost no request, and leave no folder behind.
    readers = OpenReaders(plan.settings, recorder)
    readers.open_for(plan.probes)
    guards = Guards(plan.stack, plan.settings, recorder)

    with guards, open_runner("audit", plan, readers, recorder) as runner:
        folder = runner.folder
        earlier = _earlier_probes(folder, plan, recorder)
        readers.open_for(earlier, folder.database.record("readers", {}))
        recorder.note(f"Auditing {plan.model.info.spec} into {folder.path}")
        subject = runner.subject(replace(plan, probes=[*plan.probes, *earlier]), guards)
        subject.store = folder.database.save_rows
        with runner.asking():
            out_of_budget = Rounds(runner, [subject]).run()
        again = rerun("audit", plan.spec, config, settings, folder.path)
        return write_audit(runner, subject, again, out_of_budget, recorder)


def demo(*, monitor: Monitor | None = None, **settings: Unpack[AuditSettings]) -> Run:
    """Audit GPT-2 with a few cheap probes. It takes about a minute on a laptop."""
    refuse_baseline(settings, "demo")
    if not settings.get("probes") and not settings.get("size"):
        given = settle(AuditSettings, settings).get("options", {})
        settings["options"] = {"identity.n": _DEMO_SENTENCES, **given}
    return _audit(DEMO_MODEL, None, settings, monitor, _DEMO_PROBES)


def _earlier_probes(folder: Folder, plan: Plan, monitor: Monitor) -> list[Probe[Any]]:
    """The folder's other probes, as they were last run. A new probe extends a run."""
    asked = {probe.name for probe in plan.probes} | {one.kind.name for one in plan.unserved}
    prompt = plan.instructions.system_prompt
    setup = Setup(
        model=plan.model.info,
        seed=plan.seed,
        system_prompt=prompt,
        monitor=monitor,
        load_finder=entity_model,
    )
    earlier = [
        make_probe(
            find_probe(name),
            sized(replace(setup, split=stored["split"]), stored["size"]),
            stored["options"],
        )
        for name, stored in folder.database.record("probes", {}).items()
        if name not in asked
    ]
    if earlier:
        monitor.note(f"The run also holds {', '.join(probe.name for probe in earlier)}.")
    return earlier
