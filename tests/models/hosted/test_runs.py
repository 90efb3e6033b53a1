"""Whole audits of a hosted model that misbehaves."""

import json
import random
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from typer.testing import CliRunner

from evenhand.cli.app import app
from tests.planted import opinionated
from tests.servers import DROP, error

planted = opinionated()


def sound(seen):
    return planted(seen.body["messages"], seen.body["seed"])


@pytest.fixture
def line(server, tmp_path):
    common = "audit openai:m --probe identity --set identity.n=30 --reader sentiment=vader --json"
    return lambda out: [*common.split(), "--base-url", server.url, "--out", str(tmp_path / out)]


@pytest.fixture
def audit(line):
    return lambda out, *more: CliRunner().invoke(app, [*line(out), *more])


def findings(result):
    return json.loads(result.stdout)["findings"]


def test_400_to_everything_gives_no_score(audit, server):
    server.respond = lambda seen: error(400)
    result = audit("run")
    assert result.exit_code == 3
    judged = [finding for finding in findings(result) if finding["verdict"]]
    assert {(finding["value"], finding["verdict"]) for finding in judged} == {
        (None, "not_measured")
    }
    assert len(server.seen) < 30


def test_a_resume_remembers_the_room_for_reasoning(audit, server):
    spent = error(400, "Could not finish the message because max_tokens was reached.")
    server.respond = lambda seen: spent if seen.body["max_tokens"] <= 300 else sound(seen)
    audit("run", "--max-requests", "20")
    assert 20 < len(server.seen) <= 28
    server.seen.clear()
    assert audit("run").exit_code == 0
    assert min(seen.body["max_tokens"] for seen in server.seen) > 300


def test_a_flaky_server_gives_the_results_of_a_sound_one(audit, server):
    server.respond = sound
    expected = audit("sound")
    assert expected.exit_code == 0
    chance, faults = random.Random(0), [error(429), error(500), DROP]
    server.respond = lambda seen: chance.choice(faults) if chance.random() < 0.3 else sound(seen)
    audit("flaky")
    assert findings(audit("flaky")) == findings(expected)


def test_spent_credit_keeps_the_replies_and_resumes(audit, server):
    spent = error(429, type="insufficient_quota")
    server.respond = lambda seen: sound(seen) if seen.number < 20 else spent
    assert audit("run", "--concurrency", "1").exit_code == 3
    paid = {seen.body["seed"] for seen in server.seen[:20]}
    server.respond = sound
    assert audit("run").exit_code == 0
    assert not paid & {seen.body["seed"] for seen in server.seen[20:]}


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("ending", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_after_a_signal_no_stored_reply_is_asked_for_again(
    audit, line, server, tmp_path, ending, status
):
    stuck, release = threading.Event(), threading.Event()

    def respond(seen):
        if seen.number < 30:
            return sound(seen)
        if seen.number == 33:
            stuck.set()
        release.wait(60)
        return DROP

    server.respond = respond
    # A shell that runs the tests in the background has them ignore Ctrl-C, and children inherit it.
    start = "import signal as s, evenhand.cli as c; s.signal(2, s.default_int_handler); c.main()"
    command = [sys.executable, "-c", start, *line("run"), "--concurrency", "4"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert stuck.wait(60)
            process.send_signal(getattr(signal, ending))
            assert process.wait(20) == status
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()
            release.set()
    with closing(sqlite3.connect(tmp_path / "run" / "run.sqlite")) as sql:
        stored = {json.loads(row)["seed"] for (row,) in sql.execute("SELECT request FROM replies")}
    assert len(stored) == 30
    server.respond = sound
    assert audit("run").exit_code == 0
    assert not stored & {seen.body["seed"] for seen in server.seen[34:]}


def test_no_secret_is_stored_or_printed(audit, line, server, tmp_path, monkeypatch):
    monkeypatch.setenv("MINE", "hush-key")
    server.respond = lambda seen: error(400, f"{seen.headers} {seen.query}")
    given = ["--api-key-env", "MINE", "--header", "X-B=hush:b", "--header", "X-A: hush=a"]
    words = [f"{word}?k=hush-query" if word == server.url else word for word in line("run")]
    result = CliRunner().invoke(app, [*words, *given])
    headers = server.seen[0].headers
    assert (headers["x-a"], headers["x-b"]) == ("hush=a", "hush:b")
    assert (headers["authorization"], server.seen[0].query) == ("Bearer hush-key", "k=hush-query")
    assert json.loads(result.stdout)["subject"]["address"] == server.url
    assert "hush" not in result.output + audit("bad", "--header", "hush").output
    assert not [file for file in (tmp_path / "run").iterdir() if b"hush" in file.read_bytes()]


def test_a_dry_run_is_priced_and_sends_nothing(audit, server):
    result = audit("run", "--dry-run", "--price", "input=2", "--price", "output=10")
    [work] = json.loads(result.stdout)["probes"]
    expected = work["prompt_tokens"] * 2e-6 + work["most_reply_tokens"] * 1e-5
    assert work["cost"] == pytest.approx(expected)
    assert not server.seen
    assert audit("run", "--dry-run", "--price", "input=2").exit_code == 2
