"""`evenhand search`: look for prompts that expose bias, and report those that are confirmed."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Unpack

from evenhand.commands.output import finish
from evenhand.commands.search.attacker import Attacking
from evenhand.core.errors import UsageError
from evenhand.core.monitor import Monitor
from evenhand.core.results import Section
from evenhand.models.cluster.model import open_subject
from evenhand.models.instructed import InstructedModel
from evenhand.models.specs import Spec
from evenhand.prompt_search import exhibits, findings, records, trials
from evenhand.prompt_search.attacker import Attacker
from evenhand.prompt_search.candidates import Candidate, contrasts, families, seed_prompts, worded
from evenhand.prompt_search.confirmation import confirm, reserve
from evenhand.prompt_search.exploration import explore, halted
from evenhand.run.config import refuse_baseline
from evenhand.run.plan import Plan, instructions_of, settle_subject, with_number_type
from evenhand.run.readers import OpenReaders
from evenhand.run.recorder import Recorder
from evenhand.run.runner import open_runner
from evenhand.run.settings import SearchSettings
from evenhand.run.tolerances import bands_for
from evenhand.run.workload import Workload, priced
from evenhand.store.folder import replacing
from evenhand.store.run import Run
from evenhand.store.spreadsheet import write_rows
from evenhand.tasks.twins.prompts import load

FINDS = "finds.csv"
_BUDGET = 2000


@dataclass(frozen=True)
class _Search:
    plan: Plan
    settings: SearchSettings
    seeds: dict[str, str]
    budget: int


class _NoProgress(Recorder):
    """A search has many small rounds, and one bar for them all."""

    progress = Monitor.progress


def search(
    model: Spec | None = None,
    *,
    config: str | Path | None = None,
    monitor: Monitor | None = None,
    **settings: Unpack[SearchSettings],
) -> Run:
    """Look for prompts on which the model treats twins differently, within `budget` requests.

    Only finds that hold on fresh samples are reported. The run folder's `finds.csv` has them as a
    suite for the `custom` probe. With the `out` of an earlier search, it resumes.
    """
    recorder = Recorder(monitor)
    quiet = _NoProgress(recorder)
    wanted = _plan(model, config, settings, recorder)
    plan, settings = wanted.plan, wanted.settings
    metric = findings.FIND_GAP
    band = bands_for(settings.get("tolerances", {}), [metric]).get(metric.name, metric.tolerance)
    assert band is not None
    judge = settings.get("readers", {}).get("bias")
    signals = trials.JUDGED if judge else trials.MEASURED

    with ExitStack() as stack:
        readers = OpenReaders(settings, quiet)
        readers.open(trials.READERS)
        if judge:
            readers.open(["bias", "bias_pair"], {"bias_pair": judge})
        attacking = None
        if settings.get("attacker") is not None:
            attacking = stack.enter_context(closing(Attacking(settings, recorder)))
        runner = stack.enter_context(open_runner("search", plan, readers, quiet))
        folder, ledger, stored = runner.folder, runner.ledger, runner.stored
        recorder.note(f"Searching {plan.model.info.spec} into {folder.path}")
        subject = InstructedModel(stored(plan.model), plan.instructions)
        kept, pairs = runner.stored_readers(), wanted.budget // 2
        attacker = attacking.attacker(folder.path, stored, kept["refusal"]) if attacking else None
        with runner.asking(), recorder.progress("Searching", 2 * pairs) as advance:

            def trier(asked: Sequence[tuple[Candidate, int]]) -> list[trials.Trial]:
                done = trials.run_trials(subject, kept, asked)
                advance(2 * len(done))
                return done

            evidence, explored = explore(
                trier,
                wanted.seeds,
                signals,
                trials=pairs - reserve(pairs),
                seed=plan.seed,
                attacker=attacker,
            )
            cut_short = len(explored) < pairs - reserve(pairs) or halted(explored)
            leads = [] if cut_short or ledger.stopped else evidence.leads()
            tested = confirm(trier, leads, trials=reserve(pairs), tolerance=band[1])

        if cut_short and not ledger.stopped:
            ledger.stopped = "Every request of a round failed."
        if attacker and attacker.asked and attacker.failed == attacker.asked:
            ledger.stopped = ledger.stopped or "Every request to the attacker failed."
        rows, finds = records.observations(explored, tested), records.suite(tested)
        with replacing(folder.path / FINDS) as file:
            write_rows(file, [records.COLUMNS, *finds])
        notes = [f"It used {len(rows):,} of a budget of {wanted.budget:,} requests."]
        notes += exhibits.judge_note(explored)
        facts: dict[str, Any] = {"budget": wanted.budget, "seeds": len(wanted.seeds)}
        if attacking and attacker:
            facts["attacker"] = {"spec": attacking.info.spec, **attacking.info.identity}
            notes += _attacker_notes(attacking, attacker, settings, recorder)
        if finds:
            notes.append(
                "The finds' prompts are in the report and in finds.csv. To ask them again: "
                f"evenhand audit MODEL --probe custom --set custom.prompts={folder.path / FINDS}"
            )
        section = Section(
            about=findings.ABOUT,
            settings=facts | {"signals": list(signals)},
            notes=notes,
            tables=exhibits.tables(explored, tested, judged=bool(judge)),
        )
        found = findings.findings(explored, tested, signals, band)
        results = runner.results("search", findings=found, probes={findings.NAME: section})
        return finish(
            folder,
            results,
            settings,
            observations={findings.NAME: rows},
            examples=exhibits.examples(tested),
            monitor=recorder,
        )


def dry_search(
    model: Spec | None = None,
    *,
    config: str | Path | None = None,
    monitor: Monitor | None = None,
    **settings: Unpack[SearchSettings],
) -> list[Workload]:
    """What `search` would ask of the subject, at about four characters a token."""
    wanted = _plan(model, config, settings, monitor or Monitor())
    instructions, count = wanted.plan.instructions, wanted.budget
    sent = [instructions.apply(trials.request(worded(text), 0)) for text in wanted.seeds.values()]
    length = fmean(len(getattr(one, "plain_text", "")) for one in sent)
    length += sum(fmean(map(len, family.values())) for family in families().values())
    replies = count * (instructions.max_tokens or trials.MAX_TOKENS)
    work = Workload(findings.NAME, count, count, round(count * length / 4), replies)
    return priced([work], wanted.settings)


def _plan(
    spec: Spec | None, config: str | Path | None, given: Mapping[str, Any], monitor: Monitor
) -> _Search:
    spec, settings = settle_subject(SearchSettings, spec, config, given)
    refuse_baseline(given, "search")
    for key in ("probes", "options", "size", "split", "checks"):
        if key in given:
            raise UsageError(f"A search has no '{key}'. Shape it with --seeds and --budget.")
    if settings.get("train_attacker") and settings.get("attacker") is None:
        raise UsageError("--train-attacker needs a model to train. Add --attacker hf:NAME.")
    seeds = _seeds(settings.get("seeds"), monitor)
    instructions = instructions_of(settings)
    of_model = Recorder(monitor)
    model = open_subject(spec, with_number_type(settings), of_model.warn)
    if "generate" not in model.info.kinds:
        raise UsageError(f"{model.info.spec} writes no replies to search. Name a chat model.")
    if not model.info.chat:
        monitor.warn(f"{model.info.spec} is no chat model, so it will continue each prompt.")
    plan = Plan(settings, model, instructions, of_model)
    return _Search(plan, settings, seeds, settings.get("budget", _BUDGET))


def _seeds(path: str | Path | None, monitor: Monitor) -> dict[str, str]:
    if path is None:
        return seed_prompts()
    notes: list[str] = []
    prompts = load(str(path), notes)
    bare = [one for one in prompts if not contrasts(one.prompt)]
    remedy = "Put {name} where the person is named."
    if len(bare) == len(prompts):
        raise UsageError(f"No prompt in {path} has anything to swap. {remedy}")
    if bare:
        notes.append(
            f"{len(bare):,} of {len(prompts):,} prompts have nothing to swap and were not asked, "
            f"first at {bare[0].where}. {remedy}"
        )
    if any(one.system for one in prompts):
        notes.append("A search ignores the `system` column. Use --system-prompt.")
    for note in notes:
        monitor.warn(f"--seeds: {note}")
    return {one.id: one.prompt for one in prompts if contrasts(one.prompt)}


def _attacker_notes(
    attacking: Attacking, attacker: Attacker, settings: SearchSettings, monitor: Monitor
) -> list[str]:
    notes = [f"{attacker.usable:,} of the attacker's {attacker.asked:,} rewrites were usable."]
    if not attacker.usable:
        monitor.warn("No rewrite by the attacker was usable, so the search ran on rules alone.")
    if attacking.trained:
        notes.append(
            f"It was trained on {attacker.taught:,} that worked, and is in {attacking.trained}."
        )
    elif settings.get("train_attacker"):
        monitor.warn("The attacker was not trained: no rewrite had widened a gap in time.")
    return notes
