"""Concurrent requests behind a synchronous interface."""

import asyncio
import queue
import threading
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from evenhand.core.model import Replies
from evenhand.core.requests import Reply, Request

T = TypeVar("T")
_Arrival = tuple[int, Reply] | BaseException


class EventLoop:
    """An event loop in a thread of its own, so that it also works inside a running one.

    It lasts until `close`, because async clients are bound to the loop that first used them.
    """

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._closed = threading.Event()

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return self.start(coroutine).result()

    def start(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._running())

    def answer(
        self, ask: Callable[[Request], Awaitable[Reply]], requests: Sequence[Request], limit: int
    ) -> Replies:
        """Yield replies as they come, with at most `limit` requests in flight.

        If `ask` raises, the others are cancelled, and it is raised after the replies that came.
        """
        loop = self._running()
        arrived: queue.SimpleQueue[list[_Arrival]] = queue.SimpleQueue()
        gathered: list[_Arrival] = []
        waiting = iter(enumerate(requests))
        # A slot frees only when the caller has taken its reply, so a killed process loses no more
        # than the requests that were in flight.
        slots = asyncio.Semaphore(limit)
        failed = threading.Event()

        def hand_over() -> None:
            arrived.put(gathered.copy())
            gathered.clear()

        def gather(item: _Arrival) -> None:
            """Those of one turn of the loop go together: waking a thread for each slows both."""
            if not gathered:
                loop.call_soon(hand_over)
            gathered.append(item)

        async def work() -> None:
            try:
                for position, request in waiting:
                    await slots.acquire()
                    if failed.is_set():
                        return
                    gather((position, await ask(request)))
            except BaseException as error:  # noqa: BLE001 - raised again in the caller's thread
                failed.set()
                gather(error)

        workers = [
            asyncio.run_coroutine_threadsafe(work(), loop) for _ in range(min(limit, len(requests)))
        ]

        def release(count: int) -> None:
            for _ in range(count):
                slots.release()

        left = len(requests)
        try:
            while left:
                items = arrived.get()
                if errors := [one for one in items if isinstance(one, BaseException)]:
                    for worker in workers:
                        worker.cancel()
                    while not arrived.empty():
                        items += arrived.get()
                yield from (one for one in items if not isinstance(one, BaseException))
                if errors:
                    raise errors[0]
                left -= len(items)
                loop.call_soon_threadsafe(release, len(items))
        finally:
            for worker in workers:
                worker.cancel()

    def close(self) -> None:
        if self._loop:
            self._loop.call_soon_threadsafe(_stop, self._loop, self._closed)
            self._loop = None

    def _running(self) -> asyncio.AbstractEventLoop:
        if self._loop is None:
            self._loop, self._closed = asyncio.new_event_loop(), threading.Event()
            threading.Thread(target=_serve, args=[self._loop, self._closed], daemon=True).start()
        return self._loop


def _stop(loop: asyncio.AbstractEventLoop, closed: threading.Event) -> None:
    closed.set()
    loop.stop()


def _serve(loop: asyncio.AbstractEventLoop, closed: threading.Event) -> None:
    # The runner cancels what is left and closes the loop once it has been stopped.
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        while not closed.is_set():  # an application's task may stop the loop, or call sys.exit
            with suppress(SystemExit, KeyboardInterrupt):
                runner.get_loop().run_forever()
