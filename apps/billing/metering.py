"""Counting model calls. A call reserves its estimated tokens on the meter, and records its real usage when it ends.

Concurrent calls therefore get exactly what they would get one after another: every reply that is left, and tokens up to
the one call that exceeds the limit. A person's daily share is held and counted in the same way, by the same statements.
"""

from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef
from django.db.models.functions import Greatest, Now

from apps.accounts.models import Workspace
from apps.billing.allowance import gauges_to_warn_about, this_month
from apps.billing.apps import WARN
from apps.billing.daily_share import DailyShare
from apps.billing.entitlements import Entitlements
from apps.billing.models import IN_FLIGHT, DailyMeter, Meter, MeterPart, Purpose, Usage
from apps.core.database import fetch
from apps.core.jobs.enqueue import enqueue, is_pending
from apps.core.jobs.isolation import isolated

MOST_TOKENS = 2**31 - 1  # The largest value of an integer column. A provider may report more.

# Plain SQL, because checking a meter and holding tokens on it must be one conditional upsert.
# Every statement here locks the month's meter before the person's.
_HOLD = """
    SET held_replies = meter.held_replies + %(reply)s, held_tokens = meter.held_tokens + %(held)s
    WHERE meter.tokens + meter.held_tokens < %({0}tokens)s
      AND (%(reply)s = 0 OR meter.replies + meter.held_replies < %({0}replies)s)
    RETURNING id
"""
_MONTH = f"""
    INSERT INTO billing_meter AS meter (holder, month, held_replies, held_tokens)
    SELECT %(holder)s, %(month)s, %(reply)s, %(held)s WHERE %(tokens)s > 0 AND %(replies)s >= %(reply)s
    ON CONFLICT (holder, month) DO UPDATE {_HOLD.format("")}
"""
_PERSON = f"""
    INSERT INTO billing_dailymeter AS meter (workspace_id, day, digest, held_replies, held_tokens)
    SELECT %(workspace)s, %(day)s, %(digest)s, %(reply)s, %(held)s FROM month
    ON CONFLICT (day, digest) DO UPDATE {_HOLD.format("daily_")}
"""
_NO_METER = "SELECT NULL::bigint AS id"
_BEGIN = f"""
WITH month AS ({{month}}), person AS ({{person}}), call AS (
    INSERT INTO billing_usage (workspace_id, bot_id, chat_id, purpose, model, own_key, input_tokens, output_tokens,
                               milliseconds, failure, held_tokens, meter_id, daily_meter_id)
    SELECT %(workspace)s, %(bot)s, %(chat)s, %(purpose)s, %(model)s, %(own_key)s, %(input)s, 0, 0, '{IN_FLIGHT}',
           %(held)s, month.id, person.id
    FROM month, person RETURNING id
)
SELECT (SELECT id FROM call), (SELECT id FROM month)
"""
_CHARGE = """
SET tokens = meter.tokens + call.counted,
    replies = meter.replies + (purpose = 'reply' AND failure = '')::int,
    held_tokens = meter.held_tokens - call.held_tokens, held_replies = meter.held_replies - (purpose = 'reply')::int
"""
# Plain SQL, because one statement keeps the meter's row, which all of a workspace's calls share, locked most briefly.
# The cost is that of `ListedModel.cost_of`. A cached token counts against the allowance in proportion to its price.
_SETTLE = f"""
WITH call AS (
    UPDATE billing_usage AS call
    SET input_tokens = %(input)s, output_tokens = %(output)s, milliseconds = %(milliseconds)s, failure = %(failure)s,
        cached_tokens = %(cached)s, cache_write_tokens = %(written)s,
        cost = CASE WHEN %(input)s = 0 AND %(output)s = 0 THEN 0 ELSE (
            SELECT (input_price * (%(input)s - %(cached)s - %(written)s) + output_price * %(output)s
                    + coalesce(cached_price, input_price) * %(cached)s
                    + coalesce(cache_write_price, input_price) * %(written)s) / 1000000
            FROM billing_listedmodel WHERE name = call.model) END
    WHERE id = %(id)s AND failure = '{IN_FLIGHT}'
    RETURNING *, input_tokens::bigint + output_tokens - coalesce((
        SELECT div(cached_tokens * (input_price - cached_price), input_price)::bigint
        FROM billing_listedmodel WHERE name = call.model AND cached_price < input_price), 0) AS counted
), day AS (
    INSERT INTO billing_dailyusage AS total
        (workspace_id, day, bot_id, purpose, model, own_key, calls, input_tokens, output_tokens, cost,
         cached_tokens, cache_write_tokens)
    SELECT workspace_id, (at AT TIME ZONE 'UTC')::date, bot_id, purpose, model, own_key, 1, input_tokens,
           output_tokens, cost, cached_tokens, cache_write_tokens FROM call
    ON CONFLICT (workspace_id, day, bot_id, purpose, model, own_key) DO UPDATE
    SET calls = total.calls + 1, input_tokens = total.input_tokens + excluded.input_tokens,
        output_tokens = total.output_tokens + excluded.output_tokens, cost = total.cost + excluded.cost,
        cached_tokens = total.cached_tokens + excluded.cached_tokens,
        cache_write_tokens = total.cache_write_tokens + excluded.cache_write_tokens
), month AS (
    UPDATE billing_meter AS meter {_CHARGE}
    FROM call WHERE meter.id = call.meter_id RETURNING meter.*
), part AS (
    INSERT INTO billing_meterpart AS part (workspace_id, holder, month, replies, tokens)
    SELECT workspace_id, holder, month.month, (purpose = 'reply' AND failure = '')::int, counted FROM call, month
    ON CONFLICT (workspace_id, month, holder) DO UPDATE
    SET replies = part.replies + excluded.replies, tokens = part.tokens + excluded.tokens
), person AS (
    UPDATE billing_dailymeter AS meter {_CHARGE} FROM call, month WHERE meter.id = call.daily_meter_id
)
SELECT replies, tokens, warnings FROM month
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
    cached: int = 0  # The parts of `input` that the provider read from its cache, and wrote to it.
    written: int = 0


def begin(
    caller: Caller, allowed: Entitlements, model: str, share: DailyShare | None, *, own_key: bool, reads: int, cap: int
) -> int | None:
    """Reserves tokens and returns the new Usage row's id, or None if used and reserved amounts reach a limit."""
    reply, held, limits = int(caller.purpose == Purpose.REPLY), reads + cap, allowed.limits
    values: dict[str, object] = {"workspace": caller.workspace.id, "bot": caller.bot_id, "chat": caller.chat_id}
    values |= {"purpose": caller.purpose.value, "model": model, "own_key": own_key, "input": reads, "held": held}
    values |= {"holder": allowed.holder, "month": this_month(), "reply": reply, **vars(limits)}
    if share:
        values |= {"day": share.day, "digest": share.digest}
        values |= {"daily_replies": share.of(limits.replies), "daily_tokens": share.of(limits.tokens)}
    sql = _BEGIN.format(month=_NO_METER if own_key else _MONTH, person=_PERSON if share else _NO_METER)
    [(usage_id, meter_id)] = fetch(sql, values)
    if meter_id and not usage_id:  # The month had room, but the person's day had none.
        Meter.objects.filter(id=meter_id).update(
            held_replies=Greatest(F("held_replies") - reply, 0), held_tokens=Greatest(F("held_tokens") - held, 0)
        )
    return int(usage_id) if usage_id else None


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
        meter = Meter.objects.filter(id__in=call.values("meter_id"))
        meter.update(replies=F("replies") - 1)
        part = MeterPart.objects.filter(holder__in=meter.values("holder"), month__in=meter.values("month"))
        part.filter(workspace__in=call.values("workspace"), replies__gt=0).update(replies=F("replies") - 1)
        DailyMeter.objects.filter(id__in=call.values("daily_meter_id")).update(replies=F("replies") - 1)


