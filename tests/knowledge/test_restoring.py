"""Putting a replaced rule back in force."""

import pytest

from tests.dashboard.test_pages import BotForm, submit
from tests.support import rule_from

UNITS = ("grams", "ounces", "cups")


@pytest.fixture
def teach(bot, model):
    """Sets a chat's rule, against the one on units that holds there."""

    def teaches(unit, chat=1):
        model.next("rule", rule_from(unit, f"Give recipes in {unit}.", always=True, replaces=[1] * bool(in_force(bot))))
        bot.make_admin(chat)
        bot.ask(f"Remember: {unit}", chat=chat)
        return in_force(bot)[unit]

    return teaches


def in_force(bot):
    return {rule["title"]: rule["id"] for rule in bot.listed("rules")}


def units(bot, model, chat=1):
    bot.ask("pancakes", chat=chat)
    return [unit for unit in UNITS if f"recipes in {unit}." in model.seen("reply")[-1].system]


def restore(bot, rule, **given):
    return bot.owner.call("POST", f"rules/{rule}/restore/", given)["in_place_of"]


def share(bot, rule):
    bot.owner.call("POST", f"rules/{rule}/share/")


def test_rule_takes_the_place_of_the_last_in_its_chain(bot, model, teach):
    grams, ounces, cups = map(teach, UNITS)
    assert (restore(bot, grams), units(bot, model)) == ([cups], ["grams"])
    assert (restore(bot, grams), units(bot, model)) == ([], ["grams"])
    assert (restore(bot, ounces), units(bot, model)) == ([grams], ["ounces"])


def test_chain_outlasts_a_deleted_rule(bot, owner, teach):
    grams, ounces, cups = map(teach, UNITS)
    owner.call("DELETE", f"rules/{ounces}/")
    assert restore(bot, grams) == [cups]


def test_both_stay_only_on_request(bot, model, teach):
    grams, _ = map(teach, UNITS[:2])
    assert (restore(bot, grams, keep_both=True), units(bot, model)) == ([], ["grams", "ounces"])


def test_chats_rule_suspends_a_shared_successor_in_that_chat_alone(bot, model, teach):
    grams, ounces = map(teach, UNITS[:2])
    share(bot, ounces)
    assert restore(bot, grams) == [ounces]
    assert (units(bot, model, 1), units(bot, model, 2)) == (["grams"], ["ounces"])
    assert "Suspended by a chat" in bot.owner.browser().get(f"/rules/{ounces}/").text


def test_bots_rule_takes_the_place_of_all_that_were_shared_against_it(bot, model, teach):
    grams = bot.rule("grams", "Give recipes in grams.", always=True)["id"]
    ounces, cups = teach("ounces", 1), teach("cups", 2)
    share(bot, ounces)
    share(bot, cups)
    assert ({*restore(bot, grams)}, units(bot, model)) == ({ounces, cups}, ["grams"])
    assert (restore(bot, cups), units(bot, model)) == ([grams], ["cups"])


def test_suspension_outlasts_the_sharing_of_the_same_wording(bot, model, teach):
    grams = bot.rule("grams", "Give recipes in grams.", always=True)["id"]
    teach("ounces", 1)
    again = teach("cups", 2)
    bot.owner.call("PATCH", f"rules/{again}/", {"text": "Give recipes in grams."})
    share(bot, again)
    assert (grams in in_force(bot).values(), units(bot, model, 1)) == (False, ["ounces"])


def test_page_names_the_rival_and_an_older_tab_retires_none_that_it_did_not_show(bot, owner, teach):
    grams, _ = map(teach, UNITS[:2])
    browser, address = owner.browser(), f"/rules/{grams}/"
    stale = browser.get(address)
    assert "Give recipes in ounces." in stale.text
    teach("cups")
    fresh = browser.post(f"{address}restore/", BotForm(stale).values, follow=True, headers={"Referer": address})
    assert ("meanwhile" in fresh.text, list(in_force(bot))) == (True, ["cups"])
    browser.post(f"{address}restore/", BotForm(fresh).values)
    assert list(in_force(bot)) == ["grams"]


def test_older_tab_is_refused_once_and_shown_the_newer_text(bot, owner):
    browser, path = owner.browser(), f"rules/{bot.rule('Tone', 'Old')['id']}/"
    stale = browser.get(f"/{path}")
    owner.call("PATCH", path, {"text": "Theirs"})
    refused = submit(browser, stale, text="Mine")
    assert ("changed to “Theirs”" in refused.text, owner.call("GET", path)["text"]) == (True, "Theirs")
    submit(browser, refused)
    assert owner.call("GET", path)["text"] == "Mine"
