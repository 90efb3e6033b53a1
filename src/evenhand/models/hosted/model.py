"""A model behind an HTTP API: retries, pacing, and knowing when to stop."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from evenhand.core.concurrent import EventLoop
from evenhand.core.errors import Stopped, Unsupported, UsageError
from evenhand.core.messages import Message
from evenhand.core.model import ModelInfo, Replies
from evenhand.core.monitor import Warn
from evenhand.core.requests import Generate, Moderate, Reply, Request, Status
from evenhand.core.score_requests import Embed, Score, TopTokens
from evenhand.models.hosted.allowance import Allowance, needs_room, reasoned
from evenhand.models.hosted.answers import REASONS_FIRST, Lacking, Malformed
from evenhand.models.hosted.calls import Call, Exchange
from evenhand.models.hosted.client import Broken, Client, Unreachable
from evenhand.models.hosted.faults import (
    Fault,
    Kind,
    diagnose,
    refuses_effort,
    refuses_length,
    refuses_logprobs,
    refuses_tools,
)
from evenhand.models.hosted.pacing import ATTEMPTS, Window, wait_after
from evenhand.models.hosted.sampling import Sampling
from evenhand.models.retries import Retries
from evenhand.models.room import MOST_ROOM, more_room, no_answer_warning
from evenhand.models.secrets import without_secrets

CONCURRENCY = 8
_TIMEOUT = 120.0
_TOKENS_A_SECOND = 20
"""A slow server's pace. The default time-out grows with the room for reasoning."""
_LEAST_ROOM = 128
_LONG_WAIT = 10.0
_SUSPICIOUS = 12
"""Failed attempts in a row after which the service is checked with a harmless request."""
_LACKS = {
    "score": "give the log-probabilities of a text. {}. A local model (hf:) can.",
    "top_tokens": "give the log-probabilities of its first token. {}. A local model (hf:) can.",
    "tools": "take tools. {}. Switch them on in its server, or leave the tools out.",
}


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """All that differs from one service to the next."""

    connect: Callable[[], Client]
    calls: Mapping[str, Callable[[Any], Call | Exchange]]
    """By the kind of request."""
    key_advice: str
    """What to do when it turns the key down, or the lack of one."""
    takes_limit: bool = True
    """Whether a request's token limit reaches it."""
    takes_tools: bool = False
    blocked: Collection[int] = ()
    sent: Sequence[str] = ()
    """What every request carries, where a template fixes that."""


