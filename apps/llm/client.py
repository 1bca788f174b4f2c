"""The one door to model providers."""

import time
from dataclasses import dataclass, replace
from uuid import UUID

from django.conf import settings

from apps.billing.models import Purpose, Usage
from apps.core.text import estimate_tokens
from apps.llm import dialects, transport
from apps.llm.answers import Shape, Watcher, parse_answer, visible_so_far, visible_text
from apps.llm.dialects import Dialect, Json
from apps.llm.errors import BadAnswer, Misconfigured, ModelError, Overflow, Rejected, Unusable
from apps.llm.setup import is_configured
from apps.llm.transport import Exchange

TOKEN_CAP = 4096
RAISED_TOKEN_CAP = 16_384
TRIES_WHEN_EMPTY = 3
SECONDS_WHEN_EMPTY = 25


@dataclass(frozen=True)
class Caller:
    """Whom a call is recorded against."""

    workspace_id: UUID
    bot_id: UUID
    chat_id: UUID | None
    purpose: Purpose


@dataclass(frozen=True)
class Request:
    model: str
    messages: list[Json]
    temperature: float | None = None
    schema: Json | None = None
    watcher: Watcher | None = None
    seconds: float | None = None
    cap: int = TOKEN_CAP


@dataclass(frozen=True)
class Completion:
    text: str
    model: str
    cut: bool
    usage_id: int


def complete(caller: Caller, request: Request) -> Completion:
    """A non-empty answer, from the default model if the requested one is gone. Raises ModelError."""
    if not is_configured():
        raise Misconfigured("model_unset")
    try:
        return _until_not_empty(caller, request)
    except Misconfigured as error:
        if error.cause != "model_missing" or request.model == settings.REPLY_MODEL:
            raise
    return _until_not_empty(caller, replace(request, model=settings.REPLY_MODEL))


def ask_for_json(
    caller: Caller, *, instructions: str, material: str, schema: Json, shape: type[Shape], seconds: float | None = None
) -> Shape:
    """Ask the background model. `schema` steers it; `shape` is what its answer must really fit."""
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": material}]
    request = Request(settings.BACKGROUND_MODEL, messages, temperature=0, schema=schema, seconds=seconds)
    completion = complete(caller, request)
    if completion.cut:
        raise BadAnswer("The answer was cut off.")
    return parse_answer(completion.text, shape)


def _until_not_empty(caller: Caller, request: Request) -> Completion:
    started = time.monotonic()
    for tries in range(1, TRIES_WHEN_EMPTY + 1):
        completion = _in_its_dialect(caller, request)
        elapsed = time.monotonic() - started
        if completion.cut and request.cap < RAISED_TOKEN_CAP and (request.schema or not completion.text):
            request = replace(request, cap=RAISED_TOKEN_CAP)  # Hidden reasoning counts against the cap.
        elif completion.text:
            return completion
        elif elapsed + elapsed / tries > SECONDS_WHEN_EMPTY:
            break
    raise Unusable("model_empty")


def _in_its_dialect(caller: Caller, request: Request) -> Completion:
    known = dialect = dialects.learned.get(request.model, Dialect())
    while True:
        body = dialect.body(
            messages=request.messages,
            temperature=request.temperature,
            cap=request.cap,
            schema=request.schema,
            stream=request.watcher is not None,
        )
        try:
            completion = _call(caller, request, body)
        except Rejected as refusal:
            if (simpler := dialect.after_refusal(body, refusal.complaint)) is None:
                raise
            dialect = simpler
        except Overflow as overflow:
            if not (overflow.counts_the_cap and dialect.cap):
                raise
            dialect = replace(dialect, cap=None)  # A small window may have no room for the cap itself.
        else:
            if dialect != known:  # Learned only from a success, which proves that the parameter was to blame.
                dialects.learned[request.model] = dialect
            return completion


def _call(caller: Caller, request: Request, body: Json) -> Completion:
    exchange, started = Exchange(), time.monotonic()

    def on_piece() -> None:
        if request.watcher:
            request.watcher(lambda: visible_so_far(exchange.text))

    try:
        seconds = min(request.seconds or settings.MODEL_TIMEOUT, settings.MODEL_TIMEOUT)
        transport.send(request.model, body, exchange, seconds=seconds, on_piece=on_piece)
        if exchange.refused or exchange.finish_reason == "content_filter":
            raise Unusable("model_refusal")
    except ModelError as error:
        _record(caller, request, exchange, started, error.cause)
        raise
    text = visible_text(exchange.text)
    usage = _record(caller, request, exchange, started, "" if text else "model_empty")
    return Completion(text, request.model, cut=exchange.finish_reason == "length", usage_id=usage.id)


def _record(caller: Caller, request: Request, exchange: Exchange, started: float, failure: str) -> Usage:
    if exchange.pieces and not exchange.input_tokens:  # Some providers, and all broken streams, report no usage.
        exchange.input_tokens = sum(estimate_tokens(message["content"]) for message in request.messages)
        exchange.output_tokens = len(exchange.text.encode(errors="replace")) // 4
    return Usage.objects.create(
        workspace_id=caller.workspace_id,
        bot_id=caller.bot_id,
        chat_id=caller.chat_id,
        purpose=caller.purpose,
        model=request.model,
        input_tokens=exchange.input_tokens,
        output_tokens=exchange.output_tokens,
        milliseconds=round((time.monotonic() - started) * 1000),
        failure=failure,
    )
