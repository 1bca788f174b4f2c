"""Carries the `openai` library's requests over the process's shared aiohttp sessions.

The library's own transports differ in which proxies they speak, and do not tell whether a failed request had left.
"""

from collections.abc import AsyncIterator

import aiohttp
import httpx2

from apps.core import network


class AiohttpTransport(httpx2.AsyncBaseTransport):
    """Use inside `network.exchange`, which sets the deadline and turns aiohttp's errors into ours."""

    def __init__(self) -> None:
        self._tls = httpx2.create_ssl_context()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = await network.request(
            request.method,
            str(request.url),
            headers=request.headers.multi_items(),
            data=await request.aread() or None,
            ssl=self._tls,
            allow_redirects=False,
            auto_decompress=False,
        )
        return httpx2.Response(response.status, headers=response.raw_headers, stream=_Body(response))


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._response.content.iter_chunked(16 * 1024):
            yield chunk

    async def aclose(self) -> None:
        self._response.release()