def settle_abandoned() -> None:
    """Settles calls whose worker died. Each is charged for its prompt, which the provider has most likely read."""
    in_flight = Usage.objects.filter(failure=IN_FLIGHT)
    # Twice the timeout, plus a margin, so that a call which is still running is not taken for abandoned.
    overdue = in_flight.filter(at__lt=Now() - timedelta(seconds=2 * settings.MODEL_TIMEOUT + 30))
    for usage_id, reads in overdue.values_list("id", "input_tokens"):
        with isolated(usage_id):
            _settle(usage_id, Spent(reads, 0, 0, "interrupted"))
    # A Usage row that was deleted with its workspace during a call never releases its reservation.
    stuck = Meter.objects.filter(~Exists(in_flight.filter(meter_id=OuterRef("id"))), held_tokens__gt=0)
    with transaction.atomic():
        locked = list(stuck.select_for_update(skip_locked=True).values_list("id", flat=True))
        stuck.filter(id__in=locked).update(held_replies=0, held_tokens=0)


def _settle(usage_id: int, spent: Spent) -> list[tuple[int, int, list[str]]]:
    tokens = {"input": min(spent.input, MOST_TOKENS), "output": min(spent.output, MOST_TOKENS)}
    return fetch(_SETTLE, vars(spent) | tokens | {"id": usage_id})
