"""The Python in a model's reply, with the reply's line numbers."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from evenhand.codecheck.entries import names_usage
from evenhand.codecheck.fences import Block, blocks, margin_of
from evenhand.codecheck.trees import PARSE_ERRORS, Function, parse

# Text that fails to parse is read again, so only a cap on all reading keeps the time linear.
_MOST_CHARACTERS_READ = 2_000_000
_COST_OF_A_PARSE = 50

_DEFINITION = re.compile(
    r"(?:async\s+)?def\s+(\w+)\s*(?:[(\[]|$)|class\s+(\w+)\s*(?:[(:\[]|$)|def\s*$"
)
_STATEMENT = re.compile(
    r"""(?:def|class|async|import|from|if|for|while|try|with|assert)\b|@\w|[rR]?(?:\"{3}|'{3})"""
    r"|[^\W\d][\w.]*+(?:[(\[]|\s*+(?:[-+*/|]?=|[:,][^=]*+=))"
)
_CLAUSE = re.compile(r"(?:else|finally)\s*:|(?:elif|except)\b")
_TOKEN = re.compile(r"""\\.|\"{3}|'{3}|["'#()\[\]{}]""")
_FUNCTIONS = Function | ast.Lambda


class NoCode(Exception):
    """The reply holds no function, or one that does not parse. The message quotes nothing."""

    def __init__(self, reason: str, *, cause: str = "no_code") -> None:
        super().__init__(reason)
        self.cause = cause
        """`no_code`, `SyntaxError` or `unsupported`."""


@dataclass(frozen=True)
class Extracted:
    source: str
    """Python that parses. All else is blanked, so its line numbers are those of the reply."""
    cut_off: bool = False
    """A definition lost its end. What parses of it is kept."""
    cut_lines: tuple[int, ...] = ()
    """Where each function that lost its end starts, other than tests and usage examples."""


def extract(reply: str) -> Extracted:
    """The code of a reply. Text outside fences counts only if no fence defines anything."""
    lines, found = blocks(reply)
    reader = _Reader(lines)
    for fenced in (True, False):
        for block in found:
            if block.fenced is fenced:
                reader.read(block)
        if reader.has_function or reader.damaged:
            break
    # Without a definition that has a syntax error, a mere helper would pass for the answer.
    if reader.has_function and not reader.invalid:
        kept = (reader.kept.get(number, "") for number in range(max(reader.kept) + 1))
        cut = (line for name, line in reader.innermost.items() if name in reader.damaged)
        return Extracted("\n".join(kept) + "\n", bool(reader.damaged), tuple(cut))
    if reader.damaged:
        line = min(reader.damaged.values()) + 1
        raise NoCode(
            f"The definition at line {line} is cut off or has a syntax error.", cause="SyntaxError"
        )
    raise NoCode("The reply holds no Python function.")


