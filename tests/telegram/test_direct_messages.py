"""A channel's direct messages: one chat at Telegram, and one for each subscriber here."""

import re

import pytest
from django.core.management import call_command

from apps.chats.models import Chat
from tests.fakes.cards import reads_marks
from tests.fakes.telegram import DIRECT, Refuse, chat_with_id
from tests.support import export_of, reads_pairs, rows, tables_holding, tick, work
from tests.waiting import eventually

ANN, BOB = {"chat": DIRECT, "user": 5}, {"chat": DIRECT, "user": 6}
OTHER_CHANNEL = DIRECT - 1


@pytest.fixture
def bot(bot, model):
    """It remembers "Name=Rex" as a field, and "I:City=Omsk" as a lasting fact about the sender."""

    def reads(call):
        traits = ((number, re.search(r"I:(\w+)=(\w+)$", line)) for number, line in call.numbered.items())
        return reads_pairs(call) | {"profile": [{"label": m[1], "value": m[2], "source": n} for n, m in traits if m]}

    model.always("memory", reads)
    return bot


def sent(bot):
    return [(one["chat_id"], one.get("direct_messages_topic_id"), one["text"]) for one in bot.account.sent]


def last_prompt(model):
    return model.seen("reply")[-1].text


def admin_writes(bot, text, to=5, **fields):
    assert bot.deliver(bot.account.admins_update(text, to=to, **fields)) == 200


def test_each_subscriber_has_a_history_and_a_memory_of_their_own(bot, owner, model):
    bot.ask("Name=Rex", **ANN)
    bot.ask("Name=Tom", **BOB)
    assert "Rex" not in last_prompt(model)
    assert sent(bot) == [(DIRECT, 5, "re: Name=Rex"), (DIRECT, 6, "re: Name=Tom")]
    assert [bot.entry("Name", chat=user)["value"] for user in (5, 6)] == ["Rex", "Tom"]
    chat = bot.chat(5)
    assert (chat["title"], chat["is_group"], chat["direct_messages_id"]) == ("Person5", False, str(DIRECT))
    assert "direct messages" in owner.browser().get(f"/chats/{chat['id']}/").text
    assert bot.account.called("sendChatAction") == bot.problems() == []


def test_they_are_apart_from_the_same_persons_private_chat_and_from_another_channel(bot, model):
    places = {"Omsk": {"chat": 5}, "Kazan": ANN, "Perm": {"chat": OTHER_CHANNEL, "user": 5}}
    for city, place in places.items():
        bot.ask(f"I:City={city}", **place)
    for city, place in places.items():
        said = bot.ask("/memory", **place) + bot.ask("hi", **place) + last_prompt(model)
        assert set(re.findall("Omsk|Kazan|Perm", said)) == {city}
    bot.ask("/forget all", **ANN)
    assert [bool(tables_holding(city)) for city in places] == [True, False, True]


def test_notices_schedules_and_a_members_messages_name_the_topic(bot, clock):
    clock.set("2030-01-01T08:00")
    bot.ask("/help", **ANN)
    bot.ask("/help", **BOB)
    bot.schedule("To Ann", chat=5, repeat="daily", time="09:00")
    bot.schedule("To all", chat=None, repeat="daily", time="09:00")
    clock.forward(minutes=61)
    tick()
    bot.in_chat("PATCH", body={"paused": True}, chat=6)
    bot.in_chat("POST", "messages/", {"text": "A person here"}, chat=6)
    work()
    assert sorted(sent(bot)[2:]) == [
        (DIRECT, 5, "To Ann"),
        (DIRECT, 5, "To all"),
        (DIRECT, 6, "A person here"),
        (DIRECT, 6, "To all"),
    ]


def test_reply_that_is_sent_again_without_its_formatting_keeps_the_topic(bot, model):
    model.next("reply", "**bold**")
    bot.account.script["sendMessage"].append(Refuse(400))
    bot.ask("hi", **ANN)
    assert sent(bot) == [(DIRECT, 5, "bold")]


