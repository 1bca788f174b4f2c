"""Asking a provider whether one of the operator's models works. No workspace pays, so nothing is metered."""

import io
import wave
from contextlib import suppress
from datetime import date

from apps.llm import transport
from apps.llm.calls import Json
from apps.llm.dialects import Dialect
from apps.llm.errors import ModelError, Rejected
from apps.llm.exchange import Exchange
from apps.llm.providers import dialect_of
from apps.llm.routes import Route

SECONDS = 20
CHECK_CAP = 16


def probe_chat(route: Route, *, cap: int = CHECK_CAP) -> None:
    """Makes a minimal chat request. Like the other probes, raises ModelError on failure."""
    ask_briefly(route, dialect_of(route), [{"role": "user", "content": "Say OK."}], seconds=SECONDS, cap=cap)


def ask_briefly(
    route: Route, dialect: Dialect, messages: list[Json], *, seconds: float, cap: int = CHECK_CAP
) -> Exchange:
    """Drops the parameters that the provider refuses, but never moves a late system message."""
    while True:
        body, exchange = dialect.body(messages=messages, cap=cap), Exchange(route.key)
        try:
            transport.send(route, body, exchange, seconds=seconds)
        except Rejected as refusal:
            simpler = dialect.after_refusal(body, refusal.complaint)
            if simpler is None or simpler.late_system != dialect.late_system:
                raise
            dialect = simpler
        else:
            return exchange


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
