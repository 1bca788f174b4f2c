"""Members' titles, through merges and older tabs."""

import pytest

from tests.cards.reading import card, group, titles
from tests.dashboard.test_pages import BotForm
from tests.support import catch_up, tables_holding


@pytest.fixture
def pair(bot):
    first = group(bot, 1, ["Sasha > owns a parrot"])
    group(bot, 2, ["Саша Орлов > sings tenor"])
    return card(bot, "Sasha")["id"], card(bot, "Саша Орлов")["id"], first


def rename(bot, card_id, title):
    return bot.owner.call("PATCH", f"cards/{card_id}/", {"title": title})


def merge(bot, card_id, other):
    return bot.owner.call("POST", f"cards/{card_id}/merge/", {"card_id": other})


@pytest.mark.parametrize(("ours", "theirs"), [("", ""), ("", "Boatman"), ("Uncle", ""), ("Uncle", "Boatman")])
def test_merged_card_keeps_its_title_and_is_found_by_every_name(bot, pair, ours, theirs):
    rename(bot, pair[0], ours)
    rename(bot, pair[1], theirs)
    merged, names = merge(bot, *pair[:2]), {"Sasha", "Саша Орлов", ours, theirs} - {""}
    assert (merged["title"], {merged["title"], *merged["aliases"]}) == (ours or "Sasha", names)
    for name in names:
        assert [one["id"] for one in bot.get(f"cards/?q={name}")["results"]] == [pair[0]]


def test_other_title_outlasts_a_rename_reaches_replies_and_can_be_removed(bot, owner, model, pair):
    rename(bot, pair[1], "Boatman")
    merge(bot, *pair[:2])
    assert "Boatman" in rename(bot, pair[0], "Uncle")["aliases"]
    bot.make_admin(1)
    bot.ask("Who is Boatman?")
    assert "owns a parrot" in model.seen("reply")[-1].text
    owner.browser().post(f"/cards/{pair[0]}/rename/", {"drop": "Boatman"})
    assert bot.get("cards/?q=Boatman")["results"] == []


def test_kept_title_goes_with_the_chat_that_it_came_from(bot, owner, pair):
    merge(bot, *pair[:2])
    owner.call("DELETE", f"imports/{pair[2]['id']}/")
    catch_up()
    assert (titles(bot), tables_holding("Sasha")) == (["Саша Орлов"], [])


@pytest.mark.parametrize("is_open", [True, False])
def test_suggestion_keeps_the_open_cards_title_or_else_the_fullest(bot, owner, pair, is_open):
    (suggestion,) = bot.listed("suggestions")
    owner.browser().post(f"/suggestions/{suggestion['id']}/", {"same": "yes", "keep": pair[0] * is_open})
    assert titles(bot) == ["Sasha" if is_open else "Саша Орлов"]


def test_older_tab_is_refused_once_and_shown_the_newer_title(bot, owner, pair):
    browser, address = owner.browser(), f"/cards/{pair[0]}/rename/"
    stale = BotForm(browser.get(f"/cards/{pair[0]}/")).values
    rename(bot, pair[0], "Theirs")
    browser.post(address, stale)
    refused = browser.post(address, stale | {"title": "Mine"})
    assert ("changed to “Theirs”" in refused.text, "Theirs" in titles(bot)) == (True, True)
    browser.post(address, BotForm(refused).values)
    assert "Mine" in titles(bot)
