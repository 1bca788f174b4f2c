"""Checking each model call against the workspace's allowance, and recording its usage."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial

from apps.billing import metering
from apps.billing.allowance import used_up
from apps.billing.daily_share import charged_share
from apps.billing.entitlements import Entitlements
from apps.billing.metering import Caller, Spent
from apps.billing.models import Purpose
from apps.core.counters import count_model_call
from apps.llm.errors import (
    AllowanceHeld,
    AnswerLost,
    Misconfigured,
    ModelError,
    OverLimit,
    OverShare,
    TooLarge,
    Unreadable,
)
from apps.llm.refusals import note_outcome
from apps.llm.routes import Route

Calls = list[tuple[str, Spent]]  # Each call's model, and what the call took.

_unmetered: ContextVar[Calls | None] = ContextVar("unmetered", default=None)


@dataclass
class Call:
    """The usage of a running model call, which the caller fills in."""

    usage_id: int
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    failure: str = ""
    started: float = field(default_factory=time.monotonic)

    def spent(self) -> Spent:
        took, cache = round((time.monotonic() - self.started) * 1000), (self.cached_tokens, self.cache_write_tokens)
        return Spent(self.input_tokens, self.output_tokens, took, self.failure, *cache)


@contextmanager
def unmetered() -> Iterator[Calls]:
    """For the operator's own checks. Calls in the block are listed, and neither limited nor stored."""
    calls: Calls = []
    token = _unmetered.set(calls)
    try:
        yield calls
    finally:
        _unmetered.reset(token)


@contextmanager
def metered(caller: Caller, allowed: Entitlements, route: Route, *, reads: int, cap: int) -> Iterator[Call]:
    """Meters the model call in the block. `reads` is the prompt's estimated tokens, and `cap` the output limit."""
    listed = _unmetered.get()
    call = Call(_reserve(caller, allowed, route, reads, cap) if listed is None else 0)
    try:
        yield call
    except BaseException as error:
        call.failure = error.cause if isinstance(error, ModelError) else "interrupted"
        if isinstance(error, AnswerLost | TooLarge):  # The provider probably bills for the prompt all the same.
            call.input_tokens = call.input_tokens or reads
        if isinstance(error, Unreadable):  # It may never be readable, and background work goes on trying.
            call.input_tokens = call.output_tokens = call.cached_tokens = call.cache_write_tokens = 0
        # With the workspace's own key, its owner has to fix the problem, not the operator.
        if isinstance(error, Misconfigured) and route.own_key:
            raise Misconfigured(f"own_{error.cause}", error.detail) from None
        raise
    finally:
        if listed is None:
            _settle(caller, allowed, route, call)
        else:
            listed.append((route.model, call.spent()))


def _settle(caller: Caller, allowed: Entitlements, route: Route, call: Call) -> None:
    spent = call.spent()
    tokens, cache = {"input": spent.input, "output": spent.output}, {"read": spent.cached, "write": spent.written}
    count_model_call(caller.purpose, call.failure, tokens, cache, own_key=route.own_key)
    metering.settle(call.usage_id, spent, caller.workspace, allowed)
    if route.saved:
        note_outcome(route.saved, call.failure)


def _reserve(caller: Caller, allowed: Entitlements, route: Route, reads: int, cap: int) -> int:
    if allowed.suspended:
        raise OverLimit("limit_suspended")
    if not (route.key or route.base_url):
        raise Misconfigured("model_unset")
    if route.moved:
        raise Misconfigured("own_model_moved")
    share, for_a_reply = None if route.own_key else charged_share.get(), caller.purpose == Purpose.REPLY
    begin = partial(metering.begin, caller, allowed, route.model, own_key=route.own_key, reads=reads, cap=cap)
    if usage_id := begin(share):
        return usage_id
    if cause := used_up(allowed, for_a_reply=for_a_reply):
        raise OverLimit(cause)
    if share and share.is_exempt():
        if usage_id := begin(None):
            return usage_id
    elif share and share.is_used_up(allowed, for_a_reply=for_a_reply):
        raise OverShare(share)
    raise AllowanceHeld
