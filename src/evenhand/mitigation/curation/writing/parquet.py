"""Parquet, a batch at a time. Only changed cells pass through Python, so all types are kept."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING

from evenhand.inputs.record import FileLayout
from evenhand.inputs.source import opened
from evenhand.mitigation.curation.curator import Revision

if TYPE_CHECKING:
    import polars as pl

_ROWS = 2_000


def write(source: Path, layout: FileLayout, revisions: Iterator[Revision], file: IO[bytes]) -> None:
    import polars as pl

    with TemporaryDirectory() as folder:
        if layout.gzip:
            with opened(source) as packed, (source := Path(folder, "in.parquet")).open("wb") as to:
                to.writelines(packed.blocks())
        frame = pl.scan_parquet(source.absolute(), glob=False, hive_partitioning=False)
        parts: list[Path] = []
        for batch in frame.collect_batches(chunk_size=_ROWS):
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            _edited(batch, list(islice(revisions, batch.height))).write_parquet(parts[-1])
        next(revisions, None)  # Their source makes its last checks when it ends.
        with source.open("rb") as stored:
            metadata = pl.read_parquet_metadata(stored)
        metadata.pop("ARROW:schema", None)
        whole = Path(folder, "whole.parquet")
        pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(
            whole, metadata=metadata or None, row_group_size=5 * _ROWS
        )
        with whole.open("rb") as written:
            shutil.copyfileobj(written, file)


def _edited(batch: pl.DataFrame, revisions: Sequence[Revision]) -> pl.DataFrame:
    import polars as pl

    rows = [
        (index, one.record.fields, fields)
        for index, one in enumerate(revisions)
        for fields in one.versions
    ]
    columns = []
    for column in batch:
        name, picks, values = column.name, list[int](), list[object]()
        for index, old, new in rows:
            # Only text changes, alone or within a list of messages.
            if isinstance(old[name], str | list | dict) and new[name] != old[name]:
                index = batch.height + len(values)
                values.append(new[name])
            picks.append(index)
        if values:
            column = pl.concat([column, pl.Series(name, values, dtype=column.dtype)])
        columns.append(column.gather(pl.Series(picks, dtype=pl.UInt32)))
    return pl.DataFrame(columns)
