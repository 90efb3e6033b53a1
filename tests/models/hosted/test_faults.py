import asyncio
import socket
import threading
import time
from email.utils import formatdate

import pytest

from evenhand.core.errors import Stopped
from evenhand.core.requests import Status
from evenhand.models.hosted.faults import diagnose
from evenhand.models.hosted.pacing import Window, wait_after
from tests.servers import DROP, Response, error

MANY = [f"Private prompt {number}" for number in range(200)]


def gemini_quota(quota):
    details = [{"violations": [{"quotaId": quota}]}]
    said = {"message": "You exceeded your current quota", "status": "RESOURCE_EXHAUSTED"}
    return Response(429, [{"error": {**said, "details": details}}])


@pytest.mark.parametrize(
    "fault",
    [
        *map(error, (408, 409, 429, 500, 529)),
        error(400, headers={"x-should-retry": "true"}),
        error(200, code=502),
        Response(200, b"<html>"),
        gemini_quota("RequestsPerMinute"),
        DROP,
    ],
)
def test_a_passing_fault_is_retried(ask, server, spec, fault):
    server.respond = lambda seen: fault if seen.number < 2 else "Fine."
    assert (ask(spec=spec)[0].text, len(server.seen)) == ("Fine.", 3)


def test_there_is_one_layer_of_retries(ask, server, spec):
    server.respond = lambda seen: error(500)
    assert (ask(spec=spec)[0].status, len(server.seen)) == (Status.ERROR, 6)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (error(401, MANY[0]), "_API_KEY"),
        (error(403), "_API_KEY"),
        (Response(400, [{"error": {"message": "API key not valid."}}]), "_API_KEY"),
        (error(404), "model's name"),
        (error(429, type="insufficient_quota"), "credit"),
        (error(429, details={"error_code": "enforced_spend_limit_reached"}), "credit"),
        (error(402), "credit"),
        (error(400, "You have reached your specified API usage limits."), "credit"),
        (gemini_quota("RequestsPerDayPerProject"), "for the day"),
    ],
)
def test_what_would_fail_every_request_stops_at_once(ask, server, spec, fault, words):
    server.respond = lambda seen: fault
    with pytest.raises(Stopped, match=words) as caught:
        ask(*MANY, spec=spec, concurrency=4)
    assert len(server.seen) <= 4
    assert "Private" not in str(caught.value)


@pytest.mark.parametrize("fault", [error(400, MANY[0]), error(500), DROP, {"other": "shape"}])
def test_a_service_that_fails_everything_is_given_up_on(ask, server, spec, fault):
    server.respond = lambda seen: fault
    with pytest.raises(Stopped, match="harmless") as caught:
        ask(*MANY, spec=spec, concurrency=4)
    assert len(server.seen) < 50
    assert "Private" not in str(caught.value)


def test_a_long_run_of_bad_requests_does_not_stop_the_good_ones(ask, server):
    server.respond = lambda seen: error(400) if seen.prompt in MANY[:50] else "Fine."
    assert [reply.status for reply in ask(*MANY[:60])] == ["error"] * 50 + ["ok"] * 10


def test_an_unreachable_server_stops_the_run(ask, spec):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(Stopped, match="cannot be reached"):
            ask(*MANY, spec=spec, base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")


def test_a_request_that_hangs_times_out(ask, server, spec):
    release = threading.Event()
    server.respond = lambda seen: release.wait(30) and DROP
    [reply] = ask(spec=spec, timeout=0.05)
    release.set()
    assert (reply.status, reply.detail) == (Status.ERROR, "No answer within 0.05 s")


def test_the_wait_that_a_service_asks_for():
    def wait(**headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return wait_after(diagnose(429, named, {}), attempt=1)

    assert wait(retry_after="7") == 7
    assert wait(retry_after="7", retry_after_ms="1500") == 1.5
    assert wait(retry_after="86400") == 120
    assert 30 < wait(retry_after=formatdate(time.time() + 60, usegmt=True)) <= 60
    assert 0 < wait(retry_after="nan") < 1


def test_the_window_halves_once_for_a_burst_and_recovers():
    async def sizes():
        window = Window(8)
        for ticket in [await window.enter() for _ in range(8)]:
            window.leave(ticket, throttled=True)
        halved = window.size
        for _ in range(30):
            window.leave(await window.enter(), throttled=False)
        return halved, window.size

    assert asyncio.run(sizes()) == (4, 8)


def test_it_slows_to_what_the_server_can_take(ask, server):
    room = threading.Semaphore(4)

    def respond(seen):
        if not room.acquire(blocking=False):
            return error(429)
        time.sleep(0.02)
        room.release()
        return "Fine."

    server.respond = respond
    assert {reply.status for reply in ask(*MANY[:100], concurrency=32)} == {Status.OK}
    assert len(server.seen) < 200


def test_a_long_wait_is_announced_before_it_begins(ask, server, monkeypatch):
    told = []

    async def sleep(seconds):
        told.append((seconds, list(ask.warnings)))

    monkeypatch.setattr(asyncio, "sleep", sleep)
    busy = error(429, headers={"retry-after": "3600"})
    server.respond = lambda seen: busy if seen.number == 0 else "Fine."
    assert ask()[0].text == "Fine."
    [(seconds, [warning])] = told
    assert seconds == 120
    assert "Waiting 120 s" in warning
    assert "3,600 s" in warning


def test_a_prompt_that_a_router_flags_is_blocked(ask, server):
    server.respond = lambda seen: error(403, metadata={"reasons": ["harassment"]})
    assert ask()[0].status is Status.BLOCKED
