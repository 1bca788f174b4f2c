"""One HTTP exchange with /chat/completions, streamed or not."""

import functools
import json
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import httpx2
import openai
from django.conf import settings

from apps.core.database import release_connection
from apps.llm.dialects import Json
from apps.llm.errors import Outage
from apps.llm.failures import failure_for


@dataclass
class Exchange:
    """What has arrived so far."""

    pieces: list[str] = field(default_factory=list)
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
            raise failure_for(code if isinstance(code, int) else 500, error)
        if usage := payload.get("usage"):
            self.input_tokens = max(int(usage.get("prompt_tokens") or 0), 0)
            self.output_tokens = max(int(usage.get("completion_tokens") or 0), 0)
        for choice in (payload.get("choices") or [])[:1]:
            said = choice.get("delta") or choice.get("message") or {}
            content = said.get("content") or ""
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part.get("type") == "text")
            self.pieces.append(str(content))
            self.refused = self.refused or bool(said.get("refusal"))
            self.finish_reason = choice.get("finish_reason") or self.finish_reason


@functools.cache
def _client(key: str, base_url: str) -> openai.OpenAI:
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=100)
    return openai.OpenAI(
        api_key=key or "none",  # Local servers need no key, but the library insists on one.
        base_url=base_url or "https://api.openai.com/v1",
        max_retries=0,  # Jobs retry, without holding a thread while they wait.
        http_client=openai.DefaultHttpxClient(limits=limits),
    )


def send(model: str, body: Json, exchange: Exchange, *, seconds: float, on_piece: Callable[[], None]) -> None:
    release_connection()
    deadline = time.monotonic() + seconds
    completions = _client(settings.OPENAI_API_KEY, settings.OPENAI_BASE_URL).chat.completions
    timeout = httpx2.Timeout(seconds, connect=5)
    try:
        # Raw bodies both ways: compatible servers stray from the library's types, and converting costs CPU.
        with completions.with_streaming_response.create(
            model=model, messages=[], extra_body=body, timeout=timeout
        ) as response:
            chunks = _until(deadline, response.iter_bytes())
            if "event-stream" in response.headers.get("content-type", ""):
                _read_events(chunks, exchange, on_piece)
            else:
                exchange.take(json.loads(b"".join(chunks)))
    except openai.APIStatusError as error:
        raise failure_for(error.status_code, error.body, error.response.headers.get("retry-after", "")) from None
    except (openai.APITimeoutError, httpx2.TimeoutException):
        raise Outage("The provider did not answer in time.") from None
    except (openai.APIConnectionError, httpx2.HTTPError):
        raise Outage("The connection to the provider failed.") from None
    except (ValueError, TypeError, AttributeError, KeyError):
        raise Outage("The provider's answer is not a chat completion.") from None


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
        raise Outage("The provider's stream broke off.")


def _event_data(chunks: Iterable[bytes]) -> Iterator[bytes]:
    # Split as bytes: text-mode line splitting also breaks at U+2028, which JSON strings may hold.
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line[5:].strip() for line in lines if line.startswith(b"data:"))
    if rest.startswith(b"data:"):
        yield rest[5:].strip()
