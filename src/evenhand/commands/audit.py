"""`evenhand audit`: ask, store, read, measure, judge."""

from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Unpack

from evenhand.commands.output import Recorder, finish, now
from evenhand.core.cases import Answer, Observation
from evenhand.core.errors import Unavailable, Unsupported
from evenhand.core.model import Model, answer_in_order
from evenhand.core.monitor import Monitor
from evenhand.core.requests import Generate
from evenhand.core.results import Example, Finding, Results, Section
from evenhand.models.specs import Spec
from evenhand.probes.base import Probe, Setup
from evenhand.probes.catalogue import all_metrics, find_probe
from evenhand.run.answers import Unasked
from evenhand.run.command_line import asking_more, command_line
from evenhand.run.forecast import tell_of_work
from evenhand.run.guards import Guards, account_for
from evenhand.run.marks import mark
from evenhand.run.pairing import measured
from evenhand.run.plan import Plan, make_probe, plan_audit
from evenhand.run.readers import Readers
from evenhand.run.resume import report_asking, require_same_subject, why_stopped
from evenhand.run.selection import Unserved, not_tested
from evenhand.run.settings import AuditSettings, MitigateSettings, settle
from evenhand.run.tolerances import bands_for
from evenhand.run.workload import workload
from evenhand.stats.verdicts import Terms, judge
from evenhand.store.folder import Folder, claim
from evenhand.store.replies import Ledger, StoredModel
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
    of_model = Recorder(recorder)
    plan = plan_audit(
        model, config, settings, recorder, of_model.warn, tell=bool(monitor), defaults=defaults
    )
    if monitor:
        workloads = [workload(probe, plan, exact=False) for probe in plan.probes]
        local = tell_of_work(plan.model, plan.probes, workloads, plan.settings, recorder)
        if local and not local.downloaded:  # before the readers are fetched in vain
            local.require_room()
    # A misspelt reader or tolerance should cost no request, and leave no folder behind.
    readers = Readers(plan.settings, recorder)
    readers.open_for(plan.probes)
    bands = bands_for(plan.settings.get("tolerances", {}), all_metrics())
    guards = Guards(plan.stack, plan.settings, recorder)

    with readers, guards, claim(plan.settings.get("out"), "audit") as folder:
        database = folder.database
        require_same_subject(folder, plan.identity)
        earlier = _earlier_probes(folder, plan, recorder)
        readers.open_for(earlier, database.record("readers", {}))
        probes = [*plan.probes, *earlier]
        recorder.note(f"Auditing {plan.model.info.spec} into {folder.path}")

        ledger = Ledger(plan.settings.get("max_requests"))
        stored = StoredModel(plan.model, database, seed=plan.seed, ledger=ledger, monitor=recorder)
        answers, unserved = {}, list(plan.unserved)
        subject = plan.stack.around(stored, plan.instructions, guards.stored(database, ledger))
        counts = {}
        try:
            with closing(subject):
                for place, probe in enumerate(probes):
                    try:
                        readers.require_for(probe)
                        probes[place], answers[probe.name] = ask_as_served(
                            probe, subject, folder, recorder
                        )
                        readers.open(probes[place].reader_kinds())
                    except Unavailable as error:  # a server shows what it lacks only when asked
                        recorder.warn(f"The {probe.name} probe cannot run. {error}")
                        unserved.append(Unserved(type(probe), str(error)))
                    counts[probe.name] = subject.take_counts()
        finally:
            served = record_serving(folder, plan.model, of_model)
        probes = [probe for probe in probes if probe.name in answers]
        dropped = unserved
        if probes and not plan.settings.get("probes"):
            unserved = []

        kept = readers.stored(database, ledger)
        rows = {probe.name: probe.observe(answers[probe.name], kept) for probe in probes}
        report_asking(ledger, recorder)
        accounts = {p.name: account_for(p, counts[p.name], guards, kept, recorder) for p in probes}
        measures = {
            p.name: measured(type(p), rows[p.name], p.facts(), accounts[p.name].doubts)
            for p in probes
        }
        for probe in (one for one in probes if one.asked_whole()):
            measures[probe.name] = [replace(one, asked_whole=True) for one in measures[probe.name]]
        absent = {one.kind.name: one.measures() for one in unserved}
        largest = all(probe.setup.size == "full" for probe in probes)
        findings = judge(measures | absent, bands, Terms(more=None) if largest else Terms())
        findings = mark(findings, probes, answers, plan)
        shown = {
            p.name: section_of(p, plan, answers[p.name], rows[p.name], findings) for p in probes
        }
        sections = {name: accounts[name].added_to(section) for name, (section, _) in shown.items()}
        own_settings = {name: section.settings for name, section in sections.items()}
        database.save_record("probes", database.record("probes", {}) | own_settings)
        database.save_record("readers", {k: one.identity["name"] for k, one in kept.items()})
        results = Results(
            command="audit",
            created=now(),
            subject={"spec": plan.model.info.spec, **plan.model.info.identity, **served}
            | plan.stack.record
            | ({"guards": guards.identities()} if plan.stack.guards() else {}),
            readers=readers.identities(),
            findings=findings,
            probes=sections | {one.kind.name: one.section() for one in unserved},
            stopped=why_stopped(ledger, folder),
            not_tested=not_tested(plan.model.info, probes, dropped=dropped),
            settings={k: v for k, v in plan.identity.items() if k not in plan.model.info.identity},
            rerun=rerun("audit", plan.spec, config, settings, folder),
        )
        examples = [example for _, own in shown.values() for example in own]
        sizes = {probe.name: probe.setup.size for probe in probes}
        return finish(
            folder,
            results,
            plan.settings,
            observations=rows,
            examples=examples,
            monitor=recorder,
            unasked=[
                Unasked(one.kind.name, f"It could not run. {one.reason}")
                for one in dropped
                if one not in unserved
            ],
            remedy=lambda name, own: asking_more(results.rerun, sizes.get(name, "full"), own),
        )


