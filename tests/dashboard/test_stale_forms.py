"""Two tabs on one form."""

import pytest

from apps.bots.editing import save_bot
from apps.bots.models import Bot
from apps.core.errors import Conflict
from apps.webchat.models import WebChat
from tests.dashboard.forms import forms_of
from tests.dashboard.test_pages import BotForm, submit
from tests.support import rows


@pytest.fixture
def browser(owner):
    return owner.browser()


def setting(bot, *names):
    return tuple(bot.get("")[name] for name in names)


@pytest.mark.parametrize("mode", ["listed", "admins"])
def test_stale_access_tab_neither_reopens_a_bot_nor_lets_its_users_back_in(bot, browser, mode):
    bot.ask("hi")
    stale = browser.get(f"/bots/{bot.id}/access/")
    submit(browser, f"/bots/{bot.id}/access/", access=mode, keep_people=[])
    assert "That change stays" in submit(browser, stale).text
    submit(browser, stale, access=mode)
    assert (setting(bot, "access"), bot.listed("standings")) == ((mode,), [])


def test_two_choices_of_a_mode_are_refused_once_with_the_input_kept(bot, browser):
    bot.ask("hi")
    stale = browser.get(f"/bots/{bot.id}/access/")
    bot.change(access="admins")
    refused = submit(browser, stale, access="listed", allowed_user_ids="7", keep_people=[])
    assert "changed to “Only its admins”" in refused.text
    assert setting(bot, "access", "allowed_user_ids") == ("admins", [])
    submit(browser, refused)
    assert setting(bot, "access", "allowed_user_ids") == ("listed", [7])
    assert [one["external_id"] for one in bot.listed("standings")] == ["7"]


@pytest.mark.parametrize("with_a_typo", [False, True])
def test_stale_list_of_ids_brings_only_its_own_additions_and_removals(bot, browser, with_a_typo):
    bot.change(access="listed", allowed_user_ids=[1, 2, 3])
    stale = browser.get(f"/bots/{bot.id}/access/")
    bot.change(allowed_user_ids=[2, 3, 4])
    if with_a_typo:
        stale = submit(browser, stale, allowed_user_ids="1, 2, @five")
    submit(browser, stale, allowed_user_ids="1, 2, 5")
    assert setting(bot, "allowed_user_ids") == ([2, 4, 5],)


def test_setting_that_both_changed_is_refused_once_and_the_others_merge(bot, browser):
    stale = browser.get(f"/bots/{bot.id}/settings/")
    bot.change(greeting="Theirs", daily_share=50, tagging=True, keep_messages_days=30)
    refused = submit(browser, stale, greeting="Mine", daily_cap="9")
    assert ("changed to “Theirs”" in refused.text, BotForm(refused).values["greeting"]) == (True, ["Mine"])
    assert setting(bot, "greeting", "daily_cap") == ("Theirs", None)
    submit(browser, refused)
    names = ("greeting", "daily_cap", "daily_share", "tagging", "keep_messages_days")
    assert setting(bot, *names) == ("Mine", 9, 50, True, 30)


def test_daily_share_is_saved_checked_and_reset_by_emptying_it(bot, browser):
    for typed, stored in (("35", 35), ("0", 35), ("101", 35), ("", 20)):
        submit(browser, f"/bots/{bot.id}/settings/", daily_share=typed)
        assert setting(bot, "daily_share") == (stored,)


def test_change_that_lands_while_a_form_is_being_saved_is_not_overwritten(bot, owner):
    read = rows(Bot).get()
    bot.change(access="admins")
    with owner.scope(), pytest.raises(Conflict):
        save_bot(by=owner.member, bot=read, values={"access": "listed"}, seen_values={"access": read.access})


def test_stale_tools_tab_keeps_what_was_switched_and_hired_meanwhile(bot, owner, browser):
    bot.change(tools=["web_search"])
    stale, vet = browser.get(f"/bots/{bot.id}/tools/"), owner.bot(name="vet")
    bot.change(tools=["specialists"])
    owner.call("PUT", f"bots/{bot.id}/specialists/", {"specialists": [{"bot_id": vet.id, "description": "Pets"}]})
    submit(browser, stale, tools=["web_search", "notes"])
    assert (setting(bot, "tools"), len(bot.listed("specialists"))) == ((["notes", "specialists"],), 1)


def test_stale_rule_and_schedule_keep_a_text_that_was_changed_meanwhile(bot, owner, browser):
    made = {"rules": bot.rule("Tone", "Old"), "schedules": bot.schedule("Old", None, repeat="daily", time="08:00")}
    for kind, one in made.items():
        path = f"{kind}/{one['id']}/"
        stale = browser.get(f"/{path}")
        owner.call("PATCH", path, {"text": "New"})
        submit(browser, stale, title="Mine")
        assert [owner.call("GET", path)[name] for name in ("title", "text")] == ["Mine", "New"]


def test_stale_members_tab_does_not_give_a_role_back(owner, browser):
    other = owner.colleague("owner", "other@example.com").member.id
    seen = BotForm(browser.get(owner.address("members"))).values["seen"][1]
    owner.call("PATCH", f"members/{other}/", {"role": "viewer"})
    browser.post(f"/members/{other}/role/", {"role": "owner", "seen": seen})
    assert "changed to “Viewer”" in browser.post(f"/members/{other}/role/", {"role": "editor", "seen": seen}).text
    assert owner.call("GET", "members/")["results"][1]["role"] == "viewer"


def test_stale_billing_tab_does_not_pause_a_bot_that_was_chosen_meanwhile(owner, browser):
    first, second, third, fourth = (owner.bot().id for _ in range(4))
    owner.set_plan("free")
    seen = BotForm(browser.get(owner.address("billing"))).values["seen"]
    owner.call("PUT", "billing/bots/", {"bots": [first, third]})
    for ticked, paused in (([first, second], {second, fourth}), ([fourth, second], {first, second})):
        browser.post(owner.address("billing/bots"), {"bots": ticked, "seen": seen})
        assert {*owner.billing()["paused_bots"]} == paused


def test_stale_offer_of_a_first_secret_does_not_replace_the_one_in_use(bot, owner, browser):
    [older] = [form for form in forms_of(browser.get(f"/bots/{bot.id}/web-chat/")) if "secret" in form.address]
    secret = owner.call("POST", f"bots/{bot.id}/web-chat/secret/")["secret"]
    assert ("It was not replaced" in older.send(browser).text, rows(WebChat).get().secret) == (True, secret)
