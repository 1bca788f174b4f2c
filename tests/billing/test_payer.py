"""Whose card it is, and who can stop the charges."""

import pytest

from apps.accounts.models import Member
from tests.billing.paying import checkout, deliver, plan, subscribe
from tests.support import routine, rows, work


@pytest.fixture
def partner(buyer):
    return buyer.colleague("owner")


def opens_portal(member):
    by_api = member.api("POST", "billing/portal/").status_code
    return {(200, 302): True, (403, 403): False}[
        by_api, member.browser().post(member.address("billing/portal")).status_code
    ]


def page(member, name="billing"):
    return member.browser().get(member.address(name)).text


def test_another_owner_cannot_open_the_payers_card(buyer, partner, stripe):
    subscribe(buyer, stripe)
    assert (opens_portal(partner), stripe.every("billing_portal.session")) == (False, [])
    assert ("Manage the subscription" in page(partner), partner.billing()["subscription"]["payer"]) == (
        False,
        "buyer@example.com",
    )
    assert opens_portal(buyer)


@pytest.mark.parametrize("role", ["editor", "viewer"])
def test_demoted_payer_is_not_charged_again_and_keeps_their_invoices(buyer, partner, stripe, role):
    subscription = subscribe(buyer, stripe)
    assert f'<option value="{role}" data-confirm="This cancels the subscription.' in page(partner, "members")
    partner.call("PATCH", f"members/{buyer.member.id}/", {"role": role})
    work()
    assert (subscription["status"], plan(partner)) == ("canceled", "plus")
    assert (opens_portal(buyer), opens_portal(partner)) == (True, False)


def test_payer_who_was_demoted_before_the_upgrade_can_cancel(buyer, partner, stripe):
    subscribe(buyer, stripe)
    rows(Member).filter(id=buyer.member.id).update(role="viewer")
    assert all(words in page(buyer) for words in ("still on your card", "Manage the subscription"))
    assert (opens_portal(buyer), opens_portal(partner), "End the subscription" in page(partner)) == (True, False, True)


def test_any_owner_ends_the_subscription_and_takes_paying_over_without_paying_twice(buyer, partner, stripe):
    first = subscribe(buyer, stripe)
    assert buyer.colleague("editor").api("POST", "billing/cancel/").status_code == 403
    stripe.down = True
    assert partner.api("POST", "billing/cancel/").json()["code"] == "stripe_unreachable"
    stripe.down = False
    ended = partner.browser().post(partner.address("billing/cancel"), follow=True).text
    assert (first["status"], plan(partner), "first payment is taken then" in ended) == ("canceled", "plus", True)
    assert partner.api("POST", "billing/cancel/").json()["code"] == "not_subscribed"
    assert subscribe(partner, stripe)["customer"] != first["customer"]
    assert (opens_portal(partner), opens_portal(buyer), len(stripe.every("invoice"))) == (True, False, 1)


def test_owner_is_told_that_ending_an_unpaid_subscription_ends_plus(buyer, partner, stripe):
    stripe.renew(subscribe(buyer, stripe), paid=False)
    deliver(stripe)
    assert "ends Plus at once" in page(partner)
    partner.call("POST", "billing/cancel/")
    assert plan(partner) == "free"


def test_waiting_cancellation_closes_an_open_checkout_but_spares_a_later_subscription(buyer, partner, stripe):
    checkout(buyer)
    for role in ("editor", "owner"):
        partner.call("PATCH", f"members/{buyer.member.id}/", {"role": role})
    assert subscribe(buyer, stripe)["status"] == "active"
    assert stripe.every("checkout.session", status="open") == []


def test_operator_and_owner_are_told_that_a_suspended_workspace_is_still_charged(buyer, operator, stripe, mailoutbox):
    subscribe(buyer, stripe)
    buyer.bot()
    chosen = {"_selected_action": [buyer.member.workspace_id], "action": "suspend"}
    listed = operator.post("/admin/accounts/workspace/", chosen, follow=True).text
    assert ("goes on charging buyer@example.com" in listed, "suspended but still charged" in listed) == (True, True)
    routine("telegram.news.look_for_news")
    work()
    assert all("it is charged until" in text for text in (buyer.browser().get("/").text, mailoutbox[-1].body))

    buyer.call("POST", "billing/cancel/")
    assert "it is charged until" not in page(buyer)
    assert "still charged" not in operator.get("/admin/accounts/workspace/").text