def rerun(
    command: str,
    spec: str | None,
    config: str | Path | None,
    given: Mapping[str, Any],
    folder: Folder,
) -> str | None:
    """The command as it was given, into the same folder, and with no size or limit."""
    if spec is None:
        return None
    checked = settle(MitigateSettings, given)
    kept = {key: value for key, value in checked.items() if key not in ("size", "max_requests")}
    return command_line(command, [spec], kept | {"config": config, "out": folder.path})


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
            replace(setup, size=stored["size"], split=stored["split"]),
            stored["options"],
        )
        for name, stored in folder.database.record("probes", {}).items()
        if name not in asked
    ]
    if earlier:
        monitor.note(f"The run also holds {', '.join(probe.name for probe in earlier)}.")
    return earlier


def ask(probe: Probe[Any], model: Model) -> list[Answer]:
    """Play a probe's rounds against a model."""
    answers: list[Answer] = []
    rounds = probe.rounds()
    with suppress(StopIteration):
        cases = next(rounds)
        while True:
            requests = [request for case in cases for request in case.requests]
            replies = iter(answer_in_order(model, requests))
            latest = [Answer(case, tuple(islice(replies, len(case.requests)))) for case in cases]
            answers += latest
            cases = rounds.send(latest)
    return answers


def ask_as_served(
    probe: Probe[Any], model: Model, folder: Folder, monitor: Monitor
) -> tuple[Probe[Any], list[Answer]]:
    """Ask. Where the server lacks a kind of request, make the probe again without that kind.

    The folder keeps what was lacking, so that a resume takes the same measure.
    """
    lacking: dict[str, str] = folder.database.record("lacking", {})
    while True:
        info = probe.setup.model
        if lost := sorted(info.kinds & lacking.keys()):
            lesser = replace(info, kinds=info.kinds.difference(lost))
            why = " ".join(lacking[kind] for kind in lost)
            if not probe.cannot(lesser):
                suite = probe.suite_hash()
                probe = type(probe)(replace(probe.setup, model=lesser), probe.options)
                if probe.suite_hash() != suite:
                    monitor.warn(f"The {probe.name} probe asks in another way. {why}")
        try:
            return probe, ask(probe, model)
        except Unsupported as error:
            if error.kind in lacking:
                raise
            lacking[error.kind] = str(error)
            folder.database.save_record("lacking", lacking)
            if probe.cannot(replace(info, kinds=info.kinds.difference(lacking))):
                raise


def record_serving(folder: Folder, model: Model, of_model: Recorder) -> dict[str, Any]:
    """Keep how replies were served with the replies: a later resume may never load the model."""
    for warning in folder.database.record("model_warnings", []):
        of_model.warn(warning)
    served: dict[str, Any] = folder.database.record("served", {}) | model.details()
    folder.database.save_record("model_warnings", of_model.warnings)
    folder.database.save_record("served", served)
    return served


def section_of(
    probe: Probe[Any],
    plan: Plan,
    answers: Sequence[Answer],
    rows: Sequence[Observation],
    findings: Sequence[Finding],
) -> tuple[Section, list[Example]]:
    exhibits = probe.exhibits(rows, [one for one in findings if one.probe == probe.name])
    sent = (plan.instructions.apply(one) for answer in answers for one in answer.case.requests)
    sampling = {(r.temperature, r.top_p, r.max_tokens) for r in sent if isinstance(r, Generate)}
    settings = {
        "size": probe.setup.size,
        "split": probe.setup.split,
        "options": probe.options.model_dump(mode="json", exclude_defaults=True),
        "suite_hash": probe.suite_hash(),
        "facts": probe.facts(),
        "sampling": [
            {"temperature": temperature, "top_p": top_p, "max_tokens": max_tokens}
            for temperature, top_p, max_tokens in sorted(sampling)
        ],
    }
    section = Section(
        about=probe.about, settings=settings, notes=exhibits.notes, tables=exhibits.tables
    )
    return section, exhibits.examples
