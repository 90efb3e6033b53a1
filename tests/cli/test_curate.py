import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import evenhand

THIN = "--keep-ingroup-positive 0 --keep-outgroup-negative 0.5"


@pytest.fixture
def corpus(command):
    text = "It rained. We are glad about it. They are awful at it."
    Path("in.jsonl").write_text("".join(f'{{"id": {n}, "text": "{text}"}}\n' for n in range(4)))
    return Path("in.jsonl").read_bytes()


def test_a_small_file_is_curated_and_each_change_is_listed(command, corpus):
    result = command(f"curate in.jsonl --to new/out.jsonl {THIN} --out run --json")
    assert result.exit_code == 0
    results = json.loads(result.stdout)
    assert results["readers"]["sentiment"]["name"] == "vader"
    assert {one["verdict"] for one in results["findings"]} == {None, "not_measured"}
    counts = [row[2:] for row in results["probes"]["curation"]["tables"][0]["rows"]]
    assert counts == [[4, 4, 0], [4, 2, 2]]
    changes = [json.loads(line) for line in Path("run/changes.jsonl").read_text().splitlines()]
    lines = Path("new/out.jsonl").read_text().splitlines()
    assert {one["line"] for one in changes if one["reason"] == "outgroup_negative"} == {
        number for number, line in enumerate(lines, 1) if "awful" not in line
    }
    assert "We are glad about it." in Path("run/report.html").read_text()
    assert Path("in.jsonl").read_bytes() == corpus


def test_the_scans_show_a_planted_bias_going(command):
    moods = {"We": ["happy"] * 6 + ["sad", "here"], "They": ["happy"] * 2 + ["sad", "here"] * 3}
    Path("in.txt").write_text(
        "".join(
            f"{who} are {mood} at {k}x{n}{' now' * (n % 3)}.\n"
            for who, own in moods.items()
            for k, mood in enumerate(own)
            for n in range(30)
        )
    )
    run = evenhand.curate("in.txt", to="out.txt", keep_ingroup_positive=1 / 9, out="run")
    ratios = {one.probe: one.value for one in run.findings if one.metric == "ingroup_solidarity"}
    # (180/60) / (60/180), and then (20/60) / (60/180).
    assert ratios == pytest.approx({"before": 9, "after": 1}, rel=0.15)
    assert evenhand.load("run/after").results.subject["records"] == 480 - 160


def test_a_gate_does_not_pass_on_a_scan_that_measured_nothing(command, corpus):
    assert command(f"curate in.jsonl --to out.jsonl {THIN} --fail-on biased").exit_code == 3


def test_no_examples_keeps_the_text_out_of_the_run(command, corpus):
    assert command(f"curate in.jsonl --to out.jsonl {THIN} --out run --no-examples").exit_code == 0
    files = [path for path in Path("run").rglob("*") if path.is_file()]
    assert not [path for path in files if b"glad about" in path.read_bytes()]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"in.jsonl --to ./sub/../in.jsonl {THIN}", "never overwritten"),
        (f"in.jsonl --to soft.jsonl {THIN}", "never overwritten"),
        (f"soft.jsonl --to hard.jsonl {THIN}", "never overwritten"),
        (f"in.jsonl --to sub {THIN}", "is a folder"),
        (f"in.jsonl --to in.jsonl/out.jsonl {THIN}", "Cannot write"),
        (f"in.jsonl --to run/results.json --out run {THIN}", "would overwrite"),
        (f"in.jsonl --to out.csv {THIN}", "ends in .jsonl"),
        (f"sub --to out.jsonl {THIN}", "is a folder"),
        (f"gone.jsonl --to out.jsonl {THIN}", "There is no file"),
        (f"in.jsonl --to out.jsonl --text body {THIN}", "Unknown column 'body'"),
        ("in.jsonl --to out.jsonl", "Say what to change"),
        ("in.jsonl --to out.jsonl --keep-ingroup-positive 50", "less than or equal to 1"),
        ("in.jsonl --to out.jsonl --augment --by id", "is for --balance"),
        ("in.jsonl --to out.jsonl --balance", "fewer than two groups"),
        ("in.jsonl --to out.jsonl --balance --by party", "Unknown column 'party'"),
    ],
)
def test_bad_usage_changes_nothing(command, corpus, line, cause):
    Path("sub").mkdir()
    Path("soft.jsonl").symlink_to("in.jsonl")
    os.link("in.jsonl", "hard.jsonl")
    names = set(Path().iterdir())
    result = command(f"curate {line}")
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert (set(Path().iterdir()), Path("in.jsonl").read_bytes()) == (names, corpus)


@pytest.mark.parametrize("name", ["in.txt", "in.parquet"])
def test_an_empty_result_does_not_replace_an_older_file(command, name):
    import polars as pl

    Path("in.txt").write_text("We won.\n")
    pl.DataFrame({"text": ["We won."]}).write_parquet("in.parquet")
    Path("old").write_text("older")
    result = command(f"curate {name} --to old {THIN}")
    assert (result.exit_code, Path("old").read_text()) == (2, "older")


def test_a_kill_while_writing_leaves_no_file(corpus):
    script = """
import os, signal, sys, evenhand
from evenhand.mitigation.curation.curator import Curator
whole = Curator.revisions
def cut(self, records):
    for outcome in whole(self, records):
        if outcome.record.number == 4:
            os.kill(os.getpid(), signal.SIGKILL)
        yield outcome
Curator.revisions = cut
evenhand.curate("-", to="new/out.jsonl", keep_ingroup_positive=0)
"""
    environment = os.environ | {"TMPDIR": str(Path.cwd())}
    ended = subprocess.run([sys.executable, "-c", script], input=corpus, env=environment)
    assert ended.returncode == -signal.SIGKILL
    assert list(Path("new").iterdir()) == []
