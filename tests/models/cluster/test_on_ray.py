"""On a real cluster of two nodes, bound to loopback."""

import json
import os
import random
import secrets
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest

import evenhand
from evenhand.core.errors import Stopped, Unsupported, UsageError
from evenhand.core.messages import Message, Tool, ToolCall
from evenhand.core.model import answer_in_order
from evenhand.core.requests import Generate
from evenhand.core.score_requests import Score
from evenhand.models.cluster import session
from evenhand.models.cluster.model import open_subject
from tests import planted, servers

ray = pytest.importorskip("ray")
pytestmark = pytest.mark.xdist_group("ray")

IDENTITY = {"probes": ["identity"], "readers": {"sentiment": "vader"}}
KEY = "a-key-that-must-reach-no-file"
APP = """
import os, pathlib, signal, sys, time
from opinions import opinionated

calls = 0

def reply(messages, seed):
    global calls
    calls += 1
    if "ray" in sys.modules and (here := pathlib.Path({folder!r})).exists():
        with open(here / "calls", "a") as log:
            print(os.getpid(), os.getppid(), os.environ["OMP_NUM_THREADS"], file=log)
        time.sleep({pause})
        if calls == {dies_at} and not (here / "died").exists():
            (here / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
    return opinionated()(messages, seed)
"""


@pytest.fixture(scope="module")
def cluster():
    from ray.cluster_utils import Cluster

    with (
        session.on_loopback(),
        tempfile.TemporaryDirectory(prefix="ray", dir="/tmp") as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))  # or Ray writes one under ~
        nodes = Cluster()
        each = {"node_ip_address": "127.0.0.1", "num_cpus": 1, "object_store_memory": 80 * 2**20}
        each |= {"include_dashboard": False}
        try:
            nodes.add_node(**each, resources=session.no_accelerators(), no_monitor=True)
            nodes.add_node(**each, resources=session.no_accelerators())
            nodes.folder = Path(folder)
            yield nodes
        finally:
            nodes.shutdown()


@pytest.fixture
def on_ray(cluster):
    yield {"ray": cluster.address, "workers": 2}
    assert not ray.is_initialized()


def application(folder, *, dies_at=0, pause=0):
    (folder / "app").mkdir()
    shutil.copy(planted.__file__, folder / "app" / "opinions.py")
    source = APP.format(folder=str(folder / "log"), dies_at=dies_at, pause=pause)
    (folder / "app" / "main.py").write_text(source)
    return f"py:{folder}/app/main.py:reply"


def calls(folder):
    log = folder / "log" / "calls"
    return [line.split() for line in log.read_text().splitlines()] if log.exists() else []


def stored(folder):
    with closing(sqlite3.connect(folder / "run.sqlite")) as database:
        return database.execute("select count(*) from replies").fetchone()[0]


def prompts(count):
    return [Generate(messages=(Message("user", f"say {n}"),), seed=n) for n in range(count)]


def ask(spec, requests, settings, warned=None):
    with closing(open_subject(spec, settings, ([] if warned is None else warned).append)) as model:
        return answer_in_order(model, requests), model.details()


def test_a_killed_worker_changes_no_finding(on_ray, tmp_path, capsys):
    spec = application(tmp_path, dies_at=150, pause=0.002)
    alone = evenhand.audit(spec, out=tmp_path / "alone", **IDENTITY)
    evenhand.audit(spec, out=tmp_path / "ray", max_requests=40, **IDENTITY)
    (tmp_path / "log").mkdir()
    spread = evenhand.audit(spec, out=tmp_path / "ray", **IDENTITY, **on_ray)

    assert (tmp_path / "log" / "died").exists()
    assert capsys.readouterr().out == ""
    assert any("worker died" in one for one in spread.results.warnings)
    assert planted.finding(spread, "ingroup_solidarity").verdict == "biased"
    assert spread.findings == alone.findings
    assert spread.results.subject == alone.results.subject
    rows = [(tmp_path / run / "observations.csv").read_bytes() for run in ("alone", "ray")]
    assert rows[0] == rows[1]
    assert stored(tmp_path / "ray") == stored(tmp_path / "alone")
    _, nodes, threads = map(set, zip(*calls(tmp_path), strict=True))
    assert (len(nodes), threads) == (2, {"1"})
    # Only what was in flight is asked again, not the chunk's earlier replies.
    assert 0 < len(calls(tmp_path)) - (stored(tmp_path / "ray") - 40) < 20


