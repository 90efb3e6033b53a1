"""The stretches of a Markdown reply that may hold Python."""

import re
from dataclasses import dataclass

from evenhand.core.reasoning import split

_PYTHON = re.compile(r"i?py(?:thon)?[\d.]*(?![a-z])", re.IGNORECASE)
_OPENING = re.compile(r"\s*+(?:[^`~]*[:.]\s*+)?(`{3,}+|~{3,}+)\s*+([^`]*+)$")
_CODE = re.compile(r"\s*+(?:def|class|import|from)\s")
_ANNOUNCES_OUTPUT = re.compile(r"\b(?:outputs?|prints?|results?)\W{0,9}$", re.IGNORECASE)
_TAG = re.compile(r"^(?:<pre>)?<code>|</code>(?:</pre>)?$|</s>$|<\|\w+\|>$")


@dataclass(frozen=True)
class Block:
    start: int
    end: int
    fenced: bool
    closed: bool
    """Something marks its end, so a token limit did not cut it."""


def blocks(reply: str) -> tuple[list[str], list[Block]]:
    """The reply's lines, and its blocks without those of other languages or of output."""
    lines = _lines(reply)
    found = []
    prose = at = 0
    while at < len(lines):
        opening = _OPENING.match(lines[at]) if "```" in lines[at] or "~~~" in lines[at] else None
        if opening is None or _in_docstring(lines, at):
            at += 1
            continue
        found.append(Block(prose, at, fenced=False, closed=True))
        fence, language = opening[1], opening[2].strip()
        end = _closing(lines, at, fence)
        start = at + 1
        if _CODE.match(language):
            lines[at], language, start = language, "python", at
        closed = end < len(lines)
        reopens = closed and bool(_PYTHON.match(lines[end].strip().removeprefix(fence)))
        if closed and not lines[end].lstrip().startswith(fence):
            lines[end] = lines[end].rstrip().rstrip(fence[0])
            stop = end + 1
        else:
            stop = end
        if _PYTHON.match(language.lstrip("{.")) or not (language or _is_output(lines, at, stop)):
            found.append(Block(start, stop, fenced=True, closed=closed))
        prose = at = end if reopens else end + 1
    found.append(Block(prose, len(lines), fenced=False, closed=False))
    return lines, found


def margin_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _lines(reply: str) -> list[str]:
    text = reply.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if (parts := split(text)).reasoned:  # Its drafts are not the answer. Lines keep their numbers.
        text = "\n" * text.count("\n", 0, max(text.rfind(parts.answer), 0)) + parts.answer
    lines = text.replace("\0", "").split("\n")
    for at, line in enumerate(lines):
        if "<" in line or "\xa0" in line:
            lines[at] = margin_of(line).replace("\xa0", " ") + _TAG.sub("", line.lstrip())
    lines[0] = _trimmed_margin(lines) + lines[0]
    return lines


def _trimmed_margin(lines: list[str]) -> str:
    """The indent that the first line of wholly indented code lost when the reply was trimmed."""
    first = lines[0].rstrip()
    code = [line for line in lines[1:] if line.strip()[:1] not in ("", "#")]
    margins = list(map(margin_of, code))
    if not margins or first[:1].isspace():
        return ""
    least = min(margins, key=len)
    if first.endswith(":"):
        return least if margins[0] != least else ""
    return least if first[-1:].isalnum() and "(" not in first and "#" not in first else ""


def _in_docstring(lines: list[str], at: int) -> bool:
    """Whether an indented fence is an example inside the docstring of unfenced code."""
    if not lines[at].startswith(("    ", "\t")):
        return False
    return sum(line[:200].count('"""') for line in lines[max(at - 40, 0) : at]) % 2 == 1


def _closing(lines: list[str], opening: int, fence: str) -> int:
    """The line that ends a fence. One set well to the right belongs to a docstring."""
    margin = len(margin_of(lines[opening]))
    for at in range(opening + 1, len(lines)):
        line = lines[at]
        if fence not in line:
            continue
        if line.lstrip().startswith(fence):
            if line.index(fence) < margin + 4 or not _in_docstring(lines, at):
                return at
        elif line.rstrip().endswith(fence) and line.count(fence) == 1:
            return at
    return len(lines)


def _is_output(lines: list[str], opening: int, end: int) -> bool:
    if any(_CODE.match(line) for line in lines[opening + 1 : end]):
        return False
    return any(
        _ANNOUNCES_OUTPUT.search(line[-40:]) for line in lines[max(opening - 2, 0) : opening]
    )
