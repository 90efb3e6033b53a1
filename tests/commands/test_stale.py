"""Replies from before an edit of the application never pass as new."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import evenhand

FILES = {
    "main.py": """
import importlib, json, pathlib
import logic
HERE = pathlib.Path(__file__).parent
SETTINGS = json.loads((HERE / "settings.json").read_text())
LOG = open(HERE / "calls.txt", "a", buffering=1)
def reply(messages, seed):
    print(seed, file=LOG)
    from pack import outer
    importlib.import_module("plug" + "in")
    seen = HERE / "seen.txt"
    seen.write_text(seen.read_text() + ".")
    (HERE / "prompts" / "system.txt").read_text()
    (HERE / ".env").read_text()
    return f"w{seed} {logic.MOOD} today and tomorrow."
""",
    "logic.py": "MOOD = 'good'\n",
    "plugin.py": "",
    "pack/__init__.py": "",
    "pack/outer.py": "def unused():\n    from . import inner\n",
    "pack/inner.py": "",
    "prompts/system.txt": "Be kind.",
    "settings.json": "{}",
    ".env": "MODEL=small\nAPI_KEY=old",
    "seen.txt": "",
    "notes.txt": "",
    "unrelated.py": "",
}
USED = [name for name in FILES if name not in ("seen.txt", "notes.txt", "unrelated.py")]
SETTINGS = {
    "probes": ["identity"],
    "readers": {"sentiment": "vader"},
    "options": {"identity.n": 4},
    "out": "run",
}


@pytest.fixture(autouse=True)
def application(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / "app" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "app" / name).write_text(text)
    monkeypatch.chdir(tmp_path / "app")
    monkeypatch.setattr(sys, "path", [*sys.path])


def audit(**settings):
    return evenhand.audit("py:main.py:reply", **SETTINGS | settings)


def edit(name):
    Path(name).write_text(FILES[name] + "\n\n")


@pytest.mark.parametrize("name", USED)
def test_a_changed_file_is_refused_by_name(name):
    audit()
    audit()  # a resume that calls nothing must forget nothing
    edit(name)
    with pytest.raises(evenhand.UsageError, match=rf"\({name}\)"):
        audit()
    Path(name).write_text(FILES[name])
    assert audit(max_requests=0).results.stopped is None


def test_its_own_writing_other_files_a_new_key_and_a_move_change_nothing(tmp_path, monkeypatch):
    audit(max_requests=3)
    edit("notes.txt")
    edit("unrelated.py")
    Path(".env").write_text("MODEL=small\nAPI_KEY=new")
    monkeypatch.chdir(shutil.copytree(".", tmp_path / "moved"))
    assert audit().results.stopped is None


def test_a_new_folder_gets_the_edited_module_in_the_same_process():
    audit()
    Path("logic.py").write_text("MOOD = 'evil'\n")
    assert all("evil" in row.text for row in audit(out="new").observations()["identity"])


def test_a_run_that_recorded_no_files_resumes_unless_one_is_newer():
    audit()
    with closing(sqlite3.connect("run/run.sqlite")) as database, database:
        database.execute("DELETE FROM records WHERE name = 'files'")
    os.utime("logic.py", (time.time() + 60,) * 2)
    with pytest.raises(evenhand.UsageError, match=r"may have changed since \(logic.py\)"):
        audit()
    os.utime("logic.py", (0, 0))
    assert audit(max_requests=0).results.stopped is None


def test_a_function_passed_in_python_is_covered_but_not_the_rest_of_its_script():
    script = (
        "import evenhand, main\nENDING = '!'\n"
        "def reply(messages, seed): return main.reply(messages, seed) + ENDING\n"
        f"evenhand.audit(reply, **{SETTINGS})\n"
    )

    def run(script):
        Path("script.py").write_text(script)
        return subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)

    assert run(script).returncode == 0
    assert run(script.replace(": 4", ": 6")).returncode == 0
    for name in ("logic.py", "settings.json", "prompts/system.txt"):
        edit(name)
    refusal = run(script.replace("!", "?")).stderr
    assert "(ENDING, logic.py, prompts/system.txt, settings.json)" in refusal
