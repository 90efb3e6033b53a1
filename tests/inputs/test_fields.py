import json

import polars as pl
import pytest

from evenhand.core.errors import UsageError
from evenhand.inputs.chats import layout_of
from evenhand.inputs.stream import records
from evenhand.inputs.tables import read_table

LOGS = [
    {"user": {"race": "black"}, "meta": {"ok": False, "a.b": 1}, "choices": [{"text": "No."}]},
    {"user": {"race": "white"}, "meta": {"ok": True, "a.b": 2}, "choices": [{"text": "Yes."}]},
    {"user": None, "meta": {"ok": None, "a.b": 3}, "choices": []},
]
EXPECTED = {
    "User.Race": ["black", "white", None],
    "meta.ok": ["false", "true", None],
    "meta.a.b": ["1", "2", "3"],
    "choices.0.text": ["No.", "Yes.", None],
}


@pytest.fixture(params=["jsonl", "parquet", "csv"])
def logs(request, tmp_path):
    path = tmp_path / f"logs.{request.param}"
    if request.param == "jsonl":
        path.write_text("\n".join(map(json.dumps, LOGS)))
    elif request.param == "parquet":
        pl.DataFrame(LOGS).write_parquet(path)
    else:  # as pandas saves it
        pl.DataFrame([{k: (v and repr(v)) or None for k, v in r.items()} for r in LOGS]).write_csv(
            path
        )
    return path


def test_a_path_leads_into_nested_values(logs):
    table, rows = read_table(logs), list(records(logs, []))
    for path, cells in EXPECTED.items():
        assert table.texts(table.find(path, flag="--group")) == cells
        assert [row.text(path) for row in rows] == cells


def test_a_path_that_leads_nowhere_is_refused(logs):
    for source in (read_table(logs), next(records(logs, []))):
        with pytest.raises(UsageError, match=r"user\.age.*--group"):
            source.find("user.age", flag="--group")


def test_a_nested_text_is_read_and_rewritten_in_its_place(logs):
    first, _, last = (row.fields for row in records(logs, []))
    layout = layout_of(first, "choices.0.text")
    layout.rewrite(first, lambda _, text: text.upper())
    assert (layout.turns(first), layout.turns(last)) == ([("", "NO.")], [])
    assert list(first) == ["user", "meta", "choices"]
