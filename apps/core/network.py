"""Each process has one long-lived event loop for calls to Telegram and models, and one aiohttp session for Telegram.

A thread submits its call and blocks until the call ends, so a streamed answer costs no thread switch per chunk.
"""

import asyncio
import atexit
import functools
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import uvloop

from apps.core.database import release_connection

T = TypeVar("T")

CONNECT_SECONDS = 5

_starting = threading.Lock()
_loops: list[asyncio.AbstractEventLoop] = []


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


def request(method: str, url: str, *, seconds: float, **options: Any) -> Any:
    """Call on the loop, with `async with`. `seconds` are for the whole exchange, connecting included."""
    timeout = aiohttp.ClientTimeout(total=seconds, connect=CONNECT_SECONDS)
    return _session().request(method, url, timeout=timeout, proxy=_proxy_for(*urlsplit(url)[:2]), **options)


@functools.cache
def _session() -> aiohttp.ClientSession:
    # One workspace's cookies must not go out with another's calls.
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar())


@functools.cache
def _proxy_for(scheme: str, host: str) -> str | None:
    """The environment's proxy for a host. aiohttp's `trust_env` would cost two thread switches per request."""
    proxies = getproxies()
    proxy = "" if proxy_bypass(host.rpartition("@")[2]) else proxies.get(scheme) or proxies.get("all", "")
    if proxy and "://" not in proxy:
        return f"http://{proxy}"
    return proxy if proxy.startswith(("http://", "https://")) else None


async def _close() -> None:
    await _session().close()
