"""Reading a provider's response, never further than a real answer can go. Sizes are counted after decompression."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

import aiohttp
import httpx2

from apps.llm.errors import Misconfigured, TooLarge
from apps.llm.failures import failure_for
from apps.llm.setup import is_same_server

MEGABYTE = 1024 * 1024
LARGEST_ANSWER = 4 * MEGABYTE
LARGEST_STREAM = 16 * MEGABYTE  # Each token comes in an event of a few hundred bytes.
LARGEST_VECTOR = 400_000  # The most dimensions that can be stored, written out as numbers.
LARGEST_ERROR = 64 * 1024


async def read_json(response: httpx2.Response, most: int = LARGEST_ANSWER) -> Any:
    return json.loads(b"".join([chunk async for chunk in _chunks(response, most)]))


async def read_events(response: httpx2.Response) -> AsyncGenerator[str, None]:
    """The data of each server-sent event. The library bounds one event, and `_chunks` all of them."""
    async with aclosing(_chunks(response, LARGEST_STREAM)) as chunks:
        headers = {"Content-Type": "text/event-stream"}
        bounded = httpx2.Response(200, headers=headers, content=chunks, request=response.request)
        try:
            async for event in httpx2.EventSource(bounded):
                yield event.data.strip()
        except httpx2.SSEError:
            raise TooLarge from None


async def raise_failure(response: httpx2.Response) -> None:
    """A response hook that raises ModelError. The libraries would read an error's or a redirect's body whole."""
    if response.has_redirect_location:
        await _check_redirect(response)
    elif not response.is_success:
        body = b""
        with suppress(TooLarge, httpx2.HTTPError, aiohttp.ClientError):  # The status says enough.
            async for chunk in _chunks(response, LARGEST_ERROR):
                body += chunk
        said: Any = body.decode(errors="replace")
        with suppress(ValueError, RecursionError):
            said = json.loads(said)
        key = response.request.headers.get("Authorization", "").partition(" ")[2]
        sent = (await response.request.aread()).decode(errors="replace")
        raise failure_for(response.status_code, said, response.headers.get("retry-after", ""), key, sent=sent)


async def _check_redirect(response: httpx2.Response) -> None:
    """Another server gets no key, but would get users' words and the operator's headers."""
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    await response.stream.aclose()
    response.stream = httpx2.ByteStream(b"")
    with suppress(httpx2.InvalidURL, ValueError):
        if is_same_server(str(response.url), str(response.url.join(response.headers["location"]))):
            return
    raise Misconfigured("model_redirect", f"HTTP {response.status_code}")


async def _chunks(response: httpx2.Response, most: int) -> AsyncGenerator[bytes, None]:
    async with aclosing(response.aiter_bytes()) as chunks:
        async for chunk in chunks:
            if (most := most - len(chunk)) < 0:
                raise TooLarge
            yield chunk
