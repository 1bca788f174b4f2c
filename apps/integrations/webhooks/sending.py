"""The job that sends a webhook's events, one at a time, so that a hung server holds one thread.

Each event has its own schedule, so one that the receiver cannot take does not hold up the rest. The webhook also rests
while it keeps failing, so a dead server gets about one request a minute however many events wait.
"""

import random
from datetime import timedelta
from http import HTTPStatus
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from apps.billing.entitlements import entitlements_of
from apps.core import standby
from apps.core.database import through_outages
from apps.core.jobs.enqueue import enqueue_unless_backing_off
from apps.core.jobs.isolation import isolated
from apps.core.jobs.leases import Lease, RetryLater, backoff
from apps.integrations.models.webhooks import Delivery, Webhook
from apps.integrations.webhooks.bodies import NotReady, body_of, without_outside_ids
from apps.integrations.webhooks.log import undelivered_of
from apps.integrations.webhooks.posting import Answer, post
from apps.integrations.webhooks.setup import SEND
from apps.integrations.webhooks.switching import dismiss_problems, report_problem, switch_off

State = Delivery.State

# The specification's example, in seconds: ten attempts in about 76 hours.
WAITS = (5, 5 * 60, 30 * 60, *(hours * 3600 for hours in (2, 5, 10, 14, 20, 24)))
JITTER = 0.1
OFF_AFTER = timedelta(days=3)
REPORT_AFTER = timedelta(minutes=5)
SLOW_DOWN = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)
EVENTS_IN_A_RUN = 20


@standby.only_when_live
def start_due() -> None:
    for webhook_id, workspace_id in _ready().filter(Exists(_due(OuterRef("id")))).values_list("id", "workspace"):
        with isolated(webhook_id):
            enqueue_unless_backing_off(SEND, webhook_id, workspace_id)


def send_due(lease: Lease) -> bool:
    standby.require_live()
    for number in range(EVENTS_IN_A_RUN):
        # It is read for every event, since an owner may switch it off or change its address at any time.
        webhook = _ready().filter(id=lease.subject).select_related("workspace").first()
        if not (webhook and (delivery := _next_for(webhook))):
            return False
        if number == 0 and entitlements_of(webhook.workspace).suspended:
            raise RetryLater(300)
        _send(webhook, delivery, lease)
    return True


def _ready() -> QuerySet[Webhook]:
    return Webhook.objects.filter(enabled=True, rests_until__lte=timezone.now())


def _due(webhook: Webhook | OuterRef) -> QuerySet[Delivery]:
    return Delivery.objects.filter(webhook=webhook, state=State.WAITING, due_at__lte=timezone.now())


def _next_for(webhook: Webhook) -> Delivery | None:
    """The oldest. After several failures it is the newest of the least tried, so refused events starve no others."""
    order = ("attempts", "-created_at") if webhook.failures > 1 else ("created_at",)
    return _due(webhook).order_by(*order).first()


def _send(webhook: Webhook, delivery: Delivery, lease: Lease) -> None:
    if not (delivery.type in webhook.events and webhook.covers(delivery.bot_id)):
        _update(delivery, state=State.DROPPED, cause="webhook_unwanted", erased=None)
        return
    body, ending = None, {"state": State.FAILED, "cause": "webhook_unwritten"}
    try:
        with isolated(delivery.id, passing=NotReady):
            body, ending = body_of(delivery), {"state": State.DROPPED, "cause": "webhook_erased"}
    except NotReady:
        _update(delivery, due_at=timezone.now() + timedelta(seconds=1))
        return
    if body is None:
        _update(delivery, **ending, erased=without_outside_ids(delivery.erased))
        return
    lease.check()
    answer = post(webhook, delivery, body)
    if answer.cause == "outbound_busy":  # That is no fault of the receiver's, and costs no attempt.
        raise RetryLater(backoff(lease.retries))
    through_outages(lambda: _record(webhook, delivery, answer))


@transaction.atomic
def _record(sent_to: Webhook, delivery: Delivery, answer: Answer) -> None:
    webhook = Webhook.objects.filter(id=sent_to.id).select_for_update(no_key=True).first()
    if webhook is None or (answer.cause and webhook.url != sent_to.url):
        return
    _update(delivery, attempts=delivery.attempts + 1, tried_at=timezone.now(), status=answer.status, cause=answer.cause)
    if answer.cause:
        _note_failure(webhook, delivery, answer)
        return
    _update(delivery, state=State.DELIVERED, erased=without_outside_ids(delivery.erased))
    if webhook.failures:
        Webhook.objects.filter(id=webhook.id).update(failures=0, failing_since=None)
        dismiss_problems(webhook, "webhook_failing")
    if delivery.cause and not undelivered_of(webhook).filter(state=State.FAILED).exists():
        dismiss_problems(webhook, "webhook_gave_up")


def _note_failure(webhook: Webhook, delivery: Delivery, answer: Answer) -> None:
    now, is_last = timezone.now(), delivery.attempts >= len(WAITS)
    since, is_struggling = webhook.failing_since or now, webhook.failures or answer.status in SLOW_DOWN
    rest = max(timedelta(seconds=backoff(webhook.failures) if is_struggling else 0), answer.retry_after)
    Webhook.objects.filter(id=webhook.id).update(
        failures=webhook.failures + 1, failing_since=since, rests_until=now + rest
    )
    if answer.status == HTTPStatus.GONE:
        switch_off(webhook, "webhook_gone")
    elif webhook.failures >= len(WAITS) and now - since >= OFF_AFTER:
        switch_off(webhook, "webhook_dead")
    elif is_last:
        _update(delivery, state=State.FAILED)
        report_problem(webhook, "webhook_gave_up", delivery.bot_id)
    else:
        wait = WAITS[delivery.attempts] * random.uniform(1, 1 + JITTER)
        _update(delivery, due_at=now + max(timedelta(seconds=wait), answer.retry_after))
        if now - since >= REPORT_AFTER:
            report_problem(webhook, "webhook_failing", delivery.bot_id)


def _update(delivery: Delivery, **values: Any) -> None:
    Delivery.objects.filter(id=delivery.id).update(**values)