def test_access_is_each_subscribers_own(owner):
    bot = owner.bot(access="listed", allowed_user_ids=[5])
    bot.ask("hi", **ANN)
    bot.ask("let me in", **BOB)
    chat, topic, text = eventually(lambda: sent(bot)[1:])[0]
    assert (sent(bot)[0], chat, topic, "Telegram id: 6" in text) == ((DIRECT, 5, "re: hi"), DIRECT, 6, True)
    assert tables_holding("let me in") == []


def test_channels_admin_is_heard_as_an_operator_and_runs_no_command(bot, owner, model):
    bot.ask("Name=Rex", **ANN)
    for text in ("We ship on Friday", "/forget all"):
        admin_writes(bot, text)
    admin_writes(bot, "To somebody who never wrote", to=6)
    work()
    assert (len(sent(bot)), len(bot.chats()), bot.entry("Name", chat=5)["value"]) == (1, 1, "Rex")
    bot.ask("thanks", **ANN)
    assert [one["role"] for one in model.seen("reply")[-1].dialog if "Friday" in one["content"]] == ["assistant"]
    assert "An admin of the channel" in owner.browser().get(f"/chats/{bot.chat(5)['id']}/").text


def test_admin_who_writes_under_their_own_name_is_not_the_subscriber_either(bot):
    bot.ask("hi", **ANN)
    assert bot.ask("Mine", **ANN, **{"from": {"id": 9, "first_name": "Admin"}}) == ""
    assert [(one["role"], one["user_id"]) for one in bot.messages(5)[2:]] == [("assistant", None)]


def test_message_that_an_admin_overtakes_is_still_answered_remembered_and_forgotten(bot, model):
    model.next("reply", "What a fine name")
    bot.write("Name=Rex", **ANN)
    admin_writes(bot, "One moment")
    work("memory")
    work()
    assert (sent(bot), bot.entry("Name", chat=5)["value"]) == ([(DIRECT, 5, "What a fine name")], "Rex")
    bot.ask("/forget Rex", **ANN)
    bot.ask("hi", **ANN)
    assert "fine name" not in last_prompt(model)


def test_admin_answers_what_waits_in_a_chat_that_is_taken_over(bot):
    bot.ask("hi", **ANN)
    bot.in_chat("PATCH", body={"paused": True}, chat=5)
    bot.ask("anybody?", **ANN)
    admin_writes(bot, "Yes")
    bot.in_chat("PATCH", body={"paused": False}, chat=5)
    work()
    assert len(sent(bot)) == 1


def test_admins_photo_is_not_stored_as_the_subscribers_when_they_reply_to_it(bot):
    photo = bot.account.admins_update(to=5, photo=[bot.account.attach(b"jpeg")], caption="Our shop")["message"]
    bot.ask("nice", reply_to_message=photo, **ANN)
    assert [one["text"] for one in bot.messages(5) if one["role"] == "user"] == ["nice"]


def test_message_without_a_topic_is_nobodys(bot):
    assert (bot.ask(bot.mention, **ANN, direct_messages_topic=None), bot.chats()) == ("", [])


def test_bots_admin_is_not_shown_what_the_channels_admins_must_not_read(bot, model):
    model.always("cards", reads_marks)
    bot.rule("Discount", "Give ten percent.")
    bot.make_admin(5)
    assert ["Discount" in bot.ask("/rules", **place) for place in ({"chat": 5}, ANN)] == [True, False]
    bot.upload("result.json", export_of(["Oleg > keeps bees"]), "imports", cards=True)
    for place, is_shown in (({"chat": 5}, True), (ANN, False)):
        bot.ask("What about Oleg?", **place)
        assert ("keeps bees" in last_prompt(model)) == is_shown


def test_button_works_for_the_subscriber_alone(bot):
    bot.ask("hi", **ANN)
    bot.schedule("Ping", chat=5, repeat="daily", time="09:00")
    bot.ask("/reminders", **ANN)
    by_an_admin = bot.account.press("", **ANN)
    by_an_admin["callback_query"]["from"] = {"id": 9}
    bot.deliver(by_an_admin)
    work()
    assert (len(sent(bot)), len(bot.messages(5))) == (2, 4)
    assert bot.press("", **ANN)
    assert sent(bot)[-1][:2] == (DIRECT, 5)


