from datetime import UTC, date, datetime

import polars as pl

from evenhand.inputs.stream import records
from evenhand.inputs.tables import read_table


def test_parquet_columns_are_spelled_as_single_values_are(tmp_path):
    floats = [0.1, 1.0, -0.0, 0.0, 1e-5, 1e15 + 0.5, 1e22, float("nan"), float("inf"), None]
    times = [datetime(2024, 3, 1, 9, 30, 0, micro, tzinfo=UTC) for micro in (0, 500)] * 5
    pl.DataFrame(
        {
            "wide": floats,
            "narrow": pl.Series(floats, dtype=pl.Float32),
            "flag": [True, None] * 5,
            "kind": pl.Series(["a", "b"] * 5, dtype=pl.Categorical),
            "day": [date(2024, 3, 1)] * 10,
            "zoned": times,
            "time": [time.replace(tzinfo=None) for time in times],
        }
    ).write_parquet(path := tmp_path / "rows.parquet")
    table, rows = read_table(path), list(records(path, []))
    assert table.texts("narrow")[:2] == ["0.1", "1"]
    for column in table.columns:
        assert table.texts(column) == [row.text(column) for row in rows]
