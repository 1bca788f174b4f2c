"""One HTTP exchange with a provider, streamed or not."""

import functools
import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx2
import openai

from apps.core.database import release_connection
from apps.llm.calls import Calling, Json
from apps.llm.errors import AnswerLost, Outage
from apps.llm.failures import failure_for
from apps.llm.routes import Route


@dataclass
class Exchange:
    """What has arrived so far."""

    key: str = field(repr=False)  # To keep it out of an error's text.
    pieces: list[str] = field(default_factory=list)
    deltas: list[Json] | None = None  # Kept only where tools are offered.
    calling: Calling | None = None
    refused: bool = False
    finish_reason: str = ""
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def take(self, payload: Json) -> None:
        if error := payload.get("error"):  # Gateways report an upstream failure inside a 200.
            code = error.get("code") if isinstance(error, dict) else None
            raise failure_for(code if isinstance(code, int) else 500, error, key=self.key)
        if usage := payload.get("usage"):
            self.input_tokens = max(int(usage.get("prompt_tokens") or 0), 0)
            self.output_tokens = max(int(usage.get("completion_tokens") or 0), 0)
        for choice in (payload.get("choices") or [])[:1]:
            said = choice.get("delta") or choice.get("message") or {}
            content = said.get("content") or ""
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part.get("type") == "text")
            self.pieces.append(str(content))
            if self.deltas is not None:
                self.deltas.append(said)
            self.refused = self.refused or bool(said.get("refusal"))
            self.finish_reason = choice.get("finish_reason") or self.finish_reason


def send(route: Route, body: Json, exchange: Exchange, *, seconds: float, on_piece: Callable[[], None]) -> None:
    deadline = time.monotonic() + seconds
    # Raw bodies both ways: compatible servers stray from the library's types, and converting costs CPU.
    with (
        _calling(route, seconds) as (client, options),
        client.chat.completions.with_streaming_response.create(
            model=route.model, messages=[], extra_body=body, **options
        ) as response,
    ):
        chunks = _until(deadline, response.iter_bytes())
        if "event-stream" in response.headers.get("content-type", ""):
            _read_events(chunks, exchange, on_piece)
        else:
            exchange.take(json.loads(b"".join(chunks)))
        if exchange.deltas:
            exchange.calling = Calling.of(exchange.deltas, exchange.text, route.model)


def send_for_response(route: Route, body: Json, *, seconds: float) -> Json:
    deadline = time.monotonic() + seconds
    with (
        _calling(route, seconds) as (client, options),
        client.responses.with_streaming_response.create(model=route.model, extra_body=body, **options) as response,
    ):
        answer: Json = json.loads(b"".join(_until(deadline, response.iter_bytes())))
        if error := answer.get("error"):
            raise failure_for(500, error, key=route.key)
        return answer


def send_for_vectors(route: Route, texts: list[str], *, seconds: float) -> tuple[list[list[float]], int]:
    """A vector for each text, and the tokens that the provider says it read."""
    with _calling(route, seconds) as (client, options):
        answer = client.embeddings.create(model=route.model, input=texts, **options)
        vectors = {item.index: [*map(float, item.embedding)] for item in answer.data}
        return [vectors[index] for index in range(len(texts))], max(
            answer.usage.prompt_tokens if answer.usage else 0, 0
        )


def send_for_words(route: Route, name: str, sound: bytes, *, seconds: float) -> tuple[str, float]:
    """The transcript, and the seconds that the provider says it heard."""
    with _calling(route, seconds) as (client, options):
        answer = client.audio.transcriptions.with_raw_response.create(model=route.model, file=(name, sound), **options)
        said = json.loads(answer.content)
        return said["text"].strip(), float((said.get("usage") or {}).get("seconds") or 0)


@functools.cache
def _client(base_url: str, *, own_keys: bool) -> openai.OpenAI:
    """One for each provider. The key goes with each request."""
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=100)
    client = openai.OpenAI(
        api_key="none",
        base_url=base_url or "https://api.openai.com/v1",
        max_retries=0,  # Jobs retry, without holding a thread while they wait.
        http_client=openai.DefaultHttpxClient(limits=limits),
    )
    if own_keys:  # The library takes these from the environment, where they are the operator's.
        client.organization = client.project = None
        client._custom_headers = {}
    return client


@contextmanager
def _calling(route: Route, seconds: float) -> Iterator[tuple[openai.OpenAI, dict[str, Any]]]:
    release_connection()
    headers = {"Authorization": f"Bearer {route.key or 'none'}"}  # Local servers need no key.
    try:
        options = {"extra_headers": headers, "timeout": httpx2.Timeout(seconds, connect=5)}
        yield _client(route.base_url, own_keys=route.own_key), options
    except openai.APIStatusError as error:
        retry_after = error.response.headers.get("retry-after", "")
        raise failure_for(error.status_code, error.body, retry_after, route.key) from None
    except (openai.APIConnectionError, httpx2.HTTPError) as error:
        if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
            raise Outage("The connection to the provider failed.") from None
        late = isinstance(error, openai.APITimeoutError | httpx2.TimeoutException)
        raise AnswerLost("The provider did not answer in time." if late else "The connection broke off.") from None
    except (ValueError, TypeError, AttributeError, KeyError):
        raise AnswerLost("The provider's answer is not in the form that was asked for.") from None


def _until(deadline: float, chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        if time.monotonic() > deadline:
            raise httpx2.ReadTimeout("deadline")
        yield chunk


def _read_events(chunks: Iterable[bytes], exchange: Exchange, on_piece: Callable[[], None]) -> None:
    done = False
    for data in _event_data(chunks):  # Read to the very end, or the connection cannot be reused.
        if data == b"[DONE]":
            done = True
        elif data:
            payload: Any = json.loads(data)
            exchange.take(payload)
            on_piece()
    if not (done or exchange.finish_reason):
        raise AnswerLost("The provider's stream broke off.")


def _event_data(chunks: Iterable[bytes]) -> Iterator[bytes]:
    # Split as bytes: text-mode line splitting also breaks at U+2028, which JSON strings may hold.
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line[5:].strip() for line in lines if line.startswith(b"data:"))
    if rest.startswith(b"data:"):
        yield rest[5:].strip()
