"""One exchange with a provider, through the `openai` library.

Calls run on the process's event loop, where a deadline can cut off even a slowly streamed answer. JSON goes through the
library's `post`, because its typed methods would double the CPU time of a streamed call.
"""

import base64
import functools
import json
from array import array
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, TypeVar

import httpx2
import openai
from django.conf import settings

from apps.core import network
from apps.llm.calls import Json, ToolCallMessage
from apps.llm.connection import AiohttpTransport
from apps.llm.errors import AnswerLost, Outage, TooLarge, Unreadable
from apps.llm.exchange import Exchange
from apps.llm.failures import raise_if_an_error, unwrapped
from apps.llm.responses import LARGEST_ANSWER, LARGEST_STREAM, LARGEST_VECTOR, raise_failure, read_events, read_json
from apps.llm.routes import Route
from apps.llm.setup import OPENAI_URL, is_same_server

T = TypeVar("T")

LONGEST_MESSAGE = 1024 * 1024  # With its tool calls and its reasoning.

_WRONG_FORM = (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError)


def send(route: Route, body: Json, exchange: Exchange, *, seconds: float) -> None:
    async def chat() -> None:
        async with aclosing(await _post(route, "chat/completions", body)) as response:
            if "event-stream" in response.headers.get("content-type", ""):
                await _take_stream(response, exchange)
            else:  # Some servers answer in one piece even when asked to stream.
                exchange.take(unwrapped(await read_json(response)))
        if exchange.deltas:
            calling = ToolCallMessage.of(exchange.deltas, exchange.text, route.model)
            if calling and len(calling.stored) > LONGEST_MESSAGE:
                raise TooLarge
            exchange.calling = calling

    _run(route, chat, seconds)


def send_for_response(route: Route, body: Json, *, seconds: float) -> Json:
    return _run(route, lambda: _post_for_json(route, "responses", body, LARGEST_ANSWER), seconds)


def request_embeddings(route: Route, texts: list[str], *, seconds: float) -> tuple[list[list[float]], int]:
    """A vector for each text, and the tokens that the provider says it read."""
    body = {"input": texts, "encoding_format": "base64"}
    answer = _run(route, lambda: _post_for_json(route, "embeddings", body, len(texts) * LARGEST_VECTOR), seconds)
    with _reading():
        places = _places_of(answer["data"])
        vectors = {place: _vector_in(item["embedding"]) for place, item in zip(places, answer["data"], strict=True)}
        reported = (answer.get("usage") or {}).get("prompt_tokens") or 0
        return [vectors[index] for index in range(len(texts))], max(int(reported), 0)


def request_transcription(route: Route, name: str, sound: bytes, *, seconds: float) -> tuple[str, float]:
    """The transcript, and the seconds that the provider says it heard."""

    async def transcribe() -> tuple[str, float]:
        create = _client(route.base_url).audio.transcriptions.with_streaming_response.create
        async with create(model=route.model, file=(name, sound), extra_headers=_headers(route)) as response:
            said = _unless_an_error(route, await read_json(response.http_response))
        return said["text"].strip(), float((said.get("usage") or {}).get("seconds") or 0)

    return _run(route, transcribe, seconds)


def request_models(route: Route, *, seconds: float) -> Any:
    async def listed() -> Any:
        response = await _client(route.base_url).get(
            "models", options={"headers": _headers(route)}, cast_to=httpx2.Response, stream=True
        )
        async with aclosing(response):
            return await read_json(response, LARGEST_STREAM)

    return _run(route, listed, seconds)


def _places_of(items: list[Json]) -> list[int]:
    """Which text each vector is for. Gemini leaves out an index of 0, and some servers give none, or 0 for all."""
    places = [item.get("index") or 0 for item in items]
    return places if any(places) else list(range(len(items)))


def _vector_in(given: Any) -> list[float]:
    """Some providers send numbers though base64 was asked for."""
    return array("f", base64.b64decode(given)).tolist() if isinstance(given, str) else [*map(float, given)]


