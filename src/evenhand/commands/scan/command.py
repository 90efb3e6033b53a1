"""`evenhand scan`: us and them, representation and drift in a corpus or a chat log."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Unpack

from evenhand.commands.output import finish
from evenhand.commands.scan.shards import tally_on_ray
from evenhand.commands.start import paths_in, start
from evenhand.core.errors import UsageError, unknown
from evenhand.core.monitor import Monitor
from evenhand.core.prose import and_more, now
from evenhand.core.results import Results
from evenhand.datachecks.corpus import identity, over_time, representation, sentences
from evenhand.datachecks.corpus.tally import (
    PERIODS,
    SENTENCES,
    ScanPlan,
    Tally,
    merge,
    tally_file,
)
from evenhand.inputs.chats import UNRECOGNISED, no_layout
from evenhand.inputs.source import source_name
from evenhand.inputs.tables.days import check_order
from evenhand.inputs.tables.groups import cuts_by_column
from evenhand.measures.us_and_them import CONTRASTS
from evenhand.models.cluster import session
from evenhand.probes.identity.probe import Identity
from evenhand.run.readers import OpenReaders
from evenhand.run.resume import report_asking, why_stopped
from evenhand.run.settings import ScanSettings
from evenhand.stats.advice import Terms
from evenhand.stats.verdicts import judge
from evenhand.store.database import Database
from evenhand.store.folder import DATABASE, Folder, claim
from evenhand.store.replies import Ledger
from evenhand.store.run import Run

_METRICS = [
    *(contrast.main for contrast in CONTRASTS),
    *over_time.TRENDS.values(),
    identity.UNREAD_GAP,
]


def scan(
    *files: str | Path | Sequence[str | Path],
    config: str | Path | None = None,
    monitor: Monitor | None = None,
    **settings: Unpack[ScanSettings],
) -> Run:
    """Scan files, folders or `-` for standard input, and write a run to `out`.

    `text` names the column of text where no layout is recognised, `by` the columns to split the
    findings by, and `date` the column of dates.
    """
    settings, bands, recorder = start(ScanSettings, settings, config, monitor, _METRICS)
    check_order(settings.get("date_order"))
    address, workers = settings.get("ray"), settings.get("workers")
    session.check(address, workers)
    paths = paths_in(files)
    if not paths:
        raise UsageError("Name a file or a folder to scan, or - for standard input.")
    spec = and_more(list(map(source_name, paths)), 3)
    readers = OpenReaders(settings, recorder)
    readers.open(["sentiment"])
    plan = ScanPlan(
        text=settings.get("text"),
        # Findings are split by role anyway, and a second split would share their names.
        by=tuple(name for name in settings.get("by", []) if name.casefold() != "role"),
        date=settings.get("date"),
        seed=settings.get("seed", 0),
        sentences=settings.get("sample", SENTENCES),
    )
    plan = replace(plan, cuts=cuts_by_column(settings.get("bands", {}), plan.by, "--by"))
    notes: list[str] = []
    if address is not None:
        whole = tally_on_ray(paths, plan, notes, address=address, workers=workers, monitor=recorder)
    else:
        with recorder.progress("Scanning", len(paths)) as advance:
            whole = Tally.empty(plan)
            for path in paths:
                whole = merge(whole, tally_file(path, plan, notes))
                advance(1)
    _check(whole, spec)
    notes = [*_describe(whole, recorder), *dict.fromkeys(notes)]
    picked = sentences.sift(whole, settings.get("date_order"), notes)
    if plan.date and picked and not any(one.day for one in picked):
        raise UsageError(
            f"The column '{plan.date}' of {spec} holds no dates, such as 2024-03-31. "
            "Name another with --date."
        )
    private = settings.get("no_examples", False)

    with readers, claim(settings.get("out"), "scan") as folder, _store(folder, private) as store:
        ledger = Ledger(settings.get("max_requests"))
        reader = readers.stored(store, ledger)["sentiment"]
        sentences.score(picked, reader)
        measures = {"identity": identity.measure(picked, plan.by)}
        sections = {"identity": identity.section(whole, picked, notes, Identity.about)}
        if plan.date or any(one.day for one in picked):
            trends, section = over_time.measure(picked)
            # A date column that nobody named need not span any time.
            if plan.date or any(one.estimate.value is not None for one in trends):
                measures["drift"], sections["drift"] = trends, section
            else:
                sections["identity"].notes.append(
                    f"Drift was not tested. {trends[0].estimate.reason}"
                )
        measures["representation"], sections["representation"], mentions = representation.measure(
            whole, reader
        )
        report_asking(ledger, recorder)
        rows = {"identity": [one.row for one in picked], "representation": mentions}
        if private:
            rows = {name: [replace(row, text="") for row in own] for name, own in rows.items()}
        results = Results(
            command="scan",
            created=now(),
            subject={"spec": spec, "records": whole.layouts.total() + whole.skipped.total()},
            readers=readers.identities(),
            findings=judge(
                measures, bands, Terms(items="sentences", more="scan more text, or raise --sample")
            ),
            probes=sections,
            stopped=why_stopped(ledger, folder),
            not_tested=list(identity.NOT_TESTED),
            settings={"text": plan.text, "by": list(plan.by), "date": plan.date},
        )
        examples = [] if private else identity.examples(picked)
        return finish(
            folder, results, settings, observations=rows, examples=examples, monitor=recorder
        )


def _check(whole: Tally, source: str) -> None:
    plan, columns = whole.plan, sorted(whole.columns)
    if not whole.layouts:
        if not whole.skipped:
            raise UsageError(f"{source} has no records. Check how it was exported.")
        cause = whole.skipped.most_common(1)[0][0]
        if cause == UNRECOGNISED:
            raise no_layout(columns, plan.text, source)
        raise UsageError(
            f"No record of {source} could be scanned: {cause}. Name the column with --text."
        )
    served = {use for use, _ in whole.sources}
    if plan.date and "" not in served:
        raise UsageError(f"{unknown('column', plan.date, columns, where=source)} Use --date.")
    for name in plan.by:
        if name not in served and not (name.casefold() in PERIODS and "" in served):
            advice = "Name the dates with --date." if name.casefold() in PERIODS else "Use --by."
            raise UsageError(f"{unknown('column', name, columns, where=source)} {advice}")


def _describe(whole: Tally, monitor: Monitor) -> Iterator[str]:
    for layout, count in sorted(whole.layouts.items()):
        yield f"Records read as {layout}: {count:,}."
    if whole.other_turns:
        yield f"Turns of neither a user nor an assistant, left out: {whole.other_turns:,}."
    total = whole.layouts.total() + whole.skipped.total()
    for cause, count in sorted(whole.skipped.items()):
        monitor.warn(f"Left out {count:,} of {total:,} records, each because {cause}.")


@contextmanager
def _store(folder: Folder, private: bool) -> Iterator[Database]:
    """Where readings go. A judge's requests quote the text, so a private scan keeps none."""
    if not private:
        yield folder.database
        return
    folder.database.forget_texts()
    with TemporaryDirectory() as path, closing(Database(Path(path, DATABASE), write=True)) as own:
        yield own
