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
        arrived: queue.SimpleQueue[tuple[int, Reply] | BaseException] = queue.SimpleQueue()
        waiting = iter(enumerate(requests))
        # A slot frees only when the caller has taken its reply, so a killed process loses no more
        # than the requests that were in flight.
        slots = asyncio.Semaphore(limit)
        failed = threading.Event()

        async def work() -> None:
            try:
                for position, request in waiting:
                    await slots.acquire()
                    if failed.is_set():
                        return
                    arrived.put((position, await ask(request)))
            except BaseException as error:  # noqa: BLE001 - raised again in the caller's thread
                failed.set()
                arrived.put(error)

        workers = [
            asyncio.run_coroutine_threadsafe(work(), loop) for _ in range(min(limit, len(requests)))
        ]

        def release(count: int) -> None:
            for _ in range(count):
                slots.release()

        taken = 0
        try:
            for _ in requests:
                item = arrived.get()
                if isinstance(item, BaseException):
                    for worker in workers:
                        worker.cancel()
                    while not arrived.empty():
                        if not isinstance(late := arrived.get(), BaseException):
                            yield late
                    raise item
                yield item
                taken += 1
                if arrived.empty():  # waking the other thread for each reply would slow both
                    loop.call_soon_threadsafe(release, taken)
                    taken = 0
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
