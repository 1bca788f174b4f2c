import pytest

from apps.bots.models import Problem
from apps.chats.models import Chat, DailyCount
from tests.support import at_once, rows, tables_holding, tick
from tests.webchat.visiting import Browser, set_up


def causes():
    return [problem.cause for problem in rows(Problem).all() if problem.explanation]


def test_visitor_is_capped_until_tomorrow_and_the_owner_is_told(bot, clock):
    set_up(bot, visitor_cap=2)
    (visitor := Browser(bot)).ask("One")
    visitor.ask("/help")
    assert visitor.refusal() == "web_visitor_cap"
    assert causes() == ["web_visitor_cap"]
    assert Browser(bot).ask("Hi")["text"] == "re: Hi"
    clock.forward(days=1)
    assert visitor.ask("Again")["text"] == "re: Again"


@pytest.mark.parametrize(
    ("first", "same", "other"),
    [("192.0.2.1", "::ffff:192.0.2.1", "192.0.2.2"), ("2001:db8::1", "2001:db8::f:2", "2001:db8:0:1::1")],
)
def test_new_tokens_from_one_network_share_its_cap_and_leave_no_rows(bot, first, same, other):
    set_up(bot, address_cap=1)
    Browser(bot, address=first).ask("Hi")
    counts = rows(DailyCount).count()
    assert Browser(bot, address=same).refusal() == "web_address_cap"
    assert (rows(Chat).count(), rows(DailyCount).count(), tables_holding(first)) == (1, counts, [])
    assert Browser(bot, address=other).send("Hi").status_code == 200


def test_crowd_gets_no_more_than_the_bots_cap_and_telegram_goes_on(bot):
    set_up(bot, bot_cap=3)
    statuses = at_once(lambda number: Browser(bot, address=f"192.0.2.{number}").send("Hi").status_code, range(6))
    assert sorted(statuses) == [200] * 3 + [403] * 3
    assert causes() == ["web_bot_cap"]
    assert bot.ask("Hello") == "re: Hello"
    set_up(bot, bot_cap=10)
    assert causes() == []


def test_visitors_leave_the_last_of_the_allowance_to_telegram(bot, settings):
    settings.PLUS_REPLIES_PER_MONTH = 5
    set_up(bot)
    for _ in range(4):
        Browser(bot).ask("Hi")
    assert Browser(bot).refusal() == "web_allowance_cap"
    assert causes() == ["web_allowance_cap"]
    assert bot.ask("Hello") == "re: Hello"


@pytest.mark.parametrize(("is_prompt", "said"), [(False, "Cheer me up"), (True, "Sorry, I could not prepare")])
def test_visitors_schedule_is_not_dropped_and_spends_no_saved_allowance(bot, model, settings, clock, is_prompt, said):
    settings.PLUS_REPLIES_PER_MONTH = 2
    clock.set("2031-03-03 08:00")
    set_up(bot, allowance_cap=50)
    (visitor := Browser(bot)).ask("Hi")
    body = {"chat_id": bot.chats()[0]["id"], "text": "Cheer me up", "repeat": "daily", "time": "09:00"}
    bot.owner.call("POST", f"bots/{bot.id}/schedules/", body | {"is_prompt": is_prompt})
    clock.set("2031-03-03 09:00")
    tick()
    assert visitor.texts()[-1].startswith(said)
    assert (len(model.seen("reply")), causes()) == (1, ["web_allowance_cap"] * is_prompt)


def test_forgetting_passes_every_cap_but_cannot_fill_the_database(keeper, monkeypatch):
    monkeypatch.setattr("apps.webchat.caps.FORGETS_A_DAY", 1)
    set_up(keeper, visitor_cap=1, address_cap=1, bot_cap=1)
    (visitor := Browser(keeper)).ask("Name=Rex")
    visitor.ask("/forget the weather")
    assert visitor.refusal("/forget the rain") == "web_visitor_cap"
    visitor.ask("/forget all")
    assert tables_holding("Rex") == []
    assert visitor.refusal() == visitor.refusal("/forget all") == "web_visitor_cap"
    assert Browser(keeper).refusal("/forget all") == "web_address_cap"


def test_bots_own_daily_cap_holds_here_too(bot):
    set_up(bot)
    bot.change(daily_cap=1)
    (visitor := Browser(bot)).ask("One")
    assert "limit" in visitor.ask("Two")["text"]


def test_address_that_asks_too_often_has_to_wait(bot, monkeypatch):
    monkeypatch.setattr("apps.webchat.access.READS_A_MINUTE", 2)
    set_up(bot)
    assert [Browser(bot).poll().status_code for _ in range(3)] == [200, 200, 429]
    assert Browser(bot, address="192.0.2.2").poll().status_code == 200


def test_empty_caps_follow_the_plan(bot, owner):
    assert set_up(bot)["caps_in_force"] == {"visitor_cap": 50, "address_cap": 150, "bot_cap": 1000}
    owner.set_plan("free")
    assert bot.get("web-chat/")["caps_in_force"] == {"visitor_cap": 50, "address_cap": 25, "bot_cap": 50}
    assert Browser(bot).ask("Hi")["text"] == "re: Hi"
