"""python-telegram-bot on one long-lived event-loop thread per process, over one shared aiohttp session."""

import asyncio
import atexit
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar
from urllib.request import getproxies

import aiohttp
from telegram.error import NetworkError
from telegram.request import BaseRequest, RequestData

from apps.core.database import release_connection

T = TypeVar("T")

CONNECT_SECONDS = 5
READ_SECONDS = 15

_starting = threading.Lock()
_loops: list[asyncio.AbstractEventLoop] = []


class NotSent(NetworkError):
    """The request never left."""


class NoAnswer(NetworkError):
    """The request left, and nobody knows what became of it."""


class AiohttpRequest(BaseRequest):
    """The default transport's CPU per call grows with the number of calls in flight."""

    _session: aiohttp.ClientSession | None = None

    @property
    def read_timeout(self) -> float:
        return READ_SECONDS

    async def initialize(self) -> None:
        pass

    async def shutdown(self) -> None:
        if self._session:
            await self._session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: Any = None,
        write_timeout: Any = None,
        connect_timeout: Any = None,
        pool_timeout: Any = None,
    ) -> tuple[int, bytes]:
        if self._session is None:
            # trust_env costs two thread hops a request, so it is on only where there is a proxy to honour.
            self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), trust_env=bool(getproxies()))
        seconds = read_timeout if isinstance(read_timeout, int | float) else READ_SECONDS
        timeout = aiohttp.ClientTimeout(total=CONNECT_SECONDS + seconds, connect=CONNECT_SECONDS)
        body = request_data.parameters if request_data else None
        # aiohttp's errors can hold the address, and so the token: only their type is passed on.
        try:
            async with self._session.request(method, url, json=body, timeout=timeout) as response:
                return response.status, await response.read()
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise NotSent(type(error).__name__) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise NoAnswer(type(error).__name__) from None


shared_request = AiohttpRequest()


def start(work: Coroutine[Any, Any, T]) -> Future[T]:
    with _starting:
        if not _loops:
            _loops.append(asyncio.new_event_loop())
            threading.Thread(target=_loops[0].run_forever, name="telegram", daemon=True).start()
            atexit.register(lambda: start(shared_request.shutdown()).result(CONNECT_SECONDS))
    return asyncio.run_coroutine_threadsafe(work, _loops[0])


def run(work: Coroutine[Any, Any, T]) -> T:
    try:
        release_connection()
    except RuntimeError:
        work.close()
        raise
    return start(work).result()
