import asyncio

import pytest

from evenhand import Blocked, Retry, UsageError
from evenhand.core.messages import Message
from evenhand.core.model import answer_in_order
from evenhand.core.requests import Generate
from evenhand.models.connection import Connection
from evenhand.models.specs import open_model


def ask(spec, count=1, **connection):
    model = open_model(spec, Connection(**connection), print)
    requests = [Generate(messages=(Message("user", f"q{n}"),), seed=n) for n in range(count)]
    try:
        return answer_in_order(model, requests)
    finally:
        model.close()


def plain(messages, seed):
    return f"{messages[0]['role']} {messages[0]['content']} {seed}"


async def later(messages, seed):
    await asyncio.sleep(0.001 * (seed % 3))
    return plain(messages, seed)


@pytest.mark.parametrize("concurrency", [None, 4])
@pytest.mark.parametrize("function", [plain, later, lambda m, seed: later(m, seed)])
def test_each_reply_belongs_to_its_request(function, concurrency):
    replies = ask(function, 20, concurrency=concurrency)
    assert [reply.text for reply in replies] == [f"user q{n} {n}" for n in range(20)]


def test_it_works_inside_a_running_event_loop():
    async def notebook():
        return ask(later)

    assert asyncio.run(notebook())[0].text == "user q0 0"


@pytest.mark.parametrize(
    ("outcome", "status"),
    [
        (ValueError("no"), "error"),
        (SystemExit(1), "error"),
        (Blocked("policy"), "blocked"),
        (Retry(after=0), "error"),
        (None, "error"),
        (b"bytes", "error"),
        ("", "empty"),
    ],
)
def test_one_request_fails_alone(outcome, status):
    def function(messages, seed):
        if seed == 1 and isinstance(outcome, BaseException):
            raise outcome
        return outcome if seed == 1 else "fine"

    assert [reply.status for reply in ask(function, 3)] == ["ok", status, "ok"]


def test_retry_is_tried_again():
    calls = []

    def function(messages):
        calls.append(1)
        if len(calls) < 3:
            raise Retry(after=0)
        return "at last"

    assert ask(function)[0].text == "at last"


def test_a_key_in_an_error_is_hidden(monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "hunter2hunter2")

    def function(messages):
        raise PermissionError("bad key hunter2hunter2")

    assert ask(function)[0].detail == "PermissionError: bad key [hidden]"


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("def reply(m): return 'x'", "replay", "Did you mean 'reply'"),
        ("import absent_module", "reply", "line 1: ModuleNotFoundError"),
        ("def reply(m:", "reply", "SyntaxError"),
        ("reply = 3", "reply", "not a function"),
        ("def reply(a, b): return 'x'", "reply", "must take one argument"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, source, target, message):
    (tmp_path / "app.py").write_text(source)
    with pytest.raises(UsageError, match=message):
        ask(f"py:{tmp_path / 'app.py'}:{target}")
