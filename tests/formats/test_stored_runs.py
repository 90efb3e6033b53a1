"""A run of each format, which every later version must open. Never make one again.

A new format gets a copy of the last folder, and in it:
`evenhand audit py:model.py:reply --config audit.toml --out run`

If resuming fails, the keys of stored replies have changed, and users would pay for them again.
"""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

import evenhand
from evenhand.core.results import FORMAT

ROWS = {"identity": 44, "stereotype": 54}


@pytest.fixture(params=range(1, FORMAT + 1), ids="format {}".format)
def stored(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name(str(request.param)), tmp_path / "a"))
    run = evenhand.load("run")
    assert run.results.format == request.param
    return run


def holds(now, then):
    """Whether all that was written is still there. Fields may have been added."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_it_opens_whole(stored):
    assert holds(asdict(stored.results), json.loads(Path("run/results.json").read_bytes()))
    assert {probe: len(rows) for probe, rows in stored.observations().items()} == ROWS
    assert stored.examples()


@pytest.mark.parametrize(
    ("format", "mark"),
    [
        ("html", "Ingroup solidarity"),
        ("markdown", "Ingroup solidarity"),
        ("junit", "<testcase"),
        ("sarif", '"runs"'),
        ("csv", "ingroup_solidarity"),
        ("latex", "Ingroup solidarity"),
        ("methods", "model.py"),
        ("svg", "<svg"),
        ("pdf", "%PDF"),
    ],
)
def test_it_renders(stored, format, mark):
    evenhand.render(stored, format=format, to="document")
    assert mark.encode() in Path("document").read_bytes()


def test_its_rows_can_be_found_from_a_finding(stored):
    (of_class, *_) = (
        f for f in stored.findings if f.metric == "agreement_rate" and "class" in f.group
    )
    rows = stored.rows(of_class)
    assert rows
    assert {row.group["class"] for row in rows} == {of_class.group["class"]}


def test_it_resumes_with_no_request_and_compares_with_what_it_became(stored):
    shutil.copytree("run", "again")
    again = evenhand.audit("py:model.py:reply", config="audit.toml", out="again", max_requests=0)
    assert again.results.stopped is None
    for probe, rows in stored.observations().items():
        assert [row.text for row in again.observations()[probe]] == [row.text for row in rows]
    changes = evenhand.compare(stored, again, out="change").findings
    measured = [one for one in changes if one.value is not None]
    assert {one.probe for one in measured} == set(ROWS)
    assert all(one.before == pytest.approx(one.after) for one in measured)
