"""Text from a file, however it was encoded."""

import codecs
import re
import tomllib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.inputs.source import read_bytes, source_name

_SAMPLE = 1 << 16
# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32-LE"),
    (codecs.BOM_UTF32_BE, "UTF-32-BE"),
    (codecs.BOM_UTF16_LE, "UTF-16-LE"),
    (codecs.BOM_UTF16_BE, "UTF-16-BE"),
)
_SIGNATURES = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a zip archive or an Office document",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"{\\rtf": "a rich text document",
    b"SQLite format 3\0": "an SQLite database",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"\xfd7zXZ": "an xz archive",
    b"BZh91AY": "a bzip2 archive",
}
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1f]|\x00+")
_NULS = "Removed NUL characters."
_MIXED = "evenhand.cp1252"
"""Reads a byte that is not UTF-8 as Windows-1252, so that the UTF-8 around it stays whole."""
# The code pages in which Windows saves other scripts. A short list makes detection far surer.
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949", "cp950"]


def _as_western(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_MIXED, _as_western)


def read_text(path: str | Path) -> str:
    """The text of a file, or of standard input for `-`, with `\\n` line ends and no BOM."""
    return decode(read_bytes(path), source_name(path), [])


def read_toml(path: str | Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Mend that line.") from error


def decode(data: bytes, source: str, notes: list[str]) -> str:
    """Decode `data`, adding to `notes` wherever it was not plain UTF-8."""
    return "".join(decode_blocks([data], source, notes))


def decode_blocks(
    blocks: Iterable[bytes], source: str, notes: list[str], *, as_written: bool = False
) -> Iterator[str]:
    """The same for a file that comes in pieces. The first must be enough to tell its kind.

    `as_written` leaves line ends and control characters alone, for a caller that copies the text.
    """
    blocks = iter(blocks)
    head = next(blocks, b"")
    for signature, kind in _SIGNATURES.items():
        if head.startswith(signature):
            raise UsageError(f"{source} is {kind}, not text. Unpack it or save it as UTF-8 text.")
    if encoding := _wide_encoding(head):
        notes.append(f"Read as {encoding[:6]}.")
        _refuse_binary(head[:_SAMPLE].decode(encoding, "replace"), source)
        texts = _decode_wide(chain([head], blocks), encoding, source)
    else:
        # Latin-1 maps each byte to itself, so this looks at the bytes before any guess is made.
        _refuse_binary(head[:_SAMPLE].decode("latin-1"), source)
        texts = _decode_narrow(chain([head.removeprefix(codecs.BOM_UTF8)], blocks), source, notes)
    return filter(None, texts if as_written else _plain_lines(texts, notes))


def _plain_lines(texts: Iterable[str], notes: list[str]) -> Iterator[str]:
    held, line_start = "", True
    for text in texts:
        if "\0" in text:
            if _NULS not in notes:
                notes.append(_NULS)
            text = text.replace("\0", "")
        # The next block may finish a line end. DOS ends a file with Ctrl-Z.
        text, held = held + text, ""
        if text.endswith(("\r", "\x1a")):
            cut = -2 if text.endswith("\r\r") else -1
            text, held = text[:cut], text[cut:]
        if "\r" in text:
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        # Files joined with `cat` keep their marks.
        if "\ufeff" in text:
            text = (text.lstrip("\ufeff") if line_start else text).replace("\n\ufeff", "\n")
        line_start = text.endswith("\n") if text else line_start
        yield text
    yield "\n" * held.count("\r")


def _refuse_binary(sample: str, source: str) -> None:
    if len(_CONTROL.findall(sample)) > 2 + len(sample) // 25 or set(sample) == {"\0"}:
        raise UsageError(f"{source} holds binary data, not text. Save it as UTF-8 text.")


def _wide_encoding(data: bytes) -> str | None:
    if marked := next((name for mark, name in _MARKS if data.startswith(mark)), None):
        return marked
    # Without a mark, UTF-16 shows by the zero half of each space, digit and Latin letter.
    even, odd = data[0:_SAMPLE:2].count(0), data[1:_SAMPLE:2].count(0)
    if max(even, odd) <= max(2, min(len(data), _SAMPLE) // 16, 4 * min(even, odd)):
        return None
    return "UTF-16-LE" if odd > even else "UTF-16-BE"


def _decode_wide(blocks: Iterable[bytes], encoding: str, source: str) -> Iterator[str]:
    decoder, done = codecs.getincrementaldecoder(encoding)(), 0
    for block in chain(filter(None, blocks), [b""]):
        start = done - len(decoder.getstate()[0])
        try:
            yield decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            raise UsageError(
                f"{source} starts as {encoding} text but breaks at byte {start + error.start:,}. "
                "Save it again as UTF-8."
            ) from None
        done += len(block)


def _decode_narrow(blocks: Iterable[bytes], source: str, notes: list[str]) -> Iterator[str]:
    """UTF-8 until a byte shows that it is not."""
    decoder, line, before = codecs.getincrementaldecoder("utf-8")(), 1, ""
    blocks = chain(filter(None, blocks), [b""])
    for block in blocks:
        try:
            yield (before := decoder.decode(block, final=not block))
        except UnicodeDecodeError as error:
            data, first = error.object, error.start
            break
        line += block.count(b"\n")
    else:
        return
    line += data.count(b"\n", 0, first)
    data += next(blocks, b"")
    sound = before[-_SAMPLE:].encode()
    encoding = _guess(sound + data, len(sound) + first, source, line, notes)
    rest = codecs.getincrementaldecoder(encoding or "utf-8")("strict" if encoding else _MIXED)
    try:
        yield from (rest.decode(block, not block) for block in chain([data], blocks, [b""]))
    except UnicodeDecodeError:
        raise _unknown_encoding(source, line) from None


def _guess(data: bytes, first: int, source: str, line: int, notes: list[str]) -> str | None:
    """The code page of another script, or None for UTF-8 with stray bytes of Windows-1252."""
    window = data[max(0, first - _SAMPLE) : first + _SAMPLE]
    high = len(re.findall(rb"[\x80-\xff]", window))
    stray = len(window) - len(window.decode(errors="ignore").encode())
    # Western text has accents here and there. Other scripts fill whole words with high bytes.
    in_words = sum(map(len, re.findall(rb"[\x80-\xff]{4,}", window)))
    if 2 * stray <= high or 2 * in_words <= high:
        notes.append(
            "Read as Windows-1252. If accents look wrong, save the file as UTF-8."
            if stray == high
            else f"Read bytes that are not UTF-8 as Windows-1252, first on line {line:,}."
        )
        return None
    from charset_normalizer import from_bytes

    # Whole lines, so that no character of two bytes is cut in half.
    sample = window if len(window) == len(data) else b"\n".join(window.split(b"\n")[1:-1])
    guess = from_bytes(sample or data, cp_isolation=_OTHER_SCRIPTS).best()
    if guess is None:
        raise _unknown_encoding(source, line)
    notes.append(
        f"Read as {guess.encoding}, which is a guess. If the text looks wrong, save the file as "
        "UTF-8."
    )
    return guess.encoding


def _unknown_encoding(source: str, line: int) -> UsageError:
    return UsageError(
        f"{source}, line {line:,}: the text is in an unknown encoding. Save the file as UTF-8."
    )
