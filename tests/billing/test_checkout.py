import threading
import time
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from apps.billing.models import Cancellation, Subscription
from tests.billing.paying import checkout, delete_account, deliver, plan, subscribe
from tests.fakes.stripe import KEY, LIVE_KEY, PRICE
from tests.support import CARD, at_once, reads_pairs, rows, work


def payable(stripe):
    return [session["url"] for session in stripe.every("checkout.session", status="open")]


def refusal(owner, path="billing/checkout/"):
    response = owner.api("POST", path)
    return response.status_code, response.json()["code"]


def test_paying_gives_memory_from_the_next_message(buyer, stranger, stripe, model):
    model.always("memory", reads_pairs)
    stranger.set_plan(None)
    bot = buyer.bot(memory_prompt=CARD)
    bot.ask("Name=Rex")
    subscribe(buyer, stripe)
    assert (plan(buyer), plan(stranger), model.seen("memory")) == ("plus", "free", [])
    bot.ask("Food=fish")
    assert bot.sources() == {"Name": ["Name=Rex"], "Food": ["Food=fish"]}
    assert stripe.every("customer")[0]["email"] == "buyer@example.com"


@pytest.mark.parametrize("has_managed_payments", [True, False])
def test_plus_is_sold_without_a_tax_code_whether_or_not_the_account_has_managed_payments(
    buyer, stripe, has_managed_payments
):
    stripe.has_managed_payments = has_managed_payments
    assert checkout(buyer) == checkout(buyer)
    subscribe(buyer, stripe)
    assert (plan(buyer), len(stripe.every("checkout.session"))) == ("plus", 1)


def test_operator_who_chooses_managed_payments_never_sells_without_it(buyer, stripe, settings):
    checkout(buyer)
    settings.STRIPE_MANAGED_PAYMENTS = True
    assert (refusal(buyer)[1], payable(stripe)) == ("stripe_refused", [])
    stripe.tax_code, stripe.has_managed_payments = "txcd_10105002", False
    assert (refusal(buyer)[1], payable(stripe)) == ("stripe_refused", [])
    stripe.has_managed_payments = True
    assert checkout(buyer) == checkout(buyer)
    assert [one["managed_payments"] for one in stripe.every("checkout.session", status="open")] == [{"enabled": True}]


def test_return_from_checkout_needs_no_webhook_and_leads_back(buyer, stripe):
    browser = buyer.browser()
    url = browser.post(buyer.address("billing/checkout"), {"next": "/keys/"}).url
    early = browser.get(buyer.address("billing/return"), follow=True)
    assert ("has not confirmed" in early.text, plan(buyer)) == (True, "free")
    stripe.pay(url)
    assert browser.get(stripe.every("checkout.session")[0]["success_url"]).url == "/keys/"
    assert plan(buyer) == "plus"


def test_return_never_leads_to_another_site(buyer, stripe):
    browser = buyer.browser()
    stripe.pay(browser.post(buyer.address("billing/checkout"), {"next": "https://elsewhere.example/"}).url)
    assert browser.get(buyer.address("billing/return")).url == "/"


@pytest.mark.parametrize("earlier", [None, "open", "expired"])
def test_simultaneous_clicks_share_one_payable_session(buyer, stripe, earlier):
    if earlier:
        checkout(buyer)
        stripe.every("checkout.session")[0]["status"] = earlier
    together = threading.Barrier(4)  # Each has made a session before any stores its own.
    stripe.before_answer = lambda call: call == "POST checkout/sessions" and together.wait(30)
    urls = at_once(lambda _: checkout(buyer), range(4))
    assert urls == payable(stripe) * 4


def test_second_tab_is_refused_even_before_the_webhook(buyer, stripe):
    stripe.pay(checkout(buyer))
    assert refusal(buyer) == (400, "already_subscribed")
    assert (plan(buyer), payable(stripe)) == ("plus", [])


def test_session_paid_while_it_is_being_replaced_makes_no_second_one(buyer, stripe):
    url, other = checkout(buyer), buyer.colleague("owner")
    stripe.before_answer = lambda call: call == "GET subscriptions" and payable(stripe) and stripe.pay(url)
    assert refusal(other) == (400, "already_subscribed")
    assert len(stripe.every("checkout.session")) == 1


