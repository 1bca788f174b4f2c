"""Stripe's key, price and webhook."""

from collections.abc import Iterator
from http import HTTPStatus

from django.conf import settings
from django.urls import reverse

from apps.billing.payments import client
from apps.ops.doctor.findings import Finding, Level, failure, ok, skipped, warning

AREA = "Stripe"
EVENTS = {
    "checkout.session.completed",
    *(f"customer.subscription.{change}" for change in ("created", "updated", "deleted", "paused", "resumed")),
    *("invoice.paid", "invoice.payment_failed"),
}
NEW_PRICE = "Set STRIPE_PLUS_PRICE_ID to the id (price_...) of an active, recurring, flat-rate price."
ADD_TAX_CODE = (
    "In Stripe's product catalogue, give the product a tax code that is eligible for Managed Payments, "
    "or unset STRIPE_MANAGED_PAYMENTS."
)


def payments() -> Iterator[Finding]:
    if not settings.STRIPE_SECRET_KEY:
        if settings.STRIPE_PLUS_PRICE_ID or settings.STRIPE_WEBHOOK_SECRET:
            yield failure(AREA, "Stripe is set up, but without a key.", "Set STRIPE_SECRET_KEY.")
        else:
            yield skipped(AREA, "It is not set up, so Plus is not sold.")
        return
    try:
        yield (price := _price())
        if price.level == Level.OK and settings.STRIPE_MANAGED_PAYMENTS:
            yield _tax_code()
        yield _webhook()
    except client.StripeRefuses:
        yield failure(AREA, "The key is refused.", "Set STRIPE_SECRET_KEY to a current secret key (sk_...).")
    except client.StripeIsDown:
        yield failure(AREA, "It does not answer.", "Check the network, STRIPE_API_URL and Stripe's status.")


def _price() -> Finding:
    mode = "live" if client.key_is_live() else "test"
    if not settings.STRIPE_PLUS_PRICE_ID:
        return failure(AREA, "No price is set, so Plus cannot be bought.", NEW_PRICE)
    try:
        price = client.plus_price()
    except client.StripeRefuses as refusal:
        if refusal.status == HTTPStatus.UNAUTHORIZED:
            raise
        if refusal.status == HTTPStatus.FORBIDDEN:
            return failure(AREA, "The key may not read prices.", "Allow it, as docs/operators/payments.md says.")
        trouble = "is not recurring and flat-rate" if refusal.status is None else f"does not exist in {mode} mode"
        return failure(AREA, f"The price {trouble}.", NEW_PRICE)
    if not price.active:
        return failure(AREA, "The price is archived.", NEW_PRICE)
    return ok(AREA, f"The key works, in {mode} mode, and the price can be sold.")


def _tax_code() -> Finding:
    try:
        has_one = client.plus_has_tax_code()
    except client.StripeRefuses:
        return skipped(AREA, "The tax code that Managed Payments needs is not checked: the key may not read products.")
    if not has_one:
        return failure(AREA, "The product has no tax code, so Managed Payments refuses to sell it.", ADD_TAX_CODE)
    return ok(AREA, "The product has a tax code, as Managed Payments needs.")


def _webhook() -> Finding:
    address = f"{settings.PUBLIC_URL or 'PUBLIC_URL'}{reverse('stripe-webhook')}"
    add = f"In Stripe, add a webhook at {address}, and set STRIPE_WEBHOOK_SECRET to its signing secret."
    if not settings.STRIPE_WEBHOOK_SECRET:
        return failure(AREA, "No webhook secret is set, so changes at Stripe may take a day to arrive.", add)
    if not settings.PUBLIC_URL.startswith("https://"):
        return warning(AREA, "Stripe cannot post here.", "Set an https PUBLIC_URL, or keep `stripe listen` running.")
    try:
        ours = [one for one in client.webhook_endpoints() if one.url.partition("?")[0] == address]
    except client.StripeRefuses as refusal:
        if refusal.status == HTTPStatus.UNAUTHORIZED:
            raise
        return skipped(AREA, "The webhook is not checked: the key may not read webhook endpoints.")
    events = {event for one in ours if one.status == "enabled" for event in one.enabled_events}
    if not ours:
        return failure(AREA, f"No webhook posts to {address}", add)
    if not events:
        return failure(AREA, "The webhook is disabled.", f"In Stripe, enable the webhook at {address}")
    if "*" not in events and (lacking := sorted(EVENTS - events)):
        return warning(AREA, "The webhook lacks some events.", f"In Stripe, add to it: {', '.join(lacking)}.")
    return ok(AREA, f"A webhook posts every needed event to {address}")
