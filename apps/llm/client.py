"""The client for model providers: completions, embeddings and transcription."""

import hashlib
import json
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from django.conf import settings

from apps.billing.entitlements import Entitlements, entitlements_of, may_use
from apps.billing.metering import Caller
from apps.core.text import clean_text, estimate_tokens
from apps.llm import dialects, transport
from apps.llm.answers import Shape, Watcher, parse_answer, visible_so_far, visible_text
from apps.llm.calls import Json, ToolCallMessage, as_sent_to
from apps.llm.dialects import BAD_SCHEMA, NO_TOOLS
from apps.llm.errors import BadAnswer, Misconfigured, NoTools, Overflow, Rejected, Unusable
from apps.llm.exchange import Exchange
from apps.llm.layout import STABLE, has_late_system
from apps.llm.metering import metered
from apps.llm.probing import CHECK_CAP
from apps.llm.providers import dialect_of
from apps.llm.routes import Route, route_for
from apps.llm.template_probe import late_system_of

TOKEN_CAP = 4096
RAISED_TOKEN_CAP = 16_384
TRIES_WHEN_EMPTY = 3
SECONDS_WHEN_EMPTY = 25
SECONDS_WITHOUT_TOOLS = 300
CHECK_SECONDS = 20
TOKENS_AN_IMAGE = 1000  # An estimate, used until the provider reports the real usage.
TOKENS_A_SECOND = 100  # A second of audio counts as this many tokens, both for the allowance and for prices.
MOST_BYTES_A_SECOND = 200_000
LONGEST_VECTOR = 16_000  # The most dimensions that pgvector stores.
LARGEST_LENGTH = 1e15


@dataclass(frozen=True)
class Request:
    messages: list[Json]
    model: str = ""  # If empty, the workspace's model for the caller's purpose is used.
    temperature: float | None = None
    schema: Json | None = None
    watcher: Watcher | None = None
    seconds: float | None = None
    cap: int = TOKEN_CAP
    tools: list[Json] = field(default_factory=list)
    may_be_empty: bool = False  # An answer without words is an answer, unless it was cut off.


@dataclass(frozen=True)
class Completion:
    text: str
    cut: bool
    usage_id: int
    replaced: str = ""  # Why the default model answered in place of the requested one.
    calling: ToolCallMessage | None = None  # If set, the model is calling tools, and `text` is not its final answer.


def complete(caller: Caller, request: Request) -> Completion:
    """A non-empty answer, from the default model if the requested one is gone or not allowed. Raises ModelError."""
    allowed = caller.allowed or entitlements_of(caller.workspace)
    route, replaced = route_for(caller.workspace.id, caller.purpose, allowed), ""
    default = route.model if route.own_key else settings.REPLY_MODEL
    if request.model and not (route.own_key or may_use(allowed, request.model)):
        replaced = "model_not_allowed"
    elif (wanted := request.model or route.model) != default:
        try:
            return _until_not_empty(caller, allowed, replace(route, model=wanted), request)
        except Misconfigured as error:
            if not error.cause.endswith("model_missing"):
                raise
        replaced = "model_replaced"
    return replace(_until_not_empty(caller, allowed, replace(route, model=default), request), replaced=replaced)


def ask_for_json(
    caller: Caller,
    *,
    instructions: str,
    material: str,
    schema: Json,
    shape: type[Shape],
    opening: str = "",
    seconds: float | None = None,
) -> Shape:
    """Ask the background model for JSON. `schema` is sent to the model, and the answer is validated with `shape`.

    `opening` goes before the material. It is the same in later calls, as the instructions are, and may be cached.
    """
    opening = opening and f"{opening}\n\n"
    messages: list[Json] = [
        {"role": "system", "content": instructions, STABLE: True},
        {"role": "user", "content": opening + material, STABLE: opening},
    ]
    completion = complete(caller, Request(messages, temperature=0, schema=schema, seconds=seconds))
    if completion.cut:
        raise BadAnswer("The answer was cut off.")
    return parse_answer(completion.text, shape)


def embed(caller: Caller, route: Route, texts: list[str], *, seconds: float | None = None) -> list[list[float]]:
    """The caller names the route, because only vectors of one model can be compared. Raises ModelError."""
    reads = sum(map(estimate_tokens, texts))
    with metered(caller, caller.allowed or entitlements_of(caller.workspace), route, reads=reads, cap=0) as call:
        vectors, reported = transport.request_embeddings(route, texts, seconds=seconds or settings.MODEL_TIMEOUT)
        # The comparison is also false for NaN.
        storable = all(math.hypot(*vector) < LARGEST_LENGTH for vector in vectors)
        if not (storable and len({*map(len, vectors)}) == 1 and 0 < len(vectors[0]) <= LONGEST_VECTOR):
            raise Misconfigured("model_bad_answer", "The provider's vectors cannot be stored.")
        call.input_tokens = reported or reads
    return vectors


