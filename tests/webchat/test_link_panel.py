import re

from tests.support import work
from tests.waiting import eventually
from tests.webchat.visiting import Browser, set_up


def code_for(visitor):
    bot, url = visitor.bot, visitor.request("GET", "telegram/").json()["url"]
    before = len(bot.account.texts())
    bot.write(f"/start {url.partition('=')[2]}")
    eventually(lambda: bot.account.texts()[before:])
    return re.search(r"\d{6}", bot.account.texts()[before])[0]


def test_linked_visitor_shares_memory_but_never_sees_the_telegram_dialog(keeper, model):
    set_up(keeper)
    keeper.change(answer_buttons=True)
    model.next("reply", "Said in Telegram\n[buttons: Yes | No]")
    keeper.ask("Name=Rex")
    in_telegram = next(message for message in keeper.messages() if message["text"] == "Said in Telegram")
    (visitor := Browser(keeper)).ask("Hi")

    code = code_for(visitor)
    assert visitor.request("POST", "telegram/", code="wrong").status_code == 400
    assert visitor.request("POST", "telegram/", code=code).json()["is_linked"]
    work()
    assert visitor.texts() == ["Hi", "re: Hi"]
    assert visitor.send(under=in_telegram["id"], position=0).status_code == 409
    sent_to_telegram = len(keeper.account.sent)
    assert "Name: Rex" in visitor.ask("/memory")["text"]
    assert len(keeper.account.sent) == sent_to_telegram

    assert not visitor.request("DELETE", "telegram/").json()["is_linked"]
    assert visitor.texts() == []


def test_erasure_from_a_linked_browser_is_confirmed_there_and_in_telegram(bot):
    set_up(bot)
    visitor = Browser(bot)
    visitor.request("POST", "telegram/", code=code_for(visitor))
    visitor.ask("Hi", key="first")
    visitor.send("/forget all", key="last")
    work()
    [done] = visitor.poll(last_key="last").json()["messages"]
    assert (done["text"][:5], bot.account.texts()[-1]) == ("Done.", done["text"])
    assert visitor.poll(last_key="first").json()["messages"] == []
    assert Browser(bot).poll(last_key="last").json()["messages"] == []


def test_message_behind_an_erasure_is_handed_back_and_then_starts_a_new_chat(bot):
    set_up(bot)
    visitor = Browser(bot)
    visitor.request("POST", "telegram/", code=code_for(visitor))
    visitor.send("/forget all")
    refusal = visitor.send("Hello again", key="next")
    assert (refusal.status_code, "again in a moment" in refusal.text) == (400, True)
    work()
    visitor.ask("Hello again", key="next")
    assert visitor.texts() == ["Hello again", "re: Hello again"]
