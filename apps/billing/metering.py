"""Counting model calls. A call reserves its estimated tokens on the meter, and records its real usage when it ends.

Concurrent calls therefore get exactly what they would get one after another: every reply that is left, and tokens up to
the one call that exceeds the limit.
"""

from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef
from django.db.models.functions import Now

from apps.accounts.models import Workspace
from apps.billing.allowance import gauges_to_warn_about, this_month
from apps.billing.apps import WARN
from apps.billing.entitlements import Entitlements
from apps.billing.models import IN_FLIGHT, Meter, Purpose, Usage
from apps.core.database import fetch
from apps.core.jobs.enqueue import enqueue, is_pending

MOST_TOKENS = 2**31 - 1  # The largest value of an integer column. A provider may report more.

# Plain SQL, because checking the meter and holding tokens on it must be one conditional upsert.
_RECORD = f"""
INSERT INTO billing_usage (workspace_id, bot_id, chat_id, purpose, model, own_key, input_tokens, output_tokens,
                           milliseconds, failure, held_tokens, meter_id)
SELECT %(workspace)s, %(bot)s, %(chat)s, %(purpose)s, %(model)s, %(own_key)s, %(input)s, 0, 0, '{IN_FLIGHT}',
       %(held)s, id
FROM meter RETURNING id
"""
_BEGIN_ON_OWN_KEY = f"WITH meter AS (SELECT NULL::bigint AS id) {_RECORD}"
_BEGIN = f"""
WITH meter AS (
    INSERT INTO billing_meter AS meter (holder, month, held_replies, held_tokens)
    SELECT %(holder)s, %(month)s, %(reply)s, %(held)s WHERE %(tokens)s > 0 AND %(replies)s >= %(reply)s
    ON CONFLICT (holder, month) DO UPDATE
    SET held_replies = meter.held_replies + %(reply)s, held_tokens = meter.held_tokens + %(held)s
    WHERE meter.tokens + meter.held_tokens < %(tokens)s
      AND (%(reply)s = 0 OR meter.replies + meter.held_replies < %(replies)s)
    RETURNING id
) {_RECORD}"""
# Plain SQL, because one statement keeps the meter's row, which all of a workspace's calls share, locked most briefly.
_SETTLE = f"""
WITH call AS (
    UPDATE billing_usage AS call
    SET input_tokens = %(input)s, output_tokens = %(output)s, milliseconds = %(milliseconds)s, failure = %(failure)s,
        cost = CASE WHEN %(input)s = 0 AND %(output)s = 0 THEN 0 ELSE (
            SELECT (input_price * %(input)s + output_price * %(output)s) / 1000000
            FROM billing_listedmodel WHERE name = call.model) END
    WHERE id = %(id)s AND failure = '{IN_FLIGHT}' RETURNING *
), day AS (
    INSERT INTO billing_dailyusage AS total
        (workspace_id, day, bot_id, purpose, model, own_key, calls, input_tokens, output_tokens, cost)
    SELECT workspace_id, (at AT TIME ZONE 'UTC')::date, bot_id, purpose, model, own_key, 1, input_tokens,
           output_tokens, cost FROM call
    ON CONFLICT (workspace_id, day, bot_id, purpose, model, own_key) DO UPDATE
    SET calls = total.calls + 1, input_tokens = total.input_tokens + excluded.input_tokens,
        output_tokens = total.output_tokens + excluded.output_tokens, cost = total.cost + excluded.cost
)
UPDATE billing_meter AS meter
SET tokens = meter.tokens + call.input_tokens + call.output_tokens,
    replies = meter.replies + (purpose = 'reply' AND failure = '')::int,
    held_tokens = meter.held_tokens - call.held_tokens, held_replies = meter.held_replies - (purpose = 'reply')::int
FROM call WHERE meter.id = call.meter_id RETURNING meter.replies, meter.tokens, meter.warnings
"""


@dataclass(frozen=True)
class Caller:
    """The workspace, bot, chat and purpose that a model call is recorded against."""

    workspace: Workspace
    bot_id: UUID | None
    chat_id: UUID | None
    purpose: Purpose
    allowed: Entitlements | None = None  # Saves a query when the entitlements have just been read.


@dataclass(frozen=True)
class Spent:
    input: int
    output: int
    milliseconds: int
    failure: str


def begin(caller: Caller, allowed: Entitlements, model: str, *, own_key: bool, reads: int, cap: int) -> int | None:
    """Reserves tokens and returns the new Usage row's id, or None if used and reserved amounts reach the limit."""
    whose = {"workspace": caller.workspace.id, "bot": caller.bot_id, "chat": caller.chat_id}
    what = {"purpose": caller.purpose.value, "model": model, "own_key": own_key, "input": reads, "held": reads + cap}
    meter = {"holder": allowed.holder, "month": this_month(), "reply": int(caller.purpose == Purpose.REPLY)}
    rows = fetch(_BEGIN_ON_OWN_KEY if own_key else _BEGIN, whose | what | meter | vars(allowed.limits))
    return int(rows[0][0]) if rows else None


def settle(usage_id: int, spent: Spent, workspace: Workspace, allowed: Entitlements) -> None:
    for replies, tokens, warnings in _settle(usage_id, spent):
        meter = Meter(replies=replies, tokens=tokens, warnings=warnings)
        if gauges_to_warn_about(allowed, meter) and not is_pending(WARN, workspace.id):
            enqueue(WARN, workspace.id, workspace.id)


@transaction.atomic
def refund_reply(usage_id: int) -> None:
    """Refunds a reply that was generated but never stored. Its tokens still count."""
    call = Usage.objects.filter(id=usage_id)
    if call.filter(failure="").update(failure="discarded"):
        Meter.objects.filter(id__in=call.values("meter_id")).update(replies=F("replies") - 1)


def settle_abandoned() -> None:
    """Settles calls whose worker died. Each is charged for its prompt, which the provider has most likely read."""
    in_flight = Usage.objects.filter(failure=IN_FLIGHT)
    # Twice the timeout, plus a margin, so that a call which is still running is not taken for abandoned.
    overdue = in_flight.filter(at__lt=Now() - timedelta(seconds=2 * settings.MODEL_TIMEOUT + 30))
    for usage_id, reads in overdue.values_list("id", "input_tokens"):
        _settle(usage_id, Spent(reads, 0, 0, "interrupted"))
    # A Usage row that was deleted with its workspace during a call never releases its reservation.
    stuck = Meter.objects.filter(~Exists(in_flight.filter(meter_id=OuterRef("id"))), held_tokens__gt=0)
    with transaction.atomic():
        locked = list(stuck.select_for_update(skip_locked=True).values_list("id", flat=True))
        stuck.filter(id__in=locked).update(held_replies=0, held_tokens=0)


def _settle(usage_id: int, spent: Spent) -> list[tuple[int, int, list[str]]]:
    tokens = {"input": min(spent.input, MOST_TOKENS), "output": min(spent.output, MOST_TOKENS)}
    return fetch(_SETTLE, vars(spent) | tokens | {"id": usage_id})
