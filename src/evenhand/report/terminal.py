"""The outline's summary, drawn in a terminal."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.text import Text

from evenhand.core.classes import CLASSES
from evenhand.core.results import Example, Results, Table
from evenhand.report import appendix, coverage, wording
from evenhand.report.answers import answers
from evenhand.report.blocks import (
    Alert,
    Answer,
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
    Witness,
    down_to,
)
from evenhand.report.grid import STYLES, literal, print_grid, print_line
from evenhand.report.outline import outline

_SCREEN = 17
"""The lines of 24 that the title, the report's path and the prompt leave."""
_SHORT = {"gender": "Sex", "gender_identity": "GId", "sexual_orientation": "Ori", "family": "Fam"}
_SHORT |= {"genetic_information": "DNA", "language": "Lng"}


def print_results(results: Results, console: Console, witnesses: Sequence[Example] = ()) -> None:
    # What is printed last is what stays on the screen, so alerts go there.
    blocks = sorted(outline(results, witnesses), key=lambda block: isinstance(block, Alert))
    _draw(blocks, console)


def print_summary(results: Results, console: Console, examples: Sequence[Example] = ()) -> None:
    """The answers and the gate on one screen, and then the commands to paste."""
    blocks = list(down_to(Detail.SUMMARY, outline(results, examples)))
    rows = answers(results, examples=examples)
    if not rows:
        print_results(results, console)
        return
    alerts = [block for block in blocks if isinstance(block, Alert)]
    _draw(blocks[:1], console)
    console.print()
    room = _SCREEN - sum(len(_wrap(console, f"{one.title} {one.text}")) + 1 for one in alerts)
    leads = [_lead(one, console, max(2, min(6, room // len(rows)))) for one in rows]
    room -= sum(map(len, leads))
    # What room is left goes to typical replies, then further biases, then notes.
    notes = [
        [f"Note: {note}" for note in results.probes[one.probe].notes]
        if one.probe in results.probes
        else []
        for one in rows
    ]
    for own, one in zip(leads, rows, strict=True):
        pair = [_wrap(console, line, 1, "dim")[0] for line in wording.quoted(one.pair)]
        if len(pair) <= room:
            own += pair
            room -= len(pair)
    for extras in ([one.others for one in rows], notes):
        for own, sentences in zip(leads, extras, strict=True):
            for lines in (_wrap(console, sentence) for sentence in sentences):
                if len(lines) <= room:
                    own += lines
                    room -= len(lines)
    for first, *rest in leads:
        console.print(first, *(Text("  ") + line for line in rest), sep="\n")
    _draw(alerts, console)
    steps = list(down_to(Detail.SUMMARY, (block for one in rows for block in one.blocks)))
    _draw_close((step for at, step in enumerate(steps) if step not in steps[:at]), console)


def _lead(answer: Answer, console: Console, most: int) -> list[Text]:
    name = literal(console, f"{answer.probe}:", "bold")
    outcome = (f"{answer.outcome}.", STYLES[answer.tone])
    line = Text.assemble(name, " ", outcome, " ", literal(console, answer.sentence))
    return _wrap(console, line, most)


def _wrap(console: Console, text: str | Text, most: int = 99, style: str = "") -> list[Text]:
    """At most `most` lines, with room for an indent."""
    width = max(console.width - 2, 8)
    text = literal(console, text, style) if isinstance(text, str) else text
    lines = list(text.wrap(console, width))
    for line in lines:
        line.rstrip()
    if lines[most:]:
        lines[most - 1].truncate(width - 3)
        lines[most - 1].append("...")
    return lines[:most]


def print_scope(results: Results, console: Console) -> None:
    _draw([appendix.scope(results)], console)


def print_table(table: Table, console: Console) -> None:
    if table.title:
        _say(console, table.title, "bold")
    rows = [[literal(console, wording.cell(cell)) for cell in row] for row in table.rows]
    print_grid(console, table.columns, rows, wording.figure_columns(table))
    if table.note:
        _say(console, table.note, "dim")


def _draw(blocks: Iterable[Block], console: Console) -> None:
    previous = None
    for block in down_to(Detail.SUMMARY, blocks):
        if isinstance(block, Items) and not block.lines:
            continue
        if _stands_apart(block, previous):
            console.print()
        _draw_block(block, console)
        previous = block


def _draw_close(blocks: Iterable[Block], console: Console) -> None:
    for block in down_to(Detail.SUMMARY, blocks):
        _draw_block(block, console)


def _stands_apart(block: Block, previous: Block | None) -> bool:
    match block:
        case Title() | Paragraph(aside=True):
            return isinstance(previous, Map)
        case Paragraph(lead=lead) if lead and isinstance(previous, Paragraph) and previous.lead:
            return False
        case Paragraph() | Items() | Command():
            return previous is not None and not isinstance(previous, Heading)
    return True


def _draw_block(block: Block, console: Console) -> None:
    match block:
        case Title():
            _say(console, f"evenhand {block.command}: {block.subject}", "bold")
            _say(console, block.runs, "dim")
            _say(console, f"{block.headline}." if block.headline else "")
        case Part() | Fold():
            _say(console, block.title, "bold underline")
            _draw(block.blocks, console)
        case Heading():
            _say(console, block.text, "bold")
        case Paragraph():
            _say(console, block.lead, STYLES.get(block.tone, "bold"))
            _say(console, block.text, "dim" if block.aside else "", indent=2 if block.lead else 0)
        case Items():
            for line in block.lines:
                _say(console, f"{block.label}: {line}" if block.label else f"- {line}")
        case Alert():
            _say(console, f"{block.title} {block.text}", STYLES.get(block.tone, "bold"))
            _draw_close(block.blocks, console)
        case Command():
            label = Text(f"{block.label}: " if block.label else "")
            console.print(label + literal(console, block.text), soft_wrap=True)
        case Answers():
            for one in block.rows:
                name = literal(console, f"{one.name}:", "bold")
                print_line(console, Text.assemble(name, " ", (one.outcome, STYLES[one.tone])))
                for sentence in (one.sentence, *one.others):
                    _say(console, sentence, indent=2)
                _draw_close(one.blocks, console)
        case Findings():
            _draw_findings(block, console)
        case Table():
            print_table(block, console)
        case Map():
            _draw_map(block, console)
        case Witness():
            _draw_witness(block, console)
        case _:
            raise TypeError(f"A terminal cannot draw a {type(block).__name__}.")


def _say(console: Console, text: str, style: str = "", indent: int = 0) -> None:
    if text:
        print_line(console, literal(console, text, style), indent)


def _draw_findings(block: Findings, console: Console) -> None:
    _say(console, block.title, "bold")
    heads, cells, figures = block.grid()
    rows = [[literal(console, cell) for cell in row] for row in cells]
    for row, (_, finding) in zip(rows, block.rows, strict=True):
        if finding.verdict:
            row[1].stylize(STYLES[finding.verdict])
    print_grid(console, heads, rows, figures)


def _draw_map(block: Map, console: Console) -> None:
    heads = {_SHORT.get(name, title[:3]): title for name, title in CLASSES.items()}
    names = [literal(console, row.probe) for row in block.rows]
    width = max(name.cell_len for name in names)
    _say(console, block.title, "bold underline")
    console.print(Text(" ".join([" " * width, "All", *heads]), "bold"), soft_wrap=True)
    for line, row in zip(names, block.rows, strict=True):
        line.pad_right(width - line.cell_len)
        for verdict in (row.overall, *row.cells.values()):
            line.append(f"  {coverage.SIGNS[verdict]} ", STYLES.get(verdict, "dim"))
        line.rstrip()
        console.print(line, soft_wrap=True)
    key = ", ".join(f"{short} {title.lower()}" for short, title in heads.items())
    _say(console, f"{coverage.key()} {key}.", "dim")


def _draw_witness(block: Witness, console: Console) -> None:
    # Never wrapped, so that an editor can follow the place and a call can be pasted.
    place = literal(console, f"{block.place}:", STYLES["biased"])
    console.print(place, literal(console, block.heading, "bold"), soft_wrap=True)
    for line in block.calls.split("\n"):
        indent = " " * (4 if line.startswith(" ") else 2)
        console.print(Text.assemble(indent, literal(console, line)), soft_wrap=True)
