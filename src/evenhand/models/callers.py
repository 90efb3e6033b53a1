"""Calling code that may hang or raise anything: in place, in a thread or on an event loop."""

import asyncio
import queue
import signal
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count, takewhile
from types import FrameType
from typing import Any

from evenhand.core import stuck
from evenhand.core.concurrent import EventLoop
from evenhand.core.errors import Retry

_TICK = 0.1
"""Seconds between looks at the clock, and between interruptions of a call that is late."""
_STUBBORN = 1.0
_HOPELESS = 10.0
_STUCK = (
    "The application is past --timeout in a call that cannot be interrupted. The replies so far "
    "are stored. Resume with the same --out and --concurrency 2, which leaves such a call behind."
)


class Overdue(BaseException):
    """The time for a call is up. It is no `Exception`, so the application's handlers let it by."""


@dataclass(frozen=True)
class Raised:
    """Stands for the result of a call that raised. `SystemExit` cannot cross an event loop."""

    error: BaseException


class InPlace:
    """Calls in the main thread, to which a database connection or a browser may be bound.

    A signal interrupts a late call. It is not the alarm, which applications set themselves.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._deadline: float | None = None
        self._turns = count()

    @staticmethod
    def possible() -> bool:
        return hasattr(signal, "SIGURG") and threading.current_thread() is threading.main_thread()

    @contextmanager
    def watched(self) -> Iterator[None]:
        done, caller = threading.Event(), threading.get_ident()

        def watch() -> None:
            while not done.wait(_TICK):
                if self._lateness() > 0:
                    signal.pthread_kill(caller, signal.SIGURG)
                if self._lateness() > max(self._timeout, _HOPELESS):
                    for handler in stuck.handlers:
                        handler(_STUCK)

        earlier = signal.signal(signal.SIGURG, self._interrupt)
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            done.set()
            signal.signal(signal.SIGURG, earlier)

    def call(self, function: Callable[[], Any]) -> Any:
        deadline, tracer = time.monotonic() + self._timeout, sys.gettrace()
        try:
            try:
                self._deadline = deadline
                result = function()
            finally:
                self._deadline = None
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # noqa: BLE001 - the caller tells them apart
            result = Raised(error)
        if sys.gettrace() is not tracer:
            sys.settrace(tracer)
        # What it returns after catching the interruption is a fallback, and not its answer.
        return Raised(Overdue()) if time.monotonic() > deadline else result

    def _lateness(self) -> float:
        deadline = self._deadline
        return 0 if deadline is None else time.monotonic() - deadline

    def _interrupt(self, _: int, frame: FrameType | None) -> None:
        if self._lateness() > _STUBBORN:
            # It catches everything and tries again, so raise once more, inside its handler.
            # Which frame has that handler is unknown, so each has its turn.
            stack = (one for one, _ in traceback.walk_stack(frame))
            inner = list(takewhile(lambda one: one.f_code is not InPlace.call.__code__, stack))
            if inner:
                inner[next(self._turns) % len(inner)].f_trace = _raise_at_next_line
            sys.settrace(lambda *_: None)
        if self._lateness() > 0:
            raise Overdue


def _raise_at_next_line(frame: FrameType, event: str, _: Any) -> Any:
    if event == "line":
        raise Overdue
    return _raise_at_next_line


class Threads:
    """Calls in threads that are left behind if they hang, and that keep no process alive."""

    def __init__(self) -> None:
        self._idle: list[queue.SimpleQueue[Any]] = []

    async def call(self, function: Callable[[], Any], timeout: float | None) -> Any:
        if self._idle:
            jobs = self._idle.pop()
        else:
            jobs = queue.SimpleQueue()
            threading.Thread(target=self._serve, args=[jobs], daemon=True).start()
        result: Future[Any] = Future()
        jobs.put((function, result))
        done, _ = await asyncio.wait([asyncio.wrap_future(result)], timeout=timeout)
        return result.result() if done else Raised(Overdue())

    def close(self) -> None:
        while self._idle:
            self._idle.pop().put(None)

    def _serve(self, jobs: queue.SimpleQueue[Any]) -> None:
        for function, future in iter(jobs.get, None):
            try:
                result = function()
            except BaseException as error:  # noqa: BLE001 - the caller tells them apart
                result = Raised(error)
            self._idle.append(jobs)
            future.set_result(result)


class Tasks:
    """Awaits on a loop that is the application's alone, and replaces it if a task blocks it."""

    def __init__(self) -> None:
        self._loop = EventLoop()
        self._last_start = 0.0

    async def call(self, function: Callable[[], Awaitable[Any]], timeout: float) -> Any:
        loop, queued = self._loop, time.monotonic()
        started: float | None = None
        task: asyncio.Task[Any] | None = None

        # The task's own future is set only in the loop's next turn, which others may hold up.
        result: Future[Any] = Future()

        async def run() -> None:
            nonlocal started, task
            started = self._last_start = time.monotonic()
            task = asyncio.current_task()
            try:
                result.set_result(await function())
            except BaseException as error:  # noqa: BLE001 - the caller tells them apart
                result.set_result(Raised(error))

        running = loop.start(run())
        ends = [asyncio.wrap_future(result), asyncio.wrap_future(running)]
        try:
            # Its time runs from its start, or else for as long as the loop starts nothing.
            while not (result.done() or running.done()):
                left = (started or max(queued, self._last_start)) + timeout - time.monotonic()
                if left <= 0:
                    return await self._overdue(loop, task)
                await asyncio.wait(ends, timeout=left, return_when=asyncio.FIRST_COMPLETED)
            return result.result() if result.done() else Raised(asyncio.CancelledError())
        finally:
            running.cancel()

    def close(self) -> None:
        self._loop.close()

    async def _overdue(self, loop: EventLoop, task: asyncio.Task[Any] | None) -> Raised:
        if loop is self._loop:
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.wrap_future(loop.start(asyncio.sleep(0))), 1)
                return Raised(Overdue())
        if loop is self._loop:
            self._loop = EventLoop()
            loop.close()
        if task and asyncio.current_task(task.get_loop()) in (task, None):
            return Raised(Overdue())
        return Raised(Retry("Another task blocked the event loop.", after=0))
