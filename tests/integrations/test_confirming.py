"""What becomes of a call that waits for its button, and of one whose outcome is not known."""

import re

import pytest

from tests.fakes.provider import use
from tests.support import meanwhile, tables_holding, work
from tests.webchat.visiting import Browser, set_up

CONFIRM = "✅ Confirm"
NOTHING = "This changed nothing"
PARAMETERS = {"type": "object", "properties": {"day": {"type": "string"}, "seats": {"type": "integer"}}}


@pytest.fixture
def action(bot, website):
    body = {"name": "book", "description": "Books", "method": "POST", "url": f"{website.url}/{{user.id}}"}
    made = bot.owner.call("POST", f"bots/{bot.id}/actions/", body | {"parameters": PARAMETERS, "confirm": True})
    return f"actions/{made['id']}/"


def press(visitor, notice):
    return visitor.ask(under=notice["id"], position=0)["text"]


@pytest.mark.parametrize("why", ["a day has passed", "it is switched off", "the plan has ended", "another presses"])
def test_code_answers_a_press_that_does_nothing(bot, model, website, action, clock, why):
    model.next("reply", use("book", day="Friday"), "Press it.", "Booked!")
    bot.ask(f"{bot.mention} book it", chat=-5, user=7)
    {
        "a day has passed": lambda: clock.forward(hours=25),
        "it is switched off": lambda: bot.owner.call("PATCH", action, {"enabled": False}),
        "the plan has ended": lambda: bot.owner.set_plan("free"),
    }.get(why, str)()
    bot.press(CONFIRM, chat=-5, user=8 if why == "another presses" else 7)
    assert NOTHING in bot.account.sent[-1]["text"]
    assert (website.heard, len(model.seen("reply"))) == ([], 2)


def test_a_call_that_was_asked_about_twice_is_made_once(bot, model, website, action):
    model.next("reply", use("book", day="Friday", seats=2), "Press it.", use("book", seats=2, day="Friday"), "Press.")
    bot.ask("Book it")
    first = bot.account.press(CONFIRM)
    bot.ask("Yes")
    bot.press(CONFIRM)
    bot.deliver(first)
    work()
    assert NOTHING in bot.account.sent[-1]["text"]
    assert len(website.heard) == 1


def test_a_model_that_repeats_a_waiting_call_is_not_told_that_it_is_done(bot, model, action):
    model.next("reply", use("book", day="Friday", seats=2), use("book", seats=2, day="Friday"), "Press it.")
    assert bot.ask("Book it").count("Friday") == 1
    assert "not known to be done" in model.seen("reply")[-1].results[-1]


def test_a_message_that_is_only_stored_neither_confirms_nor_gets_in_the_way(bot, model, website, action):
    model.next("reply", use("book", day="Friday"), "Press it.")
    bot.talk("Book it", user_id="u")
    stored = {"session_id": "s", "user_id": "u", "text": "Confirm", "reply": False}
    bot.owner.call("POST", f"bots/{bot.id}/messages/", stored)
    work()
    assert not website.heard
    bot.talk("Confirm", user_id="u", metadata={"pressed_under": "my own use of this name"})
    assert len(website.heard) == 1


def test_a_visitor_confirms_after_linking_and_is_told_of_as_one_person(bot, model, website, action):
    set_up(bot)
    bot.owner.call("POST", "webhooks/", {"url": f"{website.url}/hook", "events": ["message.sent"]})
    model.next("reply", use("book", day="Friday"), "Press it.")
    notice = (visitor := Browser(bot)).ask("Book it")
    url = visitor.request("GET", "telegram/").json()["url"]
    code = re.search(r"\d{3} ?\d{3}", bot.ask(f"/start {url.partition('=')[2]}"))[0]
    assert visitor.request("POST", "telegram/", code=code).json()["is_linked"]
    work()
    model.next("reply", "Booked.")
    assert press(visitor, notice) == "Booked."
    [booking] = [one for one in website.heard if one.path != "/hook"]
    told = website.heard[-1].json["data"]
    assert (booking.path, told["person"]["telegram_id"]) == (f"/{told['person']['id']}", "1")
    assert not any(visitor.token.encode() in one.body for one in website.heard)


def test_forgetting_leaves_nothing_of_a_confirmed_call(bot, model, action):
    model.next("reply", use("book", day="Walpurgis"), "Press it.", "Booked.")
    bot.ask("Book Walpurgis")
    bot.press(CONFIRM)
    bot.ask("/forget Walpurgis")
    assert not any(table.startswith("assistant_") for table in tables_holding("Walpurgis"))


def test_a_write_that_is_erased_on_its_way_is_not_made_again(bot, model, website, action):
    bot.owner.call("PATCH", action, {"confirm": False})
    bot.ask(f"{bot.mention} hello", chat=-5, user=8)
    [other] = bot.owner.call("GET", f"chats/{bot.chat(-5)['id']}/people/")["results"]

    def erase_and_answer(handler):
        if len(website.heard) == 1:
            meanwhile(lambda: bot.owner.call("DELETE", f"people/{other['id']}/"))(None)
        handler.answer(200, {})

    website.otherwise = erase_and_answer
    model.next("reply", use("book", day="Friday"), use("book", day="Friday"), use("book", day="Friday"), "Unsure.")
    assert "could not tell whether this went through" in bot.ask(f"{bot.mention} book it", chat=-5, user=7)
    assert len(website.heard) == 1
