"""What a page or a notice says about access, limits and endings depends on the facts."""

import re

import pytest
from django.urls import reverse

from apps.bots.models import UserAccess
from apps.chats.models import Person
from apps.llm.models import Provider
from tests.billing.paying import deliver, plan, subscribe
from tests.llm.test_own_keys import add_key
from tests.support import rows, work


def block(owner, value="yes"):
    address = reverse("block-person", args=[rows(Person).get().id])
    return owner.browser().post(address, {"blocked": value}, follow=True).text


def press(owner, button):
    address = reverse("change-user-access", args=[rows(UserAccess).get().id])
    return owner.browser().post(address, {"end": button}, follow=True).text


def page(member, name):
    return member.browser().get(member.address(name)).text


def removal_question(member, of):
    address = reverse("remove-member", args=[of.member.id])
    return re.search(f'action="{address}"[^>]*data-confirm="([^"]*)"', page(member, "members"))[1]


@pytest.mark.parametrize(("access", "reason"), [("listed", "whom you invite or list"), ("admins", "only its admins")])
def test_unblocking_says_what_still_shuts_the_person_out(bot, owner, access, reason):
    bot.ask("hi")
    bot.change(access=access)
    for unblock in (lambda: press(owner, "blocked"), lambda: block(owner, "no")):
        block(owner)
        assert re.search(f"The block is lifted. This person cannot write to the bot, because [^.]*{reason}", unblock())
    assert not bot.ask("again").startswith("re:")


def test_closed_bot_offers_to_unblock_and_let_in_at_once(bot, owner):
    bot.ask("hi")
    block(owner)
    address = reverse("bot-access", args=[bot.id])
    assert "Unblock and let in" not in owner.browser().get(address).text
    bot.change(access="listed")
    assert "Unblock and let in" in owner.browser().get(address).text
    assert ("cannot write" in press(owner, "both"), bot.ask("again")) == (False, "re: again")


def test_blocked_admin_is_told_and_does_not_count_as_somebody_whom_the_bot_answers(bot, owner):
    link = owner.call("POST", f"bots/{bot.id}/admin-link/")["url"]
    bot.ask(f"/start {link.partition('start=')[2]}")
    bot.change(access="admins")
    rows(UserAccess).update(blocked=True)
    text = owner.browser().get(reverse("bot-access", args=[bot.id])).text
    assert ("that you linked is blocked" in text, "has none who can write" in text) == (True, True)
    assert "Your account is linked" not in text


def test_remove_and_leave_say_what_becomes_of_plus(buyer, stripe):
    partner, subscription = buyer.colleague("owner"), subscribe(buyer, stripe)
    assert all("cancels the subscription. Plus stays" in removal_question(one, of=buyer) for one in (buyer, partner))
    assert "subscription" not in removal_question(buyer, of=partner)
    stripe.renew(subscription, paid=False)
    deliver(stripe)
    assert all("Plus ends at once" in removal_question(one, of=buyer) for one in (buyer, partner))
    partner.call("DELETE", f"members/{buyer.member.id}/")
    work()
    assert plan(partner) == "free"


def test_remove_says_that_provider_keys_go(owner, providers):
    add_key(owner)
    partner = owner.colleague("owner", "partner@example.com")
    assert ["provider keys" in removal_question(partner, of=one) for one in (owner, partner)] == [True, False]


def test_usage_names_what_an_own_provider_leaves_to_the_allowance(owner, providers, settings):
    add_key(owner, "plain")
    assert "cannot do: Transcription, Embeddings, Web search." in page(owner, "usage")
    Provider.objects.update(embedding_model="vectors", transcription_model="ears")
    settings.WEB_SEARCH_MODEL = ""
    assert page(owner, "usage").count("this limit stops nothing") == 2


def test_deleted_entry_is_not_promised_back_on_free(keeper, owner):
    keeper.ask("Name=Rex")
    address = reverse("delete-entry", args=[keeper.entry("Name")["id"]])
    owner.set_plan("free")
    assert "from the timeline needs Plus" in owner.browser().post(address, follow=True).text


def test_chat_of_a_stopped_bot_does_not_say_that_it_answers(bot, owner):
    bot.ask("hi")
    owner.override(suspended=True)
    (chat,) = bot.get("chats/")["results"]
    page = owner.browser().get(f"/chats/{chat['id']}/").text
    assert ("Nobody has taken this chat over." in page, "is answering" in page) == (True, False)
