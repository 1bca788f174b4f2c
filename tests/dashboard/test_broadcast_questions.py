"""Whatever writes to many people says how many and asks, and what was sent stays counted."""

import pytest

from tests.dashboard.forms import agree, form_with
from tests.support import work


@pytest.fixture
def browser(owner):
    return owner.browser()


@pytest.fixture
def crowd(bot, clock):
    """Two private chats, of which the second is taken over, and a group."""
    for chat in (1, 2):
        bot.ask("hi", chat=chat)
    bot.ask(f"@{bot.account.username} hi", chat=-5, user=1)
    bot.in_chat("PATCH", body={"paused": True}, chat=2)
    clock.set("2037-03-23T06:00")
    return bot


def right_away(bot, browser, **changes):
    form = form_with(browser.get(f"/bots/{bot.id}/schedules/"), "text")
    return form.send(browser, **{"to": "private", "text": "Sale", "repeat": "now"} | changes)


def page_of(bot, browser):
    return browser.get(f"/schedules/{bot.listed('schedules')[0]['id']}/")


def edit(bot, browser, **changes):
    return form_with(page_of(bot, browser), "text").send(browser, **changes)


def switch(bot, browser):
    return form_with(page_of(bot, browser), "active").send(browser)


def reached(bot):
    return [int(chat) for chat, _text in bot.due()]


def test_new_broadcast_asks_and_back_does_not_send_it_twice(crowd, browser):
    asked = right_away(crowd, browser)
    assert ("Send this to 2 chats now?" in asked.text, crowd.listed("schedules")) == (True, [])
    assert "It is on its way" in agree(browser, asked).text
    assert "already done" in agree(browser, asked).text
    held = right_away(crowd, browser)
    assert ("already done" in held.text, reached(crowd)) == (True, [1, 2])
    agree(browser, form_with(held, "once_more").send(browser))
    assert reached(crowd) == [1, 2]


def test_yes_does_not_cover_what_was_changed_after_the_question(crowd, browser):
    form = form_with(right_away(crowd, browser), "confirmed")
    assert "Send this to 3 chats now?" in form.send(browser, **form.buttons, to="all").text
    assert crowd.listed("schedules") == []


def test_faults_come_before_the_question_and_one_chat_needs_none(crowd, browser):
    assert "confirmed" not in right_away(crowd, browser, repeat="daily").text
    assert "Schedule this for 2 chats?" in right_away(crowd, browser, repeat="daily", time="08:00").text
    assert "It is on its way" in right_away(crowd, browser, to=crowd.chat()["id"]).text


@pytest.mark.parametrize(
    ("first", "change", "rest"), [({}, {"to": "all"}, -5), ({"state": "paused"}, {"state": ""}, 1)]
)
def test_widening_a_sent_broadcast_asks_and_reaches_only_the_rest(crowd, browser, first, change, rest):
    agree(browser, right_away(crowd, browser, **first))
    before = reached(crowd)
    asked = edit(crowd, browser, **change)
    assert ("Send this to 1 chat now?" in asked.text, reached(crowd)) == (True, [])
    agree(browser, asked)
    assert (reached(crowd), crowd.listed("schedules")[0]["sent"]) == ([rest], len(before) + 1)


def test_sent_broadcast_takes_a_text_or_a_narrower_audience_unasked_but_not_a_time(crowd, browser, clock):
    agree(browser, right_away(crowd, browser, to="all"))
    reached(crowd)
    for change in ({"text": "Corrected"}, {"to": "private"}):
        assert ("Saved." in edit(crowd, browser, **change).text, reached(crowd)) == (True, [])
    asked = edit(crowd, browser, at="2037-03-23T09:00")
    assert ("Schedule this for 2 chats?" in asked.text, "will get it again" in asked.text) == (True, True)
    saved = agree(browser, asked).text
    assert ("has been sent" in saved, ">Pause<" in saved) == (False, True)
    clock.set("2037-03-23T09:01")
    assert (reached(crowd), crowd.listed("schedules")[0]["sent"]) == ([1, 2], 5)


def test_resuming_a_one_off_whose_time_has_passed_asks(crowd, browser, clock):
    crowd.schedule("Sale", None, at="2037-03-23T07:00")
    switch(crowd, browser)
    clock.set("2037-03-24T07:00")
    asked = switch(crowd, browser)
    assert ("Send this to 3 chats now?" in asked.text, reached(crowd)) == (True, [])
    agree(browser, asked)
    assert reached(crowd) == [-5, 1, 2]


def test_resuming_a_repeat_asks_and_its_yes_does_not_cover_a_later_change(crowd, browser, clock):
    crowd.schedule("Sale", None, repeat="daily", time="08:00", private_only=True)
    switch(crowd, browser)
    asked = switch(crowd, browser)
    assert "Schedule this for 2 chats?" in asked.text
    assert "Saved." in edit(crowd, browser, to="all").text
    asked = agree(browser, asked)
    assert ("Schedule this for 3 chats?" in asked.text, crowd.listed("schedules")[0]["active"]) == (True, False)
    agree(browser, asked)
    clock.set("2037-03-23T08:01")
    assert reached(crowd) == [-5, 1, 2]


def test_lifting_the_cap_on_unanswered_messages_asks(crowd, browser, clock):
    crowd.schedule("Ping", None, repeat="daily", time="08:00", max_unanswered=1)
    clock.set("2037-03-23T08:01")
    reached(crowd)
    assert "Schedule this for 3 chats?" in edit(crowd, browser, max_unanswered="0").text


@pytest.mark.parametrize(("chat", "each"), [(None, 3), (1, 1)])
def test_sent_outlives_a_pause_and_a_new_time(crowd, owner, clock, chat, each):
    path = f"schedules/{crowd.schedule('Ping', chat, repeat='daily', time='08:00')['id']}/"
    clock.set("2037-03-23T08:01")
    reached(crowd)
    for change in ({"active": False}, {"active": True}, {"time": "07:00"}):
        assert owner.call("PATCH", path, change)["sent"] == each
        work()
    clock.set("2037-03-24T07:01")
    reached(crowd)
    assert owner.call("GET", path)["sent"] == 2 * each
