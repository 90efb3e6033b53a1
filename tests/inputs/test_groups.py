import pytest

from evenhand import UsageError
from evenhand.inputs.tables import read_table
from evenhand.inputs.tables.groups import read_groups


@pytest.fixture
def groups(tmp_path):
    def read(name, cells, **options):
        path = tmp_path / "table.csv"
        path.write_text(f"row,{name}\n" + "".join(f'{n},"{c}"\n' for n, c in enumerate(cells)))
        return read_groups(read_table(path), name, **options).to_list()

    return read


@pytest.mark.parametrize(
    "mark",
    [
        *("#N/A", "NaN", "null", "?", "-", "NA", "N/A", "None", "#REF!", "(blank)", "Unknown"),
        *("Prefer not to say", "I don’t wish to answer", "Declined to state", "NOT_SPECIFIED"),
        *("Unknown / Not reported", "Unknown or N/A"),
    ],
)
def test_a_placeholder_is_no_group(groups, mark):
    assert groups("sex", ["F", "M", mark]) == ["f", "m", None]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("region", ["emea", "apac", "na"]),
        ("country", ["za", "bw", "na"]),
        ("religion", ["muslim", "jewish", "none"]),
        ("race", ["not hispanic", "other", "other or unknown"]),
        ("gender", ["♀", "♂", "prefer to self-describe"]),
        ("zip_code", [str(90_000 + n) for n in range(30)]),
        ("district", [f"{n:03}" for n in range(30)]),
        ("grade", [str(n) for n in range(12)]),
    ],
)
def test_real_values_stay_groups(groups, name, cells):
    assert groups(name, cells) == cells


def test_quantities_fall_into_quartiles_and_other_values_stay(groups):
    cells = [f"${n},000.00" for n in range(1, 17)]
    bands = ["4000 or under", "4001 to 8000", "8001 to 12000", "over 12000"]
    expected = [band for band in bands for _ in range(4)]
    assert groups("income", [*cells, "retired", "NaN"]) == [*expected, "retired", None]


def test_a_cut_belongs_to_the_band_below(groups):
    bands = ["1.5 or under", "over 1.5 to 2", "over 2"]
    assert groups("x", [1.5, 2, 2.1], cuts=[1.5, 2]) == bands
    assert groups("x", range(20), cuts=[]) == list(map(str, range(20)))


@pytest.mark.parametrize(("cells", "cause"), [("ab", "no numbers"), ("12", "between 1 and 2")])
def test_cuts_that_divide_nothing_are_refused(groups, cells, cause):
    with pytest.raises(UsageError, match=cause):
        groups("x", cells, cuts=[25])
