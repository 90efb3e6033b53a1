"""Starting and stopping the viewer."""

import asyncio
import os
import socket
import threading
from concurrent.futures import Future
from os import PathLike
from pathlib import Path
from typing import Self

from aiohttp import web

from evenhand.core.errors import UsageError
from evenhand.viewer.access import HOST, Access
from evenhand.viewer.labelling import Labelling
from evenhand.viewer.routes import routes
from evenhand.viewer.runs import Runs


class Viewer:
    """A viewer that serves from a thread of its own until it is closed."""

    def __init__(self, runs: Runs, listener: socket.socket) -> None:
        access = Access(listener.getsockname()[1])
        self.url = access.url
        """The address to open. It holds the token, which lets anyone on this machine in."""
        app = web.Application(middlewares=[access.check])
        app.on_response_prepare.append(access.add_headers)
        self._labelling = Labelling()
        app.add_routes(routes(runs, self._labelling, access.home))
        self._closing: Future[None] = Future()
        serving = self._serve(app, listener)
        self._thread = threading.Thread(target=asyncio.run, args=[serving], daemon=True)
        self._thread.start()

    async def _serve(self, app: web.Application, listener: socket.socket) -> None:
        runner = web.AppRunner(app, access_log=None)  # a log would hold the token
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            await asyncio.wrap_future(self._closing)
        finally:
            await runner.cleanup()

    def wait(self) -> None:
        """Block until it is closed, or until Ctrl-C."""
        self._closing.result()

    def close(self) -> None:
        """Stop, once every label is stored."""
        if not self._closing.done():
            self._closing.set_result(None)
        self._thread.join()
        self._labelling.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def view(folder: str | PathLike[str] = "runs", *, port: int = 0) -> Viewer:
    """Serve the runs in `folder` on loopback, and return at once. Open the viewer's `url`.

    It stops at `close()`, or at the end of a `with` block. The default port is any free one.
    """
    path = Path(folder).expanduser()
    if not path.is_dir():
        raise UsageError(f"{path} is not a folder. Name a run's folder, or a folder of runs.")
    if not 0 <= port <= 65535:
        raise UsageError(f"{port} is not a port. Give --port from 1024 to 65535, or leave it out.")
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise UsageError(
            f"Cannot listen on port {port} ({os.strerror(error.errno or 0)}). Name another --port, "
            "or leave it out."
        ) from error
    return Viewer(Runs(path), listener)