@pytest.mark.parametrize("change", ["price", "owner", "time"])
def test_session_that_no_longer_suits_is_expired_before_the_next(buyer, stripe, settings, change):
    first, who = checkout(buyer), buyer.colleague("owner") if change == "owner" else buyer
    if change == "price":
        stripe.objects["price_new"], settings.STRIPE_PLUS_PRICE_ID = stripe.objects[PRICE], "price_new"
    if change == "time":
        stripe.every("checkout.session")[0]["expires_at"] = int(time.time()) + 60
    assert [checkout(who)] == payable(stripe) != [first]
    assert stripe.objects[stripe.every("checkout.session")[-1]["customer"]]["email"] == who.member.user.email


@pytest.mark.parametrize("status", ["trialing", "past_due", "unpaid", "paused", "incomplete", "invented_later"])
def test_no_checkout_while_a_subscription_can_still_charge(buyer, stripe, status):
    stripe.change(subscribe(buyer, stripe), status=status)
    assert refusal(buyer) == (400, "already_subscribed")


def test_owner_can_subscribe_again_after_the_end(buyer, stripe):
    stripe.run_out(subscribe(buyer, stripe))
    deliver(stripe)
    assert (plan(buyer), "End date" in buyer.browser().get(buyer.address("billing")).text) == ("free", True)
    subscribe(buyer, stripe)
    assert (plan(buyer), len(stripe.every("customer"))) == ("plus", 1)


def test_customer_from_test_mode_is_replaced_after_going_live(buyer, stripe, settings):
    subscribe(buyer, stripe)
    stripe.reset()
    settings.STRIPE_SECRET_KEY = LIVE_KEY
    subscribe(buyer, stripe)
    assert (plan(buyer), rows(Subscription).get().customer_id) == ("plus", stripe.every("customer")[0]["id"])


@pytest.mark.parametrize("role", ["editor", "viewer"])
def test_only_an_owner_pays_or_cancels(buyer, stripe, role):
    colleague = buyer.colleague(role)
    assert "Continue to payment" not in colleague.browser().get(buyer.address("billing")).text
    assert refusal(colleague) == (403, "forbidden")
    subscribe(buyer, stripe)
    assert refusal(colleague, "billing/portal/") == (403, "forbidden")
    assert buyer.call("POST", "billing/portal/")["url"] == stripe.every("billing_portal.session")[0]["url"]


def test_nobody_pays_for_nothing(buyer, stripe, settings):
    assert refusal(buyer, "billing/portal/") == (400, "not_subscribed")
    buyer.set_plan("free")
    assert refusal(buyer) == (400, "plan_set_by_hand")
    call_command("set_plan", "buyer@example.com", "unset")
    buyer.override(suspended=True)
    assert refusal(buyer) == (400, "suspended")
    settings.STRIPE_PLUS_PRICE_ID = ""
    assert (refusal(buyer), stripe.calls) == ((400, "not_for_sale"), [])


def test_with_stripe_down_the_page_says_so_and_the_plan_stays(buyer, stripe):
    assert "$12" in Client().get("/pricing/").text
    stripe.down = True
    page = (
        buyer.browser().post(buyer.address("billing/checkout"), follow=True, HTTP_REFERER=buyer.address("billing")).text
    )
    assert (page.count("Stripe is not answering"), "Continue to payment" in page) == (1, False)
    assert refusal(buyer) == (503, "stripe_unreachable")
    assert "$12" in Client().get("/pricing/").text
    stripe.down = False
    stripe.run_out(subscribe(buyer, stripe))
    stripe.down = True
    deliver(stripe)
    page = buyer.browser().get(buyer.address("billing")).text
    assert ("Stripe is not answering" in page, "Renews on" in page, plan(buyer)) == (True, True, "plus")


@pytest.mark.parametrize("setting", ["STRIPE_SECRET_KEY", "STRIPE_PLUS_PRICE_ID"])
def test_wrong_setting_is_told_apart_from_an_outage(buyer, settings, caplog, setting):
    setattr(settings, setting, "wrong_value")
    assert refusal(buyer) == (503, "stripe_refused")
    assert "Check the STRIPE_ settings" in caplog.text
    assert Client().get("/pricing/").status_code == 200


