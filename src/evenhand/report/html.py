"""The whole outline, drawn as one HTML file that needs no script and no network."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from evenhand.core.classes import CLASSES
from evenhand.core.numbers import show
from evenhand.core.results import Example, Results
from evenhand.report import coverage, plot, tradeoff, wording
from evenhand.report.order import SHORT_LIST
from evenhand.report.outline import outline
from evenhand.report.plain import printable

MAX_EXAMPLE_CHARACTERS = 600


def render_html(results: Results, examples: Sequence[Example]) -> str:
    """The whole page. Without `examples` it holds no prompt and no reply, and says so."""
    style = (files("evenhand.report") / "templates" / "report.css").read_text(encoding="utf-8")
    title, *blocks = outline(results, examples)
    page = environment().get_template("report.html")
    return page.render(
        title=title,
        blocks=blocks,
        style=Markup(style),
        # Naming the one style sheet by its hash lets the policy forbid everything else.
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )


@cache  # it keeps the compiled templates
def environment(*packages: str) -> Environment:
    """The report's templates, and those of `packages` that build on them."""
    made = Environment(
        loader=ChoiceLoader([PackageLoader(one) for one in (*packages, "evenhand.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.globals.update(
        kind_of=lambda block: type(block).__name__,
        say=wording,
        show=show,
        describe=plot.describe,
        series_axis=plot.series_axis,
        trial_shapes=tradeoff.SHAPES,
        classes=CLASSES,
        cell_name=coverage.name_of,
        clip=_clip,
        short_list=SHORT_LIST,
        rows_link=None,  # a file has no page of rows to link a finding to
    )
    return made


def _visible(value: object) -> object:
    """Escaping leaves alone bidi overrides, and surrogates that would stop the file being saved."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _clip(text: str) -> tuple[str, int]:
    """The start of a text, and how many characters are left out."""
    text = text.strip()
    return text[:MAX_EXAMPLE_CHARACTERS], max(len(text) - MAX_EXAMPLE_CHARACTERS, 0)
