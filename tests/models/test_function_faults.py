"""Whatever an application does, one request fails at most."""

import asyncio
import os
import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import evenhand
from evenhand.core.messages import Message
from evenhand.core.model import answer_in_order
from evenhand.core.requests import Generate
from evenhand.models.function import FunctionModel


def ask(function, concurrency=None, timeout=1):
    model = FunctionModel.of(function, concurrency).timed(timeout, print)
    requests = [Generate(messages=(Message("user", "q"),), seed=n) for n in range(12)]
    try:
        return answer_in_order(model, requests)
    finally:
        model.close()


def failures(replies):
    return {n: reply.detail for n, reply in enumerate(replies) if reply.status != "ok"}


def hang():
    threading.Event().wait(60)


def stubborn():
    while True:
        try:
            return hang()
        except BaseException:  # noqa: BLE001
            continue


def at_third(fault):
    def function(messages, seed):
        if seed == 2:
            fault()
        return "fine"

    return function


def at_third_async(fault):
    async def function(messages, seed):
        await asyncio.sleep(0.01)
        if seed == 2 and (result := fault()):
            await result
        return "fine"

    return function


@pytest.mark.parametrize(
    ("function", "concurrency"),
    [
        (at_third(hang), None),
        (at_third(hang), 3),
        (at_third(stubborn), None),
        (at_third_async(lambda: asyncio.sleep(60)), None),
        (at_third_async(hang), None),
        (lambda m, seed: at_third_async(lambda: asyncio.sleep(60))(m, seed), None),
    ],
    ids=["plain", "threads", "catches everything", "async", "blocks its loop", "lambda"],
)
def test_a_call_that_hangs_fails_alone(function, concurrency):
    ((position, detail),) = failures(ask(function, concurrency)).items()
    assert position == 2
    assert "No answer within 1 s" in detail


def test_the_timeout_holds_outside_the_main_thread():
    with ThreadPoolExecutor(1) as pool:
        assert [*failures(pool.submit(ask, at_third(hang)).result())] == [2]


def test_a_connection_bound_to_the_callers_thread_outlasts_a_timeout():
    connection, hangs = sqlite3.connect(":memory:"), at_third(hang)
    replies = ask(lambda m, seed: connection.execute("select 1") and hangs(m, seed))
    connection.close()
    assert [*failures(replies)] == [2]


def test_time_in_the_queue_does_not_count():
    async def blocking(messages):
        time.sleep(0.2)
        return "fine"

    assert not failures(ask(blocking))


def cancelled():
    raise asyncio.CancelledError


@pytest.mark.parametrize("kind", [at_third, at_third_async])
@pytest.mark.parametrize("concurrency", [None, 3])
@pytest.mark.parametrize("fault", [cancelled, sys.exit, lambda: os._exit(0)])
def test_a_call_that_leaves_fails_alone(kind, concurrency, fault):
    assert [*failures(ask(kind(fault), concurrency, timeout=30))] == [2]


async def leave():
    sys.exit(0)


@pytest.mark.parametrize(
    "fault",
    [
        lambda: asyncio.get_running_loop().stop(),
        lambda: asyncio.gather(leave(), return_exceptions=True),
    ],
)
def test_a_task_that_stops_its_loop_fails_nothing(fault):
    assert not failures(ask(at_third_async(fault), timeout=30))


def test_cancelling_every_task_fails_only_the_requests_in_flight():
    def cancel_all():
        for task in asyncio.all_tasks():
            task.cancel()
        return asyncio.sleep(0)

    assert [*failures(ask(at_third_async(cancel_all), 1, timeout=30))] == [2]


def test_a_long_wait_is_announced(monkeypatch):
    warnings, waits = [], []
    monkeypatch.setattr(time, "sleep", waits.append)

    def throttled(messages):
        if not waits:
            raise evenhand.Retry(after=45)
        return "fine"

    monitor = evenhand.Monitor()
    monitor.warn = warnings.append
    with evenhand.load_model(throttled, monitor=monitor) as model:
        assert model("Hello") == "fine"
    assert waits == [45]
    assert "Waiting 45 s" in warnings[0]


def test_the_application_keeps_its_folder_and_the_caller_theirs(tmp_path):
    (tmp_path / "reply.txt").write_text("fine")
    (tmp_path / "app.py").write_text(
        "import os\nos.chdir(os.path.dirname(__file__))\n"
        "def reply(messages):\n    with open('reply.txt') as file: return file.read()\n"
    )
    before = Path.cwd()
    with evenhand.load_model(f"py:{tmp_path / 'app.py'}:reply") as model:
        assert [model("a"), Path.cwd(), model("b")] == ["fine", before, "fine"]