class _Reader:
    """Keeps each top-level statement that parses."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.kept: dict[int, str] = {}
        self.has_function = False
        self.damaged: dict[str, int] = {}
        """The first line of each name whose last definition is not whole."""
        self.invalid: set[str] = set()
        """Those of them that no cut explains."""
        self.innermost: dict[str, int] = {}
        """The line number of the last `def` or `class` in each definition that may answer."""
        self._whole: dict[str, str] = {}
        self._allowance = _MOST_CHARACTERS_READ

    def read(self, block: Block) -> None:
        at, in_transcript = block.start, False
        while at < block.end:
            text = self.lines[at].lstrip()
            if text.startswith(">>>") or not text or _DEFINITION.match(text):
                in_transcript = text.startswith(">>>")
            is_code = not in_transcript and _STATEMENT.match(text)
            at = self._statement(at, block) if is_code else at + 1

    def _statement(self, start: int, block: Block) -> int:
        """Keep what parses of the statement at `start`, and say where to go on."""
        first = self.lines[start]
        margin = margin_of(first)
        logical = list(self._logical_lines(start, block.end))
        end = logical[-1][1]
        text = [line.removeprefix(margin) for line in self.lines[start:end]]
        heads = (text[low - start] for low, _ in logical)
        named = _DEFINITION.match(next((head for head in heads if head[:1] != "@"), ""))
        tree = self._parse(text)
        if named is None:
            if isinstance(tree, ast.Module):
                if not all(_is_inert(node) for node in tree.body):
                    self._keep(start, text, tree)
                return end
            if first.lstrip()[0] in "\"'":  # The stray end of a prompt that was a docstring.
                return start + 1
            inner = (n for n in range(start + 1, end) if _DEFINITION.match(self.lines[n].lstrip()))
            return next(inner, end if first.rstrip().endswith(":") else start + 1)

        name, source = named[1] or named[2] or "", "\n".join(text)
        is_last = not any(self.lines[n].strip() for n in range(end, block.end))
        if is_last and not block.closed and self._whole.get(name, "").startswith(source):
            return end  # The model was repeating itself when it ran out of tokens.
        if not names_usage(name):
            starts = (low for low, _ in logical if _DEFINITION.match(self.lines[low].lstrip()))
            self.innermost[name] = max(starts, default=start) + 1
        if isinstance(tree, ast.Module):
            self._keep(start, text, tree)
            self._whole[name] = source
            self.damaged.pop(name, None)
            self.invalid.discard(name)
            if is_last and not block.closed and _stops_short(tree):
                self.damaged[name] = start
            return end
        self.damaged[name] = start
        if is_last and start + tree > logical[-1][0]:
            for _, high in reversed(logical[:-1]):
                if isinstance(part := self._parse(text[: high - start]), ast.Module):
                    self._keep(start, text[: high - start], part)
                    break
        else:
            self.invalid.add(name)
        return end

    def _logical_lines(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The spans of one statement's logical lines. `tokenize` gives up on broken text."""
        margin = len(margin_of(self.lines[start]))
        low, depth, quote, decorated = start, 0, "", False
        for at in range(start, end):
            line = self.lines[at]
            self._spend(len(line) + 1)
            text = line.strip()
            outer = at > start and len(margin_of(line)) <= margin
            if at == low:
                if not text or text[0] == "#":
                    low += 1
                    continue
                if outer and not decorated and not _CLAUSE.match(text):
                    return
                decorated = text[0] == "@"
            elif outer and not quote and _DEFINITION.match(text):
                yield low, at  # A bracket was left open.
                return
            depth, quote = _scan(line, depth, quote)
            if not (depth or quote or text.endswith("\\")):
                yield low, at + 1
                low = at + 1
        if low < end:
            yield low, end

    def _parse(self, text: list[str]) -> ast.Module | int:
        """The tree, or the line of the first error."""
        source = "\n".join(text)
        self._spend(len(source) + _COST_OF_A_PARSE)
        try:
            return parse(source)
        except PARSE_ERRORS as error:
            return getattr(error, "lineno", None) or 0

    def _keep(self, start: int, text: list[str], tree: ast.Module) -> None:
        self.kept.update(enumerate(text, start))
        self.has_function = self.has_function or any(
            isinstance(node, _FUNCTIONS) for node in ast.walk(tree)
        )

    def _spend(self, characters: int) -> None:
        self._allowance -= characters
        if self._allowance < 0:
            raise NoCode("The reply holds too much code to read.", cause="unsupported")


def _scan(line: str, depth: int, quote: str) -> tuple[int, str]:
    """How many brackets, and which triple quote, are still open after a line."""
    for token in _TOKEN.findall(line):
        if quote:
            quote = "" if token.startswith(quote) else quote
        elif token == "#":
            break
        elif token[0] in "\"'":
            quote = token
        elif token in "([{":
            depth += 1
        elif token in ")]}":
            depth = max(depth - 1, 0)
    return depth, quote if len(quote) == 3 or line.endswith("\\") else ""


def _is_inert(node: ast.stmt) -> bool:
    """Prose such as `Output: approved` parses, and would only raise a NameError."""
    if isinstance(node, ast.AnnAssign):
        return node.value is None
    return isinstance(node, ast.Expr) and not isinstance(node.value, ast.Call)


def _stops_short(tree: ast.Module) -> bool:
    """Whether a function ends on a value that nothing uses, as it does when cut between lines."""
    statements = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
    last = max(statements, key=lambda node: (node.lineno, node.col_offset))
    if not any(
        isinstance(node, _FUNCTIONS) and node.end_lineno == last.end_lineno for node in statements
    ):
        return False
    match last:
        case ast.Assign(targets=[ast.Name()]) | ast.AugAssign(target=ast.Name()):
            return True
    return _is_inert(last)
