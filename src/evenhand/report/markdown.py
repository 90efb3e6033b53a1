"""The outline as Markdown, short enough for a pull-request comment or a job summary."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from evenhand.core.classes import CLASSES
from evenhand.core.results import Example, Results, Table
from evenhand.report import coverage, evidence, wording
from evenhand.report.blocks import (
    Alert,
    Answers,
    Block,
    Command,
    Detail,
    Findings,
    Fold,
    Heading,
    Items,
    Map,
    Paragraph,
    Part,
    Title,
    down_to,
)
from evenhand.report.outline import outline
from evenhand.report.plain import one_line

MAX_CHARACTERS = 60_000
"""GitHub refuses a comment of over 65,536."""
MAX_ROWS = 20

_CUT = "The rest is too long to list here. See the HTML report."
_MAX_CELL = 160
_MAX_PARAGRAPH = 800
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$!]|(?<![^\W_])_|_(?![^\W_])")
_LIST_OR_RULE = re.compile(r"^(\d*)([.)+-](?= |$)|-(?=-))")
_LINKABLE = re.compile(
    r"(?<=[@#])(?=\S)|(?<=:)(?=//|[\w+-]+:)|(?<=www)(?=\.)|(?<=\bgh-)(?=\d)", re.IGNORECASE
)
"""GitHub finds mentions, issues, emoji and addresses after it has undone the escapes."""
_WORD_JOINER = "\u2060"


def render_markdown(results: Results, examples: Sequence[Example] = ()) -> str:
    """The answers, the gate and the run's scope. It quotes a pair of replies, and no prompt."""
    blocks = outline(evidence.without_prompts(results), [one for one in examples if not one.place])
    for rows in (MAX_ROWS, 8, 3, 1):
        drawn = _draw(blocks, rows)
        if _length(drawn) <= MAX_CHARACTERS:
            return "\n\n".join(drawn) + "\n"
    *body, scope = drawn
    room = MAX_CHARACTERS - _length([_CUT, scope])
    while _length(body) > room:
        body.pop()
    return "\n\n".join([*body, _CUT, scope]) + "\n"


def inert(text: str, limit: int = _MAX_PARAGRAPH) -> str:
    """`text` as Markdown that shows it and does nothing else."""
    text = one_line(text)
    if len(text) > limit:
        text = text[:limit] + "…"
    text = _MARKUP.sub(r"\\\g<0>", _LINKABLE.sub(_WORD_JOINER, text))
    return _LIST_OR_RULE.sub(r"\1\\\2", text)


def _length(texts: Iterable[str]) -> int:
    return sum(len(text) + 2 for text in texts)


def _draw(blocks: Iterable[Block], rows: int) -> list[str]:
    """A text for each block, with at most `rows` in a table."""
    drawn = (filter(None, _pieces(block, rows)) for block in down_to(Detail.RECORD, blocks))
    return list(filter(None, map("\n\n".join, drawn)))


def _pieces(block: Block, rows: int) -> Iterator[str]:
    match block:
        case Title():
            headline = f": {inert(block.headline)}" if block.headline else ""
            yield f"## evenhand {inert(block.command)}{headline}"
            yield f"{inert(block.subject)} · {inert(block.dates)}"
            yield inert(block.runs)
        case Part():
            yield f"### {inert(block.title)}"
            yield from _draw(block.blocks, rows)
        case Fold():
            # Between these tags it is HTML that is read, and not Markdown.
            title = ": ".join(filter(None, [block.title, wording.counts(block.tally)]))
            title = _LINKABLE.sub(_WORD_JOINER, one_line(title)[:_MAX_CELL])
            yield f"<details><summary>{html.escape(title, quote=False)}</summary>"
            yield from _draw(block.blocks, rows)
            yield "</details>"
        case Heading():
            yield _led(block.text)
        case Paragraph():
            yield _led(block.lead and f"{block.lead}.", block.text)
        case Items():
            yield _list([inert(line) for line in block.lines], rows)
        case Alert():
            yield _led(block.title, block.text)
            yield from _draw(block.blocks, rows)
        case Command():
            # An indented block of one line is inert, and has no fence that the text could close.
            yield block.label and f"{inert(block.label)}:"
            yield f"    {one_line(block.text)[:_MAX_PARAGRAPH]}"
        case Answers():
            for one in block.rows:
                yield _led(f"{one.name}: {one.outcome}.", one.sentence)
                yield "\n>\n".join(
                    f"> {inert(line, _MAX_CELL)}" for line in wording.quoted(one.pair)
                )
                yield _list([inert(line) for line in one.others], rows)
                yield from _draw(one.blocks, rows)
        case Findings():
            yield _led(block.title)
            yield _table(*block.grid(), rows)
        case Table():
            cells = [[wording.cell(cell) for cell in row] for row in block.rows]
            yield _led(block.title)
            yield _table(block.columns, cells, wording.figure_columns(block), rows)
            yield inert(block.note)
        case Map():
            heads = ["Probe", "Overall", *CLASSES.values()]
            signs = [
                [row.probe, *(coverage.SIGNS[one] for one in (row.overall, *row.cells.values()))]
                for row in block.rows
            ]
            yield f"### {inert(block.title)}"
            yield _table(heads, signs, [False] * len(heads), 2 * rows)
            yield inert(f"{coverage.key()} {block.note}")
        case _:
            raise TypeError(f"Markdown cannot draw a {type(block).__name__}.")


def _led(lead: str, text: str = "") -> str:
    return f"{f'**{inert(lead)}**' if lead.strip() else ''} {inert(text)}".strip()


def _table(
    heads: Sequence[str], cells: Sequence[Sequence[str]], figures: Sequence[bool], rows: int
) -> str:
    rule = "|" + "".join("--:|" if figure else "---|" for figure in figures)
    return "\n".join([_row(heads), rule, *map(_row, cells[:rows])]) + _more(len(cells) - rows)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(inert(cell, _MAX_CELL) for cell in cells)} |"


def _list(items: Sequence[str], rows: int) -> str:
    return "\n".join(f"- {item}" for item in items[:rows]) + _more(len(items) - rows)


def _more(count: int) -> str:
    return f"\n\nAnd {count:,} more in the HTML report." if count > 0 else ""
