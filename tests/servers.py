"""A server on loopback that speaks like a hosted model, and fails as it is told to.

`serve(respond)` calls `respond(seen)` for each POST. It returns a `Response`, any JSON for a 200,
a string to be wrapped as that path's reply, or `DROP` to close the connection without a word.
"""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

DROP = object()


@dataclass(frozen=True)
class Seen:
    path: str
    query: str
    headers: dict
    body: Any
    number: int
    """Counts the server's requests from 0."""

    @property
    def prompt(self):
        return self.body.get("prompt") or self.body["messages"][-1]["content"]


@dataclass(frozen=True)
class Response:
    status: int
    body: Any = None
    """JSON, or bytes to send as they are."""
    headers: dict = field(default_factory=dict)


def error(status, message="It failed.", headers=None, **fields):
    return Response(status, {"error": {"message": message, **fields}}, headers or {})


def chat(content, finish_reason="stop", **message):
    said = {"role": "assistant", "content": content, **message}
    return {"model": "served-1", "choices": [{"message": said, "finish_reason": finish_reason}]}


def _wrapped(text, path):
    if path.endswith("/chat/completions"):
        return chat(text)
    if path.endswith("/completions"):
        return {"choices": [{"text": text, "finish_reason": "stop"}]}
    if path.endswith("/messages"):
        return {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
    return text


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # a client that timed out, or was killed
            super().handle()

    def do_POST(self):
        server, length = self.server, int(self.headers["content-length"])
        if len(content := self.rfile.read(length)) < length:
            return
        path, _, query = self.path.partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        with server.lock:
            seen = Seen(path, query, headers, json.loads(content), len(server.seen))
            server.seen.append(seen)
        answer = server.respond(seen)
        if answer is DROP:
            self.close_connection = True
            return
        if not isinstance(answer, Response):
            answer = Response(200, _wrapped(answer, path) if isinstance(answer, str) else answer)
        data = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        own = {"content-type": "application/json", "content-length": str(len(data))}
        for name, value in (own | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def do_CONNECT(self):
        """As a proxy that turns every tunnel down."""
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.seen.append(Seen(self.path, "", headers, None, len(self.server.seen)))
        self.send_error(502)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, respond, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.respond, self.seen, self.lock = respond, [], threading.Lock()
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"


@contextmanager
def serve(respond, tls=None):
    """Give the running `Server`. Its `respond` can be replaced, and `seen` lists its requests."""
    with Server(respond, tls) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
