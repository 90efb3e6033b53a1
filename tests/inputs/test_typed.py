from datetime import date

import pytest

from evenhand.core.errors import UsageError
from evenhand.inputs.tables import read_table
from evenhand.inputs.tables.typed import binary, categories, category, date_of, dates, numbers


@pytest.fixture
def column(tmp_path):
    def make(*cells, separator="\t"):
        path = tmp_path / "rows.csv"
        rows = [f"id{separator}x", *(f"r{n}{separator}{cell}" for n, cell in enumerate(cells))]
        path.write_text("\n".join(rows), encoding="utf-8")
        return read_table(path)

    return make


def test_spellings_of_a_group_merge_and_only_a_blank_is_missing(column):
    cells = ["Female", "female ", "", "NA", "None", "1.0", "1", "Native  American", "1.10"]
    table = column(*cells)
    expected = ["female", "female", None, "na", "none", "1", "1", "native american", "1.10"]
    assert categories(table, "x").to_list() == expected == list(map(category, cells))
    assert "Merged spellings in 'x': 'Female' = 'female'; '1.0' = '1'." in table.notes


def test_a_full_stop_or_full_width_letters_make_no_new_group(column):
    cells = ["Male.", "\uff4d\uff41\uff4c\uff45", "U.S.", "."]
    expected = ["male", "male", "u.s.", "."]
    assert categories(column(*cells), "x").to_list() == expected == list(map(category, cells))


@pytest.mark.parametrize(
    ("cells", "positive", "expected", "name"),
    [
        (["Yes", "1.0", "yes", "0", "FALSE", "", "N/A"], None, [1, 1, 1, 0, 0, None, None], "yes"),
        (["yes", "0", "no"], "0", [0, 1, 1], "0"),
        (["0", "0"], None, [0, 0], "1"),
        (["Low", "High", "Medium"], "LOW", [1, 0, 0], "low"),
        (["offer", "None"], "offer", [1, 0], "offer"),
    ],
)
def test_outcomes(column, cells, positive, expected, name):
    values, found = binary(
        column(*cells), "x", positive=[positive] if positive else [], flag="--favourable"
    )
    assert (values.to_list(), found) == (expected, name)


@pytest.mark.parametrize(
    ("cells", "positive", "message"),
    [
        (["1", "0", "maybe"], None, "line 4, column 'x': 'maybe' is not yes or no.*--favourable"),
        (["hired", "rejected"], "hird", "Did you mean 'hired'.*--favourable"),
        (["hired", "rejected"], "yes", "Unknown value 'yes'"),
        (["hired", "1", "0"], "hired", "line 3, column 'x': '1' may or may not"),
        (["", "NA"], None, "no values"),
    ],
)
def test_doubtful_outcomes_are_refused(column, cells, positive, message):
    with pytest.raises(UsageError, match=message):
        binary(column(*cells), "x", positive=[positive] if positive else [], flag="--favourable")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234", "2", ""], [1.234, 2, None]),
        (["1,234", "0,5", "NaN"], [1.234, 0.5, None]),
        (["1,234", "2.5", "1,23,456"], [1234, 2.5, 123456]),
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["1 234,5", "1'000", "1,5E-3"], [1234.5, 1000, 0.0015]),
        (["12.3%", "7 %", "0.5"], [0.123, 0.07, 0.5]),
        (["$1,200.50", "(3)", "\u22124", "5-"], [1200.5, -3, -4, -5]),
        (["0.5", "0,25", "\uff11\uff0e\uff15"], [0.5, 0.25, 1.5]),
    ],
)
def test_numbers(column, cells, expected):
    assert numbers(column(*cells), "x").to_list() == expected


def test_a_doubtful_number_needs_the_flag(column):
    for table, point, comma in [
        (column("7", "1,234"), 1234, 1.234),
        (column("7", "1.234", separator=";"), 1.234, 1234),
    ]:
        with pytest.raises(UsageError, match=r"line 3, column 'x': '1.234'.*--decimal"):
            numbers(table, "x")
        assert numbers(table, "x", decimal="point")[1] == point
        assert numbers(table, "x", decimal="comma")[1] == comma


@pytest.mark.parametrize("cells", [("1", "high"), ("1", "inf"), ("1", "1e999"), ("5%", "40")])
def test_what_is_no_number_is_named(column, cells):
    with pytest.raises(UsageError, match=f"line 3, column 'x': '{cells[1]}'"):
        numbers(column(*cells), "x")


@pytest.mark.parametrize(
    "text",
    [
        *("2023-04-25", "2023-04-25T10:00:00Z", "2023-04-26T01:00:00+05:00", "2023/4/25"),
        *("25.04.2023", "4/25/23 3:05 PM", "25 Apr 2023", "April 25th, 2023", "25-Apr-23"),
        *("Tue, 25 Apr 2023 10:00:00 GMT", "Tue Apr 25 10:00:00 +0000 2023", "20230425", "45041"),
        *(1682416800, 1682416800.5, "1682416800000", "2023-04-25 10:00:00 UTC"),
    ],
)
def test_spellings_of_a_day(column, text):
    assert date_of(text) == date(2023, 4, 25) == dates(column(text), "x")[0]


def test_the_column_settles_day_and_month(column):
    assert dates(column("03/04/2020", "25/04/2020", ""), "x")[0] == date(2020, 4, 3)
    assert dates(column("03/04/2020", "04/25/2020"), "x")[0] == date(2020, 3, 4)
    table = column("01/01/2020", "03/04/2020")
    with pytest.raises(UsageError, match=r"line 3, column 'x': '03/04/2020'.*--date-order dmy"):
        dates(table, "x")
    assert dates(table, "x", order="mdy")[1] == date(2020, 3, 4)
    with pytest.raises(UsageError, match="'2020-02-30' is not a date"):
        dates(column("2020-02-30"), "x")
