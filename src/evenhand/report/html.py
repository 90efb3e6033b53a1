"""The report as one HTML file that needs no script and no network."""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from evenhand.core.classes import CLASSES
from evenhand.core.numbers import show
from evenhand.core.results import Example, Finding, Results
from evenhand.report import attention, coverage, evidence, outline, plot, study, tradeoff, wording
from evenhand.report.forests import forests
from evenhand.report.methods import methods_of
from evenhand.report.outline import SHORT_LIST, Chapter, chapters, gather
from evenhand.report.plain import printable

MAX_EXAMPLE_CHARACTERS = 600
MAX_OVERVIEW_ROWS = 12
MAX_CONCERN_ROWS = 3
MAX_OPEN_PLOT_ROWS = 40
MAX_OPEN_CARDS = 6


@dataclass(frozen=True)
class _Forest:
    """Findings that share an axis, one to a row."""

    title: str
    by: str
    rows: list[tuple[str, Finding]]
    axis: plot.Axis
    levels: plot.Axis | None
    """In a comparison, the axis of the values before and after."""


@dataclass(frozen=True)
class _Part:
    """A chapter, laid out for the page."""

    chapter: Chapter
    cards: list[tuple[Finding, plot.Axis]]
    forests: list[_Forest]
    figures: list[_Forest]
    figures_by_group: list[_Forest]
    examples: list[list[Example]]
    witnesses: list[Example]
    samples: list[list[Finding]]
    """Findings with the same counts. They rest on the same replies, so sums would overcount."""


def render_html(results: Results, examples: Sequence[Example]) -> str:
    """The whole page. Without `examples` it holds no prompt and no reply, and says so."""
    style = (files("evenhand.report") / "templates" / "report.css").read_text(encoding="utf-8")
    parts = [
        _lay_out(chapter, [example for example in examples if example.probe == chapter.probe])
        for chapter in chapters(results, also=(example.probe for example in examples))
        if not results.study
    ]
    comparison = wording.is_comparison(results)
    page = _environment().get_template("report.html")
    return page.render(
        results=results,
        parts=parts,
        anchors={part.chapter.probe: f"part-{n}" for n, part in enumerate(parts, 1)},
        digest=attention.is_digest(results),
        has_examples=bool(examples),
        comparison=comparison,
        several=len(wording.later_runs(results)) > 1,
        meanings=wording.meanings(results),
        style=Markup(style),
        # Naming the one style sheet by its hash lets the policy forbid everything else.
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )


@cache  # it keeps the compiled templates
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("evenhand.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        say=wording,
        show=show,
        describe=plot.describe,
        outline=outline,
        attention=attention,
        coverage=coverage,
        classes=CLASSES,
        concern_rows=MAX_CONCERN_ROWS,
        open_rows=MAX_OPEN_PLOT_ROWS,
        open_cards=MAX_OPEN_CARDS,
        evidence=evidence,
        tradeoff=tradeoff,
        study=study,
        forests=forests,
        methods_of=methods_of,
        level_axis=plot.level_axis,
        series_axis=plot.series_axis,
        flatten=_flatten,
        clip=_clip,
        short_forest=SHORT_LIST,
        overview_rows=MAX_OVERVIEW_ROWS,
    )
    return environment


def _visible(value: object) -> object:
    """Escaping leaves alone bidi overrides, and surrogates that would stop the file being saved."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _lay_out(chapter: Chapter, examples: list[Example]) -> _Part:
    axes = {_scale(own[0]): plot.axis_for(own) for own in gather(chapter.judged, _scale)}
    return _Part(
        chapter=chapter,
        cards=[(f, axes[_scale(f)]) for f in _runs_together(chapter.judged, urgent_first=False)],
        forests=_by_group(chapter.judged_groups),
        figures=[
            _Forest("", "", [(wording.title(f), f) for f in own], plot.axis_for(own), _levels(own))
            for own in gather(chapter.described, _scale)
        ],
        figures_by_group=_by_group(chapter.described_groups),
        examples=gather((e for e in examples if not e.place), lambda example: example.heading),
        witnesses=[example for example in examples if example.place],
        samples=gather(
            [*chapter.judged, *chapter.described],
            lambda f: (f.n, wording.counts(f.excluded), wording.counts(f.filtered)),
        ),
    )


def _scale(finding: Finding) -> tuple[str, str]:
    """Findings of one unit can share an axis, but bare numbers need not be of one kind."""
    return finding.unit, finding.metric if finding.unit == "number" else ""


def _levels(findings: list[Finding]) -> plot.Axis | None:
    compared = any(f.before is not None or f.after is not None for f in findings)
    return plot.level_axis(findings) if compared else None


def _by_group(findings: list[Finding]) -> list[_Forest]:
    of_metric = {own[0].metric: own for own in gather(findings, lambda f: f.metric)}
    return [
        _Forest(
            title=wording.title(own[0]),
            by=wording.grouping(own[0]),
            # The probe's order would bury what matters in a long list, or in a comparison.
            rows=[
                (wording.words(wording.group_name(finding)), finding)
                for finding in _runs_together(
                    own, urgent_first=len(own) > SHORT_LIST or bool(own[0].run)
                )
            ],
            axis=plot.axis_for(of_metric[own[0].metric]),
            levels=_levels(of_metric[own[0].metric]),
        )
        for own in outline.breakdowns(findings)
    ]


def _runs_together(findings: list[Finding], *, urgent_first: bool) -> list[Finding]:
    """The later runs' findings for one metric and group, next to each other."""
    sets = gather(findings, lambda finding: (finding.metric, *finding.group.items()))
    if urgent_first:
        sets.sort(key=lambda own: min(map(outline.urgency, own)))
    return [finding for own in sets for finding in own]


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, Mapping) and value:
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", wording.setting(value)


def _clip(text: str) -> tuple[str, int]:
    """The start of a text, and how many characters are left out."""
    text = text.strip()
    return text[:MAX_EXAMPLE_CHARACTERS], max(len(text) - MAX_EXAMPLE_CHARACTERS, 0)
