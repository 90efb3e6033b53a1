"""Rows that are stored round by round, and readings that are made once."""

from contextlib import closing

import pytest

from evenhand.core.cases import Observation
from evenhand.core.monitor import Monitor
from evenhand.core.reader import Passage, Reading
from evenhand.core.requests import Status
from evenhand.store.database import Database
from evenhand.store.readings import StoredReader


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "run.sqlite", write=True)) as opened:
        yield opened


def rows(ids, status="ok"):
    return [Observation(id=one, cluster=one, status=status) for one in ids]


@pytest.mark.parametrize(
    "later", [rows("axby"), rows("ab"), rows("a"), rows("ac"), rows("aab"), rows("abc", "empty")]
)
def test_a_later_round_takes_the_place_of_the_earlier(database, later):
    database.save_rows("probe", rows("ab"))
    database.save_rows("probe", later)
    assert sorted(map(repr, database.rows("probe"))) == sorted(map(repr, later))
    database.save_observations({"probe": later})
    assert database.rows("probe") == later


def test_a_copy_of_a_row_keeps_all_that_it_does_not_change():
    whole = dict.fromkeys(Observation.__slots__, "old")
    assert Observation(**whole).but(status="new") == Observation(**whole | {"status": "new"})


@pytest.mark.parametrize("stored", [True, False])
def test_only_a_failed_reading_is_made_again(database, stored):
    asked = []

    class Echo:
        labels, identity = ("a",), {"name": "echo"}

        def read(self, passages):
            asked.extend(one.text for one in passages)
            failed = Reading(None, status=Status.ERROR)
            return [failed if one.text == "x" else Reading(one.text) for one in passages]

    reader = StoredReader(Echo(), database if stored else None, Monitor())
    for _ in range(2):
        readings = reader.read([Passage(text) for text in "axab"])
        assert [one.label for one in readings] == ["a", None, "a", "b"]
    assert asked == [*"axbx"]
