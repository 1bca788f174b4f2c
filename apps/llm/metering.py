"""What every call passes on its way to a provider: it is let through, and it is recorded."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from apps.billing import metering
from apps.billing.allowance import used_up
from apps.billing.entitlements import Entitlements
from apps.billing.metering import Caller, Spent
from apps.billing.models import Purpose
from apps.core.counters import count_model_call
from apps.llm.errors import AllowanceHeld, AnswerLost, Misconfigured, ModelError, OverLimit
from apps.llm.routes import Route


@dataclass
class Call:
    """Whoever makes the call fills in what it took."""

    usage_id: int
    input_tokens: int = 0
    output_tokens: int = 0
    failure: str = ""
    started: float = field(default_factory=time.monotonic)


@contextmanager
def metered(caller: Caller, allowed: Entitlements, route: Route, *, reads: int, cap: int) -> Iterator[Call]:
    """`reads` is an estimate of the prompt's tokens, and `cap` the most that may be written."""
    call = Call(_admit(caller, allowed, route, reads, cap))
    try:
        yield call
    except BaseException as error:
        call.failure = error.cause if isinstance(error, ModelError) else "interrupted"
        if isinstance(error, AnswerLost):  # The provider may well bill for it.
            call.input_tokens = call.input_tokens or reads
        if isinstance(error, Misconfigured) and route.own_key:  # The fix is then the owner's, not the operator's.
            raise Misconfigured(f"own_{error.cause}", error.detail) from None
        raise
    finally:
        spent = Spent(
            call.input_tokens, call.output_tokens, round((time.monotonic() - call.started) * 1000), call.failure
        )
        count_model_call(caller.purpose, call.failure, spent.input, spent.output, own_key=route.own_key)
        metering.settle(call.usage_id, spent, caller.workspace, allowed)


def _admit(caller: Caller, allowed: Entitlements, route: Route, reads: int, cap: int) -> int:
    if allowed.suspended:
        raise OverLimit("limit_suspended")
    if not (route.key or route.base_url):
        raise Misconfigured("model_unset")
    if usage_id := metering.begin(caller, allowed, route.model, own_key=route.own_key, reads=reads, cap=cap):
        return usage_id
    if cause := used_up(allowed, for_a_reply=caller.purpose == Purpose.REPLY):
        raise OverLimit(cause)
    raise AllowanceHeld
