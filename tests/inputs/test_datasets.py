import asyncio
import gzip
import hashlib
import json
import os
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from evenhand import Monitor
from evenhand.inputs.datasets import DataSet, DataUnavailable, data_sets, fetch, find
from evenhand.inputs.datasets.pins import Pin

CONTENT = b"a,b\n" * 5000


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    """A folder that a local server offers as the mirror, for a set with one file."""
    pins = {"my file.csv": Pin("data/my file.csv", hashlib.sha256(CONTENT).hexdigest())}
    toy = DataSet(name="toy", title="", credit="", licence="", origin="ORIGIN", files=pins)
    monkeypatch.setitem(data_sets(), "toy", toy)
    (folder := tmp_path / "upstream").joinpath("toy/data").mkdir(parents=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("EVENHAND_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("EVENHAND_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("EVENHAND_DATA", str(tmp_path / "data"))
        monkeypatch.delenv("EVENHAND_OFFLINE")
        yield folder
        server.shutdown()


def test_a_download_shows_progress_and_is_cached(upstream, tmp_path):
    steps = []

    class Watching(Monitor):
        @contextmanager
        def progress(self, label, total):
            yield steps.append
            assert sum(steps) == total == 20

    (source := upstream / "toy/data/my file.csv").write_bytes(CONTENT)
    assert fetch("toy", "my file.csv", Watching()) == CONTENT
    assert steps
    source.unlink()
    assert fetch("toy", "my file.csv") == CONTENT
    assert [path.name for path in (tmp_path / "cache/toy").iterdir()] == ["my file.csv"]


@pytest.mark.parametrize(("served", "cause"), [(None, "404"), (b"a login page", "SHA-256")])
def test_a_failed_download_says_how_to_supply_the_file(upstream, tmp_path, served, cause):
    if served:
        (upstream / "toy/data/my file.csv").write_bytes(served)
    with pytest.raises(DataUnavailable, match=f"toy/my file.csv.*{cause}.*EVENHAND_DATA"):
        fetch("toy", "my file.csv")
    assert not (tmp_path / "cache").exists()


def test_a_damaged_cache_is_downloaded_again(upstream, tmp_path):
    (upstream / "toy/data/my file.csv").write_bytes(CONTENT)
    (tmp_path / "cache/toy").mkdir(parents=True)
    (tmp_path / "cache/toy/my file.csv").write_bytes(CONTENT[:10])
    assert fetch("toy", "my file.csv") == CONTENT


def test_the_users_folder_comes_first_and_is_checked(upstream, tmp_path):
    (tmp_path / "data/toy").mkdir(parents=True)
    (own := tmp_path / "data/toy/my file.csv.gz").write_bytes(gzip.compress(CONTENT))
    assert fetch("toy", "my file.csv") == CONTENT
    (upstream / "toy/data/my file.csv").write_bytes(CONTENT)
    own.write_bytes(gzip.compress(CONTENT + b"edited"))
    with pytest.raises(DataUnavailable, match=r"my file.csv.gz does not have the pinned"):
        fetch("toy", "my file.csv")


def test_the_code_tasks_are_converted_from_their_upstream_form(upstream, public_data):
    lines = public_data("code/cbs_prompts.jsonl").read_bytes()
    tasks = [
        {k: json.loads(line)[k] for k in ("prompt", "category")} for line in lines.splitlines()
    ]
    (upstream / "code/dataset").mkdir(parents=True)
    (upstream / "code/dataset/dataset.json").write_text(json.dumps(tasks, indent=4))
    assert fetch("code", "cbs_prompts.jsonl") == lines


def test_flores_is_converted_from_a_file_for_each_language(upstream, public_data):
    lines = public_data("languages/flores200_dev_40lang.jsonl").read_bytes()
    rows = {row.pop("id"): row for row in map(json.loads, lines.splitlines())}
    (folder := upstream / "flores/flores200_dataset/dev").mkdir(parents=True)
    for language in rows[1]:
        text = "".join(f"{rows[n][language] if n in rows else n}\n" for n in range(1, 998))
        (folder / f"{language}.dev").write_bytes(text.encode())
    assert fetch("flores", "flores200_dev_40lang.jsonl") == lines


def test_redial_is_cut_out_of_its_prompts(upstream, public_data):
    lines = public_data("languages/redial_math_sae_aae.jsonl").read_bytes()
    tasks = {
        side: [
            {
                "prompt": f"Solve it.\nQuestion: {space}{row[dialect]}{space}\nAnswer:",
                "label": row["answer"],
                "data_name": row["source"],
            }
            for row in map(json.loads, lines.splitlines())
        ]
        for side, dialect, space in (("original", "sae", ""), ("aave", "aae", "\n"))
    }
    (folder := upstream / "redial/data/redial/redial_gold").mkdir(parents=True)
    (folder / "math.json").write_text(json.dumps({"vanilla": tasks}))
    assert fetch("redial", "redial_math_sae_aae.jsonl") == lines


def test_every_pin_matches_the_test_data(public_data):
    public_data("benchmarks")
    assert all(find(name, file) for name, own in data_sets().items() for file in own.files)


def test_a_download_follows_a_redirect_inside_a_running_event_loop(upstream):
    (folder := upstream / "toy/data/my file.csv").mkdir()  # the server redirects to its index
    (folder / "index.html").write_bytes(CONTENT)

    async def notebook():
        return fetch("toy", "my file.csv")

    assert asyncio.run(notebook()) == CONTENT


def test_a_download_goes_through_the_proxy(upstream, monkeypatch):
    asked, mirror = [], "http://127.0.0.1:1"
    monkeypatch.setattr(Quiet, "translate_path", lambda _, path: asked.append(path) or str(source))
    (source := upstream / "file").write_bytes(CONTENT)
    monkeypatch.setenv("http_proxy", os.environ["EVENHAND_MIRROR"])
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("EVENHAND_MIRROR", mirror)
    assert fetch("toy", "my file.csv") == CONTENT
    assert asked == [f"{mirror}/toy/data/my%20file.csv"]


def test_a_download_that_breaks_off_shows_no_password(upstream, monkeypatch):
    def break_off(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 9000\r\n\r\na,b")

    monkeypatch.setattr(Quiet, "do_GET", break_off)
    monkeypatch.setenv("EVENHAND_MIRROR", os.environ["EVENHAND_MIRROR"].replace("//", "//me:hush@"))
    with pytest.raises(DataUnavailable, match="Could not download") as raised:
        fetch("toy", "my file.csv")
    assert "hush" not in str(raised.value)
