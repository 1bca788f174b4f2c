"""python-telegram-bot over the process's shared aiohttp session."""

import asyncio
from typing import Any

import aiohttp
from telegram.error import NetworkError
from telegram.request import BaseRequest, RequestData

from apps.core import network
from apps.telegram.troubles import note_refused_token

READ_SECONDS = 15


class NotSent(NetworkError):
    """The request never left."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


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
        try:
            async with (
                network.exchange(url, seconds=seconds),
                await network.request(method, url, **_body_of(request_data)) as response,
            ):
                content = await response.read()
        except network.NotSent as error:
            raise NotSent(error.cause or "telegram_outage", error.detail) from None
        except network.NoAnswer as error:
            raise NoAnswer(str(error)) from None
        # Every call passes here, and only here can a revoked token's 401 be told from a 404 or from a proxy's page.
        if response.status == 401 and "json" in response.content_type:
            await asyncio.to_thread(note_refused_token, url.split("/")[-2].removeprefix("bot"))
        return response.status, content


def _body_of(request_data: RequestData | None) -> dict[str, Any]:
    if not (request_data and request_data.contains_files):
        return {"json": request_data.parameters if request_data else None}
    # By default aiohttp percent-encodes a file's name, and Telegram would show it so.
    form = aiohttp.FormData(request_data.json_parameters, quote_fields=False)
    for field, (name, content, mime) in request_data.multipart_data.items():
        form.add_field(field, content, filename=name, content_type=mime)
    return {"data": form}


shared_request = AiohttpRequest()