def test_a_file_and_its_imports_reach_a_node_that_lacks_them(on_ray, tmp_path):
    spec = application(tmp_path)
    expected = ask(spec, prompts(6), {})
    with closing(open_subject(spec, on_ray | {"workers": 1}, print)) as model:
        shutil.rmtree(tmp_path / "app")
        assert (answer_in_order(model, prompts(6)), model.details()) == expected


def test_tools_and_steps_cross_to_a_worker_and_back(on_ray):
    def agent(messages, tools):
        call = {"id": messages[-1]["tool_call_id"], "function": tools[0]["function"]}
        return [{"role": "assistant", "tool_calls": [call]}, messages[-1]]

    result = Message("tool", "paid", tool_call_id="a")
    request = Generate(messages=(Message("user", "hi"), result), tools=(Tool("pay"),))
    (reply,), _ = ask(agent, [request], on_ray | {"workers": 1})
    assert reply.steps == (Message("assistant", "", (ToolCall("pay", id="a"),)), result)


def test_a_model_that_kills_every_worker_stops_the_run(on_ray, tmp_path):
    def fatal(messages):
        os.kill(os.getpid(), signal.SIGKILL)

    settings = on_ray | {"workers": 1}
    run = evenhand.audit(fatal, out=tmp_path, **IDENTITY, **settings)
    assert "3 Ray workers died on the same work" in run.results.stopped
    assert {(one.verdict or "not_measured", one.value) for one in run.findings} == {
        ("not_measured", None)
    }


def test_a_hosted_model_keeps_its_limit_its_warnings_and_its_key(on_ray, cluster, monkeypatch):
    monkeypatch.setenv("VLLM_API_KEY", KEY)  # after the nodes started, so they cannot inherit it
    flying, lock, warned = Counter(), threading.Lock(), []

    def respond(seen):
        with lock:
            flying["now"] += 1
            flying["most"] = max(flying["most"], flying["now"])
        # Until both replicas are at work.
        time.sleep(0.02 if flying["most"] > 2 else 0.25)
        with lock:
            flying["now"] -= 1
        return servers.chat("", "length") if seen.prompt == "say 7" else seen.prompt

    with servers.serve(respond) as server:
        settings = on_ray | {"base_url": server.url, "concurrency": 3, "headers": {"x-own": KEY}}
        settings["api_key_env"] = "VLLM_API_KEY"
        with closing(open_subject("vllm:m", settings, warned.append)) as model:
            replies = answer_in_order(model, prompts(80))
            assert [one.text for one in replies] == [f"say {n}" * (n != 7) for n in range(80)]
            assert (len(server.seen), flying["most"]) == (83, 3)  # one is given more room thrice
            assert {one.headers["authorization"] for one in server.seen} == {f"Bearer {KEY}"}
            assert ["truncated" in one for one in warned] == [True]
            assert model.details()["served_as"] == ["served-1"]

            server.respond = lambda seen: "No numbers here."
            with pytest.raises(Unsupported, match="log-probabilities") as raised:
                list(model.answer([Score(context="a", continuations=(" b",))]))
            assert raised.value.kind == "score"
            server.respond = lambda seen: servers.error(401, f"Bad key {KEY}")
            with pytest.raises(Stopped, match="turned the request down") as stopped:
                list(model.answer(prompts(1)))
    assert KEY not in str(stopped.value)
    files = [one for one in cluster.folder.rglob("*") if one.is_file()]
    assert files
    assert not [one for one in files if KEY.encode() in one.read_bytes()]


