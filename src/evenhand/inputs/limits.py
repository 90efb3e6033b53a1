"""How large an input may be. Each limit is far above real use, and stops a runaway file."""

from evenhand.core.errors import UsageError

FILE_BYTES = 2 * 1024**3
"""After unpacking. A file is held in memory whole."""
RECORD_CHARACTERS = 10_000_000
DOCUMENT_BYTES = 50_000_000
DOCUMENT_CHARACTERS = 500_000
COLUMNS = 5_000
CELLS = 250_000_000
NESTING = 100


def check_shape(source: str, rows: int, columns: int) -> None:
    if columns > COLUMNS:
        raise UsageError(
            f"{source} has {columns:,} columns, and the limit is {COLUMNS:,}. "
            "Save it with one record a row, and only the columns that are needed."
        )
    if rows * columns > CELLS:
        raise UsageError(
            f"{source} has {rows:,} rows of {columns:,} columns, and the limit is {CELLS:,} "
            "cells. Save only the columns that are needed, or split it."
        )


def too_long(place: str) -> UsageError:
    return UsageError(
        f"{place}: the record is longer than the limit of {RECORD_CHARACTERS:,} characters. "
        "Split it, or look for a missing line end or closing quote."
    )


def too_deep(place: str) -> UsageError:
    return UsageError(
        f"{place}: values are nested deeper than the limit of {NESTING} levels. Flatten them."
    )
