"""Who gets in, and what is served."""

import logging
import re
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

import evenhand
from tests.viewer.conftest import Visitor


def test_the_token_becomes_a_cookie_and_reaches_no_page_or_log(audited, caplog):
    caplog.set_level(logging.DEBUG)
    with evenhand.view(audited) as viewer:
        visitor = Visitor(viewer)
        status, text, headers = visitor.open()
    assert (status, urlsplit(viewer.url).hostname) == (200, "127.0.0.1")
    assert viewer.url.partition("token=")[2] not in visitor.home + text + caplog.text
    (cookie,) = visitor.cookies
    assert cookie.path == urlsplit(visitor.home).path != "/"
    assert cookie.has_nonstandard_attr("HttpOnly")
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]


@pytest.mark.parametrize("path", ["", "viewer.js", "?token=", "?token=wrong", "?token=%C3%A9"])
def test_nothing_is_shown_without_the_token(audited, visit, path):
    visitor = visit(audited)
    visitor.cookies.clear()
    status, text, _ = visitor.open(path)
    assert status == 403
    assert "with its token" in text


@pytest.mark.parametrize(
    "headers",
    [{"Host": "example.com"}, {"Origin": "http://example.com"}, {"Origin": "http://127.0.0.1:1"}],
)
def test_other_hosts_and_origins_are_refused_even_with_the_cookie(audited, visit, headers):
    visitor = visit(audited)
    (cookie,) = visitor.cookies
    given = {"Cookie": f"{cookie.name}={cookie.value}"}
    assert visitor.open(**given)[0] == 200
    assert visitor.open(**given, **headers)[0] == 403


def test_a_post_must_name_its_origin(audited, visit):
    assert visit(audited).open(data=b"")[0] == 403


def test_nothing_outside_the_folder_is_served(audited, visit, tmp_path):
    (tmp_path / "linked").symlink_to(audited / "flats")
    for name in ("own", "partly"):
        shutil.copytree(audited / "flats", tmp_path / name)
    (tmp_path / "partly" / "run.sqlite").unlink()
    (tmp_path / "partly" / "run.sqlite").symlink_to(audited / "flats" / "run.sqlite")
    visitor = visit(tmp_path)
    ((run, name),) = re.findall(r'href="(\w+/)"><b>(\w+)', visitor.text())
    assert name == "own"
    assert visitor.open(f"{run}run.sqlite")[0] == 404
    assert visitor.open("..%2Flinked/")[0] == 400


def test_bad_arguments_say_what_to_do(audited):
    with pytest.raises(evenhand.UsageError, match="is not a folder"):
        evenhand.view(audited / "none")
    with pytest.raises(evenhand.UsageError, match="is not a port"):
        evenhand.view(audited, port=70000)
    with evenhand.view(audited) as one, pytest.raises(evenhand.UsageError, match="another --port"):
        evenhand.view(audited, port=urlsplit(one.url).port)


def test_the_command_prints_its_address_and_stops_at_ctrl_c(audited):
    command = [sys.executable, "-m", "evenhand", "view", str(audited)]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        # A test run in the background hands down an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert "flats" in Visitor(SimpleNamespace(url=process.stdout.readline().strip())).text()
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()


def test_only_a_sound_label_from_its_own_page_is_written(misread, visit, tmp_path):
    folder = shutil.copytree(misread, tmp_path / "run")
    visitor = visit(folder)
    page = re.search(r'href="(\w+/)"', visitor.text())[1] + "label"
    own = "http://" + urlsplit(visitor.home).netloc
    before = (folder / "run.sqlite").read_bytes()
    assert "Draw up to" in visitor.text(f"{page}?count=5")
    assert visitor.open(page, b"count=5", Origin="http://example.com")[0] == 403
    assert (folder / "run.sqlite").read_bytes() == before

    key = re.search(r'name="key" value="(\w+)"', visitor.open(page, b"count=5", Origin=own)[1])[1]
    status, text, _ = visitor.open(page, f"key={key}&label=purple".encode(), Origin=own)
    assert (status, "does not fit" in text) == (400, True)
    assert "0 of 5 labelled" in visitor.text(page)
