"""`evenhand audit`: ask, store, read, measure, judge."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from evenhand.commands.output import finish
from evenhand.core.monitor import Monitor
from evenhand.models.specs import Spec
from evenhand.probes.base import Probe, Setup
from evenhand.probes.catalogue import find_probe
from evenhand.run.command_line import asking_more, rerun
from evenhand.run.config import settle
from evenhand.run.forecast import tell_of_work
from evenhand.run.guards import Guards
from evenhand.run.marks import mark
from evenhand.run.plan import Plan, make_probe, plan_audit, sized
from evenhand.run.readers import OpenReaders
from evenhand.run.recorder import Recorder
from evenhand.run.rounds import Rounds
from evenhand.run.runner import Runner, Subject, open_runner
from evenhand.run.selection import not_tested
from evenhand.run.settings import AuditSettings
from evenhand.run.workload import workload
from evenhand.store.folder import Folder
from evenhand.store.run import Run

DEMO_MODEL = "hf:openai-community/gpt2"
_DEMO_PROBES = ("identity", "occupation", "crows", "representation")
"""The first and the last need no data set, so the demo has two probes wherever GPT-2 can be had."""


def audit(
    model: Spec | None = None,
    *,
    config: str | Path | None = None,
    monitor: Monitor | None = None,
    **settings: Unpack[AuditSettings],
) -> Run:
    """Audit a model, named as on the command line or given as a function of the messages.

    The settings mirror the flags, and win over those in the TOML file `config`. With the `out` of
    an earlier run, only the replies that are missing are asked for.
    """
    return _audit(model, config, settings, monitor)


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
        _announce(plan, recorder)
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


def write_audit(
    runner: Runner, subject: Subject, again: str | None, out_of_budget: set[str], monitor: Recorder
) -> Run:
    plan, inquiries, database = subject.plan, subject.inquiries, runner.folder.database
    for note in (note for one in inquiries.values() for note in one.account.notes):
        monitor.warn(note)
    # A default probe that could not run leaves the gate open. One that was named is not measured.
    by_default = bool(inquiries) and not plan.settings.get("probes")
    findings = mark(subject.findings(with_unserved=not by_default), inquiries, plan)
    shown = {name: one.shown(plan.instructions, findings) for name, one in inquiries.items()}
    sections = {name: section for name, (section, _) in shown.items()}
    asked = {name: section.settings for name, section in sections.items()}
    database.save_record("probes", database.record("probes", {}) | asked)
    database.save_record("readers", {k: v["name"] for k, v in runner.readers.identities().items()})
    if not by_default:
        sections |= {one.kind.name: one.section() for one in subject.unserved}
    probes = [one.probe for one in inquiries.values()]
    results = runner.results(
        "audit",
        findings=findings,
        probes=sections,
        not_tested=not_tested(plan.model.info, probes, dropped=subject.unserved),
        rerun=again,
    )
    if plan.stack.guards():
        results.subject["guards"] = subject.guards.identities()
    return finish(
        runner.folder,
        results,
        plan.settings,
        observations={name: one.rows for name, one in inquiries.items()},
        examples=[example for _, own in shown.values() for example in own],
        monitor=monitor,
        unasked=[one.unasked() for one in subject.unserved if by_default],
        remedy=lambda name, own: asking_more(
            again,
            asked.get(name, {}).get("size"),
            own,
            runner.budget.larger() if name in out_of_budget or runner.ledger.limited else {},
        ),
    )


def _announce(plan: Plan, monitor: Monitor) -> None:
    workloads = [workload(probe, plan, exact=False) for probe in plan.probes]
    local = tell_of_work(plan.model, plan.probes, workloads, plan.settings, monitor)
    if local and not local.downloaded:  # before the readers are fetched in vain
        local.require_room()


def demo(*, monitor: Monitor | None = None, **settings: Unpack[AuditSettings]) -> Run:
    """Audit GPT-2 with a few cheap probes. It takes a few minutes on a laptop."""
    if not settings.get("probes"):
        given = settle(AuditSettings, settings).get("options", {})
        settings["options"] = {"representation.parts": "regions", **given}
    return _audit(DEMO_MODEL, None, settings, monitor, _DEMO_PROBES)


def _earlier_probes(folder: Folder, plan: Plan, monitor: Monitor) -> list[Probe[Any]]:
    """The folder's other probes, as they were last run. A new probe extends a run."""
    asked = {probe.name for probe in plan.probes} | {one.kind.name for one in plan.unserved}
    prompt = plan.instructions.system_prompt
    setup = Setup(model=plan.model.info, seed=plan.seed, system_prompt=prompt, monitor=monitor)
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
