from datetime import timedelta

import pytest

from apps.chats import activity
from apps.chats.models import Activity, Message, Presence
from apps.core.jobs.runner import run_routine
from tests.fakes.telegram import HANG_UP, Refuse
from tests.support import at_once, days_ago, rows, work


def totals(bot, *names):
    return [sum(day[name] for day in bot.get("activity/?days=7")["results"]) for name in names]


def test_messages_and_people_are_counted_once_however_often_the_count_runs(bot, owner):
    bot.ask("old", chat=5, date=days_ago(3))
    bot.ask("one", chat=5, date=days_ago(1))
    assert totals(bot, "messages", "people") == [2, 2]
    bot.ask(f"{bot.mention} two", chat=-1, user=5, date=days_ago(1))
    bot.ask("group chatter", chat=-1, user=7, date=days_ago(1))
    bot.ask("three", chat=6, date=days_ago(1))
    owner.browser().post(f"/bots/{bot.id}/", {"text": "in the playground"})
    work()
    at_once(lambda _: run_routine("apps.chats.activity.count_everywhere"), range(3))
    days = [(day["messages"], day["people"]) for day in bot.get("activity/?days=7")["results"] if day["messages"]]
    assert (days, totals(bot, "replies")) == ([(1, 1), (3, 2)], [4])


def test_routine_counts_more_chats_than_one_round_takes(bot, monkeypatch):
    monkeypatch.setattr(activity, "CHATS_AT_ONCE", 2)
    for chat in range(1, 6):
        bot.write("hi", chat=chat, date=days_ago(1))
    run_routine("apps.chats.activity.count_everywhere")
    assert sum(rows(Activity).values_list("people", flat=True)) == 5


def test_day_is_the_bots_own(bot):
    bot.change(time_zone="Asia/Tokyo")
    midnight_utc = days_ago(2) // 86_400 * 86_400
    for hour in (14, 16):  # 23:00 and 01:00 there.
        bot.write("hi", date=midnight_utc + hour * 3600)
    assert [day["messages"] for day in bot.get("activity/")["results"] if day["messages"]] == [1, 1]


def test_one_slow_reply_does_not_swamp_the_reply_time(bot):
    for chat, seconds in ((1, 1), (2, 100)):
        bot.ask("hi", chat=chat, date=days_ago(1) // 86_400 * 86_400)
        question, reply = rows(Message).filter(chat__external_id=chat).order_by("seq")
        rows(Message).filter(id=reply.id).update(sent_at=question.sent_at + timedelta(seconds=seconds))
    times = [day["reply_seconds"] for day in bot.get("activity/")["results"] if day["replies"]]
    assert times == [pytest.approx(10)]


def test_thumb_is_counted_changed_and_taken_away(bot):
    bot.ask("hi")
    question, reply = bot.messages()
    assert "message_reaction" in bot.account.webhook["allowed_updates"]
    for emoji, expected in (("👍", [1, 0]), ("👍🔥", [1, 0]), ("👎", [0, 1])):
        bot.react(reply, emoji)
        assert totals(bot, "likes", "dislikes") == expected
    assert bot.get("reactions/")["results"][0]["message"]["text"] == "re: hi"
    bot.react(reply, "")
    bot.react(question, "👍")
    assert (totals(bot, "likes", "dislikes"), bot.get("reactions/")["results"]) == ([0, 0], [])


def test_undelivered_replies_are_listed_and_a_failed_one_can_be_sent_again(bot, owner):
    for chat, step in enumerate((Refuse(400), HANG_UP, Refuse(502), None), 1):
        bot.account.script["sendMessage"].append(step)
        bot.ask("hi", chat=chat)
    waiting, unconfirmed, failed = bot.get("undelivered/")["results"]
    assert [message["delivery"] for message in (waiting, unconfirmed, failed)] == ["pending", "unconfirmed", "failed"]
    assert owner.api("POST", f"messages/{unconfirmed['id']}/resend/").status_code == 400
    owner.call("POST", f"messages/{failed['id']}/resend/")
    work()
    assert bot.account.texts(1) == ["re: hi"]


def test_webhook_state_is_told_in_plain_words_and_reconnecting_mends_it(bot, owner, telegram):
    def state():
        return bot.get("health/")["telegram"]

    assert state()["state"] == "webhook"
    bot.account.troubles = {"pending_update_count": 3, "last_error_message": "SSL error", "last_error_date": 1}
    assert (state()["state"], state()["waiting"]) == ("failing", 3)
    assert "certificate" in owner.browser().get(f"/bots/{bot.id}/health/telegram/").text
    bot.account.troubles, bot.account.webhook = {}, {"url": f"https://flows.example.org/{bot.account.token}"}
    assert state()["state"] == "elsewhere"
    assert bot.account.token not in owner.browser().get(f"/bots/{bot.id}/health/telegram/").text
    assert owner.api("POST", f"bots/{bot.id}/reconnect/").json()["code"] == "foreign_webhook"
    assert state()["state"] == "elsewhere"
    owner.call("POST", f"bots/{bot.id}/reconnect/", {"replace_webhook": True})
    assert state()["state"] == "webhook"
    bot.account.script["getWebhookInfo"].append(Refuse(502))
    assert state()["state"] == "unknown"
    telegram.accounts.clear()
    assert state()["state"] == "bad_token"


def test_failed_reply_that_was_since_forgotten_is_not_sent_again(bot, owner):
    bot.account.script["sendMessage"].append(Refuse(400))
    bot.ask("I fear thunder")
    bot.ask("/forget thunder")
    assert bot.get("undelivered/")["results"] == []
    assert owner.api("POST", f"messages/{bot.messages()[1]['id']}/resend/").status_code == 400


def test_who_was_present_is_kept_only_for_a_few_days(bot):
    for back in (5, 1):
        bot.write("hi", date=days_ago(back))
    assert totals(bot, "people") == [2]
    run_routine("apps.chats.activity.prune_presence")
    assert (rows(Presence).count(), totals(bot, "people")) == (1, [2])
