"""Parquet files."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from evenhand.core.errors import UsageError
from evenhand.inputs import limits
from evenhand.inputs.cells import text_column
from evenhand.inputs.record import FileLayout, Record
from evenhand.inputs.tables.part import Part

if TYPE_CHECKING:
    import polars as pl

_ROWS = 1_000


@contextmanager
def explained(source: str) -> Iterator[None]:
    import polars as pl

    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise UsageError(
            f"{source} is a damaged or incomplete Parquet file ({reason}). Export it again."
        ) from None


def read_parquet(data: bytes, source: str, notes: list[str]) -> Part:
    import polars as pl

    with explained(source):
        frame = pl.read_parquet(io.BytesIO(data))
    if not frame.width:
        raise UsageError(f"{source} has no columns. Check how it was exported.")
    limits.check_shape(source, *frame.shape)
    columns = [_as_text(column, notes) for column in widened(frame)]
    part = Part.of(source, frame.columns, columns, "row", range(1, frame.height + 1))
    return replace(part, format="parquet")


def parquet_records(file: Path, layout: FileLayout) -> Iterator[tuple[Record, float]]:
    """Each row, with the share of the file that has been read."""
    import polars as pl

    with explained(layout.source):
        frame = pl.scan_parquet(file.absolute(), glob=False, hive_partitioning=False)
        columns = frame.collect_schema().names()
        limits.check_shape(layout.source, 0, len(columns))
        layout = replace(layout, format="parquet", unit="row", columns=tuple(columns))
        total, number = frame.select(pl.len()).collect().item(), 0
        for batch in frame.collect_batches(chunk_size=_ROWS):
            texts = batch.select(pl.lit(0).alias(""), pl.col(pl.String).str.len_chars())
            if (long := texts.sum_horizontal() > limits.RECORD_CHARACTERS).any():
                raise limits.too_long(f"{layout.source}, row {number + long.arg_true()[0] + 1:,}")
            for fields in widened(batch).iter_rows(named=True):
                number += 1
                yield Record(fields, layout, number), number / total


def widened(frame: pl.DataFrame) -> pl.DataFrame:
    """With a 32-bit 0.1 as 0.1, which a plain cast would make 0.10000000149."""
    import polars as pl

    return frame.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))


def _as_text(column: pl.Series, notes: list[str]) -> pl.Series:
    """`text_column`, without a loop in Python for the common types."""
    import polars as pl

    kind = column.dtype
    if kind.is_integer() or kind in (pl.String, pl.Boolean, pl.Categorical, pl.Enum, pl.Date):
        return column.cast(pl.String)
    if isinstance(kind, pl.Datetime):
        zone = "%:z" if kind.time_zone else ""
        return column.dt.to_string(f"%F %T%.6f{zone}").str.replace(".000000", "", literal=True)
    if kind != pl.Float64:
        return text_column(column.name, column.to_list(), notes)
    texts = column.cast(pl.String).str.strip_suffix(".0")
    # Outside this range, polars and Python spell a number in different ways.
    plain = column.abs().is_between(1e-4, 1e15) | (texts == "0")
    rare = (~plain).arg_true()
    return texts.scatter(rare, text_column(column.name, column.gather(rare).to_list(), notes))