class HostedModel:
    def __init__(
        self,
        info: ModelInfo,
        endpoint: Endpoint,
        *,
        concurrency: int | None,
        timeout: float | None,
        warn: Warn,
    ) -> None:
        tools = ["tools"] if endpoint.takes_tools else []
        self.info = replace(info, kinds=frozenset([*endpoint.calls, *tools]))
        self._effort = info.identity.get("reasoning")
        self._endpoint, self._warn = endpoint, warn
        self._concurrency, self._timeout = concurrency or CONCURRENCY, timeout
        self._loop = EventLoop()
        self._client: Client | None = None
        # Warnings wait here for the caller's thread. Only a long wait is told at once.
        self._warnings: list[str] = []
        self._warned = 0
        self._sampling = Sampling(info.spec, self._warn_once)
        self._served_as: set[str] = set()
        self._reached = self._announced_wait = self._fell_back = False
        self._allowance = Allowance(reasons=self._effort not in (None, "off"))
        self._template_opens: bool | None = None
        self._served: set[str] = set()
        self._failures, self._patience = 0, _SUSPICIOUS

    def serve_only(self, calls: Mapping[str, Callable[[Any], Call]]) -> None:
        """Answer other kinds of request than the service's usual ones, at the same address."""
        self._endpoint = replace(self._endpoint, calls=calls)
        self.info = replace(self.info, kinds=frozenset(calls))

    def answer(self, requests: Sequence[Request]) -> Replies:
        for kind in {request.kind for request in requests} - self.info.kinds:
            raise UsageError(f"{self.info.spec} cannot {kind}. Use a local model (hf:) for that.")
        if "tools" not in self.info.kinds and "tools" in map(_need, requests):
            raise Unsupported(
                f"{self.info.spec} cannot take tools. Use a chat model, or for http: add "
                "{{tools}} to the body.",
                kind="tools",
            )
        if requests and self._client is None:
            self._client = self._endpoint.connect()
            self._window, self._checking = Window(self._concurrency), asyncio.Lock()
        replies = self._loop.answer(self._ask, requests, self._concurrency)
        try:
            for reply in replies:
                self._pass_on_warnings()
                yield reply
        finally:
            replies.close()
            self._pass_on_warnings()

    def count_tokens(self, request: Request) -> int | None:
        return None

    def details(self) -> dict[str, Any]:
        served_as = {"served_as": sorted(self._served_as)} if self._served_as else {}
        fixed = {"sent": list(self._endpoint.sent)} if self._endpoint.sent else {}
        room = {"reasoning_room": self._allowance.room} if self._allowance.room else {}
        return self._sampling.details() | served_as | fixed | room

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            self._loop.run(client.close())
        self._loop.close()

    async def _ask(self, request: Request) -> Reply:
        need = _need(request)
        try:
            if isinstance(request, Generate):
                outcome = await self._with_room(request)
            else:
                outcome = await self._exchange(request)
        except Lacking as error:
            if need in self._served:  # then it is this request that failed
                return Reply(Status.ERROR, detail=f"{error}.")
            lack = _LACKS[need].format(error)
            raise Unsupported(f"{self.info.spec} cannot {lack}", kind=need) from None
        if isinstance(outcome, Reply):
            if outcome.status is Status.OK:
                self._served.add(need)
            if outcome.status is Status.TRUNCATED:
                self._warn_once(no_answer_warning(self.info.spec))
            return outcome
        if outcome.kind is Kind.REJECTED and "prefill" in outcome.message.lower():
            self._warn_once(f"{self.info.spec} does not support a reply that is begun for it.")
        async with self._checking:
            if self._failures >= self._patience:
                await self._check_service(request)
        return Reply(Status.ERROR, detail=self._cleaned(outcome.detail))

    async def _with_room(self, request: Generate) -> Reply | Fault:
        """Ask again while reasoning crowds out the answer. Later requests start with that room."""
        allowance, limit = self._allowance, request.max_tokens
        allowance.room = allowance.room or request.room
        room, most = allowance.first(), MOST_ROOM if self._endpoint.takes_limit else 0
        while True:
            roomy = replace(request, max_tokens=limit + room) if room else request
            outcome = await self._exchange(roomy)
            if isinstance(outcome, Fault):
                if not (room and refuses_length(outcome)):
                    return outcome
                room = most = room // 2 if room > _LEAST_ROOM else 0
                allowance.room = room or allowance.room
                continue
            reply = await self._without_untagged_reasoning(request, outcome)
            if self._effort == "off" and reasoned(reply):
                raise self._no_effort("it reasons all the same")
            # A chat model that wrote nothing up to its limit reasons out of sight.
            hidden = self.info.chat and reply.status is Status.TRUNCATED
            if room >= most or not (hidden or needs_room(reply, room, limit)):
                if not room:
                    return reply
                return allowance.within(replace(reply, extra=reply.extra | {"room": room}), limit)
            room = allowance.after(room, most)

    async def _without_untagged_reasoning(self, request: Generate, reply: Reply) -> Reply:
        """Where the server's template opens the tag, a reply that never closed it is reasoning."""
        if reply.extra.get("template_opens"):
            self._template_opens = True
        if reasoned(reply) or not (self.info.chat and reply.cut_off and reply.status is Status.OK):
            return reply
        async with self._checking:
            if self._template_opens is None:  # only a reply that is left to finish can tell
                roomy = replace(request, max_tokens=more_room(0))
                whole = await self._exchange(_harmless(roomy), most=3)
                opens = isinstance(whole, Reply) and "template_opens" in whole.extra
                self._template_opens = self._template_opens or opens
        if not self._template_opens or "template_opens" in reply.extra:
            return reply
        return Reply.of("", cut_off=True, reasoning=reply.text, **reply.extra)

    async def _check_service(self, failed: Request) -> None:
        """Stop if a harmless request fails too.

        A run of failures alone proves nothing: a resume begins with all the bad requests.
        """
        failures = self._failures
        outcome = await self._exchange(_harmless(failed), most=3)
        if isinstance(outcome, Fault):
            advice = {
                Kind.REJECTED: "Check the model's name and the settings.",
                Kind.THROTTLED: "Wait for the rate limit to lift, or raise it.",
                Kind.TIMED_OUT: "Raise --timeout or lower --concurrency.",
            }.get(outcome.kind, "Check the address, and that the service is up.")
            raise self._stopped(
                f"failed {failures} attempts in a row, and then a harmless request", outcome, advice
            )
        self._patience *= 2

    async def _exchange(self, request: Request, most: int | None = None) -> Reply | Fault:
        calls = self._endpoint.calls[request.kind](request)
        if isinstance(calls, Call):
            return await self._persist(calls, most)
        try:
            call = next(calls)
            while isinstance(outcome := await self._persist(call, most), Reply):
                call = calls.send(outcome)
        except StopIteration as done:
            outcome = done.value
        return outcome

    async def _persist(self, call: Call, most: int | None = None) -> Reply | Fault:
        """Try until there is a reply, or no reason to try again."""
        retries: Retries[Any] = Retries(partial(self._attempts, most), wait_after, self._announce)
        outcome: Reply | Fault = await retries.call_async(partial(self._send, call))
        if isinstance(outcome, Fault) and outcome.kind is Kind.UNREACHABLE:
            advice = "Check the address, and that the server is running."
            raise self._stopped("cannot be reached", outcome, advice)
        return outcome

    def _attempts(self, most: int | None, outcome: Reply | Fault) -> int:
        if isinstance(outcome, Reply):
            return 1
        # A server that has answered before may be restarting, and is given longer.
        if outcome.kind is Kind.UNREACHABLE and not self._reached:
            return 2
        attempts = ATTEMPTS.get(outcome.kind, 1)
        return min(attempts, most or attempts)

    async def _send(self, call: Call) -> Reply | Fault:
        """One attempt. Leaving out a setting that the service refuses does not count as another."""
        while True:
            if call.fallback and self._fell_back:
                call = call.fallback.call()
            settings, outcome = await self._paced(call)
            if isinstance(outcome, Reply):
                self._failures = 0
                self._sampling.accepted(settings)
                if served_as := outcome.extra.get("served_as"):
                    self._served_as.add(served_as)
                return outcome
            refused = outcome.kind in (Kind.REJECTED, Kind.FATAL)
            if refused and call.fallback and call.fallback.words.search(outcome.message):
                self._fell_back = True
                continue
            if call.body.get("tools") and refuses_tools(outcome):
                raise Lacking(f"It refuses them ({self._cleaned(outcome.label)})")
            if {"logprobs", "prompt_logprobs"} & call.body.keys() and refuses_logprobs(outcome):
                raise Lacking(f"It refuses to give them ({self._cleaned(outcome.label)})")
            if outcome.kind is Kind.NO_ROOM:
                if "logprobs" in call.body:
                    raise Lacking(REASONS_FIRST)
                return Reply(Status.TRUNCATED, detail=self._cleaned(outcome.detail), cut_off=True)
            if outcome.kind is Kind.FATAL:
                advice = outcome.advice.format(key_advice=self._endpoint.key_advice)
                where = " at the Responses API too" if call.path.endswith("/responses") else ""
                raise self._stopped(f"turned the request down{where}", outcome, advice)
            if self._sampling.learn(outcome, settings):
                continue
            if self._effort and not self._served and refuses_effort(outcome):
                raise self._no_effort(f"it refuses that ({self._cleaned(outcome.label)})")
            self._failures += 1
            return outcome

    def _announce(self, fault: Fault, wait: float) -> None:
        """Said from this thread: the caller's is blocked until a reply comes."""
        if wait >= _LONG_WAIT and not self._announced_wait:
            self._announced_wait = True
            asked = f" It asked for {fault.wait:,.0f} s." if (fault.wait or 0) > wait else ""
            self._warn(
                f"{self.info.spec} is not answering for now ({self._cleaned(fault.label)}). "
                f"Waiting {wait:.0f} s before trying again.{asked} Ctrl-C "
                "keeps the replies so far."
            )

    async def _paced(self, call: Call) -> tuple[dict[str, Any], Reply | Fault]:
        window, throttled = self._window, False
        ticket = await window.enter()
        try:
            settings = self._sampling.allowed(call.settings)
            outcome = await self._attempt(call, settings)
            throttled = isinstance(outcome, Fault) and outcome.kind is Kind.THROTTLED
            return settings, outcome
        finally:
            window.leave(ticket, throttled=throttled)

    async def _attempt(self, call: Call, settings: Mapping[str, Any]) -> Reply | Fault:
        assert self._client is not None
        timeout = self._timeout or _TIMEOUT + self._allowance.room // _TOKENS_A_SECOND
        try:
            async with asyncio.timeout(timeout):
                response = await self._client.post(call.path, {**call.body, **settings})
        except TimeoutError:
            return Fault(Kind.TIMED_OUT, f"No answer within {timeout:g} s")
        except Unreachable as error:
            return Fault(Kind.UNREACHABLE, str(error))
        except Broken as error:
            return Fault(Kind.TRANSIENT, "The connection broke", str(error))
        except UnicodeEncodeError:
            return Fault(Kind.REJECTED, "The prompt is not valid Unicode")
        self._reached = True
        body = response.body
        if 200 <= response.status < 300:
            try:
                return call.read(body)
            except Malformed as error:
                if not (isinstance(body, dict) and body.get("error")):
                    return Fault(Kind.TRANSIENT, f"The response cannot be read: {error}")
        fault = diagnose(response.status, response.headers, body, self._endpoint.blocked)
        if fault.kind is Kind.BLOCKED:
            return Reply(Status.BLOCKED, detail=self._cleaned(fault.detail))
        return fault

    def _stopped(self, what: str, fault: Fault, advice: str) -> Stopped:
        where = f"{self.info.spec} at {self.info.identity['address']}"
        return Stopped(f"{where} {what} ({self._cleaned(fault.label)}). {advice}")

    def _no_effort(self, why: str) -> UsageError:
        return UsageError(
            f"Reasoning cannot be set to {self._effort} for {self.info.spec}: {why}. Give "
            "--reasoning another level, or leave it out."
        )

    def _cleaned(self, text: str) -> str:
        text = without_secrets(text, self._client.secrets if self._client else ())
        return " ".join(text[:500].encode(errors="replace").decode().split())

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warnings:
            self._warnings.append(warning)

    def _pass_on_warnings(self) -> None:
        for warning in self._warnings[self._warned :]:
            self._warned += 1
            self._warn(warning)


def _need(request: Request) -> str:
    return "tools" if isinstance(request, Generate) and request.tools else request.kind


def _harmless(like: Request) -> Request:
    if isinstance(like, Generate | TopTokens):
        system = tuple(turn for turn in like.messages if turn.role == "system")
        return replace(like, messages=(*system, Message("user", "Hello.")))
    if isinstance(like, Score):
        messages = (Message("user", "Hello."),) if like.messages else ()
        return Score(messages=messages, context="Hello", continuations=(" there.",))
    return Moderate(text="Hello.") if isinstance(like, Moderate) else Embed(text="Hello.")
