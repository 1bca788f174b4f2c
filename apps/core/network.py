"""Each process has one long-lived event loop for calls to Telegram and models, and aiohttp sessions that they share.

A thread submits its call and blocks until the call ends, so a streamed answer costs no thread switch per chunk.
"""

import asyncio
import atexit
import ssl
import threading
from collections.abc import AsyncIterator, Coroutine
from concurrent.futures import Future
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import aiohttp
import aiohttp_socks
import uvloop
from django.conf import settings

from apps.core import open_files
from apps.core.database import release_connection
from config import outgoing

T = TypeVar("T")

CONNECT_SECONDS = 5

_TIMEOUT = aiohttp.ClientTimeout(connect=CONNECT_SECONDS)
_SOCKS_FAILURES = (aiohttp_socks.ProxyError, aiohttp_socks.ProxyConnectionError, aiohttp_socks.ProxyTimeoutError)

_starting = threading.Lock()
_loops: list[asyncio.AbstractEventLoop] = []
_sessions: dict[str, aiohttp.ClientSession] = {}  # One for each SOCKS proxy, and one for all other calls.
_connected: ContextVar[bool] = ContextVar("connected")


class NotSent(Exception):
    """The request never left. `cause` is a key of `bots.causes.EXPLANATIONS`, or empty if the service is at fault."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.cause, self.detail = cause, detail


class NoAnswer(Exception):
    """The request may have arrived, but no whole answer came back."""

    def __init__(self, error: Exception) -> None:
        super().__init__(_in_words(error))
        self.timed_out = isinstance(error, TimeoutError)


def start(work: Coroutine[Any, Any, T]) -> Future[T]:
    with _starting:
        if not _loops:
            _loops.append(uvloop.new_event_loop())
            threading.Thread(target=_loops[0].run_forever, name="network", daemon=True).start()
            atexit.register(lambda: start(_close()).result(CONNECT_SECONDS))
    return asyncio.run_coroutine_threadsafe(work, _loops[0])


def run(work: Coroutine[Any, Any, T]) -> T:
    try:
        release_connection()
    except RuntimeError:
        work.close()
        raise
    return start(work).result()


@asynccontextmanager
async def exchange(url: str, *, seconds: float) -> AsyncIterator[None]:
    """Gives a request to `url` and the reading of its answer a deadline. Raises NotSent or NoAnswer.

    A failure is told by when it came, not by its type: a proxy that hangs up raises what a service that hangs up does.
    """
    _connected.set(False)
    try:
        async with asyncio.timeout(seconds):
            yield
    # aiohttp's errors can contain the URL, and so a token or a password. Their text is never passed on.
    except (aiohttp.ClientError, OSError, *_SOCKS_FAILURES) as error:
        raise (NoAnswer(error) if _connected.get() else _not_sent(url, error)) from None


async def request(method: str, url: str, **options: Any) -> aiohttp.ClientResponse:
    """Call inside `exchange`. Returns once the headers have arrived, and the caller releases the response."""
    proxy = settings.PROXIES.for_url(url)  # aiohttp's `trust_env` would cost two thread switches per request.
    socks, http = (proxy, None) if outgoing.is_socks(proxy) else ("", proxy or None)
    response = await _session(socks).request(method, url, proxy=http, **options)
    # A request to an http:// address is handed to the proxy whole, so its refusal looks like the service's answer.
    if http and (response.status == 407 or (response.status in (403, 503) and _is_a_proxys_page(response))):
        response.close()
        raise NotSent("proxy", f"The proxy answered {response.status}.")
    return response


def _is_a_proxys_page(response: aiohttp.ClientResponse) -> bool:
    return response.url.scheme == "http" and "json" not in response.content_type


def _not_sent(url: str, error: Exception) -> NotSent:
    if open_files.ran_out(error):
        return NotSent("open_files", f"The limit is {open_files.limit():,} open files.")
    if isinstance(error, ssl.SSLCertVerificationError) or not settings.PROXIES.for_url(url):
        return NotSent("", _in_words(error))
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return NotSent("proxy", f"The proxy answered {error.status}.")
    if isinstance(error, aiohttp_socks.ProxyError):  # Its text is one of the library's own few sentences.
        return NotSent("proxy", f"The proxy refused: {str(error)[:80]}")
    return NotSent("proxy", f"No connection was made through the proxy: {_in_words(error)}")


def _in_words(error: Exception) -> str:
    """Goes by the error's type alone, since its text may hold a token."""
    match error:
        case TimeoutError():
            return "the time ran out"
        case ssl.SSLCertVerificationError():
            return "the certificate is not trusted"
        case ssl.SSLError():
            return "no secure connection could be agreed on"
        case aiohttp.ClientConnectorDNSError():
            return "the host's name was not found"
        case aiohttp.ClientConnectorError() | aiohttp_socks.ProxyConnectionError():
            return "no connection could be made"
    return "the connection was broken off"


def _session(socks: str) -> aiohttp.ClientSession:
    if socks not in _sessions:
        if socks:
            host, port, username, password = outgoing.parts_of(socks)
            connector: aiohttp.TCPConnector = aiohttp_socks.ProxyConnector(
                host, port, username=username or None, password=password or None, rdns=True, limit=0
            )
        else:
            connector = aiohttp.TCPConnector(limit=0)
        tracing = aiohttp.TraceConfig()
        tracing.on_connection_create_end.append(_note_connection)
        tracing.on_connection_reuseconn.append(_note_connection)
        # One workspace's cookies must not go out with another's calls.
        _sessions[socks] = aiohttp.ClientSession(
            connector=connector, cookie_jar=aiohttp.DummyCookieJar(), timeout=_TIMEOUT, trace_configs=[tracing]
        )
    return _sessions[socks]


async def _note_connection(*_: object) -> None:
    """aiohttp calls this in the request's own task, once the proxy's tunnel and TLS are both up."""
    _connected.set(True)


async def _close() -> None:
    for session in _sessions.values():
        await session.close()
