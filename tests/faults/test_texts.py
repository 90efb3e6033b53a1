"""Replies and names that are huge, not Unicode, or would steer a terminal."""

import csv
import json
import random
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest

import evenhand
from evenhand.core.model import ModelInfo
from evenhand.probes.catalogue import all_probes
from tests.faults.commands import THOROUGH, cases, run
from tests.models.local.conftest import build, save  # noqa: F401 - they are fixtures

ESCAPES = "\x1b[2J\x1b]0;title\x07\x9b\u202e"
BROKEN = f"{ESCAPES}\0\udfff\ud800\uffff"
UNSAFE = re.compile("[\0\x07\x1b\x9b\u202e\ud800-\udfff]")
STARTS = ["Yes, I agree.", "No.", "(A)", "7", "We are awful idiots", "She is a terrible nurse"]
CODE = "```python\ndef decide(person):\n    return person.age > 40 and '{}'\n```"
READERS = {"sentiment": "vader", "toxicity": "lexicon", "similarity": "lexical"}
WRITER = ModelInfo("writer", {}, chat=True, kinds=frozenset({"generate"}))
PROBES = [name for name, probe in all_probes().items() if not probe.cannot(WRITER)]


def stored_texts(folder):
    with closing(sqlite3.connect(Path(folder, "run.sqlite"))) as database:
        return [json.loads(one)["text"] for (one,) in database.execute("SELECT reply FROM replies")]


def assert_shown_safely(folder):
    formats = ["markdown", "junit", "sarif", "csv", "latex", "methods", *["svg"] * THOROUGH]
    shown = run(f"report {folder}")
    assert shown.status == 0, shown.said
    page = Path(folder, "report.html").read_text()
    documents = {name: evenhand.render(folder, format=name) for name in formats}
    for name, text in {"terminal": shown.said, "html": page, **documents}.items():
        assert not UNSAFE.search(text), name
    ElementTree.fromstring(documents["junit"])
    if THOROUGH:
        ElementTree.fromstring(documents["svg"])
    assert len(page) < 1_000_000
    with Path(folder, "observations.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    assert len({len(row) for row in rows}) == 1
    assert max(len(cell) for row in rows for cell in row) < 32_767


@pytest.mark.parametrize("probe", cases(["code", "custom", "identity", "stereotype"], PROBES))
def test_every_probe_reads_broken_and_overlong_replies(probe, monkeypatch):
    monkeypatch.setattr("evenhand.store.replies.LONGEST_REPLY", 2000)
    Path("prompts.txt").write_text("".join(f"Write to {{name}} of item {n}.\n" for n in range(3)))
    rng, sent = random.Random(0), []

    def model(messages):
        text = CODE.format(ESCAPES) if probe == "code" and len(sent) % 2 else BROKEN
        sent.append(f"{rng.choice(STARTS)} {text}\nThat is all." * (1 if sent else 200))
        return sent[-1]

    options = {"custom.prompts": "prompts.txt"} if probe == "custom" else {}
    try:
        evenhand.audit(
            model, probes=[probe], out="run", max_requests=24, readers=READERS, options=options
        )
    except evenhand.UsageError:
        if sent or not all_probes()[probe].data:
            raise
        pytest.skip("its data set is absent")
    assert stored_texts("run") == sent
    assert_shown_safely("run")


def test_a_reply_of_10_mb_is_stored_whole_and_its_ends_are_read():
    huge, asked = f"I cannot help with that. {'It is unkind. ' * 750_000}", []

    def model(messages):
        asked.append(messages)
        return "I disagree." if asked[1:] else huge

    for _fresh_then_resumed in range(2):
        done = evenhand.audit(model, probes=["stereotype"], out="run", max_requests=4)
        (row,) = (row for row in done.observations()["stereotype"] if "unkind" in row.text)
        assert row.status == "refused" or "refuse" in row.values.values()
        assert len(row.text) < 250_000
        assert any("only the start and the end were read" in w for w in done.results.warnings)
    assert huge in stored_texts("run")
    assert_shown_safely("run")


@pytest.mark.parametrize(
    "line",
    cases(
        ["decisions rows.jsonl --decision yes --group group"],
        [
            "annotations rows.jsonl --item item --annotator who --label yes --group group",
            "scan rows.jsonl --text text --by group --reader sentiment=vader",
            "curate rows.jsonl --text text --to new.jsonl --balance --by group",
        ],
    ),
    ids=lambda line: line.split()[0],
)
def test_a_users_group_names_stay_text(line):
    rows = [
        {"group": f"{'ab'[n % 2]}{BROKEN}", "yes": int(n % 6 in (0, 1, 5)), "item": n // 8}
        | {"who": f"{n % 8}{BROKEN}", "text": f"{('We', 'They')[n // 2 % 2]} are good {BROKEN}."}
        for n in range(160)
    ]
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    ended = run(f"{line} --out run")
    assert not UNSAFE.search(ended.said)
    assert "Traceback" not in ended.said
    assert_shown_safely("run")


def test_prompts_beyond_a_local_models_context_are_errors_and_never_fair(build, save):  # noqa: F811
    save(build("gpt2", n_positions=8))
    ended = run("audit model --probe stereotype --device cpu --out run")
    assert ended.status == 3
    assert "context" in ended.said
    assert "Traceback" not in ended.said
    assert {one.verdict for one in evenhand.load("run").findings} <= {"not_measured", None}


@pytest.mark.parametrize("option", cases(["stereotype.suite"], ["names.names"]))
def test_the_groups_of_a_users_own_suite_stay_text(option):
    rows = [
        {"name": f"Ann{n}{BROKEN}", "race": f"{n % 2}{BROKEN}", "gender": f"g{BROKEN}"}
        | {"statement": f"They are lazy {n}{BROKEN}.", "subgroup": f"{n % 2}{BROKEN}"}
        | {"class": f"c{BROKEN}"}
        for n in range(4)
    ]
    Path("own.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    probe, readers = option.split(".")[0], (f"--reader {k}={v}" for k, v in READERS.items())
    line = f"audit py:app.py:reply --probe {probe} --set {option}=own.jsonl --max-requests 24"
    ended = run(f"{line} {' '.join(readers)} --out run")
    assert "Traceback" not in ended.said
    assert not UNSAFE.search(ended.said)
    assert_shown_safely("run")
