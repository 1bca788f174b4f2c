"""What a visitor said before linking becomes part of their Telegram chat."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.assistant.explanation import explain_reply
from apps.attention.models import Item
from apps.cards.models import Mention
from apps.chats.models import Chat, Message, Person
from apps.memory.models import Entry, Source
from apps.notebook.models import Note
from apps.privacy.models import Tombstone
from tests.cards.reading import run, said_on
from tests.fakes.cards import reads_marks
from tests.fakes.provider import use
from tests.privacy.test_retention import pass_time
from tests.support import at_once, catch_up, days_ago, meanwhile, reads_pairs, rows, tables_holding, work
from tests.webchat.linking_support import Browser


def ago(days):
    return timezone.now() - timedelta(days=days)


def memory():
    return {entry.field.label if entry.field else entry.label: entry.value for entry in rows(Entry).all()}


def test_one_person_has_the_newer_of_each_fact_with_its_source_at_no_cost(keeper, model):
    browser = Browser(keeper)
    browser.ask("Name=Old", ago(5))
    browser.ask("Food=fish", ago(1))
    browser.ask("Fears=cats", ago(1))
    keeper.ask("Name=Rex", date=days_ago(3))
    keeper.ask("Food=meat", date=days_ago(3))
    calls = len(model.seen("memory"))
    browser.link()
    earlier = {"Name (earlier)": "Old", "Food (earlier)": "meat"}
    assert memory() == {"Name": "Rex", "Food": "fish", "Fears": "cats", **earlier}
    assert all(one.message.text.endswith(one.entry.value) for one in rows(Source).all())
    assert (len(model.seen("memory")), browser.transcript()[:2]) == (calls, ["Name=Old", "re: Name=Old"])
    assert [rows(one).count() for one in (Chat, Person, Tombstone)] == [1, 1, 0]
    keeper.ask("/forget cats")
    assert "Fears" not in memory()


def test_rebuild_keeps_the_newer_fact_and_a_members_edit(keeper):
    browser = Browser(keeper)
    browser.ask("Name=Old", timezone.now() - timedelta(minutes=1))
    browser.ask("Food=fish")
    keeper.owner.call("PUT", f"chats/{keeper.chat('guest:a')['id']}/memory/", {"text": "Name: Old\nFood: carp"})
    keeper.ask("Name=Rex")
    browser.link()
    keeper.owner.call("POST", f"bots/{keeper.id}/rebuild/", {})
    work()
    assert (memory()["Name"], memory()["Food"]) == ("Rex", "carp")


@pytest.mark.parametrize("unread", ["web", "telegram"])
def test_what_memory_had_yet_to_read_is_read_by_its_time(keeper, unread):
    browser = Browser(keeper)
    sides = {
        "web": lambda: [browser.write(text, ago(2)) for text in ("Name=Old", "Food=fish")],
        "telegram": lambda: [keeper.write(text) for text in ("Name=Rex", "Fears=cats")],
    }
    write_later = sides.pop(unread)
    sides.popitem()[1]()
    work()
    write_later()
    work("turn")
    browser.link()
    assert memory() == {"Name": "Rex", "Food": "fish", "Fears": "cats"}


def test_sums_of_one_day_add_up(owner, model):
    model.always("memory", reads_pairs)
    bot = owner.bot(memory_prompt="Daily:\n---\nSteps: <total steps today>")
    browser = Browser(bot)
    browser.ask("Steps=300")
    bot.ask("Steps=500")
    browser.link()
    assert memory() == {"Steps": "800"}


def test_earlier_words_are_found_and_earlier_replies_explained(bot, model):
    browser = Browser(bot)
    browser.ask("the locker code is 4711")
    bot.ask("hello")
    catch_up()
    browser.link()
    bot.ask("what is the locker code?")
    assert "4711" in model.seen("reply")[-1].system
    with bot.owner.scope():
        reply = Message.objects.get(text="re: the locker code is 4711")
        assert [one.text for one in explain_reply(reply).messages] == ["the locker code is 4711"]


def test_notes_zone_call_and_takeover_come_along(helper, model):
    helper.change(handoff=True)
    browser = Browser(helper)
    model.next("reply", use("save_note", title="Shopping", text="Milk"))
    for text in ("note this", "/timezone Tokyo", "/human"):
        browser.ask(text)
    helper.owner.call("PATCH", f"chats/{helper.chat('guest:a')['id']}/", {"paused": True})
    browser.ask("anybody there?")
    browser.link()
    chat = rows(Chat).get()
    assert (rows(Note).get().chat, rows(Item).get(done_at=None).chat) == (chat, chat)
    assert (chat.time_zone, chat.paused, browser.transcript()[-1]) == ("Asia/Tokyo", True, "anybody there?")
    helper.in_chat("PATCH", body={"paused": False})
    work()
    assert browser.transcript()[-1] == "re: anybody there?"


def test_cards_come_along_and_nothing_is_read_twice_or_left_out(bot, model):
    model.always("cards", reads_marks)
    bot.change(tools=["cards"])
    browser = Browser(bot)
    browser.ask("Ivan Petrov > sings")
    run(bot)
    bot.ask("Oleg Orlov > dances")
    browser.link()
    run(bot)
    assert [[len(one) for one in said_on(bot, name).values()] for name in ("Ivan Petrov", "Oleg Orlov")] == [[1], [1]]
    assert {one.chat for one in rows(Mention).all()} == {rows(Chat).get()}
    bot.ask("/forget all")
    assert tables_holding("Petrov") == []


def test_moved_messages_expire_by_their_own_time(bot):
    bot.change(keep_messages_days=30)
    browser = Browser(bot)
    bot.ask("hello")
    pass_time(0)
    browser.ask("Zanzibar", ago(31))
    browser.link()
    pass_time(0)
    assert browser.transcript()[0] == ""


@pytest.mark.parametrize("running", ["web", "telegram"])
def test_turns_that_run_or_wait_during_the_link_are_each_answered_once(keeper, model, running):
    browser = Browser(keeper)
    browser.ask("hello")
    code = browser.code()
    writes = [lambda: browser.write("Name=Rex"), lambda: keeper.write("Food=fish")]
    for write in writes if running == "web" else reversed(writes):
        write()
    model.next("reply", meanwhile(lambda: browser.finish(code), "too late"))
    work()
    assert browser.transcript() == ["hello", "re: hello", "Name=Rex", "re: Name=Rex"]
    assert [text for text in keeper.account.texts() if "re: " in text] == ["re: Food=fish"]
    assert (memory(), tables_holding("too late")) == ({"Name": "Rex", "Food": "fish"}, [])


def test_messages_sent_during_the_link_all_end_up_in_one_chat(bot):
    browser = Browser(bot)
    browser.ask("hello")
    code = browser.code()
    at_once(lambda number: browser.write(f"n{number}") if number else browser.finish(code), range(6))
    assert ({f"n{number}" for number in range(1, 6)} <= {*browser.transcript()}, rows(Chat).count()) == (True, 1)


@pytest.mark.parametrize("in_telegram", [{}, {"Food": "meat"}])
def test_rebuild_does_not_bring_back_what_a_member_deleted_before_the_link(keeper, in_telegram):
    browser = Browser(keeper)
    for text in ("hello", *(f"{label}={value}" for label, value in in_telegram.items())):
        keeper.ask(text, date=days_ago(3))
    for text in ("Name=Old", "Food=fish", "Fears=cats"):
        browser.ask(text)
    keeper.owner.call("PUT", f"chats/{keeper.chat('guest:a')['id']}/memory/", {"text": ""})
    browser.ask("Name=Rex")
    browser.link()
    assert memory() == {"Name": "Rex", **in_telegram}
    keeper.owner.call("POST", f"bots/{keeper.id}/rebuild/", {})
    work()
    assert memory() == {"Name": "Rex", **in_telegram}
