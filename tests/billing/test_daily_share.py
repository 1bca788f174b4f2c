"""One person may use only a part of the month's allowance in a day."""

import pytest

from apps.billing.models import DailyMeter, Meter
from apps.core.jobs.runner import run_job
from apps.core.models import Job
from apps.knowledge.models import Passage
from apps.search.models import IndexedMessage
from tests.fakes.provider import Fail, Say, use
from tests.support import at_once, catch_up, routine, rows, tables_holding, work

CALL = 18  # The tokens of each call to the fake.
SPENT = "Sorry, you have used all that I can give one person in a day. I will answer again tomorrow."
GROUP = -100


@pytest.fixture
def two_replies(settings):
    settings.PLUS_REPLIES_PER_MONTH = 10


def recording(bot, minutes=30):
    return {"voice": bot.account.attach(b"sound", duration=minutes * 60)}


def texts(bot):
    return [params["text"] for params in bot.account.sent]


def spend_it_all():
    rows(DailyMeter).update(tokens=10**9)


def test_batch_of_recordings_stops_at_the_share_and_others_are_answered(bot, owner, model):
    owner.set_plan("free")
    for _ in range(15):
        bot.write(**recording(bot))
    work("turn", retries=2)
    assert (len(model.seen("transcription")), texts(bot), bot.problems()) == (3, [SPENT], ["limit_share"])
    assert [bot.ask(**recording(bot)), bot.ask("hi", chat=2)] == ["", "re: hi"]
    assert (len(bot.account.called("getFile")), owner.billing()["tokens"]["used"]) == (4, 3 * 180_000 + CALL)
    assert Meter.objects.values_list("held_replies", "held_tokens").get() == (0, 0)


def test_notice_comes_once_a_day_and_the_share_renews_at_the_bots_midnight(bot, settings, clock):
    settings.PLUS_REPLIES_PER_MONTH = 5
    bot.change(time_zone="Asia/Tokyo")
    for moment in ("2030-01-10T14:50", "2030-01-10T15:10"):
        clock.set(moment)
        assert [bot.ask("a").startswith("re:"), bot.ask("b"), bot.ask("c")] == [True, SPENT, ""]
    clock.forward(days=3)
    routine("chats.daily_cap.prune_counts")
    assert not rows(DailyMeter).exists()


def test_owner_can_raise_the_share_or_lift_it(bot, two_replies):
    assert [bot.ask(text) for text in "abc"][-1] == SPENT
    bot.change(daily_share=30)
    assert [bot.ask("d").endswith("d"), bot.ask("e")] == [True, SPENT]
    bot.change(daily_share=100)
    assert bot.ask("f").endswith("f")


def test_failed_call_uses_no_reply(bot, model, two_replies):
    model.next("reply", Fail(400), Fail(400))
    assert [bot.ask(text).endswith(text) for text in "abcde"] == [False, False, True, True, False]


def test_share_spans_a_persons_chats_survives_erasure_and_names_nobody(bot, two_replies):
    user = 7_654_321
    bot.ask("a", chat=user)
    bot.ask(f"{bot.mention} b", chat=GROUP, user=user)
    for chat in (user, GROUP):
        bot.ask("/forget all", chat=chat, user=user)
    assert "billing_dailymeter" not in tables_holding(user)
    assert bot.ask("c", chat=user) == SPENT


def test_share_holds_when_a_persons_chats_are_answered_at_once(bot, model, two_replies):
    model.always("reply", Say("fine", seconds=0.3))
    for chat in range(-106, -100):
        bot.write(f"{bot.mention} hi", chat=chat, user=1)
    at_once(lambda job: run_job(job.id), list(Job.objects.filter(kind="turn")))
    work("turn", retries=3)
    assert sorted(texts(bot)) == [SPENT] * 4 + ["fine"] * 2
    assert rows(DailyMeter).values_list("replies", "held_replies", "held_tokens").get() == (2, 0, 0)


