"""`evenhand report`: a stored run as a document. No model is loaded or called."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, overload

from evenhand.core.errors import Stopped, UsageError, unknown
from evenhand.core.results import Example, Results
from evenhand.report.delimited import render_csv
from evenhand.report.evidence import shareable
from evenhand.report.figure import render_figure
from evenhand.report.html import render_html
from evenhand.report.junit import render_junit
from evenhand.report.latex import render_latex
from evenhand.report.markdown import render_markdown
from evenhand.report.methods import render_methods
from evenhand.report.sarif import render_sarif
from evenhand.store.folder import DATABASE, OBSERVATIONS, RESULTS, replacing
from evenhand.store.run import Run, load

_FORMATS: dict[str, Callable[[Results, Sequence[Example]], str | bytes]] = {
    "html": render_html,
    "markdown": render_markdown,
    "junit": lambda results, _: render_junit(results),
    "csv": lambda results, _: render_csv(results),
    "latex": lambda results, _: render_latex(results),
    "svg": lambda results, _: render_figure(results, "svg").decode(),
    "pdf": lambda results, _: render_figure(results, "pdf"),
    "methods": lambda results, _: render_methods(results),
}


@overload
def render(  # type: ignore[overload-overlap]
    run: Run | str | Path,
    *,
    format: Literal["pdf"],
    examples: bool = ...,
    to: str | Path | None = ...,
) -> bytes: ...
@overload
def render(
    run: Run | str | Path, *, format: str = ..., examples: bool = ..., to: str | Path | None = ...
) -> str: ...
def render(
    run: Run | str | Path,
    *,
    format: str = "html",
    examples: bool = True,
    to: str | Path | None = None,
) -> str | bytes:
    """The report of a run, also written to the file `to` if that is given.

    `format` is `html`, `markdown`, `junit` or `sarif`; all but `junit` quote examples. Without
    `examples`, all text that could hold a prompt or a reply is left out, so it can leave the team.
    `csv` and `latex` give its tables, `svg` and `pdf` (as bytes) its forest plot, and `methods` a
    paragraph with references.
    `preferences` is no report, but an audit's `dev` failures as JSONL for `tune`.
    """
    if format not in (formats := [*_FORMATS, "sarif", "preferences"]):
        raise unknown("format", format, formats)
    run = run if isinstance(run, Run) else load(run)
    results = run.results if examples else shareable(run.results)
    # The other formats need only results.json, which may be all that a CI job has kept.
    quotes = format == "html" or (format == "markdown" and (run.folder / DATABASE).exists())
    quoted = run.examples() if examples and quotes else []
    document: str | bytes
    if format == "sarif":
        rows = run.observations().get("code", []) if examples and results.command == "code" else []
        document = render_sarif(results, rows, str(run.folder / RESULTS))
    elif format == "preferences":
        from evenhand.commands.tune.preferences import preference_pairs  # It loads every probe.

        if not examples:
            raise UsageError("Preference pairs are prompts and replies. Leave out --no-examples.")
        document = "".join(json.dumps(pair) + "\n" for pair in preference_pairs(run))
    else:
        document = _FORMATS[format](results, quoted)
    if to is not None:
        own = {(run.folder / name).resolve() for name in (DATABASE, OBSERVATIONS, RESULTS)}
        if Path(to).resolve() in own or Path(to).is_dir():
            raise UsageError(f"The report cannot replace {to}. Give --to a file of its own.")
        try:
            with replacing(Path(to)) as file:
                if isinstance(document, bytes):
                    file.buffer.write(document)
                else:
                    file.write(document)
        except Stopped as error:
            raise UsageError(str(error)) from error
    return document
