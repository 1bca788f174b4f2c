"""Sending an owner to Checkout or the Customer Portal.

A workspace has at most one payable Checkout session. A session's URL is given out only after the session is stored, and
the stored session is replaced only after Stripe has said that it can no longer be paid.
"""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.accounts.roles import require
from apps.billing.entitlements import Entitlements, entitlements_of
from apps.billing.models import Cancellation, Plan, Subscription
from apps.billing.payments import client
from apps.billing.payments.objects import OVER, Session
from apps.billing.payments.offer import plus_is_for_sale
from apps.billing.payments.sync import check_stripe_rate, sync
from apps.core.errors import Conflict, Forbidden, Refusal

TIME_TO_PAY = timedelta(hours=1)
# Just inside the range of trial lengths that Checkout accepts.
SHORTEST_TRIAL, LONGEST_TRIAL = timedelta(hours=49), timedelta(days=729)
TRIES = 5


def obstacle_to_buying(allowed: Entitlements) -> Refusal | None:
    if not plus_is_for_sale():
        return Refusal(_("This service takes no payments. To get Plus, ask whoever runs it."), code="not_for_sale")
    if allowed.status not in OVER:
        return Refusal(_("This workspace already has a subscription."), code="already_subscribed")
    if allowed.suspended:
        return Refusal(_("This workspace is suspended, so it cannot subscribe. Write to support."), code="suspended")
    if allowed.basis == "hand" and allowed.plan == Plan.FREE:
        detail = _("Whoever runs this service has set your plan by hand, so paying would not change it.")
        return Refusal(detail, code="plan_set_by_hand")
    return None


def first_charge_for(allowed: Entitlements) -> datetime | None:
    """When the workspace's remaining time on Plus ends, so that it is not charged twice. None means charge now."""
    left = allowed.until - timezone.now() if allowed.memory and allowed.until else timedelta(0)
    return allowed.until if SHORTEST_TRIAL < left < LONGEST_TRIAL else None


def start_checkout(*, by: Member, site: str) -> str:
    """Returns the address to pay at. `site` is the address at which the caller reached the service."""
    require(by, Member.Role.OWNER)
    check_stripe_rate(by.workspace_id)
    for _try in range(TRIES):
        if url := _try_checkout(by, site):
            return url
    raise Conflict(_("A payment is being started in another tab. Try again in a moment."))


def open_portal(*, by: Member, site: str) -> str:
    """The portal shows the payer's card, address and invoices, so it opens for the payer alone, whatever their role."""
    subscription = Subscription.objects.exclude(status="").exclude(payer=None).first()
    if subscription and subscription.payer_id != by.user_id:
        raise Forbidden(
            _("Only the member who pays can open the card and invoices. An owner can end the subscription.")
        )
    if subscription is None or not settings.STRIPE_SECRET_KEY:
        require(by, Member.Role.OWNER)
        raise Refusal(_("This workspace has no subscription to manage."), code="not_subscribed")
    check_stripe_rate(by.workspace_id)
    return client.portal_url(subscription.customer_id, back_url=_address("billing", by, site))


def _try_checkout(by: Member, site: str) -> str | None:
    """Returns the Checkout URL, or None if this call or a concurrent one changed something and a retry is needed."""
    stored, last = Subscription.objects.first(), None
    if stored and plus_is_for_sale():
        # The session is fetched first: if it has been paid, the sync that follows is sure to see its subscription.
        last = client.session_with(stored.checkout_id)
        sync(stored)
    allowed = entitlements_of(by.workspace)
    if refusal := obstacle_to_buying(allowed):
        raise refusal
    if stored is None:
        Subscription.objects.get_or_create(workspace=by.workspace, defaults=_new_customer(by))
        return None
    if last and last.status == "open":
        if _is_reusable(last) and _may_keep_customer(stored, by):
            return last.url
        try:
            client.expire(last)
        except client.StripeRefuses:  # The session has just been paid, or a concurrent request has expired it.
            return None
    return _replace_session(stored, by, site, allowed)


def _is_reusable(session: Session) -> bool:
    same_terms = (session.price, bool(session.managed)) == (
        settings.STRIPE_PLUS_PRICE_ID,
        settings.STRIPE_MANAGED_PAYMENTS,
    )
    return same_terms and session.expires_at > timezone.now() + TIME_TO_PAY


def _may_keep_customer(stored: Subscription, by: Member) -> bool:
    """Stripe would show a new payer the last one's card, and a waiting cancellation would end a new subscription."""
    return stored.payer_id == by.user_id and not Cancellation.objects.filter(customer_id=stored.customer_id).exists()


def _new_customer(by: Member) -> dict[str, Any]:
    customer = client.create_customer(by.workspace_id, by.user.email)
    return {"customer_id": customer, "live": client.key_is_live(), "payer": by.user, "checkout_id": ""}


def _replace_session(stored: Subscription, by: Member, site: str, allowed: Entitlements) -> str | None:
    paid_until, first_charge = allowed.until if allowed.basis == "subscription" else None, first_charge_for(allowed)
    unchanged = Subscription.objects.filter(customer_id=stored.customer_id, checkout_id=stored.checkout_id)
    if not _may_keep_customer(stored, by):
        unchanged.update(**_new_customer(by), prepaid_until=paid_until)
        return None
    addresses = {"paid_url": _address("checkout-return", by, site), "back_url": _address("billing", by, site)}
    try:
        session = client.create_session(stored.customer_id, by.workspace_id, first_charge=first_charge, **addresses)
    except client.Missing:
        client.check_customer_is_deleted(stored.customer_id, live=stored.live)
        unchanged.update(**_new_customer(by), prepaid_until=paid_until)
        return None
    if unchanged.update(checkout_id=session.id):
        return session.url
    with suppress(client.StripeIsDown):  # The session's URL was never given out, so a failure to expire it is harmless.
        client.expire(session)
    return None


def _address(route: str, member: Member, site: str) -> str:
    """The page's URL on the host where the owner is signed in."""
    return site.rstrip("/") + reverse(route, args=[member.workspace_id])
