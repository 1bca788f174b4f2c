"""Choices outlast a refresh, paging and helper buttons, and the figures beside them follow."""

import pytest

from apps.dashboard import imports
from tests.dashboard.test_pages import HTMX, BotForm
from tests.imports.files import load
from tests.imports.test_lifetime import ACCOUNT
from tests.knowledge.test_rules import PROMPT
from tests.support import work


@pytest.fixture
def browser(owner):
    return owner.browser()


@pytest.fixture
def review(bot):
    return f"/imports/{load(bot, ACCOUNT, review=True)['id']}/"


def test_each_tick_of_a_review_is_stored_and_counted(browser, review):
    figures = browser.post(review, {"shown": [0, 1, 2], "take": [0, 2], "consent": "on"}, headers=HTMX)
    assert "For 2 messages" in figures.text
    values = BotForm(browser.get(review)).values
    assert (values["take"], "cards" in values) == (["0", "2"], False)


@pytest.mark.parametrize("button", [{"every": "yes"}, {"every": "no"}, {"page": 2}])
def test_helper_buttons_leave_the_other_choices_alone(bot, browser, button):
    table = b"session_id,role,content\n1,user,Hi\n2,user,Hello\n"
    review = f"/imports/{bot.upload('chats.csv', table, 'imports', review=True)['id']}/"
    values = BotForm(browser.post(review, {"sessions_as": "telegram"} | button, follow=True)).values
    assert (values["sessions_as"], "cards" in values) == (["telegram"], False)


def test_tick_all_stays_on_its_page(browser, review, monkeypatch):
    monkeypatch.setattr(imports, "PARTS_PER_PAGE", 2)
    assert "Page 2 of 2" in browser.post(f"{review}?page=2", {"every": "yes"}, follow=True).text


def test_late_tick_does_not_change_an_import_that_has_started(bot, browser, review, model):
    browser.post(review, {"take": [0, 1, 2], "consent": "on"})
    browser.post(review, {"shown": [0, 1, 2], "cards": "on"}, headers=HTMX)
    work()
    assert (bot.listed("imports")[0]["chats"], model.seen("cards")) == (3, [])


def test_proposed_split_is_paid_for_once_and_what_stays_follows_the_ticks(bot, browser, model):
    version = bot.change(system_prompt=PROMPT)["prompt_version"]
    model.next("split", {"rules": [{"title": "Refunds", "lines": [3, 4, 5]}]})
    address = browser.post(f"/bots/{bot.id}/prompts/split/").url
    assert [BotForm(browser.get(address)).values["part"] for _ in range(2)] == [["3-4-5"]] * 2
    for ticked in ([], ["3-4-5"]):
        left = browser.post(address, {"version": version, "part": ticked}, headers=HTMX).text
        assert ("receipt" in left) == (not ticked)
    assert (len(model.seen("split")), bot.listed("rules")) == (1, [])
    bot.change(system_prompt="Be brief.\n" + PROMPT)
    assert "part" not in BotForm(browser.get(address)).values
