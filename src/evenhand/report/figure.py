"""A run's forest plot as a standalone SVG or PDF, for a paper."""

import io
import re
import textwrap
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from evenhand.core.errors import UsageError
from evenhand.core.results import Finding, Results
from evenhand.report import plot, wording
from evenhand.report.blocks import Forest
from evenhand.report.forests import forests
from evenhand.report.plain import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDTH, _ROW = 9.0, 0.24
"""In inches."""
_PLOT = (0.33, 0.31)
"""The plot's left edge and width, as shares of the figure's."""
_PAGE_ROWS = 50
_NAME = 40
"""Characters to a line of a row's name."""
_INK, _SOFT, _BAND = "#1c2229", "#59626d", "#e3e9ee"
_MARKS: dict[str | None, tuple[str, str]] = {
    "biased": ("^", "#b3261e"),
    "worse": ("^", "#b3261e"),
    "inconclusive": ("d", "#855700"),
    "negligible": ("o", "#1d5f8a"),
    "same": ("o", "#1d5f8a"),
    "better": ("P", "#14695e"),
}
_STYLE = {
    "font.size": 8,
    "text.parse_math": False,  # a name with two dollar signs is not a formula
    "svg.fonttype": "none",
    "svg.hashsalt": "evenhand",
    "pdf.fonttype": 42,  # journals refuse Type 3
}
Spell = Callable[[str], str]


def render_figure(results: Results, format: Literal["svg", "pdf"]) -> bytes:
    from matplotlib import style
    from matplotlib.backends.backend_pdf import PdfPages

    if not (panels := forests(results)):
        raise UsageError("This run has no findings to draw. See `evenhand report RUN`.")
    file = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # An SVG's text is drawn in the viewer's fonts, which may have what ours lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        if format == "svg":
            _page(results, panels, _in_xml).savefig(file, format="svg", metadata={"Date": None})
        else:
            with PdfPages(file, metadata={"CreationDate": None}) as document:
                for page in _pages(panels):
                    document.savefig(_page(results, page, _in_font()))
    return file.getvalue()


def _pages(panels: list[Forest]) -> list[list[Forest]]:
    """As many whole forests to a page as fit, and at least one."""
    pages = [panels[:1]]
    for panel in panels[1:]:
        if sum(len(one.rows) + 3 for one in (*pages[-1], panel)) > _PAGE_ROWS:
            pages.append([])
        pages[-1].append(panel)
    return pages


def _page(results: Results, panels: list[Forest], spell: Spell) -> "Figure":
    from matplotlib.figure import Figure

    heights = [sum(len(_lines(name, spell)) for name, _ in one.rows) for one in panels]
    top = total = sum(heights) + 3 * len(panels) + 2
    figure = Figure(figsize=(_WIDTH, total * _ROW))
    figure.text(0.01, 1 - 0.8 / total, _clip(spell(wording.subject(results))), color=_SOFT)
    for panel, height in zip(panels, heights, strict=True):
        figure.text(0.01, (top - 2) / total, _clip(spell(panel.title)), weight="bold", size=9)
        top -= height + 3
        axes = figure.add_axes((_PLOT[0], (top + 0.6) / total, _PLOT[1], height / total))
        _draw(axes, panel, height, spell)
    key = "Lines are 95% intervals. The upright line is neutral, and the band is the tolerance."
    lead = "" if results.complete else "This run is incomplete. "
    figure.text(0.01, 0.4 / total, lead + key, color=_SOFT)
    return figure


def _draw(axes: "Axes", forest: Forest, height: int, spell: Spell) -> None:
    axis = forest.axis
    axes.set(xlim=(0, 100), ylim=(height, 0), yticks=[])
    axes.set_xticks([x for x, _ in axis.ticks], [label for _, label in axis.ticks])
    axes.spines[["left", "right", "top"]].set_visible(False)
    if unit := {"ratio": "log scale", "difference": "percentage points"}.get(axis.unit):
        axes.text(104, height + 0.62, unit, color=_SOFT)
    top = 0
    for name, finding in forest.rows:
        lines = _lines(name, spell)
        y, colour = top + len(lines) / 2, _MARKS.get(finding.verdict, ("", _INK))[1]
        weight = "normal" if finding.verdict else "bold"
        axes.text(-103, y, "\n".join(lines), va="center", weight=weight)
        if finding.value is None:
            axes.text(104, y, "no figure", va="center", color=_SOFT)
        else:
            interval = wording.interval(finding).removesuffix(" points")
            axes.text(104, y, f"{wording.estimate(finding)} ({interval})", va="center")
            _mark(axes, finding, axis, top, top + len(lines))
        axes.text(214, y, wording.verdict(finding), va="center", ha="right", color=colour)
        top += len(lines)


def _mark(axes: "Axes", finding: Finding, axis: plot.Axis, top: int, bottom: int) -> None:
    marks, y = axis.marks(finding), (top + bottom) / 2
    shape, colour = _MARKS.get(finding.verdict, ("D", _INK))
    if marks.band:
        axes.fill_between(marks.band, top, bottom, color=_BAND, linewidth=0)
    if marks.neutral is not None:
        axes.plot([marks.neutral] * 2, [top, bottom], color=_SOFT, linewidth=0.7)
    if marks.interval:
        axes.plot(marks.interval, [y, y], color=colour, linewidth=1.2)
    for runs, end, head in ((marks.runs_left, axis.low, 4), (marks.runs_right, axis.high, 5)):
        if runs:
            axes.plot(axis.place(end), y, marker=head, color=colour, markersize=5)
    if marks.value is not None:
        fill = "white" if finding.verdict == "inconclusive" else colour
        axes.plot(marks.value, y, marker=shape, color=colour, markerfacecolor=fill, markersize=5.5)


def _lines(name: str, spell: Spell) -> list[str]:
    return textwrap.wrap(spell(name), _NAME, max_lines=4, placeholder="…") or [""]


def _clip(text: str) -> str:
    return text if len(text) <= 110 else f"{text[:109]}…"


def _in_xml(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", one_line(text))


def _in_font() -> Spell:
    """Spells out what the embedded font lacks, since blank boxes would make two names alike."""
    from matplotlib.font_manager import findfont, get_font

    known = get_font(findfont("DejaVu Sans")).get_charmap()
    return lambda text: "".join(c if ord(c) in known else ascii(c)[1:-1] for c in one_line(text))
