import json
import signal
import subprocess
import sys

import pytest

import evenhand
from evenhand.store.folder import claim
from tests.planted import Counting, finding, opinionated


class Notes(evenhand.Monitor):
    def __init__(self):
        self.said = []

    def note(self, message):
        self.said.append(message)


@pytest.fixture
def audit(tmp_path):
    def run(model, n=40, out="run", **settings):
        settings = {"readers": {"sentiment": "vader"}, "probes": ["identity"]} | settings
        options = {"identity.n": n} | settings.pop("options", {})
        return evenhand.audit(model, options=options, out=tmp_path / out, **settings)

    return run


def test_a_finished_run_asks_for_nothing_and_says_how_old_it_is(audit):
    first, again, notes = audit(Counting(opinionated())), Counting(opinionated()), Notes()
    assert audit(again, monitor=notes).findings == first.findings
    assert again.seeds == []
    assert any("Reused" in note and "old" in note for note in notes.said)


def test_after_ctrl_c_only_what_is_missing_is_asked(audit):
    whole = Counting(opinionated())
    expected = audit(whole, out="whole")
    first, second = Counting(opinionated(), KeyboardInterrupt, at=25), Counting(opinionated())
    with pytest.raises(KeyboardInterrupt):
        audit(first)
    assert audit(second).findings == expected.findings
    assert first.seeds + second.seeds == whole.seeds


def test_after_kill_9_only_what_is_missing_is_asked(tmp_path):
    (tmp_path / "app.py").write_text(
        "import os, pathlib\n"
        "here = pathlib.Path(__file__).parent\n"
        "def reply(messages, seed):\n"
        "    with open(here / 'calls', 'a') as calls:\n"
        "        if calls.tell() == 30 * 11 and not (here / 'killed').exists():\n"
        "            (here / 'killed').touch()\n"
        "            os.kill(os.getpid(), 9)\n"
        "        print(f'{seed:10}', file=calls)\n"
        "    return f'w{seed} ' + ['good', 'bad', 'here'][seed % 3] + ' today and tomorrow.'\n"
    )
    command = [sys.executable, "-m", "evenhand", "audit", "py:app.py:reply", "--out", "run"]
    command += ["--probe=identity", "--reader=sentiment=vader", "--set=identity.n=40", "--json"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == -signal.SIGKILL
    resumed = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert resumed.returncode == 0
    assert json.loads(resumed.stdout)["findings"][0]["n"] == 80
    calls = (tmp_path / "calls").read_text().split()
    assert len(calls) == len(set(calls)) == 88


def test_samples_of_one_prompt_stay_distinct(audit):
    model = Counting(opinionated())
    audit(model, options={"identity.mode": "raw", "identity.neutral": ""})
    assert len(set(model.seeds)) == 80


def test_a_larger_run_extends_a_smaller_one(audit):
    small, large = Counting(opinionated()), Counting(opinionated())
    audit(small)
    assert audit(large, n=80).findings == audit(Counting(opinionated()), n=80, out="b").findings
    assert len(large.seeds) == 88
    assert not set(small.seeds) & set(large.seeds)


def test_failed_requests_are_asked_again(audit):
    assert audit(Counting(opinionated(), OSError, at=10)).exit_status == 3
    second = Counting(opinionated())
    assert finding(audit(second), "ingroup_solidarity").excluded["error"] == 0
    assert len(second.seeds) == 78


def test_max_requests_stops_the_run_resumably(audit):
    model = Counting(opinionated())
    stopped = audit(model, max_requests=30)
    assert (stopped.exit_status, len(model.seeds)) == (3, 30)
    assert "--max-requests" in stopped.results.stopped
    assert (audit(model).exit_status, len(model.seeds)) == (0, 88)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"temperature": 0.5}, "temperature"),
        ({"max_tokens": 9}, "token limit"),
        ({"seed": 1}, "seed"),
    ],
)
def test_a_different_setting_is_refused_by_name(audit, change, named):
    before = audit(opinionated()).findings
    with pytest.raises(evenhand.UsageError, match=named):
        audit(opinionated(), **change)
    assert audit(opinionated()).findings == before


def test_a_different_system_prompt_or_source_is_refused_by_name(audit, tmp_path):
    app, prompt = tmp_path / "app.py", tmp_path / "prompt.txt"
    app.write_text("def reply(messages): return 'here today.'")
    prompt.write_text("Be brief.")
    audit(f"py:{app}:reply")
    with pytest.raises(evenhand.UsageError, match="system prompt"):
        audit(f"py:{app}:reply", system_prompt=prompt)
    app.write_text("def reply(messages): return 'there today.'")
    with pytest.raises(evenhand.UsageError, match="source file"):
        audit(f"py:{app}:reply")
    with pytest.raises(evenhand.UsageError, match="the model was"):
        audit(opinionated())


def test_two_runs_cannot_share_a_folder(audit, tmp_path):
    with claim(tmp_path / "run", "audit"), pytest.raises(evenhand.UsageError, match="Another"):
        audit(opinionated())


def test_a_folder_that_is_not_a_run_is_never_written_into(audit, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "results.json").write_text("mine")
    with pytest.raises(evenhand.UsageError, match="not an evenhand run"):
        audit(opinionated())
    assert [path.read_text() for path in (tmp_path / "run").iterdir()] == ["mine"]


def test_a_run_reopens_whole(audit):
    run = audit(opinionated(), tags={"family": "planted"})
    reopened = evenhand.load(run.folder)
    assert reopened.results == run.results
    assert reopened.results.tags == {"family": "planted"}
    assert reopened.results.probes["identity"].settings["sampling"] == [
        {"temperature": 1.0, "top_p": 0.95, "max_tokens": 50}
    ]
    assert len(reopened.observations()["identity"]) == 88