@pytest.mark.parametrize("senders", [(1, 2), (2, 1), (1, 2, 1)])
def test_in_a_group_the_others_are_answered_and_remembered(keeper, model, senders):
    keeper.ask("hi", chat=1)
    spend_it_all()
    said = {1: "Food=" + "spam " * 50, 2: "Name=Rex"}
    for user in senders:
        keeper.write(f"{said[user]} {keeper.mention}", chat=GROUP, user=user)
    work(retries=1)
    assert sorted(text if text == SPENT else "Rex" in text and "reply" for text in texts(keeper)[1:]) == [
        SPENT,
        "reply",
    ]
    assert not any("spam" in call.text for call in model.seen("reply"))
    assert not any("spam" in str(call.numbered) for call in model.seen("memory"))
    assert [entry["label"] for entry in keeper.memory(GROUP)["entries"]] == ["Name"]


def test_in_a_group_each_sender_pays_for_their_own_photo(bot, model):
    bot.ask("hi", chat=1)
    spend_it_all()
    for user in (2, 1):
        bot.write(photo=[bot.account.attach(b"image")], caption=f"{bot.mention} look", chat=GROUP, user=user)
    work("turn")
    assert ([len(call.images) for call in model.seen("photos")], texts(bot)[-1]) == ([1], SPENT)


def test_everything_that_a_persons_messages_cause_is_counted(helper, owner, model):
    helper.change(tagging=True)
    model.next("reply", use("search_web", query="bees"))
    model.next("web", {"output": [], "usage": {"input_tokens": 900}})
    helper.ask("Name=Rex")
    helper.ask(**recording(helper, 1))
    helper.ask(photo=[helper.account.attach(b"image")])
    helper.send_file("bees.txt", b"Bees sleep in winter.")
    helper.ask("When do bees sleep?")
    routine("search.indexing.index_everywhere")
    work("index")
    work("tag")
    assert {"web", "memory", "transcription", "photos", "embedding", "tags"} <= {call.kind for call in model.calls}
    assert rows(DailyMeter).get().tokens == owner.billing()["tokens"]["used"]


def test_memory_and_documents_wait_for_tomorrow_and_hold_up_nobody_else(keeper, clock):
    keeper.ask("hi")
    spend_it_all()
    for chat in (1, 2):
        keeper.send_file("bees.txt", f"Bees sleep in hive {chat}.".encode(), chat=chat)
    keeper.ask("Name=Rex")
    work(retries=1)
    catch_up()
    assert [str(row.chat_id) for row in rows(Passage).exclude(vector_size=0)] == [keeper.chat(2)["id"]]
    assert (rows(IndexedMessage).filter(vector_model="").count(), keeper.memory()["entries"]) == (0, [])
    clock.forward(days=1)
    work(retries=1)
    catch_up()
    assert (rows(Passage).filter(vector_size=0).count(), keeper.entry("Name")["value"]) == (0, "Rex")


def test_owners_schedule_is_not_charged_to_its_reader(bot, clock):
    clock.set("2030-01-10T08:00")
    bot.ask("hi")
    spend_it_all()
    bot.schedule(is_prompt=True, at="2030-01-10T09:00:00Z")
    clock.set("2030-01-10T09:01")
    assert "Ping" in bot.due()[0][1]


def test_admins_and_own_keys_are_not_limited(bot, owner, providers, two_replies):
    bot.make_admin(1)
    assert [bot.ask(text).endswith(text) for text in "abc"] == [True] * 3
    assert [bot.ask(text, chat=2) for text in "abc"][-1] == SPENT
    owner.call("POST", "provider-keys/", {"provider": "full", "key": "sk-the-owners-1234"})
    assert bot.ask("d", chat=2).endswith("d")


def test_api_limits_a_named_user_and_not_a_session_that_names_none(bot, owner, two_replies, monkeypatch):
    assert [bot.talk(text).endswith(text) for text in "abc"] == [True] * 3
    assert [bot.talk(text, session=text, user_id="anna") for text in "def"][-1] == SPENT
    monkeypatch.setattr("apps.api.talking.WAIT_SECONDS", 0)
    body, key = {"session_id": "f", "text": "more", "user_id": "anna"}, {"Idempotency-Key": "1"}
    owner.api("POST", f"bots/{bot.id}/messages/", body, **key)
    work()
    answer = owner.api("POST", f"bots/{bot.id}/messages/", body, **key).json()
    assert (answer["reply"], answer["limit"]) == (None, "limit_share")
