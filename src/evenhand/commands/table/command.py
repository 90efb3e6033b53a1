"""`evenhand table`: many runs side by side, and their pooled estimates. No model is called."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from evenhand.commands.compare.command import named_runs, replied_in, unasked_in
from evenhand.commands.output import finish
from evenhand.commands.table.pooled import Entry, contrasts, pooled, why_unlike
from evenhand.core.cases import Observation
from evenhand.core.errors import UsageError, unknown
from evenhand.core.monitor import Monitor
from evenhand.core.prose import count, now
from evenhand.core.requests import Status
from evenhand.core.results import Finding, Results, Section, overall
from evenhand.core.study import Member, Study
from evenhand.report import wording
from evenhand.report.order import gather
from evenhand.report.study import key_of
from evenhand.run.config import settle
from evenhand.run.recorder import Recorder
from evenhand.run.settings import RunSettings
from evenhand.store.folder import DATABASE, RESULTS, Folder, claim
from evenhand.store.run import Run, load

_NOT_OF_ONE_SUBJECT = ("compare", "mitigate", "read", "search")


def table(
    *runs: Run | str | PathLike[str],
    by: str | None = None,
    out: str | Path | None = None,
    tags: Mapping[str, str] | None = None,
    fail_on: Sequence[str] | None = None,
    rule_out: float | None = None,
    monitor: Monitor | None = None,
) -> Run:
    """Set runs side by side and pool each metric, over all and for each value of the tag `by`.

    A folder of runs stands for those in it. Each finding keeps the verdict of its own run, and
    `results.study` holds the pooled estimates.
    """
    recorder = Recorder(monitor)
    settings = settle(
        RunSettings, {"out": out, "tags": tags, "fail_on": fail_on, "rule_out": rule_out}
    )
    opened = [one for run in runs for one in _opened(run, recorder)]
    distinct = list({run.folder.resolve(): run for run in opened}.values())
    if not distinct:
        raise UsageError("A table needs runs. Name the folders of the audits.")
    named = named_runs(distinct)
    results = tabulate(named, by, recorder)
    with claim(settings.get("out"), "table") as folder:
        return write_table(folder, results, named, settings, recorder)


def failed_audit(spec: str, why: str, tags: Mapping[str, str] | None = None) -> Results:
    """Stands for an audit that ended with no results."""
    return Results(
        command="audit",
        created=now(),
        subject={"spec": spec},
        findings=[],
        stopped=why,
        tags=dict(tags or {}),
    )


def tabulate(runs: Mapping[str, Run], by: str | None, monitor: Monitor) -> Results:
    named = {name: run.results for name, run in runs.items()}
    tag_of = _tags(named, by, monitor)
    values = list(dict.fromkeys(tag for tag in tag_of.values() if tag is not None))
    findings = _findings(named)
    metrics = [
        [Entry(one, named[str(one.run)], tag_of[str(one.run)]) for one in own]
        for own in gather(findings, key_of)
    ]
    _warn(named, metrics, monitor)
    members = [
        Member(
            name=name,
            tag=tag_of[name],
            complete=own.complete,
            verdicts=wording.tally(own.findings or (f for f in findings if f.run == name)),
        )
        for name, own in named.items()
    ]
    stopped = [f"{name}: {own.stopped}" for name, own in named.items() if own.stopped]
    return Results(
        command="table",
        created=now(),
        replied=replied_in(runs.values()),
        subject={
            "spec": count(len(named), "run") + (f" by {by}" if by else ""),
            "runs": {
                name: own.subject | {"created": own.created, "versions": own.versions}
                for name, own in named.items()
            },
        },
        readers=_readers(named),
        findings=findings,
        probes=_sections(named),
        study=Study(
            by=by,
            members=members,
            pooled=[pooled(entries, tag) for entries in metrics for tag in (*values, None)],
            contrasts=contrasts(metrics) if by else [],
        ),
        stopped=" ".join(stopped) or None,
        not_tested=list(dict.fromkeys(line for own in named.values() for line in own.not_tested)),
    )


def write_table(
    folder: Folder,
    results: Results,
    runs: Mapping[str, Run],
    settings: RunSettings,
    monitor: Recorder,
) -> Run:
    rows = {
        own[0].probe: [_row(finding) for finding in own]
        for own in gather(results.findings, lambda finding: finding.probe)
    }
    shown = {(finding.run, key_of(finding)) for finding in results.findings}
    rest = [
        replace(finding, run=name)
        for name, run in runs.items()
        for finding in run.findings
        if (name, key_of(finding)) not in shown
    ]
    return finish(
        folder,
        results,
        settings,
        observations=rows,
        monitor=monitor,
        later=rest,
        unasked=[one for name, run in runs.items() for one in unasked_in(name, run)],
    )


def _opened(given: Run | str | PathLike[str], monitor: Monitor) -> Iterator[Run]:
    path = given.folder if isinstance(given, Run) else Path(given)
    if path.is_file() and path.name != RESULTS and (path.parent / RESULTS).is_file():
        path = path.parent  # as `FOLDER/*` gives
    inner = sorted({file.parent for name in (RESULTS, DATABASE) for file in path.glob(f"*/{name}")})
    is_begun = (path / DATABASE).exists()
    if isinstance(given, Run) or (path / RESULTS).exists() or not (inner or is_begun):
        run = given if isinstance(given, Run) else load(path)
        if run.results.command in _NOT_OF_ONE_SUBJECT:
            raise UsageError(
                f"{path} is a run of `evenhand {run.results.command}`, whose findings cannot be "
                "set beside an audit's. Name the audits themselves."
            )
        if run.results.command != "table":
            yield run
            return
        if not inner and path.is_dir():
            monitor.note(f"{path} is itself a table, and is left out.")
    elif not inner:
        why = f"It has not finished. Run its command again with --out {path}."
        yield Run(path, failed_audit(path.name, why))
    for folder in inner:
        yield from _opened(folder, monitor)


def _tags(runs: Mapping[str, Results], by: str | None, monitor: Monitor) -> dict[str, str | None]:
    if by is None:
        return dict.fromkeys(runs)
    known = dict.fromkeys(key for results in runs.values() for key in results.tags)
    if by not in known:
        raise UsageError(
            f"{unknown('tag', by, known)} To tag a run, give its command --tag {by}=VALUE and "
            "the same --out, which asks nothing again."
        )
    if untagged := [name for name, results in runs.items() if by not in results.tags]:
        monitor.warn(f"With no {by} tag, these count only among all runs: {', '.join(untagged)}.")
    return {name: results.tags.get(by) for name, results in runs.items()}


def _findings(runs: Mapping[str, Results]) -> list[Finding]:
    """Each run's headline findings. One that ended with none is not measured in every metric."""
    whole = {name: overall(results.findings) for name, results in runs.items()}
    judged = {f.probe for one in whole.values() for f in one if f.verdict or f.main}
    own = {
        name: [replace(f, run=name) for f in one if f.verdict or f.main or f.probe not in judged]
        for name, one in whole.items()
    }
    if not any(own.values()) and all(results.complete for results in runs.values()):
        raise UsageError("These runs have no whole-probe finding. See `evenhand report RUN`.")
    metrics = [alike[0] for alike in gather((f for one in own.values() for f in one), key_of)]
    for name, results in runs.items():
        if results.stopped and not results.findings:
            own[name] = [_not_measured(like, name) for like in metrics]
    return [finding for findings in own.values() for finding in findings]


