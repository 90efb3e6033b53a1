"""One attempt at one POST. Every hosted model is reached through this client."""

import base64
import json
import ssl
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote_plus, urlencode

from evenhand.core.routes import proxy_for, trusted_certificates
from evenhand.models.hosted.address import Address

if TYPE_CHECKING:
    import aiohttp
    from yarl import URL

CONNECT_SECONDS = 5.0
_IDLE_SECONDS, _HEADER_BYTES = 5.0, 65_536
_USUAL = {
    "content-type": "application/json",
    "accept": "application/json, */*;q=0.5",
    "user-agent": "evenhand",
}
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Unreachable(Exception):
    """No connection was made."""


class Broken(Exception):
    """A connection was made, and no whole response came."""


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: Any
    """Its JSON, or else its text."""

    @classmethod
    def of(cls, status: int, headers: Mapping[str, str], content: bytes) -> "Response":
        try:
            return cls(status, headers, json.loads(content))
        except (ValueError, RecursionError):
            return cls(status, headers, content.decode(errors="replace"))


class Client:
    """It is bound to the event loop that first posts with it.

    It never retries, so that there is one layer of retries. It follows no redirect, which would
    carry the headers and the prompt to another host. It keeps no cookie, which could let one
    request bear on the next.
    """

    def __init__(
        self,
        address: Address,
        headers: Mapping[str, str],
        *,
        trust: ssl.SSLContext | None = None,
        secrets: Iterable[str] = (),
    ) -> None:
        sent = dict(headers)
        if address.login:
            login = base64.b64encode(":".join(address.login).encode()).decode()
            sent["authorization"] = f"Basic {login}"
        self._address, self._headers, self._proxy = address, _USUAL | sent, _proxy_for(address)
        hidden = [*address.secrets, *(self._proxy.secrets if self._proxy else ())]
        tokens = [value.rpartition(" ")[2] for value in sent.values()]
        self.secrets = [*sent.values(), *tokens, *hidden, *map(quote_plus, hidden), *secrets]
        """What to blank out of the errors that come back."""
        self._trust = trust
        self._session: aiohttp.ClientSession | None = None
        self._urls: dict[str, URL] = {}

    async def post(self, path: str, body: Any) -> Response:
        """Send JSON. The caller times it: a limit on each read lets a trickle run for ever."""
        import aiohttp

        data = _encode(body).encode()
        try:
            session = self._session or self._open()
            # The headers go with the request: aiohttp shows a session's own to the proxy.
            async with session.post(
                self._url(path), data=data, headers=self._headers, allow_redirects=False
            ) as response:
                return Response.of(response.status, response.headers, await response.read())
        except aiohttp.ConnectionTimeoutError:
            raise Unreachable(f"No connection within {CONNECT_SECONDS:g} s") from None
        except aiohttp.ClientHttpProxyError as error:
            raise Unreachable(f"The proxy answered HTTP {error.status}") from None
        except aiohttp.ClientConnectorError as error:
            raise Unreachable(str(error.os_error) or type(error).__name__) from None
        except aiohttp.ClientResponseError as error:  # its own text quotes the URL
            raise Broken(error.message) from None
        except ValueError:
            raise Unreachable("The host's name or a header is not valid") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Broken(str(error) or type(error).__name__) from None

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _open(self) -> "aiohttp.ClientSession":
        import aiohttp
        from yarl import URL

        proxy = URL(self._proxy.origin) if self._proxy else None
        if proxy and self._proxy and (login := self._proxy.login):
            proxy = proxy.with_user(login[0]).with_password(login[1])
        if self._trust is None and self._address.origin.startswith("https:"):
            self._trust = trusted_certificates()
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=self._trust or True
            ),
            proxy=proxy,
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            max_line_size=_HEADER_BYTES,
            max_field_size=_HEADER_BYTES,
        )
        return self._session

    def _url(self, path: str) -> "URL":
        if path not in self._urls:
            from yarl import URL

            bare, query = URL(self._address.url + path), urlencode(self._address.query)
            self._urls[path] = URL(f"{bare}?{query}", encoded=True) if query else bare
        return self._urls[path]


def _proxy_for(address: Address) -> Address | None:
    scheme, _, host = address.origin.partition("://")
    if not (proxy := proxy_for(scheme, host)):
        return None
    url, variable = proxy
    return Address.parse(url, f"{variable}, which must name an HTTP proxy,")
