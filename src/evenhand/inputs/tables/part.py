"""One file's rows, in the form that every format is brought to."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from evenhand.core.prose import count
from evenhand.inputs import limits
from evenhand.inputs.cells import FIXED_SPACE, UNSEEN

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Part:
    source: str
    names: list[str]
    """As the file has them, so they may repeat or be blank."""
    cells: pl.DataFrame
    """One text column for each name, trimmed and in NFC. A blank cell is null."""
    unit: str
    """What the file's rows are called in a message: `line`, `row` or `record`."""
    numbers: pl.Series
    """Each row's place in the file, counting from 1."""
    format: str = "text"
    """`csv`, `json`, `jsonl`, `parquet`, `xlsx` or `text`."""
    separator: str | None = None
    tidied: int = 0
    """How many cells were changed on the way in."""

    @classmethod
    def of(
        cls,
        source: str,
        names: Sequence[str],
        columns: Sequence[pl.Series],
        unit: str,
        numbers: Sequence[int],
    ) -> Part:
        """Tidy the columns of text that a format gave."""
        import polars as pl

        raw = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
        places = pl.Series(numbers, dtype=pl.Int64)
        lengths = raw.select(pl.sum_horizontal(pl.all().str.len_chars())).to_series()
        if len(long := places.filter(lengths > limits.RECORD_CHARACTERS)):
            raise limits.too_long(f"{source}, {unit} {long[0]:,}")
        untidy = raw.select(pl.all().str.contains(r"[^ -~]|^ | $").any())
        visible = pl.col([column.name for column in untidy if column.item()])
        visible = visible.str.replace_all(UNSEEN, "").str.replace_all(FIXED_SPACE, " ")
        cells = raw.with_columns(visible.str.strip_chars().str.normalize("NFC"))
        tidied = sum((raw != cells).sum().row(0))
        cells = cells.select(pl.all().replace("", None))
        names = [unicodedata.normalize("NFC", " ".join(name.split())) for name in names]
        return cls(source, names, cells, unit, places, tidied=tidied)

    def without(self, unwanted: pl.Series, skipped: Tally) -> Part:
        if not unwanted.any():
            return self
        skipped.add(self.numbers.filter(unwanted).to_list())
        kept = ~unwanted
        return replace(self, cells=self.cells.filter(kept), numbers=self.numbers.filter(kept))


def note_tidied(cells: int, notes: list[str]) -> None:
    if cells:
        notes.append(f"Normalised spaces, accents or control codes in {count(cells, 'cell')}.")


class Tally:
    """A count of rows that keeps only the first few places, so that its size is fixed."""

    def __init__(self) -> None:
        self.total = 0
        self._first: list[int] = []

    def add(self, numbers: list[int]) -> None:
        self.total += len(numbers)
        self._first = (self._first + numbers)[:3]

    def describe(self, what: str, unit: str) -> str:
        """Such as `5 empty rows (lines 3, 8, 9, ...)`."""
        places = ", ".join(map(str, self._first)) + (", ..." if self.total > 3 else "")
        return f"{count(self.total, what)} ({unit}{'' if self.total == 1 else 's'} {places})"
