"""python-telegram-bot over the process's shared aiohttp session."""

from typing import Any

import aiohttp
from telegram.error import NetworkError
from telegram.request import BaseRequest, RequestData

from apps.core import network

READ_SECONDS = 15


class NotSent(NetworkError):
    """The request never left."""


class NoAnswer(NetworkError):
    """The request was sent, but no answer came, so its outcome is unknown."""


class AiohttpRequest(BaseRequest):
    """Replaces the library's default transport, whose CPU time per call grows with the number of concurrent calls."""

    @property
    def read_timeout(self) -> float:
        return READ_SECONDS

    async def initialize(self) -> None:
        pass

    async def shutdown(self) -> None:
        pass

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
        seconds = network.CONNECT_SECONDS + (read_timeout if isinstance(read_timeout, int | float) else READ_SECONDS)
        body = request_data.parameters if request_data else None
        # aiohttp's errors can contain the URL, and so the token. Only their type is passed on.
        try:
            async with network.request(method, url, json=body, seconds=seconds) as response:
                return response.status, await response.read()
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise NotSent(type(error).__name__) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise NoAnswer(type(error).__name__) from None


shared_request = AiohttpRequest()
