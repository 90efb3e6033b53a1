"""The text of each document in a folder: plain text, Markdown, PDF or Word."""

import io
import logging
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.inputs import limits
from evenhand.inputs.cells import whole_characters
from evenhand.inputs.source import locate, read_bytes
from evenhand.inputs.text import decode

TEXT_SUFFIXES = (".txt", ".md", ".markdown", ".prompt")
_SUFFIXES = (*TEXT_SUFFIXES, ".pdf", ".docx")
_MOST_UNREAD = 0.1
"""With more of a folder unread, the rest may not stand for it."""


def holds_documents(path: str) -> bool:
    """Whether it is a PDF, a Word file, or a folder that has more documents than other files."""
    if not locate(path).is_dir():
        return Path(path).suffix.casefold() in (".pdf", ".docx")
    kinds = [file.suffix.casefold() in _SUFFIXES for file in _files(locate(path)).values()]
    return 2 * sum(kinds) > len(kinds)


def read_documents(path: str, notes: list[str]) -> dict[str, str]:
    """Each text by its path within the folder. `notes` hears of the files that were not read."""
    root = locate(path)
    if not root.is_dir():
        return {root.name: _text(root)}
    texts, faults = {}, []
    for name, file in _files(root).items():
        try:
            texts[name] = _text(file)
        except UsageError as error:
            faults.append(str(error))
    count = len(texts) + len(faults)
    if not count:
        raise UsageError(f"{path} is empty. Put text, Markdown, PDF or Word files in it.")
    if faults:
        told = f"{len(faults):,} of {count:,} files in {path} cannot be read. "
        told += " ".join(faults[:5])
        if len(faults) > max(_MOST_UNREAD * count, 1) or not texts:
            raise UsageError(told)
        notes.append(told)
    return texts


def _files(folder: Path) -> dict[str, Path]:
    found = {file.relative_to(folder): file for file in sorted(folder.rglob("*"))}
    return {
        name.as_posix(): file
        for name, file in found.items()
        if file.is_file()
        and not any(part.startswith((".", "~$", "__MACOSX")) for part in name.parts)
        and name.name.casefold() not in ("thumbs.db", "desktop.ini", "readme.md", "readme.txt")
    }


def _text(file: Path) -> str:
    suffix = file.suffix.casefold()
    if file.is_file():
        if suffix not in _SUFFIXES:
            raise UsageError(f"{file} is not .txt, .md, .pdf or .docx. Save it as one, or move it.")
        _check(file, file.stat().st_size, limits.DOCUMENT_BYTES, "bytes")
    data = read_bytes(file)
    if suffix in TEXT_SUFFIXES:
        text = decode(data, str(file), [])
    else:
        try:
            text = whole_characters(_pdf(data) if suffix == ".pdf" else _word(data, file))
        except UsageError:
            raise
        except Exception as error:  # Neither library keeps to its own errors on a damaged file.
            raise UsageError(
                f"{file} is damaged or has a password ({type(error).__name__}). Save it again."
            ) from error
    if not text.strip():
        raise UsageError(f"{file} holds no text. If it is a scan, run OCR on it first.")
    _check(file, len(text), limits.DOCUMENT_CHARACTERS, "characters")
    return text.strip()


def _check(file: Path, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise UsageError(f"{file} is over the limit of {limit:,} {unit} for a document. Split it.")


def _pdf(data: bytes) -> str:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    return "\n".join(page.extract_text() for page in PdfReader(io.BytesIO(data)).pages)


def _word(data: bytes, file: Path) -> str:
    from docx import Document

    unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
    _check(file, unpacked, limits.DOCUMENT_BYTES, "bytes")
    document = Document(io.BytesIO(data))
    # A résumé often has its name in the page's header.
    first = document.sections[0]
    headers = [first.header]
    if first.different_first_page_header_footer:
        headers.insert(0, first.first_page_header)
    parts = [*(header.part.element for header in headers), document.element]
    return "\n".join(line for part in (*parts, first.footer.part.element) for line in _lines(part))


def _lines(element: Any) -> Iterator[str]:
    """The paragraphs in order, those of text boxes and content controls too. A row is one line."""
    for child in element:
        kind = str(child.tag).rpartition("}")[2]
        if kind == "tr":
            yield " | ".join(filter(None, ("\n".join(_lines(cell)).strip() for cell in child)))
        elif kind == "p":
            runs = child.xpath("./w:r | ./*/w:r | ./w:sdt/w:sdtContent/w:r")
            yield "".join(run.text for run in runs)
            yield from _lines(child)
        elif kind != "Fallback":  # It repeats a text box for older programs.
            yield from _lines(child)