def test_edit_changes_that_subscribers_message_in_that_channel(bot):
    updates = [bot.write("old", chat=chat, user=5, message_id=7, date=1000) for chat in (DIRECT, OTHER_CHANNEL)]
    for update, text in zip(updates, ("first", "second"), strict=True):
        bot.deliver(bot.account.edit(update, text))
    first_texts = [bot.owner.call("GET", f"chats/{one['id']}/messages/")["results"][0]["text"] for one in bot.chats()]
    assert first_texts == ["first", "second"]


def test_only_the_subscribers_reaction_counts(bot):
    bot.ask("hi", **ANN)
    for user in (5, 9):
        reacted = {"chat": chat_with_id(DIRECT), "user": {"id": user}, "new_reaction": [{"emoji": "👍"}]}
        reacted["message_id"] = int(bot.messages(5)[-1]["external_id"])
        bot.deliver({"update_id": user, "message_reaction": reacted})
    assert sum(day["likes"] for day in bot.listed("activity")) == 1


def test_blocking_the_bot_and_removing_it_from_the_channel_are_apart(bot):
    bot.ask("hi", chat=5)
    bot.ask("hi", **ANN)
    steps = [(5, "kicked", [True, False]), (DIRECT, "left", [True, True]), (5, "member", [False, True])]
    for number, (chat, status, blocked) in enumerate(steps):
        change = {"chat": chat_with_id(chat), "new_chat_member": {"status": status}}
        bot.deliver({"update_id": number, "my_chat_member": change})
        assert [one["blocked"] for one in bot.chats()] == blocked


def test_forgetting_erasure_and_export_reach_one_subscriber(bot, owner):
    for user, text in ((5, "Name=Rex"), (6, "Name=Rex"), (7, "Name=Bim"), (8, "Name=Tom")):
        bot.ask(text, chat=DIRECT, user=user)
    bot.ask("/forget Rex", **ANN)
    bot.ask("/forget all", chat=DIRECT, user=7)
    assert (bot.memory(5)["entries"], bot.entry("Name", chat=6)["value"], tables_holding("Bim")) == ([], "Rex", [])
    person = f"people/{bot.person(8, chat=8)['id']}/"
    assert set(re.findall("Rex|Tom", str(owner.call("GET", f"{person}export/")))) == {"Tom"}
    owner.call("DELETE", person)
    assert (tables_holding("Name=Tom"), bot.entry("Name", chat=6)["value"]) == ([], "Rex")


def stored_by_an_earlier_release():
    """It took the direct messages for a group, such as the one that these tests have written in."""
    rows(Chat).filter(external_id="-100").update(external_id=str(DIRECT))
    call_command("migrate", "chats", "0010", verbosity=0)
    call_command("migrate", verbosity=0)


def test_chat_in_which_an_earlier_release_mixed_all_subscribers_is_kept_and_reaches_nobody(bot, model, clock):
    clock.set("2030-01-01T08:00")
    for user, text in ((5, "I:City=Omsk"), (6, "I:City=Kazan")):
        bot.ask(f"{bot.mention} {text}", chat=-100, user=user)
    bot.ask(bot.mention, chat=-200, user=7)
    bot.schedule("To all", chat=None, repeat="daily", time="09:00")
    bot.write(f"{bot.mention} still waiting", chat=-100, user=5)
    bot.write("/memory", chat=-100, user=5)
    before, calls = (bot.messages(-100), bot.memory(-100)), len(model.seen("reply"))
    stored_by_an_earlier_release()

    clock.forward(minutes=61)
    assert bot.due() == [(-200, "To all")]
    said = [bot.ask(text, **place) for text in ("hi", "/memory") for place in (ANN, BOB, {"chat": 5})]
    prompts = [call.text for call in model.seen("reply")[calls:]]
    assert (len(prompts), re.findall("Omsk|Kazan|waiting", "".join(said + prompts))) == (3, [])
    assert ((bot.messages(DIRECT), bot.memory(DIRECT)), bot.problems()) == (before, [])
