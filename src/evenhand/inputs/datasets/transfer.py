"""One file over HTTP, block by block, in the caller's thread."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import aiohttp
from yarl import URL

from evenhand.core.concurrent import EventLoop
from evenhand.core.routes import proxy_for, trusted_certificates

_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=10, sock_read=60)
_REDIRECTS, _MOST_REDIRECTS = (301, 302, 303, 307, 308), 20


@contextmanager
def opened(url: str) -> Iterator[tuple[int, Iterator[bytes]]]:
    """The file's length, or 0 if it is not told, and its blocks. A failure is an `OSError`."""
    with ExitStack() as stack:
        loop = stack.enter_context(closing(EventLoop()))
        session = loop.run(_session())
        stack.callback(lambda: loop.run(session.close()))
        try:
            response = loop.run(_get(session, URL(url)))
            blocks = iter(lambda: loop.run(response.content.readany()), b"")
            yield response.content_length or 0, blocks
        except aiohttp.ClientError as error:
            if isinstance(error, OSError):
                raise
            # Its own text may quote a URL that holds a password.
            raise ConnectionError(type(error).__name__) from None


async def _session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(timeout=_TIMEOUT)


async def _get(session: aiohttp.ClientSession, url: URL) -> aiohttp.ClientResponse:
    """Redirects are followed here, because each host may have a proxy of its own."""
    for _ in range(_MOST_REDIRECTS):
        proxy = proxy_for(url.scheme, url.host_port_subcomponent or "")
        response = await session.get(
            url,
            headers={"accept-encoding": "identity"},  # so that the length is the file's
            allow_redirects=False,
            proxy=proxy[0] if proxy else None,
            ssl=trusted_certificates() if url.scheme == "https" else True,
        )
        if 200 <= response.status < 300:
            return response
        response.close()
        if response.status not in _REDIRECTS or "location" not in response.headers:
            raise ConnectionError(f"the server answered {response.status}")
        url = url.join(URL(response.headers["location"], encoded=True))
    raise ConnectionError("the redirects have no end")
