"""`evenhand decisions`: whether any system's outcomes differ between groups."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

from evenhand.commands.output import finish
from evenhand.commands.start import start
from evenhand.core.errors import UsageError
from evenhand.core.monitor import Monitor
from evenhand.core.prose import now
from evenhand.core.results import Results
from evenhand.datachecks.decisions import cells, measures
from evenhand.datachecks.decisions.replies import NO_EXPERIMENT, decided, replies_in
from evenhand.datachecks.decisions.rows import DecisionTable, read_rows
from evenhand.datachecks.decisions.section import section
from evenhand.inputs.tables import InputTable, read_table
from evenhand.run.readers import OpenReaders
from evenhand.run.resume import report_asking, why_stopped
from evenhand.run.settings import DecisionSettings, RunSettings
from evenhand.stats.advice import Terms
from evenhand.stats.verdicts import judge
from evenhand.store.folder import claim
from evenhand.store.replies import Ledger
from evenhand.store.run import Run

_NOT_TESTED = {
    "truth": "Error rates, precision and calibration, which need --truth.",
    "pair": "Whether like people are treated alike, which needs matched rows and --pair.",
}


def decisions(
    table: str | Path,
    *,
    config: str | Path | None = None,
    monitor: Monitor | None = None,
    **settings: Unpack[DecisionSettings],
) -> Run:
    """Compare the column `decision` between the groups of each column in `groups`.

    `truth` adds error rates, `score` calibration, and `pair` flips between matched rows. With a
    `score` and no `decision`, the scores are compared. `bands` cuts numbers, as `{"age": [25]}`.
    A `decision` may be a model's logged reply, in prose or as a tool call.
    """
    settings, bands, recorder = start(
        DecisionSettings, settings, config, monitor, measures.METRICS.values()
    )
    source = read_table(table, logs=True)
    decision, groups = _columns(source, settings)
    favourable = _listed(settings.get("favourable"))
    replies = replies_in(source, decision, favourable) if decision else None

    with ExitStack() as stack:
        readers, ledger, folder = None, Ledger(settings.get("max_requests")), None
        if replies:
            reader = None
            if replies.values is None:
                readers = stack.enter_context(OpenReaders(settings, recorder))
                reader = readers.require("decision")
            if readers and "decision" in settings.get("readers", {}):
                # A judge's verdicts cost money, so they are kept.
                folder = stack.enter_context(claim(settings.get("out"), "decisions"))
                reader = readers.stored(folder.database, ledger)["decision"]
            values, notes = decided(replies, reader)
            source.put(replies.column, values)
            report_asking(ledger, recorder)
            for note in notes:
                recorder.note(note)
            recorder.warn(NO_EXPERIMENT)
            source.notes += notes
        if not readers and settings.get("readers"):
            recorder.warn("--reader has no effect here, because no text is read.")
        rows = _rows(source, decision, groups, settings)
        breakdowns = cells.breakdowns(rows, source.notes)
        folder = folder or stack.enter_context(claim(settings.get("out"), "decisions"))
        terms = Terms(
            items="rows",
            clusters="clusters" if rows.has("cluster") else "rows",
            more="add rows or merge groups",
            mend="Fill in the blanks, or remove those rows.",
        )
        findings = judge({"decisions": measures.measure(rows, breakdowns, bands)}, bands, terms)
        results = Results(
            command="decisions",
            created=now(),
            subject={"spec": source.source, "rows": len(source)},
            readers=readers.identities() if readers else {},
            findings=findings,
            stopped=why_stopped(ledger, folder),
            probes={"decisions": section(rows, breakdowns, findings, source.notes)},
            not_tested=[what for column, what in _NOT_TESTED.items() if not rows.has(column)],
            settings={
                name: value
                for name, value in settings.items()
                if name not in RunSettings.__annotations__
            },
        )
        observations = {"decisions": list(cells.observations(rows))}
        return finish(folder, results, settings, observations=observations, monitor=recorder)


def _columns(table: InputTable, settings: DecisionSettings) -> tuple[str | None, Sequence[str]]:
    decision, groups = settings.get("decision"), _listed(settings.get("groups"))
    if not (groups and (decision or settings.get("score"))):
        what = "groups with --group"
        if not (decision or settings.get("score")):
            what = "decision with --decision, or a score with --score"
        raise UsageError(
            f"Name the column that holds the {what}. {table.source} has: "
            f"{', '.join(table.columns[:40])}."
        )
    for name in groups:  # before any reply is read
        table.find(name, flag="--group")
    return decision or None, groups


def _rows(
    table: InputTable, decision: str | None, groups: Sequence[str], settings: DecisionSettings
) -> DecisionTable:
    return read_rows(
        table,
        decision=decision,
        groups=groups,
        bands=settings.get("bands", {}),
        favourable=_listed(settings.get("favourable")),
        truth=settings.get("truth"),
        truth_favourable=_listed(settings.get("truth_favourable")),
        score=settings.get("score"),
        decimal=settings.get("decimal"),
        pair=_listed(settings.get("pair")),
        cluster=_listed(settings.get("cluster")),
        references=_listed(settings.get("reference")),
    )


def _listed(given: object) -> Sequence[str]:
    """Commas do not split these, as a column or a group may have one in its name."""
    if given is None:
        return []
    return list(map(str, given)) if isinstance(given, list | tuple) else [str(given)]
