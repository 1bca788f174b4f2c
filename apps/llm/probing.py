"""Asking a provider whether one of the operator's models works. No workspace pays, so nothing is metered."""

import io
import json
import wave
from contextlib import suppress
from datetime import date

import httpx2

from apps.llm import transport
from apps.llm.client import CHECK_CAP
from apps.llm.dialects import Dialect
from apps.llm.errors import Rejected
from apps.llm.responses import LARGEST_STREAM
from apps.llm.routes import Route
from apps.llm.setup import OPENAI_URL

SECONDS = 20


def probe_chat(route: Route) -> None:
    """Makes a minimal chat request. Like the other probes, raises ModelError on failure."""
    dialect, messages = Dialect(), [{"role": "user", "content": "Say OK."}]
    while True:
        body = dialect.body(messages=messages, temperature=None, cap=CHECK_CAP, schema=None, stream=False, tools=[])
        try:
            transport.send(route, body, transport.Exchange(route.key), seconds=SECONDS)
        except Rejected as refusal:
            if (simpler := dialect.after_refusal(body, refusal.complaint)) is None:
                raise
            dialect = simpler
        else:
            return


def probe_embedding(route: Route) -> None:
    transport.request_embeddings(route, ["OK"], seconds=SECONDS)


def probe_transcription(route: Route) -> None:
    silence = io.BytesIO()
    with wave.open(silence, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16_000))
    transport.request_transcription(route, "silence.wav", silence.getvalue(), seconds=SECONDS)


def listed_models(base_url: str, key: str) -> dict[str, date | None] | None:
    """Each model's shutdown date, if it has one. None if the provider gives no list, as many do not."""
    headers = {"Authorization": f"Bearer {key or 'none'}"}
    with suppress(httpx2.HTTPError, httpx2.InvalidURL, ValueError, TypeError, KeyError, AttributeError):
        body = bytearray()
        with httpx2.stream("GET", f"{base_url or OPENAI_URL}/models", headers=headers, timeout=10) as response:
            for chunk in response.raise_for_status().iter_bytes():
                body += chunk
                if len(body) > LARGEST_STREAM:
                    return None
        answer = json.loads(body)
        models = answer if isinstance(answer, list) else answer["data"]
        return {model["id"].removeprefix("models/"): _day(model.get("shutdown_date")) for model in models} or None
    return None


def _day(value: object) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(str(value)[:10])
    return None
