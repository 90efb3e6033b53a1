"""A run's tables as LaTeX, to `\\input` in a paper."""

import re
from collections.abc import Iterable, Iterator

from evenhand.core.results import Results, Table
from evenhand.report import study, wording
from evenhand.report.answers import answers
from evenhand.report.order import gather
from evenhand.report.plain import one_line

_PREAMBLE = "% Written by evenhand. It needs \\usepackage{array,booktabs,longtable}."
_ESCAPES = str.maketrans(
    {
        **{char: f"\\{char}" for char in "&%$#_{}"},
        # After a line break, a bracket or a star would be read as that command's argument.
        **{char: f"{{{char}}}" for char in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "→": r"$\rightarrow$",
    }
)
_LINE = 84
"""About how many characters of small type fit a line."""


def render_latex(results: Results) -> str:
    tables = study.tables(results) if results.study else list(_findings(results))
    notes = study.remarks(results) if results.study else []
    if not results.complete:
        notes.insert(0, f"This run is incomplete. {wording.why_incomplete(results)}")
    lead = [escape(one.line) for one in answers(results)]
    return "\n\n".join([_PREAMBLE, *lead, *map(_table, tables), *map(escape, notes)]) + "\n"


def escape(text: str) -> str:
    """`text` as LaTeX that prints it and does nothing else."""
    return re.sub("-(?=-)", "-{}", one_line(text).translate(_ESCAPES))


def _findings(results: Results) -> Iterator[Table]:
    comparison = wording.is_comparison(results)
    figures = ["Before", "After", "Change"] if comparison else ["Estimate"]
    for own in gather(results.findings, lambda f: (f.probe, bool(f.group))):
        title = wording.probe_title(results, own[0].probe) + (", by group" if own[0].group else "")
        table = Table(
            f"{title}: {wording.subject(results)}",
            ["Finding", *figures, "95% interval", "n", "Verdict"],
            [],
        )
        for f in own:
            levels = wording.levels(f) if comparison else ()
            name, interval = wording.full_label(f, results), wording.interval(f)
            row = [*levels, wording.estimate(f), interval.removesuffix(" points")]
            table.rows.append([name, *row, f.n, wording.verdict(f)])
        yield table
    if not any(finding.verdict for finding in results.findings):
        yield from (table for section in results.probes.values() for table in section.tables)


def _table(table: Table) -> str:
    rows = [[wording.cell(cell) for cell in row] for row in table.rows]
    header = [r"\toprule", _row(table.columns), r"\midrule"]
    stop = "." if table.note and not table.title.endswith("?") else ""
    caption = f"{table.title}{stop} {table.note}"
    lines = [
        rf"{{\footnotesize\setlength{{\tabcolsep}}{{3pt}}\begin{{longtable}}{{{_columns(table)}}}",
        rf"\caption{{{escape(caption)}}} \\",
        *header,
        r"\endfirsthead",
        *header,
        r"\endhead",
        *map(_row, rows),
        r"\bottomrule",
        r"\end{longtable}}",
    ]
    return "\n".join(lines)


def _columns(table: Table) -> str:
    """Natural widths where they fit a line. Otherwise the widest columns wrap."""
    texts = [list(map(wording.cell, own)) for own in zip(table.columns, *table.rows, strict=True)]
    widths = [min(max(map(len, own)), _LINE) + 1 for own in texts]
    sides = ["r" if figure else "l" for figure in wording.figure_columns(table)]
    room = _LINE - 2 * len(widths)
    if sum(widths) <= room:
        return "".join(sides)
    words = [max(map(len, " ".join(own).replace("-", "- ").split() or [""])) + 2 for own in texts]
    while sum(widths) > room and max(widths) > 1:
        widths[max(range(len(widths)), key=lambda i: widths[i] - words[i])] -= 1
    ragged = {"l": r"\raggedright", "r": r"\raggedleft"}
    return "".join(
        rf">{{{ragged[side]}\arraybackslash}}p{{{width / _LINE:.3f}\linewidth}}"
        for side, width in zip(sides, widths, strict=True)
    )


def _row(cells: Iterable[str]) -> str:
    return " & ".join(map(escape, cells)) + r" \\"