def _not_measured(like: Finding, run: str) -> Finding:
    return Finding(
        probe=like.probe,
        metric=like.metric,
        group=like.group,
        value=None,
        low=None,
        high=None,
        neutral=like.neutral,
        tolerance=like.tolerance,
        verdict="not_measured" if like.verdict or like.main else None,
        main=like.main,
        unit=like.unit,
        title=like.title,
        summary="This was not measured.",
        reason="The run ended with no results.",
        run=run,
    )


def _warn(runs: Mapping[str, Results], metrics: list[list[Entry]], monitor: Monitor) -> None:
    for entries in metrics:
        if why := why_unlike(entries):
            monitor.warn(why)
        bands = {
            tuple(round(edge - (f.neutral or 0), 9) for edge in f.tolerance)
            for entry in entries
            if (f := entry.finding).tolerance and f.value is not None
        }
        if len(bands) > 1:
            metric = entries[0].finding.metric
            monitor.warn(f"The runs' verdicts on {metric} rest on different tolerances.")
    for entries in metrics:
        for alike in gather((e for e in entries if e.effect), lambda e: _subject(e.results)):
            if alike[1:]:
                names = ", ".join(str(entry.finding.run) for entry in alike)
                monitor.warn(f"These runs are of one subject, which so weighs more: {names}.")
    measured = {name: results for name, results in runs.items() if results.findings}
    for warning in dict.fromkeys(one for results in runs.values() for one in results.warnings):
        having = [name for name, results in runs.items() if warning in results.warnings]
        monitor.warn(warning if having == [*measured] else f"In {', '.join(having)}: {warning}")
    for setting in ("temperature", "max_tokens", "system_prompt"):
        if len({results.settings.get(setting) for results in measured.values()}) > 1:
            monitor.warn(f"The runs differ in {setting}, which may explain a difference.")


def _subject(results: Results) -> str:
    """A Python function's name need not tell it from another, but its source does."""
    kept = ("spec", "model", "source", "revision", "address", "mitigations")
    settings = {key: value for key, value in results.settings.items() if key != "seed"}
    return json.dumps([[results.subject.get(key) for key in kept], settings], sort_keys=True)


def _readers(runs: Mapping[str, Results]) -> dict[str, dict[str, str]]:
    readers = [pair for results in runs.values() for pair in results.readers.items()]
    return {
        own[0][0]: own[0][1]
        if all(pair == own[0] for pair in own)
        else {"name": " or ".join(dict.fromkeys(one.get("name", "") for _, one in own))}
        for own in gather(readers, lambda pair: pair[0])
    }


def _sections(runs: Mapping[str, Results]) -> dict[str, Section]:
    """Each probe, with the settings that its runs share."""
    sections = {}
    pairs = (pair for results in runs.values() for pair in results.probes.items())
    for own in gather(pairs, lambda pair: pair[0]):
        probe, first = own[0]
        asked = [section.settings for _, section in own if section.settings] or [{}]
        shared = {
            key: value
            for key, value in asked[0].items()
            if key != "facts" and all(one.get(key) == value for one in asked)
        }
        sections[probe] = Section(about=first.about, settings=shared)
    return sections


def _row(finding: Finding) -> Observation:
    names = ("run", "metric", "value", "low", "high", "verdict", "n")
    return Observation(
        id="/".join([str(finding.run), finding.metric, *finding.group.values()]),
        cluster=str(finding.run),
        group=finding.group,
        status=Status.NOT_ASKED if finding.value is None else Status.OK,
        values={name: getattr(finding, name) for name in names},
    )
