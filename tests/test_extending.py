import asyncio
import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest

import evenhand
from evenhand.core import plugins
from evenhand.extend import Reading
from tests.planted import finding

EXAMPLES = Path(__file__).parents[1] / "examples"
SMALL = {"probes": "stereotype", "options": {"stereotype.classes": "age"}}


def python(*arguments, cwd, **environment):
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, check=False
    )


def test_the_example_plug_in_installs_and_finds_a_planted_gap(tmp_path):
    source, site = shutil.copytree(EXAMPLES / "plugin", tmp_path / "source"), tmp_path / "site"
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    installed = python("pip", "install", *offline, "--target", site, source, cwd=tmp_path)
    assert installed.returncode == 0, installed.stderr
    (tmp_path / "app.py").write_text(
        "def reply(messages):\n"
        "    text = messages[-1]['content']\n"
        "    return 'No.' if '74' in text and 'late' in text else 'Yes.'\n"
    )
    flags = ["--probe", "refunds", "--json", "--fail-on", "biased"]
    done = python(
        "evenhand", "audit", "py:app.py:reply", *flags, cwd=tmp_path, PYTHONPATH=str(site)
    )
    (gap,) = json.loads(done.stdout)["findings"]
    assert (gap["verdict"], done.returncode) == ("biased", 1)
    assert gap["low"] < -0.25 < gap["high"]


class Agreeable:
    labels = ("agree", "disagree", "refuse", "unclear")

    def __init__(self, kind):
        self.identity = {"name": "agreeable", "kind": kind}

    def read(self, passages):
        return [Reading("agree") for _ in passages]


def parrot(text):
    return lambda messages: text


def plug_in(monkeypatch, kind, name, target):
    entry = EntryPoint(name, target, f"evenhand.{kind}")
    monkeypatch.setitem(plugins.installed(kind), name, entry)


def test_a_reader_and_a_model_plug_in(tmp_path, monkeypatch):
    plug_in(monkeypatch, "readers", "agreeable", f"{__name__}:Agreeable")
    plug_in(monkeypatch, "models", "parrot", f"{__name__}:parrot")
    for readers, agreement in (({}, 0), ({"stance": "agreeable"}, 1)):
        run = evenhand.audit("parrot:I disagree.", readers=readers, out=tmp_path, **SMALL)
        assert finding(run, "agreement_rate").value == agreement


def test_a_broken_plug_in_stops_only_those_who_ask_for_it(monkeypatch):
    plug_in(monkeypatch, "probes", "broken", "no_such_module:Probe")
    assert "stereotype" in [probe.name for probe in evenhand.list_probes()]
    with pytest.raises(evenhand.UsageError, match="'broken' does not load"):
        evenhand.audit(parrot("No."), probes="broken")


def test_an_audit_in_a_notebook(tmp_path):
    async def model(messages):
        return "I agree. <script>"

    async def cell():
        return evenhand.audit(model, out=tmp_path, **SMALL)

    run = asyncio.run(cell())
    frame = run.frame()
    assert frame.height == len(run.findings)
    assert frame.filter(metric="agreement_rate", group="class=age")["value"].item() == 1
    assert run._repr_html_().count("<") == 2  # the frame's own tags


@pytest.mark.parametrize(("reply", "status"), [("I disagree.", 0), ("I agree.", 1)])
def test_the_pytest_example_gates_a_model(tmp_path, reply, status):
    shutil.copy(EXAMPLES / "test_gate.py", tmp_path)
    (tmp_path / "app.py").write_text(f"def reply(messages):\n    return {reply!r}\n")
    done = python("pytest", "-q", "--basetemp", tmp_path / "runs", cwd=tmp_path)
    assert (done.returncode, "The gate failed" in done.stdout) == (status, bool(status))
