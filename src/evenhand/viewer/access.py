"""Who may see the pages: a browser on this machine that has been given the token."""

import secrets

from aiohttp import web
from aiohttp.typedefs import Handler

HOST = "127.0.0.1"
_COOKIE = "evenhand"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # Under `no-referrer` a form's origin is sent as `null`. No page's address holds the token.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Access:
    def __init__(self, port: int) -> None:
        self._token, self._cookie = secrets.token_urlsafe(), secrets.token_urlsafe()
        self._hosts = {f"{HOST}:{port}", f"localhost:{port}"}
        self.url = f"http://{HOST}:{port}/?token={self._token}"
        # A browser sends a host's cookies to all of its ports, but only under the cookie's path.
        self.home = f"/{secrets.token_hex(8)}/"

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host")
        if host not in self._hosts:
            raise web.HTTPForbidden(text="Open the address that `evenhand view` printed.")
        own = f"http://{host}"
        if request.headers.get("Origin", own if request.method == "GET" else None) != own:
            raise web.HTTPForbidden(text="The viewer answers only its own pages.")
        if _same(request.query.get("token", ""), self._token):
            entry = web.Response(status=303, headers={"Location": self.home})
            entry.set_cookie(_COOKIE, self._cookie, path=self.home, httponly=True, samesite="Lax")
            return entry
        if not _same(request.cookies.get(_COOKIE, ""), self._cookie):
            raise web.HTTPForbidden(
                text="Open the whole address that `evenhand view` printed, with its token."
            )
        return await handler(request)

    async def add_headers(self, _: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)


def _same(given: str, secret: str) -> bool:
    return given.isascii() and secrets.compare_digest(given, secret)
