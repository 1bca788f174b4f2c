"""The one client of Stripe. It turns the library's objects and errors into ours."""

import functools
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING
from uuid import UUID

import stripe
from django.conf import settings
from django.utils.translation import gettext as _
from pydantic import ValidationError

from apps.billing.payments.objects import Endpoint, Event, Invoice, Price, Session, StripeSubscription
from apps.core import standby
from apps.core.database import release_connection
from apps.core.errors import Refusal
from apps.core.text import clean_json

if TYPE_CHECKING:
    from stripe.params.checkout import SessionCreateParams

logger = logging.getLogger(__name__)

stripe.enable_telemetry = False  # Telemetry would store an id in the user's home folder.

CONNECT_SECONDS, READ_SECONDS = 3, 8  # Short, because web requests wait for these calls. Jobs retry on their own.
INVOICES = 24


class StripeIsDown(Refusal):
    code = "stripe_unreachable"

    def __init__(self, detail: str = "") -> None:
        super().__init__(detail or _("Stripe is not answering. Your plan stays as it is. Try again in a few minutes."))


class StripeRefuses(StripeIsDown):
    code = "stripe_refused"

    def __init__(self, status: int | None = None, said: str = "") -> None:
        super().__init__(_("Stripe refused this service's request. Whoever runs it will find the cause in its log."))
        self.status = status  # None when Stripe answered without an error, but the answer was unusable.
        self.said = said  # Stripe's own words, which are for the operator alone.


class Missing(StripeRefuses):
    """The object was deleted, or belongs to another key."""


class BadEvent(Exception):
    pass


def verified_event(body: bytes, signature: str) -> Event:
    try:
        stripe.WebhookSignature.verify_header(
            body, signature, settings.STRIPE_WEBHOOK_SECRET, stripe.Webhook.DEFAULT_TOLERANCE
        )
    except (stripe.SignatureVerificationError, UnicodeError, TypeError):
        raise BadEvent("The Stripe-Signature is wrong or too old. Check STRIPE_WEBHOOK_SECRET.") from None
    try:
        return Event.model_validate(clean_json(json.loads(body)))
    except (ValueError, RecursionError):
        raise BadEvent("The body is not a Stripe event.") from None


def plus_price() -> Price:
    with _stripe_api(only_reads=True) as api:
        return Price.model_validate(api.v1.prices.retrieve(settings.STRIPE_PLUS_PRICE_ID).to_dict())


def plus_has_tax_code() -> bool:
    with _stripe_api(only_reads=True) as api:
        price = api.v1.prices.retrieve(settings.STRIPE_PLUS_PRICE_ID, {"expand": ["product"]})
        return bool(price.to_dict()["product"].get("tax_code"))


def webhook_endpoints() -> list[Endpoint]:
    with _stripe_api(only_reads=True) as api:
        return [Endpoint.model_validate(one.to_dict()) for one in api.v1.webhook_endpoints.list({"limit": 100}).data]


def key_is_live() -> bool:
    return "_live_" in settings.STRIPE_SECRET_KEY


def key_is_for_tests() -> bool:
    """Not the opposite of `key_is_live`: a key of an unknown form is neither."""
    return settings.STRIPE_SECRET_KEY.split("_")[1:2] == ["test"]


def create_customer(workspace_id: UUID, email: str) -> str:
    with _stripe_api() as api:
        return api.v1.customers.create({"email": email, "metadata": {"workspace": str(workspace_id)}}).id


def delete_customer(customer: str) -> None:
    with _stripe_api() as api:
        api.v1.customers.delete(customer)


def check_customer_is_deleted(customer: str, *, live: bool) -> None:
    """Raises unless a customer that Stripe cannot find is really gone. With a wrong key, they may still be paying."""
    if key_is_live() and not live:
        return
    with _stripe_api(only_reads=True) as api:
        if not api.v1.customers.retrieve(customer).to_dict().get("deleted"):
            raise StripeRefuses


def subscriptions_of(customer: str, *, live: bool) -> list[StripeSubscription]:
    with suppress(Missing), _stripe_api(only_reads=True, may_miss=True) as api:
        found = api.v1.subscriptions.list({"customer": customer, "status": "all", "limit": 100})
        return [StripeSubscription.model_validate(one.to_dict()) for one in found.data]
    check_customer_is_deleted(customer, live=live)
    return []