def transcribe(caller: Caller, name: str, sound: bytes, *, seconds: int) -> str:
    """Transcribes audio. `name` tells the provider its format; `seconds` is its claimed length. Raises ModelError."""
    allowed, route = caller.allowed or entitlements_of(caller.workspace), route_for(caller.workspace.id, caller.purpose)
    if not route.is_on:
        raise Misconfigured("model_missing")
    reads = max(seconds, len(sound) // MOST_BYTES_A_SECOND, 1) * TOKENS_A_SECOND
    with metered(caller, allowed, route, reads=reads, cap=0) as call:
        text, heard = transport.request_transcription(route, name, sound, seconds=settings.MODEL_TIMEOUT)
        call.input_tokens = round(heard * TOKENS_A_SECOND) if 0 < heard < math.inf else reads
    return clean_text(text)


def with_images(text: str, images: Sequence[str]) -> str | list[Json]:
    """A message's content. `images` are data URLs."""
    parts: list[Json] = [{"type": "image_url", "image_url": {"url": image}} for image in images]
    return [{"type": "text", "text": text}, *parts] if parts else text


def check_route(caller: Caller, route: Route) -> None:
    """Raises ModelError unless the provider takes the key and the model. What the model says does not matter."""
    request = Request([{"role": "user", "content": "Say OK."}], seconds=CHECK_SECONDS, cap=CHECK_CAP)
    _call_with_fallbacks(caller, entitlements_of(caller.workspace), route, request)


def _until_not_empty(caller: Caller, allowed: Entitlements, route: Route, request: Request) -> Completion:
    started = time.monotonic()
    for tries in range(1, TRIES_WHEN_EMPTY + 1):
        completion = _call_with_fallbacks(caller, allowed, route, request)
        elapsed = time.monotonic() - started
        if (
            completion.cut
            and request.cap < RAISED_TOKEN_CAP
            and (request.schema or completion.calling or not completion.text)
        ):
            request = replace(request, cap=RAISED_TOKEN_CAP)  # Hidden reasoning counts against the cap.
        elif completion.text or completion.calling or (request.may_be_empty and not completion.cut):
            return completion
        elif elapsed + elapsed / tries > SECONDS_WHEN_EMPTY:
            break
    raise Unusable("model_empty")


def _call_with_fallbacks(caller: Caller, allowed: Entitlements, route: Route, request: Request) -> Completion:
    whose = caller.workspace.id, route
    known = dialect = dialects.learned.get(whose) or dialect_of(route)
    # A model may reject a tiny or a raised cap yet accept the usual one, so no dialect is saved from such a call.
    save_dialect = request.cap == TOKEN_CAP
    if request.tools and time.monotonic() < dialect.no_tools_until:
        raise NoTools(route.model)
    messages = [as_sent_to(route.model, message) for message in request.messages]
    probed = late_system_of(route) if has_late_system(messages) and not dialect.late_system else None
    while True:
        body = replace(dialect, late_system=dialect.late_system or probed).body(
            messages=messages,
            temperature=request.temperature,
            cap=request.cap,
            schema=request.schema,
            stream=request.watcher is not None,
            tools=request.tools,
            effort=route.effort,
            cache_key=_cache_key(caller),
        )
        try:
            completion = _call(caller, allowed, route, request, body)
        except Rejected as refusal:
            if (simpler := dialect.after_refusal(body, refusal.complaint)) is None:
                if not (request.tools and NO_TOOLS.search(refusal.complaint)):
                    raise
                dialects.learned[whose] = replace(known, no_tools_until=time.monotonic() + SECONDS_WITHOUT_TOOLS)
                raise NoTools(route.model) from None
            dialect, save_dialect = simpler, save_dialect and not BAD_SCHEMA.search(refusal.complaint)
        except Overflow as overflow:
            if not (overflow.counts_the_cap and dialect.caps):
                raise
            # A small context window may lack room for the cap. That depends on the prompt, so the dialect is not saved.
            dialect, save_dialect = replace(dialect, caps=()), False
        else:
            if save_dialect and dialect != known:  # Only a success proves that the parameter was to blame.
                dialects.learned[whose] = dialect
            return completion


def _cache_key(caller: Caller) -> str:
    """One for each bot, so that nobody can tell from a cache hit what another bot was asked."""
    return hashlib.sha256(str(caller.bot_id or caller.workspace.id).encode()).hexdigest()[:32]


def _tokens_in(message: Json) -> int:
    if "tool_calls" in message:
        return estimate_tokens(json.dumps(message, ensure_ascii=False))
    if isinstance(content := message["content"], str):
        return estimate_tokens(content)
    return sum(estimate_tokens(part["text"]) if "text" in part else TOKENS_AN_IMAGE for part in content)


def _call(caller: Caller, allowed: Entitlements, route: Route, request: Request, body: Json) -> Completion:
    exchange, reads = Exchange(route.key), sum(map(_tokens_in, body["messages"]))
    if request.tools:
        exchange.deltas, reads = [], reads + estimate_tokens(json.dumps(request.tools, ensure_ascii=False))
    seconds = min(request.seconds or settings.MODEL_TIMEOUT, settings.MODEL_TIMEOUT)
    if request.watcher:
        request.watcher(lambda: visible_so_far(exchange.text))
    with metered(caller, allowed, route, reads=reads, cap=request.cap) as call:
        try:
            transport.send(route, body, exchange, seconds=seconds)
        finally:
            call.input_tokens, call.output_tokens = exchange.input_tokens, exchange.output_tokens
            call.cached_tokens, call.cache_write_tokens = exchange.cached_tokens, exchange.cache_write_tokens
            if exchange.pieces and not call.input_tokens:  # Some providers, and all broken streams, report no usage.
                written = exchange.calling.stored if exchange.calling else exchange.text
                call.input_tokens, call.output_tokens = reads, len(written.encode(errors="replace")) // 4
        if exchange.refused or exchange.finish_reason == "content_filter":
            raise Unusable("model_refusal")
        text, cut = visible_text(exchange.text), exchange.finish_reason == "length"
        to_be_asked_again = exchange.calling and cut and request.cap < RAISED_TOKEN_CAP
        is_an_answer = text or exchange.calling or (request.may_be_empty and not cut)
        call.failure = "" if is_an_answer and not to_be_asked_again else "model_empty"
    return Completion(text, cut, call.usage_id, calling=exchange.calling)
