"""Stripe's API for customers, Checkout, the Portal, subscriptions and invoices, with its two hosted pages."""

import copy
import hashlib
import hmac
import itertools
import json
import re
import threading
import time
from urllib.parse import parse_qsl, urlsplit

from tests.fakes.server import Fake

KEY, SECRET, PRICE = "sk_test_for_the_fake", "whsec_for_the_fake", "price_plus"
LIVE_KEY = "sk_live_for_the_fake"
DAY = 24 * 3600
MONTH = 30 * DAY
NO_TAX_CODE = (
    "Invalid line_items[0]: the product tax code is missing. "
    "Product tax code is required for Managed Payments, which is enabled by default on your account."
)
_HEAD = '<!doctype html><meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">'
_PAGE = _HEAD + '<form method="post"><button>{}</button></form>'


class Refused(Exception):
    def __init__(self, status, message, **error):
        self.status, self.error = status, {"type": "invalid_request_error", "message": message, **error}


def signature(body, secret=SECRET, age=0):
    at = int(time.time()) - age
    return f"t={at},v1={hmac.new(secret.encode(), f'{at}.'.encode() + body, hashlib.sha256).hexdigest()}"


class Stripe(Fake):
    """Each change is added to `events`. Nothing is delivered unless a test does it."""

    def __init__(self):
        self._numbers, self._lock = itertools.count(1), threading.RLock()
        super().__init__()

    @property
    def settings(self):
        names = ("STRIPE_API_URL", "STRIPE_SECRET_KEY", "STRIPE_WEBHOOK_SECRET", "STRIPE_PLUS_PRICE_ID")
        return dict(zip(names, (self.url, KEY, SECRET, PRICE), strict=True))

    def reset(self):
        price = {"unit_amount": 1200, "currency": "usd", "recurring": {"interval": "month", "interval_count": 1}}
        self.objects = {PRICE: {"id": PRICE, "object": "price", **price}}
        self.events, self.calls = [], []
        self.down = False
        self.tax_code = None  # Of the price's product.
        self.has_managed_payments = True  # As on a new account, where it is on unless a session says otherwise.
        self.before_answer = None  # A function of the call, run when its answer is made but not yet sent.

    def every(self, kind, **fields):
        found = [one for one in list(self.objects.values()) if one["object"] == kind]
        return [one for one in found if fields.items() <= one.items()]

    # What customers, banks and time do

    def pay(self, url, status="active"):
        session = self.objects[url.rpartition("/")[2]]
        assert session["status"] == "open", "This session can no longer be paid."
        unset = dict.fromkeys(("cancel_at", "cancellation_details"))
        subscription = self._make("sub", "subscription", customer=session["customer"], status=status, **unset)
        subscription |= {"cancel_at_period_end": False}
        if session["trial_end"]:
            period = {"current_period_start": subscription["created"], "current_period_end": session["trial_end"]}
            subscription |= {"status": "trialing", "items": {"object": "list", "data": [period]}}
        else:
            self._bill(subscription, "paid" if status == "active" else "open", subscription["created"])
        session.update(status="complete", subscription=subscription["id"], url=None)
        self.emit("customer.subscription.created", subscription)
        self.emit("checkout.session.completed", session)
        return subscription

    def renew(self, subscription, *, paid=True, days_ago=0):
        """Everything earlier is moved back, so that the new period starts `days_ago`."""
        start = int(time.time()) - days_ago * DAY
        for invoice in self._invoices(subscription):
            invoice["created"] -= self._period(subscription)["current_period_end"] - start
        self._bill(subscription, "paid" if paid else "open", start)
        self.change(subscription, status="active" if paid else "past_due")

    def settle(self, subscription):
        for invoice in self._invoices(subscription):
            invoice.update(status="paid", amount_paid=invoice["amount_due"])
            invoice["status_transitions"]["paid_at"] = invoice["status_transitions"]["paid_at"] or int(time.time())
        self.change(subscription, status="active")

    def cancel_at_period_end(self, subscription):
        self.change(subscription, cancel_at=self._period(subscription)["current_period_end"])

    def cancel_now(self, subscription, reason="cancellation_requested"):
        subscription.update(status="canceled", ended_at=int(time.time()), cancellation_details={"reason": reason})
        self.emit("customer.subscription.deleted", subscription)

    def run_out(self, subscription):
        now = int(time.time()) - 1
        self._period(subscription).update(current_period_start=now - MONTH, current_period_end=now)
        self.cancel_now(subscription)

    def change(self, subscription, **fields):
        subscription.update(fields)
        self.emit("customer.subscription.updated", subscription)

    def emit(self, kind, subject):
        event = {"id": f"evt_{next(self._numbers)}", "object": "event", "type": kind, "data": {"object": subject}}
        self.events.append(json.dumps(event).encode())
        return self.events[-1]

    def _make(self, prefix, kind, **fields):
        made = {"id": f"{prefix}_{next(self._numbers)}", "object": kind, "created": int(time.time()), **fields}
        self.objects[made["id"]] = made
        return made

    def _period(self, subscription):
        return subscription["items"]["data"][0]

    def _invoices(self, subscription):
        return self.every("invoice", parent={"subscription_details": {"subscription": subscription["id"]}})

    def _bill(self, subscription, status, start):
        item = {"object": "subscription_item", "current_period_start": start, "current_period_end": start + MONTH}
        subscription["items"] = {"object": "list", "data": [item]}
        price, paid = self.objects[PRICE], status == "paid"
        invoice = self._make("in", "invoice", customer=subscription["customer"], status=status, created=start)
        invoice |= {"parent": {"subscription_details": {"subscription": subscription["id"]}}}
        invoice |= {"currency": price["currency"], "amount_due": price["unit_amount"]}
        invoice |= {"amount_paid": price["unit_amount"] * paid, "status_transitions": {"paid_at": paid * start or None}}
        self.emit("invoice.paid" if paid else "invoice.payment_failed", invoice)

    # HTTP

    def parse(self, body):
        return dict(parse_qsl(body.decode()))

    def handle(self, request, form):
        address = urlsplit(request.path)
        if address.path.startswith("/hosted/"):
            self._hosted(request, self.objects[address.path.rpartition("/")[2]])
            return
        call = f"{request.command} {address.path.removeprefix('/v1/')}"
        self.calls.append(call)
        with self._lock:
            answer = copy.deepcopy(self._api(request, call, form | dict(parse_qsl(address.query))))
        if self.before_answer:
            self.before_answer(call)
        request.answer(*answer)

    def _api(self, request, call, params):
        if self.down:
            return 500, {"error": {"type": "api_error", "message": "Down."}}
        if request.headers["Authorization"] not in (f"Bearer {KEY}", f"Bearer {LIVE_KEY}"):
            return 401, {"error": {"type": "invalid_request_error", "message": "Invalid API Key provided."}}
        try:
            answer = self._route(
                re.sub(r"/\w+_\w+\b(?!/sessions)", "/ID", call), re.search(r"/(\w+_\w+)", call), params
            )
        except Refused as refused:
            return refused.status, {"error": refused.error}
        return 200, answer

    def _route(self, call, named, params):
        if named and named[1] not in self.objects:
            raise Refused(404, f"No such object: {named[1]}", code="resource_missing")
        for name, kind in (("customer", "customer"), ("line_items[0][price]", "price")):
            if name in params and self.objects.get(params[name], {"deleted": True}).get("deleted"):
                raise Refused(400, f"No such {kind}: '{params[name]}'", code="resource_missing", param=name)
        found = named and self.objects[named[1]]
        match call:
            case "GET prices/ID" if params.get("expand[0]") == "product":
                return found | {"product": {"id": "prod_plus", "object": "product", "tax_code": self.tax_code}}
            case "GET prices/ID" | "GET customers/ID" | "GET checkout/sessions/ID":
                return found
            case "POST customers":
                return self._make("cus", "customer", email=params["email"])
            case "DELETE customers/ID":
                found["deleted"] = True
                return found
            case "POST checkout/sessions" if params["mode"] == "subscription":
                managed = self._managed_payments(params.get("managed_payments[enabled]"))
                session = self._hosted_page("cs", "checkout.session", params | {"managed_payments": managed})
                session |= {"status": "open", "expires_at": session["created"] + DAY, "subscription": None}
                session |= {"metadata": {"price": params["metadata[price]"]}}
                session |= {"trial_end": int(params.get("subscription_data[trial_end]", 0))}
                return session
            case "POST checkout/sessions/ID/expire" if found["status"] == "open":
                found.update(status="expired", url=None)
                return found
            case "POST billing_portal/sessions":
                return self._hosted_page("bps", "billing_portal.session", params)
            case "GET subscriptions" | "GET invoices":
                listed = self.every(call[4:-1], customer=params["customer"])[::-1]
                listed = [one for one in listed if one["status"] != "canceled" or params.get("status") == "all"]
                return {"object": "list", "data": listed[: int(params.get("limit", 10))], "has_more": False}
            case "DELETE subscriptions/ID" if found["status"] != "canceled":
                self.cancel_now(found)
                return found
        raise Refused(400, f"Stripe does not allow {call} here.")

    def _managed_payments(self, asked):
        if not self.has_managed_payments:
            if asked:
                unknown = "Received unknown parameter: managed_payments"
                raise Refused(400, unknown, code="parameter_unknown", param="managed_payments")
            return None
        if asked != "false" and not self.tax_code:
            raise Refused(400, NO_TAX_CODE, param="line_items[0]")
        return {"enabled": asked != "false"}

    def _hosted_page(self, prefix, kind, params):
        session = self._make(prefix, kind, **{name: value for name, value in params.items() if "[" not in name})
        session["url"] = f"{self.url}/hosted/{session['id']}"
        return session

    def _hosted(self, request, session):
        paying = session["object"] == "checkout.session"
        if request.command == "GET":
            page = _PAGE.format("Pay" if paying else "Cancel the plan")
            request.answer(200, page.encode(), {"Content-Type": "text/html"})
            return
        if paying:
            self.pay(session["url"])
        else:
            self.cancel_at_period_end(self.every("subscription", customer=session["customer"])[-1])
        request.answer(303, b"", {"Location": session["success_url" if paying else "return_url"]})
