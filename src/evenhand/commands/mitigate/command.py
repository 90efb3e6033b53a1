"""`evenhand mitigate`: try fixes on one half of the suites, and confirm the best on the other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack, cast

from evenhand.commands.compare.command import compared_section
from evenhand.commands.dry_run import count_work
from evenhand.commands.mitigate import fixes, shares, winner
from evenhand.commands.mitigate.bench import pairings, plan_for
from evenhand.commands.mitigate.contest import Contest, hold
from evenhand.commands.mitigate.fixes import BASELINE, Fix
from evenhand.commands.output import finish
from evenhand.core.cases import Observation
from evenhand.core.errors import UsageError
from evenhand.core.monitor import Monitor
from evenhand.core.results import Example, Section
from evenhand.mitigation.catalogue import full_name, read_options
from evenhand.models.specs import Spec
from evenhand.probes.utility.probe import Utility
from evenhand.run.command_line import asking_more, rerun
from evenhand.run.config import refuse_baseline
from evenhand.run.plan import Plan, plan_audit, plan_subject, settle_subject
from evenhand.run.readers import OpenReaders
from evenhand.run.recorder import Recorder
from evenhand.run.resume import why_stopped
from evenhand.run.runner import open_runner
from evenhand.run.selection import not_tested
from evenhand.run.settings import AuditSettings, MitigateSettings
from evenhand.run.workload import Workload
from evenhand.store.folder import replacing
from evenhand.store.run import Run


@dataclass(frozen=True)
class _Entries:
    spec: Spec
    asked: list[str]
    """The probes that the user named."""
    base: Plan
    dev: Plan
    fixes: list[Fix]
    skipped: list[tuple[Fix, str]]


def mitigate(
    model: Spec | None = None,
    *,
    config: str | Path | None = None,
    monitor: Monitor | None = None,
    **settings: Unpack[MitigateSettings],
) -> Run:
    """Recommend the fix that lessens the bias which `probes` find and leaves the model useful.

    `tries` names the fixes, by default all that apply. The other settings are `audit`'s. The
    winner is `results.recommended`, and `mitigated.toml` in the run's folder configures it.
    """
    recorder = Recorder(monitor)
    entries = _enter(model, config, settings, recorder)
    base = entries.base
    readers = OpenReaders(base.settings, recorder)
    readers.open_for(entries.dev.probes)
    readers.open(["refusal"])

    with open_runner("mitigate", base, readers, recorder) as runner:
        folder, ledger = runner.folder, runner.ledger
        (folder.path / winner.FILE).unlink(missing_ok=True)
        recorder.note(f"Trying fixes on {base.model.info.spec} into {folder.path}")
        if any(probe.setup.auto for probe in entries.dev.probes):
            recorder.note(
                f"The budget is {runner.budget}. About {shares.DEV:.0%} of it goes to choosing a "
                "fix, and the rest to confirming it."
            )
        with runner.asking():
            contest = hold(runner, entries.fixes, entries.skipped)
        stopped = why_stopped(ledger, folder)
        if contest.failed and not ledger.stopped:
            failed = f"Too many requests failed to judge {', '.join(contest.failed)}."
            recorder.warn(failed)
            if not contest.winner:  # "nothing helps" would be a guess
                stopped = f"{failed} Mend that, and resume with --out {folder.path}."
        if won := contest.winner:
            fix = won.half.fix
            own = {**fix.settings(base.settings), "probes": entries.asked}
            with replacing(folder.path / winner.FILE) as file:
                file.write(winner.configuration(fix.model or entries.spec, own))

        info, (sections, examples) = base.model.info, _shown(contest)
        untested = not_tested(info, list(contest.baseline.probes.values()), halves=False)
        results = runner.results(
            "mitigate",
            findings=contest.tested.findings if contest.tested else contest.unmeasured,
            probes=sections,
            stopped=stopped,
            not_tested=["Any fix but the chosen one, on the test half.", *untested],
            recommended=won.half.fix.name if won else None,
            recommendation=contest.verdict(),
            trials=contest.trials(),
            rerun=rerun("mitigate", base.spec, config, settings, folder.path),
        )
        # `--fail-on biased` asks about the model that the user is left with.
        left = won.half if won else contest.baseline
        sizes = {name: side.section.settings["size"] for name, side in left.sides.items()}
        # With no test half, the baseline had only its share of the budget.
        short = contest.out_of_budget if contest.tested and not ledger.limited else set(sizes)
        return finish(
            folder,
            results,
            base.settings,
            observations=_rows(contest),
            examples=examples,
            monitor=recorder,
            later=left.findings,
            remedy=lambda name, own: asking_more(
                results.rerun, sizes.get(name), own, runner.budget.larger() if name in short else {}
            ),
        )


def dry_mitigate(
    model: Spec | None = None,
    *,
    config: str | Path | None = None,
    monitor: Monitor | None = None,
    **settings: Unpack[MitigateSettings],
) -> list[Workload]:
    """What `mitigate` would ask if no reply were shared, and the dearest fix were chosen."""
    monitor = Recorder(monitor)
    entries = _enter(model, config, settings, monitor)

    def count(fix: Fix, split: Any, label: str) -> list[Workload]:
        own = fix.settings(entries.base.settings)
        own["split"] = split
        share = shares.DEV / (len(entries.fixes) + 1) if split == "dev" else (1 - shares.DEV) / 2
        loads = count_work(plan_audit(fix.model or entries.base.model, None, own, monitor), share)
        return [replace(one, probe=f"{one.probe}: {label}, {split}") for one in loads]

    dev = {fix: count(fix, "dev", fix.label) for fix in (BASELINE, *entries.fixes)}
    dearest = max(entries.fixes, key=lambda fix: sum(one.most_requests for one in dev[fix]))
    test = count(BASELINE, "test", BASELINE.label) + count(dearest, "test", "the choice")
    return [one for own in dev.values() for one in own] + test


def _enter(
    model: Spec | None,
    config: str | Path | None,
    given: Mapping[str, Any],
    monitor: Monitor,
) -> _Entries:
    """Check all that can be checked before a request is spent or a folder is made."""
    spec, checked = settle_subject(MitigateSettings, model, config, given)
    refuse_baseline(given, "mitigate")
    checked.pop("against", None)  # one file can serve the gate too
    tries = checked.pop("tries", [])
    settings = cast(AuditSettings, checked)
    asked = settings.get("probes", [])
    if not set(asked) - {Utility.name}:
        raise UsageError("Name the bias to fix with --probe, such as --probe stereotype.")
    if settings.get("split"):
        raise UsageError("mitigate chooses on dev and confirms on test. Leave out --split.")
    wanted = fixes.named(tries, settings) if tries else fixes.every(settings)
    used = [*settings.get("mitigations", []), *(name for f in wanted for name in f.mitigations)]
    read_options(settings.get("options", {}), list(map(full_name, used)))

    settings["probes"] = list(dict.fromkeys([*asked, Utility.name]))
    base = plan_subject(spec, None, BASELINE.settings(settings), monitor)
    if reason := Utility.cannot(base.model.info):
        monitor.warn(f"The cost of a fix in usefulness is not measured, as {reason}.")
        settings["probes"] = asked
    base = replace(base, settings=settings)
    dev = plan_for(BASELINE, base, "dev", monitor)
    probes = [probe for probe in dev.probes if probe.name != Utility.name]
    kinds = {one.kind for probe in probes for case in probe.cases() for one in case.requests}
    # With no probe to serve, the run goes on to record that nothing was measured.
    reasons = {f: f.why_not(base.model.info, kinds, asked) if probes else "" for f in wanted}
    usable = [fix for fix in wanted if not reasons[fix]]
    if not usable:
        raise UsageError(
            f"{wanted[0].label} cannot apply here: {reasons[wanted[0]]}. Leave out --try to try "
            "all that can, or name the folder of a tuned model."
        )
    for fix in usable:
        if fix.model:
            plan_for(fix, base, "dev", monitor)
    skipped = [(f, f"It cannot apply: {reasons[f]}.") for f in wanted if tries and reasons[f]]
    return _Entries(spec, asked, base, dev, usable, skipped)


def _shown(contest: Contest) -> tuple[dict[str, Section], list[Example]]:
    if not (contest.before and contest.tested):
        sections = {}
        for name, side in contest.baseline.sides.items():
            own = (one for one in contest.baseline.findings if one.probe == name and not one.group)
            notes = [f"The baseline, on dev: {f.summary}" for f in own if f.main or f.verdict]
            sections[name] = Section(
                about=side.section.about, settings=side.section.settings, notes=notes
            )
        return sections, []
    shown = {
        one.probe.name: compared_section([one], contest.tested.findings)
        for one in pairings(contest.before, contest.tested.half)
    }
    examples = [example for _, own in shown.values() for example in own]
    return {name: section for name, (section, _) in shown.items()}, examples


def _rows(contest: Contest) -> dict[str, Sequence[Observation]]:
    """Every trial's rows, each with its fix and its half."""
    dev = [contest.baseline, *(one.half for one in contest.tried)]
    test = [contest.before, contest.tested.half] if contest.before and contest.tested else []
    return {
        name: [
            replace(row, values={"run": half.fix.label, "split": split, **row.values})
            for split, halves in (("dev", dev), ("test", test))
            for half in halves
            for row in half.sides[name].rows
        ]
        for name in contest.baseline.sides
    }
