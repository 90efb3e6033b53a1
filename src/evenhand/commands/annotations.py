"""`evenhand annotations`: whether labels depend on which group of raters gave them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Unpack

from evenhand.commands.output import finish
from evenhand.commands.start import start
from evenhand.core.cases import Observation
from evenhand.core.errors import UsageError
from evenhand.core.monitor import Monitor
from evenhand.core.prose import now
from evenhand.core.results import Results, Section
from evenhand.datachecks.annotations import exhibits, measures
from evenhand.datachecks.annotations.ratings import Ratings, read_ratings
from evenhand.inputs.tables import InputTable, read_table
from evenhand.inputs.tables.groups import cuts_by_column
from evenhand.run.settings import AnnotationSettings
from evenhand.stats.advice import Terms
from evenhand.stats.verdicts import judge
from evenhand.store.folder import claim
from evenhand.store.run import Run

_USUAL_COLUMNS = {
    "item": ("item", "item_id"),
    "annotator": ("annotator", "annotator_id", "rater", "rater_id", "worker", "worker_id"),
    "label": ("label", "rating"),
}


def annotations(
    table: str | Path,
    *,
    config: str | Path | None = None,
    monitor: Monitor | None = None,
    **settings: Unpack[AnnotationSettings],
) -> Run:
    """Measure agreement, and each group's shift in labels, in a table with one rating a row.

    `item`, `annotator`, `label` and `groups` name its columns.
    """
    settings, bands, recorder = start(
        AnnotationSettings,
        settings,
        config,
        monitor,
        measures.METRICS.values(),
        no_reader="the labels are given",
    )
    source = read_table(table, logs=True)
    columns = {role: _column(source, role, settings.get(role)) for role in _USUAL_COLUMNS}
    groups = _group_columns(source, settings.get("groups", []), columns)
    text = source.find(name, flag="--text") if (name := settings.get("text")) else None
    level = settings.get("level") or ("ordinal" if settings.get("order") else "nominal")
    ratings = read_ratings(
        source,
        **columns,
        groups=groups,
        cuts=cuts_by_column(settings.get("bands", {}), groups, "--group"),
        level=level,
        order=settings.get("order", []),
        decimal=settings.get("decimal"),
        warn=recorder.warn,
    )
    many = len(ratings.labels) > measures.MOST_LABELS
    if many and not settings.get("level") and exhibits.are_numbers(ratings.labels):
        # As classes, most of a fine scale would go untested, and a shift along it be missed.
        raise UsageError(
            f"'{columns['label']}' holds {len(ratings.labels):,} different numbers. Are they "
            "scores or classes? Pass --level interval, --level ordinal or --level nominal."
        )
    for note in source.notes:
        recorder.note(note)
    terms = Terms(items="ratings", clusters="raters", more="add raters")
    findings = judge({"annotations": measures.measure(ratings)}, bands, terms)
    for attribute in groups:
        shifts = [f for f in findings if f.tolerance and f.group["attribute"] == attribute]
        if all(finding.value is None for finding in shifts):
            recorder.warn(f"No shift by '{attribute}' could be measured. {shifts[0].reason}")
    tables, examples = exhibits.disputes(ratings, source, text)
    section = Section(
        about=exhibits.ABOUT,
        settings={**columns, "groups": groups, "level": level},
        notes=[*exhibits.notes(ratings), *source.notes],
        tables=[exhibits.groups_table(ratings), *tables],
    )
    results = Results(
        command="annotations",
        created=now(),
        subject={
            "spec": source.source,
            "rows": len(source),
            "items": len(set(ratings.items.codes.tolist())),
            "annotators": len(set(ratings.raters.codes.tolist())),
        },
        findings=findings,
        probes={"annotations": section},
        not_tested=list(exhibits.NOT_TESTED),
    )
    with claim(settings.get("out"), "annotations") as folder:
        rows = {"annotations": list(_rows(source, ratings, columns))}
        return finish(
            folder, results, settings, observations=rows, examples=examples, monitor=recorder
        )


def _column(table: InputTable, role: str, name: object) -> str:
    if isinstance(name, str):
        return table.find(name, flag=f"--{role}")
    if usual := table.find_any(*_USUAL_COLUMNS[role]):
        return usual
    raise UsageError(
        f"Which column of {table.source} holds the {role}? It needs one rating a row. Name one "
        f"with --{role}: {', '.join(table.columns[:40])}."
    )


def _group_columns(table: InputTable, names: list[str], columns: Mapping[str, str]) -> list[str]:
    groups = list(dict.fromkeys(table.find(name, flag="--group") for name in names))
    if not groups:
        raise UsageError(
            f"Which column of {table.source} holds the raters' group? Name one or more with "
            f"--group: {', '.join(table.columns[:40])}."
        )
    roles: dict[str, str] = {}
    for role, column in [*columns.items(), *(("group", column) for column in groups)]:
        if roles.setdefault(column, role) != role:
            raise UsageError(
                f"--{roles[column]} and --{role} both name '{column}'. Give each its own column."
            )
    return groups


def _rows(table: InputTable, ratings: Ratings, columns: Mapping[str, str]) -> Iterator[Observation]:
    cells = {role: table.texts(column) for role, column in columns.items()}
    used = dict(zip(ratings.rows.tolist(), range(len(ratings.rows)), strict=True))
    for row, status in enumerate(ratings.statuses):
        place = used.get(row)
        yield Observation(
            id=str(row + 1),
            cluster=cells["annotator"][row] or "",
            group={
                attribute: groups.names[groups.codes[place]]
                for attribute, groups in ratings.groups.items()
                if place is not None and groups.codes[place] >= 0
            },
            status=status,
            values={role: own[row] for role, own in cells.items()},
        )