def test_deleting_an_account_cancels_its_subscription_even_across_an_outage(buyer, stripe):
    subscription = subscribe(buyer, stripe)
    assert "will be cancelled" in buyer.browser().get("/account/delete/").text
    stripe.down = True
    delete_account(buyer)
    work(retries=2)
    assert (subscription["status"], rows(Subscription).count()) == ("active", 0)
    stripe.down = False
    work(retries=1)
    deliver(stripe)
    assert (subscription["status"], Cancellation.objects.count()) == ("canceled", 0)


@pytest.mark.parametrize("paid_meanwhile", [False, True])
def test_deleting_an_account_closes_its_open_checkout(buyer, stripe, paid_meanwhile):
    url = checkout(buyer)
    delete_account(buyer)
    if paid_meanwhile:
        stripe.pay(url)
    work()
    assert (payable(stripe), stripe.every("subscription", status="active")) == ([], [])


@pytest.mark.parametrize("how", ["deleted", "removed"])
def test_shared_workspace_keeps_what_a_former_payer_paid_for_and_does_not_pay_it_again(buyer, stripe, how):
    heir, bystander = buyer.colleague("owner"), buyer.colleague("owner", "third@example.com")
    subscription = subscribe(buyer, stripe)
    delete_account(bystander)
    work()
    assert subscription["status"] == "active"
    assert "Pays for Plus" in heir.browser().get(heir.address("members")).text
    delete_account(buyer) if how == "deleted" else heir.call("DELETE", f"members/{buyer.member.id}/")
    work()
    until = heir.billing()["until"]
    assert (subscription["status"], plan(heir), bool(until)) == ("canceled", "plus", True)
    assert refusal(heir, "billing/portal/") == (400, "not_subscribed")

    checkout(heir)
    assert heir.billing()["until"] == until
    assert subscribe(heir, stripe)["customer"] != subscription["customer"]
    assert (heir.billing()["subscription"]["renews_at"], heir.billing()["until"]) == (until, None)
    assert len(stripe.every("invoice")) == 1


@pytest.mark.parametrize("wrong_key", [KEY, LIVE_KEY])
def test_key_of_another_mode_or_account_takes_nobodys_plan_and_loses_no_customer(buyer, stripe, settings, wrong_key):
    settings.STRIPE_SECRET_KEY = LIVE_KEY
    subscription, real = subscribe(buyer, stripe), stripe.objects
    stripe.reset()
    settings.STRIPE_SECRET_KEY = wrong_key
    assert "Stripe refused" in buyer.browser().get(buyer.address("billing")).text
    assert (plan(buyer), refusal(buyer)) == ("plus", (503, "stripe_refused"))
    delete_account(buyer)
    work()
    stripe.objects, settings.STRIPE_SECRET_KEY = real, LIVE_KEY
    work(retries=1)
    assert subscription["status"] == "canceled"


def test_wrong_address_takes_nobodys_plan(buyer, stripe, settings):
    subscribe(buyer, stripe)
    settings.STRIPE_API_URL += "/elsewhere"
    assert (refusal(buyer), plan(buyer)) == ((503, "stripe_refused"), "plus")


def test_customer_that_was_deleted_at_stripe_is_replaced(buyer, stripe):
    first = subscribe(buyer, stripe)["customer"]
    stripe.objects[first]["deleted"] = True
    assert (subscribe(buyer, stripe)["customer"] != first, plan(buyer)) == (True, "plus")


def test_one_workspace_cannot_use_up_stripes_rate_limit(buyer, stripe):
    checkout(buyer)
    browser = buyer.browser()
    assert {browser.get(buyer.address("billing")).status_code for _ in range(35)} == {200}
    assert stripe.calls.count("GET subscriptions") <= 31
    assert refusal(buyer) == (400, "throttled")


def test_plus_that_was_given_by_hand_is_not_charged_for(buyer, stripe):
    call_command("set_plan", "buyer@example.com", "plus", "--until", str(timezone.localdate() + timedelta(days=20)))
    assert "the first payment is taken then" in buyer.browser().get(buyer.address("billing")).text
    subscribe(buyer, stripe)
    billing = buyer.billing()
    assert (billing["subscription"]["renews_at"][:10], stripe.every("invoice")) == (billing["until"][:10], [])
