"""Nobody's call, message or alert is lost, and none reaches the wrong person."""

import time

from django.db import transaction

from apps.attention import firing
from apps.attention.models import Alert
from tests.attention.conftest import ADMIN
from tests.attention.support import inbox, reply_to, told
from tests.fakes.telegram import Refuse
from tests.support import at_once, routine, rows, work

GROUP = -100


def test_each_person_in_a_group_calls_for_themselves(watched):
    for user in (1, 2):
        assert "I am passing" in watched.ask("/human", chat=GROUP, user=user)
    assert "already passed" in watched.ask("/human", chat=GROUP, user=1)
    assert (len(told(watched)), len(inbox(watched))) == (2, 2)


def test_a_call_that_reached_nobody_is_not_said_to_have_been_passed_on(bot, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
    bot.ask("/human")
    bot.make_admin(ADMIN)
    assert "I am passing" in bot.ask("/human")
    assert ("🙋" in told(bot)[-1], len(inbox(bot))) == (True, 1)


def test_a_person_past_the_daily_cap_still_reaches_the_admin(watched):
    watched.change(daily_cap=1)
    for said in ("hi", "/human"):
        watched.ask(said)
    reply_to(watched, "What is wrong?", about="🙋")
    watched.ask("My order is late")
    assert "My order is late" in told(watched)[-1]


def test_a_message_that_the_bot_had_yet_to_answer_is_passed_on(watched):
    watched.ask("/human")
    watched.write("It is order 17")
    reply_to(watched, "Hello", about="🙋")
    assert "It is order 17" in told(watched)[-1]


def test_with_no_admin_a_message_that_waits_in_a_paused_chat_is_mailed_once(bot, clock, mailoutbox):
    def mailed_later():
        clock.forward(minutes=6)
        work(retries=1)
        return [mail.body for mail in mailoutbox]

    bot.ask("hi")
    bot.in_chat("PATCH", "", {"paused": True})
    mailoutbox.clear()
    bot.ask("Are you there?")
    bot.in_chat("POST", "messages/", {"text": "Yes"})
    assert mailed_later() == []
    for said in ("I have a fever", "Hello?"):
        bot.ask(said)
    assert ["I have a fever" in text for text in mailed_later()] == [True]


def test_an_admin_who_is_removed_before_it_is_sent_is_replaced_by_email(watched, owner, mailoutbox):
    watched.write("/human")
    work("turn")
    (access,) = watched.listed("standings")
    owner.call("PATCH", f"standings/{access['id']}/", {"admin": False})
    mailoutbox.clear()
    work()
    assert (told(watched), len(mailoutbox), watched.problems()) == ([], 1, [])


def test_a_reply_to_a_later_message_with_a_notifications_id_reaches_no_client(watched):
    watched.ask("/human")
    sent_as = max(watched.account.keyboards)
    later = watched.account.update("re: hi", chat=ADMIN, message_id=sent_as, date=int(time.time()) + 3600)["message"]
    watched.ask("my private note", chat=ADMIN, reply_to_message=later)
    assert "my private note" not in watched.account.texts()


def test_an_alert_that_fires_holds_the_others_so_that_two_chats_cannot_deadlock(watched, owner, model, monkeypatch):
    def unlocked(_):
        with transaction.atomic():
            return len(rows(Alert).select_for_update(no_key=True, skip_locked=True))

    for title in ("Pain", "Fear"):
        owner.call("POST", f"bots/{watched.id}/alerts/", {"title": title, "condition": title})
    free = []
    monkeypatch.setattr(firing, "notify", lambda *_, **__: free.extend(at_once(unlocked, [0])))
    model.next("memory", {"set": [], "alerts": [{"quote": "hurts", "condition": 2}]})
    watched.ask("It hurts")
    assert free == [0]


def test_a_digest_saved_twice_at_once_is_no_error(bot, owner):
    def save(_):
        return owner.api("PATCH", f"bots/{bot.id}/digest/", {"repeat": "daily"}).status_code

    assert list(at_once(save, range(4))) == [200] * 4


def test_reaching_one_admin_does_not_hide_that_another_is_unreachable(watched):
    watched.make_admin(ADMIN + 1)
    watched.write("/human")
    work("turn")
    watched.account.script["sendMessage"].append(Refuse(403, "Forbidden: bot was blocked by the user"))
    work()
    assert (sum("🙋" in one["text"] for one in watched.account.sent), watched.problems()) == (1, ["admin_unreachable"])


def test_a_digest_that_goes_out_ends_the_warning_that_nobody_can_be_told(bot, owner, clock, settings):
    def problems_after_the_next():
        clock.forward(days=1, minutes=1)
        routine("attention.digests.start_digests")
        return bot.problems()

    settings.EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
    owner.call("PATCH", f"bots/{bot.id}/digest/", {"repeat": "daily"})
    bot.make_admin(ADMIN)
    owner.call("PATCH", f"bots/{bot.id}/digest/", {"via": "email"})
    assert problems_after_the_next() == ["nobody_to_tell"]
    owner.call("PATCH", f"bots/{bot.id}/digest/", {"via": "telegram"})
    assert problems_after_the_next() == []
