"""A Checkout session in Stripe's test mode, made as an owner's is and then taken back."""

import uuid
from collections.abc import Iterator
from http import HTTPStatus

from django.conf import settings

from apps.billing.payments import client
from apps.billing.payments.offer import plus_is_for_sale
from apps.core import standby
from apps.ops.doctor.findings import Finding, failure, ok, skipped, warning
from apps.ops.doctor.live.trial import Trial, settled
from apps.ops.doctor.payments import ADD_TAX_CODE, NEW_PRICE

AREA = "Checkout"
EMAIL = "doctor@example.com"


def checkout_trial() -> Trial:
    if not plus_is_for_sale():
        return settled(skipped(AREA, "STRIPE_SECRET_KEY and STRIPE_PLUS_PRICE_ID are not both set."))
    if not client.key_is_for_tests():
        how = "Set STRIPE_SECRET_KEY and STRIPE_PLUS_PRICE_ID to a sandbox's for this command."
        return settled(skipped(AREA, f"It is tried only with a test key (sk_test_...). {how}"))
    if standby.is_on():
        return settled(skipped(AREA, "A copy on standby sends nothing. Run this again after `remembot go_live`."))
    effect = "Make a customer and a Checkout session in Stripe's test mode, and take both back. No money moves."
    return Trial([effect], _run)


def _run() -> Iterator[Finding]:
    nobody, site, customer = uuid.uuid4(), f"{settings.PUBLIC_URL or 'http://localhost'}/", ""
    try:
        customer = client.create_customer(nobody, EMAIL)
        client.expire(client.create_session(customer, nobody, paid_url=site, back_url=site, first_charge=None))
    except client.StripeRefuses as refusal:
        finding = failure(AREA, f"Stripe refuses. {refusal.said}", _fix_for(refusal))
    except client.StripeIsDown:
        finding = failure(AREA, "Stripe does not answer.", "Check the network, STRIPE_API_URL and Stripe's status.")
    else:
        finding = ok(AREA, "Stripe has made a session for Plus in test mode, and expired it.")
    yield finding
    if customer:
        try:
            client.delete_customer(customer)
        except client.StripeIsDown:
            yield warning(AREA, f"The test customer {customer} is left over.", "Delete it in Stripe.")


def _fix_for(refusal: client.StripeRefuses) -> str:
    said = refusal.said.lower()
    if refusal.status == HTTPStatus.UNAUTHORIZED:
        return "Set STRIPE_SECRET_KEY to a current secret key (sk_test_...)."
    if refusal.status == HTTPStatus.FORBIDDEN:
        return "Give the key the permissions in docs/operators/payments.md."
    if "tax code" in said:
        return ADD_TAX_CODE
    if "managed payments" in said.replace("_", " "):
        return "Turn on Managed Payments in Stripe's settings and accept its terms, or unset STRIPE_MANAGED_PAYMENTS."
    if "price" in said:
        return f"{NEW_PRICE} It must be in the same sandbox as the key."
    return "Do as Stripe says. The request is in its Workbench, under Logs."
