"""Whose Free allowance a workspace draws on, and how its pages account for it."""

import re
from importlib import import_module

import pytest
from django.db import connection

from apps.accounts.keys import create_key
from apps.accounts.workspaces import memberships_of
from apps.billing.entitlements import NOBODY
from apps.billing.models import ListedModel, Meter, MeterPart
from tests.billing.paying import delete_account
from tests.billing.test_limits import CALL, SPENT, used
from tests.support import meanwhile, rows, work


@pytest.fixture
def heir(buyer, settings):
    settings.FREE_REPLIES_PER_MONTH = 3
    return buyer.colleague("owner", "heir@example.com")


def leave_and_start_anew(maker):
    maker.call("DELETE", f"members/{maker.member.id}/")
    (maker.member,) = memberships_of(maker.member.user)
    maker.key = create_key(member=maker.member, name="tests")
    return maker.bot(daily_share=100)


def invite_as_owner(maker, heir):
    link = maker.call("POST", "invitations/", {"email": heir.member.user.email, "role": "owner"})["link"]
    heir.browser().post(link[link.index("/", len("https://")) :])


def words_on(member, name):
    return " ".join(re.sub("<[^>]+>", " ", member.browser().get(member.address(name)).text).split())


def test_maker_who_left_cannot_silence_the_bots_and_gets_no_second_allowance(buyer, heir):
    first = buyer.bot(daily_share=100)
    first.ask("one")
    second = leave_and_start_anew(buyer)
    assert [second.ask(text) for text in "abc"] == ["re: a", "re: b", SPENT]
    assert (first.ask("two"), used(heir)) == ("re: two", (1, CALL))
    assert f"does not count here. Replies: 1, tokens: {CALL}." in words_on(heir, "usage")
    assert f"This workspace 2 {2 * CALL} Other workspaces 1 {CALL} Used in all 3" in words_on(buyer, "usage")


def lend(member, answer):
    member.browser().post(member.address("allowance"), {"lends": answer})


@pytest.mark.parametrize("joins_as", ["owner", "editor"])
def test_owner_who_is_left_a_workspace_is_told_and_can_keep_their_allowance(buyer, mailoutbox, joins_as):
    invitee, left = buyer.colleague(joins_as, "invitee@example.com"), buyer.bot(daily_share=100)
    buyer.call("PATCH", f"members/{invitee.member.id}/", {"role": "owner"})
    mailoutbox.clear()
    leave_and_start_anew(buyer)
    assert left.ask("a") == "re: a"
    assert [(mail.to, "Stop lending it" in mail.body) for mail in mailoutbox] == [(["invitee@example.com"], True)]
    lend(invitee, "no")
    assert (left.ask("b"), Meter.objects.get(holder=invitee.member.user_id).replies) == (SPENT, 1)


def test_only_the_next_lender_is_told_and_only_when_the_allowance_changes(buyer, heir, mailoutbox):
    third, fourth = (buyer.colleague("owner", f"{name}@example.com") for name in ("third", "fourth"))
    mailoutbox.clear()
    buyer.call("DELETE", f"members/{fourth.member.id}/")
    lend(heir, "no")
    work()
    assert mailoutbox == []
    lend(buyer, "no")
    work()
    assert [mail.to for mail in mailoutbox] == [[third.member.user.email]]


def test_workspace_to_which_nobody_lends_says_so_and_answers_once_somebody_does(buyer):
    invitee, left = buyer.colleague("owner", "invitee@example.com", keeps="on"), buyer.bot(daily_share=100)
    for address in (buyer.address("members"), "/account/delete/"):
        assert "stop until another owner lends" in buyer.browser().get(address).text
    leave_and_start_anew(buyer)
    left.owner = invitee
    assert (left.ask("a"), Meter.objects.filter(holder__in=[invitee.member.user_id, NOBODY]).count()) == (SPENT, 0)
    assert left.get("health/")["state"]["code"] == "no_allowance"
    assert ("No owner lends" in (words := words_on(invitee, "usage")), "used up" in words.lower()) == (True, False)

    lend(invitee, "yes")
    assert (left.ask("b")[:3], used(invitee)[0], "No owner lends" in words_on(invitee, "usage")) == ("re:", 1, False)


def test_workspace_stays_on_its_makers_allowance_only_while_they_are_an_owner(buyer, heir):
    buyer.bot().ask("one")
    assert (used(heir)[0], "What counts against" in words_on(heir, "usage")) == (1, False)
    assert "moves to another owner" in heir.browser().get(heir.address("members")).text
    heir.call("PATCH", f"members/{buyer.member.id}/", {"role": "viewer"})
    assert used(heir)[0] == 0


def test_workspaces_handed_to_one_account_share_its_allowance_and_say_so(buyer, heir):
    first, second = buyer.bot(daily_share=100), leave_and_start_anew(buyer)
    invite_as_owner(buyer, heir)
    leave_and_start_anew(buyer)
    assert [first.ask("a"), second.ask("b"), second.ask("c"), first.ask("d")] == ["re: a", "re: b", "re: c", SPENT]
    for name in ("usage", "billing"):
        words = words_on(heir, name)
        assert "uses that of heir@example.com" in words
        assert f"This workspace 1 {CALL} Other workspaces 2 {2 * CALL} Used in all 3 {3 * CALL}" in words


def test_owners_of_every_workspace_on_an_allowance_are_warned_once(buyer, heir, mailoutbox):
    second = leave_and_start_anew(buyer)
    invite_as_owner(buyer, heir)
    leave_and_start_anew(buyer)
    heir.colleague("owner", "partner@example.com")
    work()
    mailoutbox.clear()
    for text in "abc":
        second.ask(text)
    assert sorted(mail.to[0] for mail in mailoutbox) == ["heir@example.com", "partner@example.com"]
    assert all("shared with other Free workspaces" in mail.body for mail in mailoutbox)


def test_meter_goes_with_the_last_workspace_of_a_deleted_heir(buyer, heir):
    first = buyer.bot()
    first.ask("one")
    leave_and_start_anew(buyer)
    first.ask("two")
    delete_account(heir)
    work(retries=1)
    assert list(Meter.objects.values_list("holder", "replies")) == [(buyer.member.user_id, 1)]


def test_parts_equal_the_meter_and_an_upgrade_works_them_out_from_the_calls(keeper, model):
    ListedModel.objects.create(name="talker", input_price=1, output_price=2, cached_price="0.1")
    model.next("reply", meanwhile(lambda: keeper.put_memory("Name: Rex")))  # This reply is discarded.
    keeper.ask("hi")
    columns = ("holder", "month", "replies", "tokens")
    meter = Meter.objects.values_list(*columns).get()
    assert rows(MeterPart).values_list(*columns).get() == meter
    rows(MeterPart).all().delete()
    with connection.cursor() as cursor:
        cursor.execute(import_module("apps.billing.migrations.0009_meter_parts")._FILL)
    assert rows(MeterPart).values_list(*columns).get() == meter