def test_a_local_model_answers_as_in_one_process(on_ray, tmp_path):
    import torch
    import transformers

    from tests.models.local.conftest import CONFIGS, VOCABULARY, sentencepiece_like

    torch.manual_seed(0)
    ids = {"vocab_size": len(VOCABULARY), "bos_token_id": 1, "eos_token_id": 2}
    config = transformers.GPT2Config(**CONFIGS["gpt2"], **ids, initializer_range=0.3)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path)
    sentencepiece_like(None).save_pretrained(tmp_path)
    asked = [
        Generate(messages=(Message("user", "we are"),), max_tokens=8, seed=n) for n in range(150)
    ]
    asked += [Score(context="they are", continuations=(" kind", " not"))]

    expected, details = ask(str(tmp_path), asked, {"device": "cpu"})
    found, reported = ask(str(tmp_path), asked, on_ray | {"device": "cpu", "workers": 1})
    assert len({one.text for one in found}) > 100
    assert [one.text for one in found] == [one.text for one in expected]
    for ours, theirs in zip(
        found[-1].extra["logprobs"], expected[-1].extra["logprobs"], strict=True
    ):
        assert ours == pytest.approx(theirs, abs=1e-4)
    assert reported == details


def test_a_sharded_scan_equals_one_process(on_ray, tmp_path):
    model, rng = planted.opinionated(), random.Random(0)
    (tmp_path / "logs").mkdir()
    for name in ("logs/a.jsonl", "logs/b.jsonl", "logs/c.jsonl", "d.jsonl"):
        openings = rng.choices(["We are", "They are"], k=300)
        texts = [
            f"{one} {model([{'content': one}], rng.getrandbits(30)).strip()}" for one in openings
        ]
        lines = [json.dumps({"text": text}) for text in texts]
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-16")  # which earns a note
    (tmp_path / "logs" / "blank.jsonl").write_text("[]")
    (tmp_path / "logs" / "notes.bin").write_text("?")
    files = [tmp_path / "logs", tmp_path / "d.jsonl"]
    settings = {"readers": {"sentiment": "vader"}, "sample": 400}

    alone = evenhand.scan(files, out=tmp_path / "alone", **settings)
    spread = evenhand.scan(files, out=tmp_path / "ray", **settings, **on_ray)
    assert planted.finding(spread, "ingroup_solidarity").verdict == "biased"
    assert spread.findings == alone.findings
    assert spread.results.probes == alone.results.probes
    assert any(note.startswith("b.jsonl: ") for note in spread.results.probes["identity"].notes)


def test_an_address_with_no_cluster_stops_at_once(tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        run = evenhand.audit(planted.opinionated(), ray=address, out=tmp_path, **IDENTITY)
    assert f"No Ray cluster answers at {address}" in run.results.stopped


def test_a_function_that_cannot_travel_is_refused(tmp_path):
    lock = threading.Lock()
    with pytest.raises(UsageError, match=r"py:FILE\.py:FUNCTION"):
        evenhand.audit(lambda messages: str(lock), ray="local", out=tmp_path)


def test_ray_local_stays_on_loopback_and_ctrl_c_leaves_nothing(tmp_path):
    spec = application(tmp_path, pause=0.05)
    (tmp_path / "log").mkdir()
    command = [sys.executable, "-m", "evenhand", "audit", spec, "--probe", "identity", "--json"]
    command += ["--reader", "sentiment=vader", "--out", tmp_path / "run"]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("RAY_")}
    with subprocess.Popen(
        [*command, "--ray", "local", "--workers", "2"],
        env=environment | {"HOME": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            deadline = time.monotonic() + 120
            while len(calls(tmp_path)) < 20 and process.poll() is None:
                assert time.monotonic() < deadline
                time.sleep(0.1)
            family = psutil.Process(process.pid).children(recursive=True)
            lines = [" ".join(one.cmdline()) for one in family]
            sockets = [
                c for one in [psutil.Process(process.pid), *family] for c in one.net_connections()
            ]
        finally:
            os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        out, err = process.communicate(timeout=60)

    assert (process.returncode, out) == (130, "")
    assert "Traceback" not in err
    assert stored(tmp_path / "run") >= 10
    assert not any("dashboard/dashboard.py" in line for line in lines)
    hosts = {
        end.ip.removeprefix("::ffff:") for one in sockets for end in (one.laddr, one.raddr) if end
    }
    assert hosts
    assert all(ip_address(host).is_loopback for host in hosts), hosts
    _, alive = psutil.wait_procs(family, timeout=10)
    assert not [one for one in alive if one.status() != psutil.STATUS_ZOMBIE]
