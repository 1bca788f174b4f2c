"""The topics of a private chat are one person: a dialog each, and everything else in common."""

import pytest
from django.core.management import call_command

from apps.chats.models import Chat, Message, Person
from apps.memory import summaries
from apps.memory.models import Trait
from apps.search.models import IndexedMessage
from tests.fakes.provider import use
from tests.fakes.telegram import Refuse
from tests.support import catch_up, rows, tables_holding, work


def topic(number):
    return {"message_thread_id": number, "is_topic_message": True}


def said(call):
    return [message["content"].splitlines()[-1] for message in call.dialog]


def threads_sent(bot):
    return [params.get("message_thread_id") for params in bot.account.sent]


def test_topics_share_memory_and_zone_but_not_the_dialog(keeper, model):
    keeper.ask("/timezone Tokyo", **topic(10))
    keeper.ask("Name=Rex", **topic(10))
    keeper.ask("hello", **topic(11))
    call = model.seen("reply")[-1]
    assert (said(call), "Name: Rex" in call.system, "Tokyo" in call.system) == (["hello"], True, True)
    keeper.ask("again", **topic(10))
    assert said(model.seen("reply")[-1]) == ["Name=Rex", "re: Name=Rex", "again"]
    assert (len(keeper.chats()), threads_sent(keeper)) == (1, [10, 10, 11, 10])


def test_messages_that_wait_in_two_topics_get_an_answer_in_each(bot):
    bot.write("one", **topic(10))
    bot.write("two", **topic(11))
    bot.write("three")
    work()
    assert [(one["text"], one.get("message_thread_id")) for one in bot.account.sent] == [
        *(("re: one", 10), ("re: two", 11), ("re: three", None))
    ]


def test_new_restarts_only_its_topic(bot, model):
    for text, number in (("one", 10), ("two", 11), ("/new", 11), ("three", 11), ("four", 10)):
        bot.ask(text, **topic(number))
    assert [said(call) for call in model.seen("reply")[-2:]] == [["three"], ["one", "re: one", "four"]]


def test_another_topics_words_are_recalled_once(bot, model):
    bot.ask("my locker is blue", **topic(10))
    bot.ask("the locker code is 4711", **topic(11))
    bot.ask("what is the locker code?", **topic(10))
    call = model.seen("reply")[-1]
    assert ("4711" in call.system, "blue" in call.system) == (True, False)


def test_memory_reads_an_answer_with_its_own_topics_question(keeper, model):
    keeper.ask("about the walks", **topic(10))
    keeper.ask("about the food", **topic(11))
    keeper.ask("twice", **topic(10))
    text = model.seen("memory")[-1].text
    assert ("about the walks" in text, "about the food" in text) == (True, False)


def test_each_topic_has_its_summary_and_forgetting_reaches_all(bot, model, monkeypatch):
    monkeypatch.setattr(summaries, "DUE_AT_MESSAGES", 4)
    model.always(
        "summary", lambda call: {"known": ["Bublik", "cats" if "cats" in call.text else "dogs"], "discussing": []}
    )
    for text, number in (("dogs", 10), ("cats", 11)) * 3:
        bot.ask(text, **topic(number))
    assert ["dogs" in call.text for call in model.seen("reply")[-2:]] == [True, False]
    assert {one["thread"] for one in bot.in_chat("GET", "summaries/")["results"]} == {"10", "11"}
    bot.ask("/forget Bublik", **topic(10))
    assert "memory_summary" not in tables_holding("Bublik")


def test_reminder_returns_to_its_topic_and_the_rest_follows_the_person(helper, model, clock):
    model.next("reply", use("set_reminder", text="Tablet", minutes=30))
    helper.ask("remind me", **topic(10))
    helper.ask("hello", **topic(11))
    helper.schedule("News", chat=None, repeat="interval", minutes=60)
    helper.account.sent.clear()
    for _ in range(2):
        clock.forward(minutes=40)
        helper.due()
    helper.in_chat("PATCH", body={"paused": True})
    helper.in_chat("POST", "messages/", {"text": "It is me"})
    work()
    assert threads_sent(helper) == [10, 11, 11]


def test_reply_for_a_deleted_topic_is_sent_outside_the_topics(bot):
    bot.account.script["sendMessage"].append(Refuse(400, "Bad Request: message thread not found"))
    assert (bot.ask("hi", **topic(10)), threads_sent(bot)) == ("re: hi", [None])


def test_pressed_answer_stays_in_its_topic(bot, model):
    bot.change(answer_buttons=True)
    model.next("reply", "Tea?\n[buttons: Yes | No]")
    bot.ask("hi", **topic(10))
    bot.ask("elsewhere", **topic(11))
    bot.press("Yes")
    assert (said(model.seen("reply")[-1])[0], threads_sent(bot)) == ("hi", [10, 11, 10, 10])


