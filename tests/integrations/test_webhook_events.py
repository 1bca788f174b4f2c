"""What a receiver is told, and what it never is."""

import pytest

from apps.chats.models import Chat
from apps.core.models import Job
from apps.integrations.models.webhooks import Delivery
from tests.integrations.hooks import Hook, send_due
from tests.privacy.test_retention import pass_time
from tests.support import export_of, rows, tables_holding, work


@pytest.fixture
def hook(keeper, owner, website):
    return Hook(owner, website)


def test_a_first_message_is_told_signed_and_in_order(keeper, hook):
    reply = keeper.ask("Name=Бублик")
    bodies = [hook.verified(one) for one in hook.heard]
    assert hook.types() == ["person.created", "message.received", "message.sent", "memory.updated"]
    assert [one["timestamp"] for one in bodies] == sorted({one["timestamp"] for one in bodies})
    assert {(one["data"]["person"]["id"], one["data"]["person"]["telegram_id"]) for one in bodies} == {
        (keeper.person()["id"], "1")
    }
    assert [one["data"]["message"]["text"] for one in bodies[1:3]] == ["Name=Бублик", reply]
    [change] = bodies[3]["data"]["changes"]
    assert (change["label"], change["value"], change["is_current"]) == ("Name", "Бублик", True)
    keeper.ask("again")
    assert hook.types().count("person.created") == 1


def test_a_webhook_hears_only_its_events_its_bot_and_its_workspace(keeper, owner, stranger, website):
    hook = Hook(owner, website, "message.received", bot_id=keeper.id)
    for bot in (owner.bot(), stranger.bot(), keeper):
        bot.ask(f"to {bot.id}")
    assert (hook.types(), hook.texts()) == (["message.received"], [f"to {keeper.id}"])


def test_an_apps_own_id_comes_with_its_user(keeper, hook):
    keeper.talk("Name=Rex", user_id="client-7", metadata={"order": 5})
    assert {one.json["data"]["person"]["site_id"] for one in hook.heard} == {"client-7"}
    assert hook.data("message.received")[0]["message"]["metadata"] == {"order": 5}


def test_alerts_hand_offs_and_a_members_answers_and_edits_are_told(keeper, owner, hook):
    field = keeper.get("")["memory_fields"][0]["id"]
    owner.call("POST", f"bots/{keeper.id}/alerts/", {"title": "Named", "field": field, "test": "filled"})
    keeper.ask("Name=Rex")
    keeper.ask("/human")
    keeper.in_chat("PATCH", "", {"paused": True})
    keeper.in_chat("POST", "messages/", {"text": "Here I am"})
    keeper.put_memory("Name: Bim")
    work()
    [alert], [call] = hook.data("alert.fired"), hook.data("handoff.requested")
    assert (alert["alert"]["title"], alert["item"]["words"]) == ("Named", "Name=Rex")
    assert call["person"]["telegram_id"] == hook.data("message.sent")[-1]["person"]["telegram_id"] == "1"
    assert [one["message"]["author"] for one in hook.data("message.sent")] == ["bot", "member"]
    assert [one["author"] for one in hook.data("memory.updated")] == ["model", "member"]


def test_a_late_event_says_that_its_value_is_no_longer_current(keeper, hook):
    hook.switch(False)
    keeper.ask("Name=Rex")
    keeper.ask("Name=Bim")
    hook.switch(True)
    changes = [one["changes"][0] for one in hook.data("memory.updated")]
    assert [(one["value"], one["is_current"]) for one in changes] == [("Rex", False), ("Bim", True)]


def test_a_voice_message_is_told_with_its_words(keeper, hook, clock):
    keeper.write(voice=keeper.account.attach(b"OggS", duration=2, mime_type="audio/ogg"))
    work("webhooks.send")
    assert hook.texts() == []
    work()
    clock.forward(seconds=2)
    send_due()
    assert hook.texts() == [keeper.messages()[0]["text"]] != [""]


