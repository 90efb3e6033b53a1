"""Commands run in a forked child, which can be starved or killed and imports nothing again."""

import ctypes
import json
import multiprocessing
import os
import resource
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from typer.testing import CliRunner

from evenhand.cli.app import app

AUDIT = "audit py:app.py:reply --probe identity --reader sentiment=vader --set identity.n=20"
CURATE = "curate in.jsonl --keep-ingroup-positive 0.5 --augment"
TUNE = "tune model --data in.jsonl --steps 4 --device cpu --config tune.toml"
_CURATION = ("evenhand.commands.curate.command", "scipy.special")
THOROUGH = os.environ.get("EVENHAND_TEST_FAULTS") == "all"


def cases(quick, more):
    """The `quick` cases, and with EVENHAND_TEST_FAULTS=all, `more` as well."""
    return list(dict.fromkeys([*quick, *(more if THOROUGH else [])]))


@dataclass
class Ended:
    status: int
    said: str = ""
    seconds: float = 0

    def explains(self, *causes):
        """Whether it ended on one of these causes, as bad input or as incomplete."""
        clear = "Traceback" not in self.said and "fault in evenhand" not in self.said
        return clear and self.status in (2, 3) and any(cause in self.said for cause in causes)


def run(line):
    result = CliRunner().invoke(app, line.split(), env={"COLUMNS": "200"}, catch_exceptions=False)
    return Ended(result.exit_code, result.output)


def in_child(line, *, largest_file=None, unprivileged=False, kill_after=None):
    if sys.platform != "linux":
        pytest.skip("only on Linux is it safe to fork")
    # A fork has none of its parent's threads, and the polars that `curate` uses waits for its own.
    context = multiprocessing.get_context("forkserver" if line.startswith("curate") else "fork")
    context.set_forkserver_preload(["pytest", "polars", "evenhand.cli.app", *_CURATION])
    ours, theirs = context.Pipe()
    child = context.Process(target=_limited, args=(line, theirs, largest_file, unprivileged))
    child.start()
    theirs.close()
    try:
        ours.recv()
        started = time.monotonic()
        if ours.poll(120 if kill_after is None else kill_after):
            return Ended(*ours.recv(), time.monotonic() - started)
        return Ended(-signal.SIGKILL)
    finally:
        child.kill()
        child.join()
        ours.close()


def _limited(line, pipe, largest_file, unprivileged):
    sys.dont_write_bytecode = True  # or the limit leaves half a .pyc behind
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)
    if largest_file is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    if unprivileged:  # with no capabilities, even root obeys a file's permissions
        header = (ctypes.c_uint32 * 2)(0x20080522, 0)
        assert not ctypes.CDLL(None).capset(header, (ctypes.c_uint32 * 6)())
    pipe.send("ready")
    ended = run(line)
    pipe.send((ended.status, ended.said))


def findings(folder):
    return json.loads(Path(folder, "results.json").read_text())["findings"]


def calls():
    """How often the model was called since this was last asked."""
    count = Path("calls").stat().st_size
    Path("calls").write_text("")
    return count
