"""Each address, and the page that it gives."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.typedefs import Handler

from evenhand.core.errors import EvenhandError
from evenhand.core.results import Finding, Results
from evenhand.report import plot, wording
from evenhand.report.answers import answers
from evenhand.report.blocks import Block, Card, Findings, Title
from evenhand.report.html import environment
from evenhand.report.outline import outline
from evenhand.run.labels import CHOICES
from evenhand.store.run import Run
from evenhand.text.offence import may_offend
from evenhand.viewer import rows, texts, twins
from evenhand.viewer.labelling import Labelling
from evenhand.viewer.runs import Runs, Stored, finding_key

Query = Mapping[str, str]
Shown = tuple[str, dict[str, Any]]
"""A template, and what it is given."""

_FILES = {
    "report.css": ("evenhand.report", "templates", "text/css"),
    "viewer.css": ("evenhand.viewer", "static", "text/css"),
    "viewer.js": ("evenhand.viewer", "static", "text/javascript"),
}


def routes(runs: Runs, labelling: Labelling, home: str) -> list[web.RouteDef]:
    templates = environment("evenhand.viewer")
    templates.globals.update(
        link=_link,
        rows_link=lambda finding: _link("rows", probe=finding.probe, finding=finding_key(finding)),
        row_key=twins.row_key,
        differences=texts.differences,
        offensive_reply=texts.offensive_reply,
        offensive_prompt=texts.offensive_prompt,
        shortened=texts.shortened,
        may_offend=may_offend,
        bookkeeping=rows.BOOKKEEPING,
    )

    def page(show: Callable[..., Shown]) -> Handler:
        def respond(key: str | None, query: Query) -> web.Response:
            run, status = None, 200
            try:
                run = runs.find(key) if key else None
                name, given = show(run or runs, query)
            except EvenhandError as error:
                name, status = "error", 400
                given = {"title": _title("That could not be done"), "error": str(error)}
            template = templates.get_template(f"{name}.html")
            text = template.render(given, home=home, run=run, query=query)
            return web.Response(text=text, status=status, content_type="text/html")

        async def handle(request: web.Request) -> web.Response:
            sent = await request.post() or request.query
            query = {name: str(value) for name, value in sent.items()}
            return await asyncio.to_thread(respond, request.match_info.get("run"), query)

        return handle

    return [
        *(web.get(home + name, _file(name, *where)) for name, where in _FILES.items()),
        web.get(home, page(_runs)),
        web.get(home + "{run}/", page(_run)),
        web.get(home + "{run}/rows", page(_rows)),
        web.get(home + "{run}/pair", page(_pair)),
        web.get(home + "{run}/label", page(partial(_label, labelling))),
        web.post(home + "{run}/label", page(partial(_labelled, labelling))),
    ]


def _file(name: str, package: str, folder: str, kind: str) -> Handler:
    text = (files(package) / folder / name).read_text(encoding="utf-8")

    async def handle(_: web.Request) -> web.Response:
        return web.Response(text=text, content_type=kind)

    return handle


def _link(page: str, query: Query | None = None, **changes: object) -> str:
    given = {name: value for name, value in {**(query or {}), **changes}.items() if value}
    return f"{page}?{urlencode(given, errors='replace')}"


def _title(heading: str) -> Title:
    return Title(command="view", subject=heading, headline=None, dates="", runs="")


def _runs(runs: Runs, _: Query) -> Shown:
    found: list[tuple[Stored, Results | None, str]] = []
    for run in runs.all():
        try:
            found.append((run, run.results, ""))
        except EvenhandError as error:
            found.append((run, None, str(error)))
    title = replace(_title("Runs"), runs=str(runs.root))
    return "runs", {"title": title, "found": found, "answers": answers}


def _run(run: Stored, _: Query) -> Shown:
    counts, replies, examples, results = {}, 0, [], run.results
    if run.has_rows:
        with run.pages() as pages:
            counts, replies = pages.counts(), pages.replies_stored()
        examples = Run(run.folder, results).examples() if results else []
    title, *blocks = outline(results, examples) if results else [_title(run.name)]
    return "run", {
        "title": title,
        "blocks": blocks,
        "counts": counts,
        "stored": replies,
        "can_label": results and results.command == "audit" and CHOICES.keys() & results.readers,
        "flipping": [probe for probe in counts if rows.can_flip(run, probe)],
    }


def _rows(run: Stored, query: Query) -> Shown:
    probe, finding = query.get("probe", ""), run.finding(query.get("finding", ""))
    return "rows", {
        "title": _title(wording.probe_title(run.results, probe) if run.results else probe),
        "blocks": [_finding(finding, run.results)] if finding and run.results else [],
        "probe": probe,
        "can_flip": rows.can_flip(run, probe),
        "page": rows.page_of(run, probe, finding, query),
    }


def _finding(finding: Finding, results: Results) -> Block:
    name = wording.full_label(finding, results)
    if finding.verdict:
        return Card(name, finding, plot.axis_for([finding]))
    return Findings([(name, finding)], wording.is_comparison(results))


def _pair(run: Stored, query: Query) -> Shown:
    with run.pages() as pages:
        row, others = twins.with_twins(pages, query.get("probe", ""), query.get("row", ""))
        chosen = [one for one in others if twins.row_key(one) == query.get("twin")] or others
        sides = [(one, twins.exchanges(pages, one)) for one in (row, *chosen[:1])]
    title = _title("Side by side" if others else "One row")
    return "pair", {"title": title, "sides": sides, "others": others}


def _label(labelling: Labelling, run: Stored, query: Query) -> Shown:
    return "label", {"title": _title("Label replies"), **labelling.page(run, query)}


def _labelled(labelling: Labelling, run: Stored, form: Query) -> Shown:
    if "key" in form:
        labelling.label(run, form["key"], form.get("label", ""))
    else:
        labelling.grow(run, rows.whole_number(form.get("count", "")))
    raise web.HTTPSeeOther("label")
