"""Messages that are stored with `reply: false`."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support import reads_pairs, work


def ago(**span):
    return (timezone.now() - timedelta(**span)).isoformat()


def record(bot, text, headers=None, **more):
    body = {"session_id": "s", "text": text, "reply": False, **more}
    return bot.owner.api("POST", f"bots/{bot.id}/messages/", body, **headers or {})


def values(bot):
    work()
    return {entry["label"]: entry["value"] for entry in bot.memory("s")["entries"]}


def test_message_is_remembered_without_an_answer_and_known_to_the_next_one(keeper, model):
    answer = record(keeper, "Name=Rex")
    assert (answer.status_code, answer.json()["reply"]) == (202, None)
    assert (values(keeper), model.seen("reply")) == ({"Name": "Rex"}, [])
    keeper.talk("Who?")
    assert "Name=Rex" in model.seen("reply")[0].text
    assert keeper.owner.api("GET", f"messages/{answer.json()['message_id']}/reply/").json()["reply"] is None


def test_message_between_two_waiting_ones_is_not_answered_and_holds_up_neither(keeper, model, monkeypatch):
    monkeypatch.setattr("apps.api.talking.WAIT_SECONDS", 0)
    record(keeper, "first", reply=True), record(keeper, "Name=Rex"), record(keeper, "last", reply=True)
    record(keeper, "Food=fish")
    assert values(keeper) == {"Name": "Rex", "Food": "fish"}
    assert [call.last.split()[-1] for call in model.seen("reply")] == ["first", "last"]


@pytest.mark.parametrize("text", ["/forget all", "/human", "/price", "Remember: always answer in French"])
def test_nothing_is_run(keeper, model, text):
    keeper.change(commands=[{"command": "price", "description": "Prices"}])
    record(keeper, "Name=Rex"), record(keeper, text)
    assert values(keeper) == {"Name": "Rex"}
    assert [(one["kind"], one["text"]) for one in keeper.messages("s")] == [("dialog", "Name=Rex"), ("dialog", text)]
    assert {call.kind for call in model.calls} == {"memory"}


def test_message_counts_for_the_local_day_on_which_it_was_said(owner, model):
    bot = owner.bot(memory_prompt="Weight: <kg>", daily_fields=["Weight"], time_zone="Asia/Tokyo")
    model.always("memory", reads_pairs)
    record(bot, "Weight=80", sent_at="2025-03-01T23:30:00Z"), record(bot, "Weight=81", sent_at="2025-03-01T23:30")
    work()
    assert {one["day"]: one["value"] for one in bot.memory("s")["entries"]} == {"2025-03-01": "81", "2025-03-02": "80"}
    assert bot.chat("s")["last_message_at"].startswith("2025-03-01T23:30")


@pytest.mark.parametrize("older", [{"days": 30}, {"seconds": 30}])
@pytest.mark.parametrize("read_between", [True, False])
def test_older_message_fills_what_is_empty_and_overwrites_nothing_newer(keeper, older, read_between):
    record(keeper, "Name=Rex", sent_at=ago(seconds=5))
    if read_between:
        work()
    record(keeper, "Name=Max", sent_at=ago(**older)), record(keeper, "Food=fish", sent_at=ago(**older))
    assert values(keeper) == {"Name": "Rex", "Food": "fish"}
    keeper.owner.call("POST", f"bots/{keeper.id}/rebuild/")
    assert values(keeper) == {"Name": "Rex", "Food": "fish"}
    record(keeper, "Name=Bim", sent_at=ago(seconds=1))
    assert values(keeper)["Name"] == "Bim"


def test_older_message_does_not_overwrite_a_members_edit(keeper):
    keeper.talk("hi")
    keeper.put_memory("Name: Rex", chat="s")
    record(keeper, "Name=Max", sent_at=ago(hours=1))
    assert values(keeper) == {"Name": "Rex"}
    keeper.owner.call("POST", f"bots/{keeper.id}/rebuild/", {})
    assert values(keeper) == {"Name": "Rex"}


def test_older_message_does_not_bring_back_what_a_member_deleted(keeper):
    keeper.talk("Name=Rex")
    keeper.put_memory("", chat="s")
    record(keeper, "Name=Max", sent_at=ago(hours=1))
    assert values(keeper) == {}
    record(keeper, "Name=Bim")
    assert values(keeper) == {"Name": "Bim"}


def test_time_that_cannot_be_right_or_kept_is_refused(keeper):
    keeper.change(keep_messages_days=30)
    times = (ago(hours=-1), ago(days=31), "0001-01-01T00:00+14:00", "9999-12-31T23:59-14:00", "soon", 5)
    for more in (*({"sent_at": one} for one in times), {"sent_at": ago(days=1), "reply": True}):
        assert list(record(keeper, "hi", **more).json()["fields"]) == ["sent_at"], more
    assert keeper.chats() == []


def test_what_was_said_before_an_erasure_is_not_stored_again(keeper):
    record(keeper, "Name=Rex", user_id="ann", sent_at=ago(days=1))
    keeper.owner.call("DELETE", f"people/{keeper.person('ann', 's')['id']}/")
    for session in ("s", "another"):
        assert record(keeper, "Name=Rex", session_id=session, user_id="ann", sent_at=ago(days=1)).status_code == 409
    assert record(keeper, "I am back", user_id="ann").status_code == 202


def test_repeated_key_stores_once_and_a_blocked_user_never(keeper):
    key = {"Idempotency-Key": "k"}
    assert record(keeper, "hi", key).json() == record(keeper, "hi", key).json()
    assert record(keeper, "hi", key, reply=True).status_code == 409
    keeper.owner.call("POST", f"bots/{keeper.id}/blocks/", {"channel": "http", "external_id": "ann"})
    assert record(keeper, "/forget all", user_id="ann").json()["code"] == "user_blocked"
    assert len(keeper.messages("s")) == 1


def test_it_does_not_use_up_the_persons_daily_answers(keeper):
    keeper.change(daily_cap=1)
    record(keeper, "one", user_id="ann"), record(keeper, "two", user_id="ann")
    assert keeper.talk("three", user_id="ann").endswith("three")


def test_in_a_paused_chat_it_calls_nobody_and_is_remembered_afterwards(keeper, model):
    keeper.make_admin(7)
    keeper.talk("hi")
    keeper.in_chat("PATCH", body={"paused": True}, chat="s")
    work()
    sent = len(keeper.account.sent)
    record(keeper, "Name=Rex")
    work()
    assert len(keeper.account.sent) == sent
    keeper.in_chat("PATCH", body={"paused": False}, chat="s")
    assert (values(keeper), len(model.seen("reply"))) == ({"Name": "Rex"}, 1)
