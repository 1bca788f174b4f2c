"""Asking a provider whether one of the operator's models works. No workspace pays, so nothing is metered."""

import io
import wave
from contextlib import suppress
from datetime import date

from apps.llm import transport
from apps.llm.client import CHECK_CAP
from apps.llm.dialects import Dialect
from apps.llm.errors import ModelError, Rejected
from apps.llm.exchange import Exchange
from apps.llm.routes import Route

SECONDS = 20


def probe_chat(route: Route) -> None:
    """Makes a minimal chat request. Like the other probes, raises ModelError on failure."""
    dialect, messages = Dialect(), [{"role": "user", "content": "Say OK."}]
    while True:
        body = dialect.body(messages=messages, temperature=None, cap=CHECK_CAP, schema=None, stream=False, tools=[])
        try:
            transport.send(route, body, Exchange(route.key), seconds=SECONDS)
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
    with suppress(ModelError, TypeError, KeyError, AttributeError):
        answer = transport.request_models(Route(base_url, key, ""), seconds=10)
        models = answer if isinstance(answer, list) else answer["data"]
        return {model["id"].removeprefix("models/"): _day(model.get("shutdown_date")) for model in models} or None
    return None


def _day(value: object) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(str(value)[:10])
    return None
