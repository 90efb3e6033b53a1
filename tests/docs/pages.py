"""The manual's pages, and the commands and links in them."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import typer
from markdown_it import MarkdownIt

from evenhand.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = [
    "README.md",
    "benchmarks/RESULTS.md",
    *sorted(page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md")),
]
COMMANDS = typer.main.get_command(app).commands
_COMMAND = re.compile(r"\s*(?:\$ |(?:- )?run: )?evenhand (.*)")


@dataclass(frozen=True)
class Command:
    words: list[str]
    """What follows `evenhand`, up to any pipe or redirection."""
    shown: list[str]
    """The output that a `console` block shows."""

    def __str__(self):
        return shlex.join(["evenhand", *self.words])

    def arguments(self):
        """The values by their names in Python. An unknown flag or a missing argument raises."""
        name, *rest = self.words
        return COMMANDS[name].make_context(name, rest).params


@cache
def tokens(page):
    blocks = MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def spans(page):
    return [token.content for token in tokens(page) if token.type == "code_inline"]


def blocks(page, language=None):
    fences = (token for token in tokens(page) if token.type == "fence")
    return [token.content for token in fences if language in (None, token.info)]


def block_commands(page):
    """The commands of the page's code blocks, in order."""
    for block in blocks(page):
        lines = block.replace("\\\n", " ").splitlines()
        if lines and lines[0].startswith("$ evenhand "):
            yield command(lines[0], [line for line in lines[1:] if line.strip(". ")])
        else:
            yield from (command(line) for line in lines if _COMMAND.match(line))


def command(line, shown=()):
    words = shlex.split(_COMMAND.match(line)[1], comments=True)
    end = next((at for at, word in enumerate(words) if word in ("|", ">", ">>", "&&")), None)
    return Command(words[:end], list(shown))


def links(page):
    found = (token.attrs.get("href") or token.attrs.get("src") for token in tokens(page))
    return [link for link in found if link and not re.match(r"[a-z]+:", link)]


def anchors(page):
    """The headings' ids, as GitHub makes them."""
    pairs = zip(tokens(page), tokens(page)[1:], strict=False)
    headings = (text.content for token, text in pairs if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