async def _take_stream(response: httpx2.Response, exchange: Exchange) -> None:
    """Reads the event stream itself: `openai.AsyncStream` hides [DONE], some servers' only sign of a whole answer."""
    done = False
    try:
        async with aclosing(read_events(response)) as events:
            async for data in events:  # A connection is reused only if it was read to the end.
                if data == "[DONE]":
                    done = True
                elif data:
                    exchange.take(unwrapped(json.loads(data)))
    except _WRONG_FORM:
        if not exchange.text:
            raise
        raise AnswerLost("The provider's stream was garbled.") from None
    if not (done or exchange.finish_reason):
        raise AnswerLost("The provider's stream broke off.")


async def _post_for_json(route: Route, path: str, body: Json, most: int) -> Json:
    async with aclosing(await _post(route, path, body)) as response:
        return _unless_an_error(route, await read_json(response, most))


def _unless_an_error(route: Route, answer: Any) -> Json:
    found: Json = unwrapped(answer)
    raise_if_an_error(found, route.key)
    return found


async def _post(route: Route, path: str, body: Json) -> httpx2.Response:
    """Returns as soon as the headers have arrived. The caller reads the response and closes it."""
    # The library's own encoding fails on half of a surrogate pair, which a model's text may hold.
    content = json.dumps({"model": route.model} | body, ensure_ascii=False).encode(errors="replace")
    return await _client(route.base_url).post(
        path, content=content, options={"headers": _headers(route)}, cast_to=httpx2.Response, stream=True
    )


def _headers(route: Route) -> dict[str, str | openai.Omit]:
    headers: dict[str, str | openai.Omit] = {}
    # The library turns the operator's OPENAI_* variables into headers, which belong with OPENAI_API_KEY alone.
    if route.own_key or not is_same_server(settings.OPENAI_BASE_URL, route.base_url):
        client = _client(route.base_url)
        kept = ("accept", "content-type", "authorization", "user-agent")
        headers = {name: openai.omit for name in client.default_headers if name.lower() not in kept}
        headers["User-Agent"] = client.user_agent
    return headers | {"Authorization": f"Bearer {route.key or 'none'}"}  # Local servers need no key.


@functools.cache
def _client(base_url: str) -> openai.AsyncOpenAI:
    """One client for each provider. The key goes with each request."""
    url = httpx2.URL(base_url or OPENAI_URL)
    http = openai.DefaultAsyncHttpxClient(
        transport=AiohttpTransport(),
        # aiohttp refuses a name and password in the address of a request that also has an Authorization header.
        auth=(url.username, url.password) if url.userinfo else None,
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),  # They must not pass from one owner to another.
        event_hooks={"response": [raise_failure]},
    )
    return openai.AsyncOpenAI(
        api_key="none",
        base_url=url.copy_with(userinfo=b""),
        timeout=None,
        max_retries=0,  # Jobs retry, without holding a thread while they wait.
        http_client=http,
    )


def _run(route: Route, call: Callable[[], Awaitable[T]], seconds: float) -> T:
    """Waits up to `seconds` for the call, holding no database connection. Raises ModelError."""

    async def in_time() -> T:
        async with network.exchange(route.base_url or OPENAI_URL, seconds=seconds):
            return await call()

    try:
        with _reading():
            return network.run(in_time())
    except network.NotSent as error:
        if error.cause:
            raise Outage(error.detail, cause=error.cause) from None
        raise Outage("The connection to the provider failed.") from None
    except network.NoAnswer as error:
        detail = "The provider did not answer in time." if error.timed_out else "The connection broke off."
        raise AnswerLost(detail) from None
    except (openai.APIConnectionError, httpx2.HTTPError):  # Such as a body that cannot be decompressed.
        raise Unreadable from None


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except _WRONG_FORM:
        raise Unreadable from None