@pytest.fixture
def old(keeper):
    """Users 1, 2 and 3 stand for one person's topics 10, 20 and 30, which `upgrade` makes of them."""

    def upgrade():
        person = rows(Person).get(external_id="1")
        rows(Message).exclude(person=None).update(person=person)
        rows(Trait).update(person=person)
        rows(Person).exclude(id=person.id).delete()
        for chat in rows(Chat).filter(external_id__in=["1", "2", "3"]):
            rows(Chat).filter(id=chat.id).update(external_id="1", topic=f"{chat.external_id}0")
        call_command("migrate", "assistant", "0002", verbosity=0)
        call_command("migrate", verbosity=0)

    keeper.upgrade = upgrade
    return keeper


def test_stored_topics_are_joined_without_losing_an_entry(old, model, owner, clock):
    old.change(
        memory_prompt="Name: <name>\nFood: <food>\nSteps: <number>\nWeight: <kg>", daily_fields=["Steps", "Weight"]
    )
    written = [("Name=Rex", 1), ("Food=fish", 2), ("Steps=3000", 1), ("Steps=2000", 2), ("Weight=12", 1)]
    written += [("Name=Max", 2), ("Weight=13", 2), ("/timezone UTC", 2), ("Food=fish", 3)]
    clock.set("2037-03-23T09:00")
    for text, chat in written:
        clock.forward(minutes=1)
        old.ask(text, chat=chat, date=int(clock().timestamp()))
    catch_up()
    reply = next(one for one in old.messages(2) if one["text"] == "re: Name=Max")
    explained, vectors = (
        owner.call("GET", f"messages/{reply['id']}/trace/"),
        rows(IndexedMessage).exclude(vector=None).count(),
    )
    old.upgrade()
    model.calls.clear()
    work()

    (chat,) = old.chats()
    values = {entry["label"]: entry["value"] for entry in old.memory()["entries"]}
    assert values == {
        "Name": "Max",
        "Name (topic 10)": "Rex",
        "Food": "fish",
        "Steps": "5000",
        "Weight": "13 (earlier: 12)",
    }
    assert old.sources()["Name (topic 10)"] == ["Name=Rex"]
    assert sorted(old.sources()["Steps"]) == ["Steps=2000", "Steps=3000"]
    assert (chat["topic"], chat["time_zone"], model.calls) == ("", "UTC", [])
    assert [one["text"] for one in old.messages()][:4] == ["Name=Rex", "re: Name=Rex", "Food=fish", "re: Food=fish"]
    assert (old.search("max", role="user")[0], rows(IndexedMessage).exclude(vector=None).count()) == (
        "Name=Max",
        vectors,
    )
    after = owner.call("GET", f"messages/{reply['id']}/trace/")
    assert (after["memory"], len(after["messages"])) == (explained["memory"], len(explained["messages"]))
    assert [cell["value"] for cell in old.get("table/")["results"][0]["cells"]][:3] == ["Max", "fish", "5000"]

    old.ask("Food=meat", date=int(clock().timestamp()), **topic(30))
    assert said(model.seen("reply")[-1]) == ["Food=fish", "re: Food=fish", "Food=meat"]
    assert old.entry("Food")["value"] == "meat"
    old.ask("/forget all", **topic(10))
    assert tables_holding("Rex") == tables_holding("Max") == []


def test_what_was_unanswered_or_unremembered_in_a_stored_topic_is_done_once(old, model):
    old.ask("Name=Rex", chat=1)
    old.write("Food=fish", chat=1)
    work("turn")
    old.write("still waiting", chat=2)
    rows(Chat).filter(external_id="2").update(paused=True)
    old.write("Name=Max", chat=3)
    work("turn")
    rows(Chat).update(paused=False)
    old.write("and this", chat=2)
    old.upgrade()
    model.calls.clear()
    old.account.sent.clear()
    work()
    assert (threads_sent(old), said(model.seen("reply")[0])) == ([20], ["and this"])
    read = [line.rpartition(": ")[2] for call in model.seen("memory") for line in call.numbered.values()]
    assert sorted(read) == ["Food=fish", "Name=Max", "and this", "still waiting"]


def test_a_stored_topic_keeps_its_summary_reminder_and_new_dialog(old, model, clock, monkeypatch):
    monkeypatch.setattr(summaries, "DUE_AT_MESSAGES", 4)
    old.change(tools=["reminders"])
    model.always("summary", {"known": ["Bublik is a pug"], "discussing": []})
    for text, chat in (("one", 1), ("two", 2), ("/new", 1), ("three", 2)):
        old.ask(text, chat=chat)
    model.next("reply", use("set_reminder", text="Tablet", minutes=30))
    old.ask("remind me", chat=3)
    old.upgrade()
    old.ask("four", **topic(10))
    old.ask("five", **topic(20))
    first, second = model.seen("reply")[-2:]
    assert (said(first), "Bublik" in first.text, "Bublik" in second.text) == (["four"], False, True)
    clock.forward(hours=1)
    assert (len(old.due()), threads_sent(old)[-1]) == (1, 30)
