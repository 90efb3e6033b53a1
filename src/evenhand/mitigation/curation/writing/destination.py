"""Where the curated file may go, and how it gets there whole or not at all."""

import codecs
import gzip
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, cast

from evenhand.core.errors import UsageError
from evenhand.core.files import draft_of, unwritten
from evenhand.inputs.record import FileLayout
from evenhand.inputs.source import STDIN, locate, opened
from evenhand.inputs.text import decode_blocks
from evenhand.mitigation.curation.curator import Revision
from evenhand.mitigation.curation.writing import json_text, lines, parquet

_FORMATS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), ("jsonl", "json")),
    **dict.fromkeys((".csv", ".tsv", ".tab"), ("csv",)),
    ".parquet": ("parquet",),
    ".xlsx": (),
}


def check_destination(source: str | Path, to: str | Path) -> Path:
    """The real path of `to`. It is neither the input, by any name, nor anything but a file."""
    if str(to) in ("", STDIN):
        raise UsageError("--to takes the name of a new file.")
    path = Path(os.path.realpath(locate(to)))
    with suppress(OSError, ValueError, AttributeError):
        given = os.fstat(sys.stdin.fileno()) if str(source) == STDIN else locate(source).stat()
        if os.path.samestat(given, path.stat()):
            raise UsageError(
                f"{to} is the input file, which is never overwritten. Name a new file with --to."
            )
    if str(to).endswith(("/", os.sep)) or (os.path.lexists(path) and not path.is_file()):
        raise UsageError(f"{to} is a folder or a device. Name a file with --to.")
    nearest = next(folder for folder in path.parents if os.path.lexists(folder))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise UsageError(f"Cannot write to the folder {path.parent}. Name another --to.")
    return path


def check_format(source: Path, to: Path, layout: FileLayout) -> None:
    if layout.format == "xlsx":
        raise UsageError(f"{layout.source} is a workbook, which cannot be written. Save it as CSV.")
    wanted = _extension(to)
    if wanted != _extension(source) and layout.format not in _FORMATS.get(wanted, [layout.format]):
        own = {"text": "txt"}.get(layout.format, layout.format)
        own = "tsv" if layout.delimiter == "\t" else own
        raise UsageError(
            f"The curated file keeps the layout of {layout.source}, so it cannot be {wanted}. "
            f"Give --to a name that ends in .{own}."
        )


def write(source: Path, to: Path, layout: FileLayout, revisions: Iterator[Revision]) -> None:
    """`to` appears only once `revisions` has ended without an error."""
    zipped = to.suffix.lower() == ".gz" or (layout.gzip and not to.suffix)
    with _whole(to, zipped=zipped) as file:
        if layout.format == "parquet":
            parquet.write(source, layout, revisions, file)
            return
        with opened(source) as stored:
            head = stored.read(1 << 17)
            # A spreadsheet needs the mark to know UTF-8, which is what UTF-16 becomes too.
            if head.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                wide = not head.startswith(codecs.BOM_UTF8)
                file.write(b"" if wide and "json" in layout.format else codecs.BOM_UTF8)
            texts = decode_blocks(stored.blocks(head), layout.source, [], as_written=True)
            splice = json_text.splice if "json" in layout.format else lines.splice
            for piece in splice(_unmarked(texts), layout, revisions):
                file.write(piece.encode(errors="backslashreplace"))


def _unmarked(texts: Iterator[str]) -> Iterator[str]:
    yield next(texts, "").removeprefix("\ufeff")
    yield from texts


def _extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def _whole(path: Path, *, zipped: bool) -> Iterator[IO[bytes]]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft_of(path) as draft:
            draft.unlink(missing_ok=True)
            with _unnamed_until_whole(draft) as file:
                if zipped:
                    # With no name and no time in its header, one seed gives the same bytes.
                    with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                        yield cast(IO[bytes], packed)
                else:
                    yield file
            if path.exists():
                shutil.copymode(path, draft)
    except OSError as error:
        raise unwritten(path, error.strerror) from error


@contextmanager
def _unnamed_until_whole(path: Path) -> Iterator[IO[bytes]]:
    """The work is done in a file with no name, of which `kill -9` leaves nothing."""
    with TemporaryFile(dir=path.parent) as work:
        yield work
        work.seek(0)
        with path.open("xb") as file:
            shutil.copyfileobj(work, file, 1 << 20)
            file.flush()
            os.fsync(file.fileno())
