"""Copying a subscription's state from Stripe. Webhooks, page visits and the daily check only trigger a fetch."""

from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext as _
from redis import RedisError

from apps.billing.apps import REMIND, SYNC
from apps.billing.models import Payment, StripeEvent, Subscription
from apps.billing.money import from_minor_units
from apps.billing.payments import client
from apps.billing.payments.objects import Invoice
from apps.billing.payments.terms import best_terms
from apps.core.database import fetch
from apps.core.errors import Refusal
from apps.core.jobs.enqueue import enqueue, run_waiting_jobs_now
from apps.core.jobs.leases import Lease, RetryLater, backoff
from apps.core.models import Job
from apps.core.throttling import too_often

STALE_AFTER = timedelta(days=1)
EVENT_LIFE = timedelta(days=30)  # Stripe retries an event for three days, and it can be resent by hand for thirty.
RECONCILED_AT_ONCE = 500
VISITS_PER_MINUTE = 30
SECONDS_WHEN_REFUSED = 900

_NEXT_FETCH = """
UPDATE billing_subscription SET fetches = fetches + 1 WHERE id = %(id)s
RETURNING fetches, customer_id, live, prepaid_until
"""


def sync(subscription: Subscription) -> None:
    """Fetches and stores the subscription's state. If Stripe fails, raises StripeIsDown and leaves the state as is."""
    for number, customer, live, prepaid_until in fetch(_NEXT_FETCH, {"id": subscription.id}):
        stripe_subscriptions = client.subscriptions_of(customer, live=live)
        invoices = client.invoices_of(customer) if stripe_subscriptions else []
        terms = best_terms(stripe_subscriptions, invoices, timezone.now(), prepaid_until)
        with transaction.atomic():
            # Of two concurrent fetches the one that began later wins, since it has seen every change behind either.
            ours = Subscription.objects.filter(id=subscription.id, customer_id=customer, stored_fetch__lt=number)
            if (before := ours.select_for_update().first()) is None:
                break
            overdue = terms.status == "past_due"
            ours.update(**vars(terms), reminded=before.reminded and overdue, stored_fetch=number, fetched_at=Now())
            Payment.objects.bulk_create(_payments(before, invoices), ignore_conflicts=True)
            if overdue and not before.reminded:
                enqueue(REMIND, before.workspace_id, before.workspace_id)
        if (terms.plus, terms.ends_at) != (before.plus, before.ends_at):
            run_waiting_jobs_now(before.workspace_id)


def may_call_stripe(workspace_id: UUID) -> bool:
    """Rate-limits the Stripe calls that members trigger, because all workspaces share Stripe's rate limit."""
    with suppress(RedisError):
        return not too_often(f"stripe-visits:{workspace_id}", most=VISITS_PER_MINUTE, seconds=60)
    return True


def check_stripe_rate(workspace_id: UUID) -> None:
    if not may_call_stripe(workspace_id):
        raise Refusal(_("Too many tries. Wait a minute."), code="throttled")


def sync_job(lease: Lease) -> bool:
    try:
        if settings.STRIPE_SECRET_KEY and (subscription := Subscription.objects.first()):
            sync(subscription)
    except client.StripeIsDown as error:
        raise retry_later_for(error, lease) from None
    return False


def retry_later_for(error: client.StripeIsDown, lease: Lease) -> RetryLater:
    return RetryLater(SECONDS_WHEN_REFUSED if isinstance(error, client.StripeRefuses) else backoff(lease.retries))


def reconcile() -> None:
    """Syncs subscriptions last fetched over a day ago. Runs often, since daily restarts would reset a daily timer."""
    StripeEvent.objects.filter(received_at__lt=Now() - EVENT_LIFE).delete()
    if not settings.STRIPE_SECRET_KEY:
        return
    pending = Job.objects.filter(kind=SYNC, parked=False).values("subject")
    stale = Subscription.objects.filter(fetched_at__lt=Now() - STALE_AFTER).exclude(workspace__in=pending)
    oldest = stale.order_by("fetched_at").values_list("workspace", flat=True)[:RECONCILED_AT_ONCE]
    for place, workspace_id in enumerate(oldest):
        enqueue(SYNC, workspace_id, workspace_id, delay=place)  # One a second is well within Stripe's rate limit.


def _payments(subscription: Subscription, invoices: list[Invoice]) -> list[Payment]:
    return [
        Payment(
            workspace_id=subscription.workspace_id,
            invoice_id=one.id,
            amount=from_minor_units(min(one.amount_paid, one.total_excluding_tax or one.amount_paid), one.currency),
            currency=one.currency,
            paid_at=one.paid_at or one.created,
        )
        for one in invoices
        if one.status == "paid" and one.amount_paid
    ]