def invoices_of(customer: str) -> list[Invoice]:
    """The customer's latest invoices, or none if the key may not read them: that must not cost a payer their Plus."""
    with suppress(StripeRefuses), _stripe_api(only_reads=True) as api:
        found = api.v1.invoices.list({"customer": customer, "limit": INVOICES})
        return [Invoice.model_validate(one.to_dict()) for one in found.data]
    return []


def cancel(subscription: StripeSubscription) -> None:
    with _stripe_api() as api:
        api.v1.subscriptions.cancel(subscription.id)


def create_session(
    customer: str, workspace_id: UUID, *, paid_url: str, back_url: str, first_charge: datetime | None
) -> Session:
    price, workspace = settings.STRIPE_PLUS_PRICE_ID, str(workspace_id)
    params: SessionCreateParams = {
        "mode": "subscription",
        "customer": customer,
        "client_reference_id": workspace,
        "line_items": [{"price": price, "quantity": 1}],
        "metadata": {"price": price},
        "subscription_data": {"metadata": {"workspace": workspace}},
        "allow_promotion_codes": True,
        "success_url": paid_url,
        "cancel_url": back_url,
        # New accounts have it on unless each session says no, and it refuses a product that has no tax code.
        "managed_payments": {"enabled": settings.STRIPE_MANAGED_PAYMENTS},
    }
    if first_charge:
        params["subscription_data"]["trial_end"] = int(first_charge.timestamp())
    with _stripe_api(may_miss=True) as api:
        try:
            session = api.v1.checkout.sessions.create(params)
        except stripe.InvalidRequestError as error:
            # An operator who wants Stripe as the seller must never become the seller, with its taxes, by a fallback.
            if settings.STRIPE_MANAGED_PAYMENTS or (error.code, error.param) != (
                "parameter_unknown",
                "managed_payments",
            ):
                raise
            del params["managed_payments"]
            session = api.v1.checkout.sessions.create(params)
        return Session.model_validate(session.to_dict())


def session_with(session_id: str) -> Session | None:
    if not session_id:
        return None
    with suppress(Missing), _stripe_api(only_reads=True, may_miss=True) as api:
        return Session.model_validate(api.v1.checkout.sessions.retrieve(session_id).to_dict())
    return None


def expire(session: Session) -> None:
    """Stripe refuses this for a session that is no longer open."""
    with _stripe_api() as api:
        api.v1.checkout.sessions.expire(session.id)


def portal_url(customer: str, *, back_url: str) -> str:
    with _stripe_api() as api:
        return api.v1.billing_portal.sessions.create({"customer": customer, "return_url": back_url}).url


@functools.cache
def _client(key: str, url: str) -> stripe.StripeClient:
    http = stripe.RequestsClient(timeout=(CONNECT_SECONDS, READ_SECONDS))
    return stripe.StripeClient(key, base_addresses={"api": url}, max_network_retries=0, http_client=http)


@contextmanager
def _stripe_api(*, only_reads: bool = False, may_miss: bool = False) -> Iterator[stripe.StripeClient]:
    """With `may_miss`, a customer or session that Stripe lacks raises Missing."""
    if not only_reads:
        standby.require_live()
    release_connection()
    try:
        yield _client(settings.STRIPE_SECRET_KEY, settings.STRIPE_API_URL)
    except (stripe.InvalidRequestError, stripe.AuthenticationError, stripe.PermissionError) as error:
        if may_miss and error.code == "resource_missing" and "price" not in (getattr(error, "param", None) or ""):
            raise Missing from None
        logger.warning("Stripe refused a request. Check the STRIPE_ settings. It said: %s", error.user_message)
        raise StripeRefuses(error.http_status, error.user_message or "") from None
    except stripe.StripeError as error:
        logger.warning("Stripe is not answering: %s %s", type(error).__name__, error.http_status or "")
        raise StripeIsDown from None
    except ValidationError as error:
        fields = [".".join(map(str, mistake["loc"])) for mistake in error.errors()]
        logger.warning("Stripe's %s lacks %s. The Plus price must be fixed and recurring.", error.title, fields)
        raise StripeRefuses from None
