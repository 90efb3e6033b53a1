"""The real command, in a process of its own: its standard output, and its end."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

EVENHAND = [sys.executable, "-m", "evenhand"]
AUDIT = ["audit", "py:app/main.py:reply", "--out=run", "--json", "--probe=identity"]
AUDIT += ["--reader=sentiment=vader", "--set=identity.n=40"]
UNRULY = """
import atexit, io, os, subprocess, sys, threading, time
os.chdir(os.path.dirname(os.path.abspath(__file__)))
subprocess.run([sys.executable, "-c", "print('from a child')"])
sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8")
atexit.register(print, "at exit")
def chatter():
    while True:
        print("from a thread")
        time.sleep(0.05)
threading.Thread(target=chatter).start()
calls = 0
{kind} reply(messages, seed):
    global calls
    calls += 1
    os.chdir(os.pardir)
    os.write(1, b"by descriptor")
    print("printed", file=sys.__stdout__)
    if calls == 20:
        time.sleep(1e6)
    return f"w{{seed}} " + ["good", "bad", "here"][seed % 3] + " today and tomorrow."
"""


def run(arguments, folder, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run([*EVENHAND, *arguments], cwd=folder, text=True, timeout=90, **streams)


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_an_unruly_application_gets_a_whole_run_and_only_json_is_printed(tmp_path, kind):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/main.py").write_text(UNRULY.format(kind=kind))
    done = run([*AUDIT, "--timeout=2"], tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads((tmp_path / "run/results.json").read_bytes())
    for said in ("from a child", "from a thread", "by descriptor", "No answer within 2 s"):
        assert said in done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("line", ["--version", "--help", "probes", "report run --format junit"])
def test_a_full_disk_under_standard_output_is_an_error(line):
    with Path("/dev/full").open("w") as full:
        done = run(line.split(), Path(__file__).parents[1] / "formats/1", stdout=full)
    assert done.returncode == 3
    assert done.stderr.startswith("Error: Could not write to standard output (No space left")


def test_a_closed_standard_output_is_an_error(tmp_path):
    assert run(["--version"], tmp_path, preexec_fn=lambda: os.close(1)).returncode == 3


def test_a_broken_pipe_does_not_read_as_a_failed_gate(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    done = run(["probes"], tmp_path, stdout=writer)
    os.close(writer)
    assert done.returncode == 3