def test_the_playground_imports_rebuilds_and_broadcasts_tell_nothing(keeper, owner, website, clock):
    keeper.ask("Name=Rex")
    keeper.put_memory("Name: Bim")
    hook = Hook(owner, website)
    owner.browser().post(f"/bots/{keeper.id}/", {"text": "Name=Test"})
    work()
    assert rows(Chat).filter(channel="playground").exists()
    owner.browser().post(f"/bots/{keeper.id}/start-over/")
    imported = keeper.upload("result.json", export_of(["Name=Old", "Hello"]), "imports")
    owner.call("DELETE", f"imports/{imported['id']}/")
    owner.call("POST", f"bots/{keeper.id}/rebuild/")
    work()
    keeper.schedule("To all", chat=None, repeat="daily", time="12:00")
    keeper.schedule("To one", repeat="daily", time="13:00")
    keeper.due()
    for _ in range(48):
        clock.forward(minutes=30)
        keeper.due()
    assert any("To all" in text for text in keeper.account.texts(1))
    assert [one.json["data"]["message"]["text"] for one in hook.heard] == ["To one"]


def test_an_event_outlives_a_lost_job(keeper, hook):
    keeper.write("hi")
    Job.objects.filter(kind="webhooks.send").delete()
    send_due()
    assert hook.texts() == ["hi"]


def test_what_is_forgotten_while_it_waits_is_never_sent(keeper, hook):
    hook.switch(False)
    keeper.ask("Name=Zanzibar")
    keeper.ask("/forget Zanzibar")
    hook.switch(True)
    assert not any(b"Zanzibar" in one.body for one in hook.heard)
    assert [(one["label"], one["value"]) for one in hook.data("memory.updated")[-1]["changes"]] == [("Name", None)]
    assert "dropped" in hook.states()


@pytest.mark.parametrize("way", ["command", "chat", "person"])
def test_an_erasure_is_told_once_and_nothing_erased_is_replayed(keeper, owner, hook, way):
    keeper.ask("Name=Zanzibar", chat=7654321)
    person, earlier = keeper.person(7654321, 7654321)["id"], hook.log()
    hook.website.heard.clear()
    if way == "command":
        keeper.ask("/forget all", chat=7654321)
    else:
        owner.call("DELETE", f"people/{person}/" if way == "person" else f"chats/{keeper.chat(7654321)['id']}/")
    work()
    for one in earlier:
        hook.call("POST", f"deliveries/{one['id']}/replay/")
    work()
    assert hook.types() == ["person.erased"]
    [told] = hook.data("person.erased")
    assert told["person"] == {"id": person, "channel": "telegram", "telegram_id": "7654321", "site_id": None}
    assert told["everywhere"]
    assert "integrations_delivery" not in tables_holding("7654321") + tables_holding("Zanzibar")


def test_expired_text_is_not_sent_and_retention_erases_nobody_at_the_receiver(keeper, hook):
    keeper.change(keep_messages_days=7)
    hook.switch(False)
    keeper.ask("Zanzibar")
    pass_time(10)
    hook.switch(True)
    keeper.change(keep_idle_chats_days=7)
    pass_time(10)
    assert (keeper.chats(), hook.types()) == ([], ["person.created"])


def test_on_free_only_erasures_are_told(keeper, owner, hook):
    owner.set_plan("free")
    keeper.ask("hi")
    keeper.in_chat("DELETE")
    work()
    assert hook.types() == ["person.erased"]


def test_a_deleted_bot_takes_its_own_webhook_and_its_waiting_events(keeper, owner, hook, website):
    own = Hook(owner, website, path="/own", bot_id=keeper.id)
    hook.switch(False)
    keeper.ask("hi")
    owner.call("DELETE", f"bots/{keeper.id}/")
    hook.switch(True)
    assert [one["id"] for one in owner.call("GET", "webhooks/")["results"]] == [hook.id]
    assert (hook.heard, rows(Delivery).filter(webhook=own.id).count()) == ([], 0)
