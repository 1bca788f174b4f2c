"""A person asks for a human, and an admin answers from Telegram."""

from smtplib import SMTPRecipientsRefused

import pytest

from apps.attention import sending
from apps.attention.models import Notification
from tests.attention.conftest import ADMIN
from tests.attention.support import inbox, reply_to, settle, told
from tests.fakes.provider import Fail, use
from tests.fakes.telegram import HANG_UP, Refuse
from tests.support import routine, rows, tables_holding, work


def test_admin_is_told_who_why_and_the_last_lines_and_answers_by_replying(watched, model):
    watched.ask("My parcel is lost")
    assert "passing your request to the team" in watched.ask("/human it is urgent")
    (call,) = told(watched)
    assert all(part in call for part in ("Person1", "/human", "“My parcel is lost”", "it is urgent", "/chats/"))
    assert [(one["kind"], one["chat_id"]) for one in inbox(watched)] == [("handoff", watched.chat()["id"])]
    model.calls.clear()

    reply_to(watched, "I will send *another*", about="parcel")
    assert (watched.account.texts()[-1], model.seen("reply")) == ("I will send *another*", [])
    assert (watched.chat()["paused"], "taken over" in told(watched)[-1], len(told(watched))) == (True, True, 2)
    assert "another" not in str(watched.messages(ADMIN))

    watched.ask("Thank you!")
    assert "“Thank you!”" in told(watched)[-1]
    reply_to(watched, "You are welcome", about="Thank you")
    assert (watched.account.texts()[-1], len(told(watched))) == ("You are welcome", 3)
    watched.press("Hand back", chat=ADMIN)
    assert (watched.ask("hi"), inbox(watched)) == ("re: hi", [])


def test_hand_off_works_on_free_and_the_bot_goes_on_until_somebody_takes_over(watched, owner):
    owner.set_plan("free")
    watched.ask("/human")
    assert watched.ask("hi") == "re: hi"
    watched.press("Take over", chat=ADMIN)
    watched.ask("anybody?")
    assert (watched.account.texts()[-1], "anybody?" in told(watched)[-1]) == ("re: hi", True)


@pytest.mark.parametrize("tag", ["[human: wants a refund]", "**[Human: wants a refund]**", "[человек: wants a refund"])
def test_model_calls_for_a_person_and_code_says_what_happens(watched, model, tag):
    model.next("reply", f"I cannot do that myself.\n{tag}")
    watched.ask("Let me talk to your boss")
    first, second = watched.account.texts()
    assert (first, "passing your request" in second) == ("I cannot do that myself.", True)
    assert all(words in told(watched)[0] for words in ("wants a refund", "talk to your boss"))


def test_an_http_caller_gets_the_notice_with_the_reply(watched, model):
    model.next("reply", "Sorry. [human: a refund]")
    assert watched.talk("refund!").startswith("Sorry.\n\nI am passing your request")


def test_a_dialog_that_the_user_asked_for_calls_nobody(watched, model):
    model.next("reply", "[Human: hello]\n[AI: hi]\n[Human: bye]")
    assert ("[Human: bye]" in watched.ask("write a transcript"), inbox(watched)) == (True, [])


def test_a_call_that_was_written_before_the_turn_failed_is_made(watched, model):
    watched.change(tools=["reminders"])
    first = use("set_reminder", text="Refund", minutes=30)
    first.content = "I cannot refund that. [human: a refund]"
    model.next("reply", first, Fail(400), Fail(400), Fail(400))
    assert ("passing your request" in watched.ask("refund!"), len(told(watched))) == (True, 1)


def test_reply_that_is_only_the_tag_is_just_the_notice(watched, model):
    model.next("reply", "[human]")
    watched.ask("operator!")
    assert ["passing your request" in text for text in watched.account.texts()] == [True]


def test_asking_again_does_not_call_again_for_a_while(watched, clock):
    watched.ask("/human")
    assert "already passed" in watched.ask("/human")
    clock.forward(hours=1)
    watched.ask("/human")
    assert (len(told(watched)), len(inbox(watched))) == (2, 1)


def test_with_no_admin_it_goes_by_email(bot, mailoutbox):
    mailoutbox.clear()
    assert "emailing" in bot.ask("/human\nBcc: x@example.com <b>hi</b>")
    (mail,) = mailoutbox
    assert (mail.to, "“/human Bcc: x@example.com <b>hi</b>”" in mail.body) == ([bot.owner.member.user.email], True)
    assert len(inbox(bot)) == 1


def test_with_nobody_to_tell_no_person_is_promised(bot, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
    assert "cannot reach a person" in bot.ask("/human")
    assert len(inbox(bot)) == 1


def test_switched_off_it_calls_nobody_and_the_model_is_not_told_of_it(watched, model):
    watched.change(handoff=False)
    assert "nobody whom I can call" in watched.ask("/human")
    watched.ask("hi")
    assert ("[human" in model.seen("reply")[-1].system, inbox(watched), told(watched)) == (False, [], [])


def test_human_does_not_wait_out_an_outage_of_the_model(watched, model):
    model.always("reply", Fail(503))
    watched.ask("hello?")
    watched.ask("/human")
    assert len(told(watched)) == 1


def test_admin_who_blocked_the_bot_is_replaced_by_email(watched, mailoutbox):
    mailoutbox.clear()
    watched.account.script["sendMessage"].extend([None, Refuse(403, "Forbidden: bot was blocked by the user")])
    watched.write("/human")
    work("turn")
    work()
    assert (len(mailoutbox), told(watched), watched.problems()) == (1, [], ["admin_unreachable"])
    assert "emailing" in watched.ask("/human", chat=2)


def test_mail_that_is_refused_for_now_is_sent_once_later(bot, mailoutbox, monkeypatch):
    def greylisted(*_):
        raise SMTPRecipientsRefused({"a": (450, b"later")})

    mailoutbox.clear()
    with monkeypatch.context() as patch:
        patch.setattr("django.core.mail.EmailMessage.send", greylisted)
        bot.ask("/human")
    settle()
    settle()
    assert len(mailoutbox) == 1


def test_notification_whose_answer_was_lost_is_not_repeated_and_can_be_replied_to(watched):
    watched.write("/human")
    work("turn")
    watched.account.script["sendMessage"].append(HANG_UP)
    settle()
    (attempt,) = [one for one in watched.account.called("sendMessage") if "🙋" in one["text"]]
    watched.account.sent.append(attempt)
    reply_to(watched, "Here I am", about="Person1")
    assert watched.account.texts()[-1] == "Here I am"


def test_each_reply_reaches_only_the_chat_that_it_answers(watched):
    for chat in (1, 2):
        watched.ask("/human", chat=chat)
    reply_to(watched, "for the first", about="Person1")
    assert ("for the first" in watched.account.texts(1), "for the first" in watched.account.texts(2)) == (True, False)
    assert watched.ask("just chatting", chat=ADMIN) == "re: just chatting"


def test_only_an_admin_can_answer_or_press(watched, owner):
    watched.ask("/human")
    watched.press("Take over", chat=2)
    (access,) = watched.listed("standings")
    owner.call("PATCH", f"standings/{access['id']}/", {"admin": False})
    watched.press("Take over", chat=ADMIN)
    reply_to(watched, "sneaky", about="Person1")
    assert (watched.chat()["paused"], "sneaky" in watched.account.texts()) == (False, False)
    assert "no longer this bot's admin" in told(watched)[-1]


def test_a_button_cannot_reach_another_bots_chat(watched, owner):
    other = owner.bot()
    other.ask("hi")
    watched.ask("/human")
    press = watched.account.press("Take over", chat=ADMIN)
    press["callback_query"]["data"] = "/takeover " + other.chat()["id"].replace("-", "")
    watched.deliver(press)
    assert other.chat()["paused"] is False


def test_admin_is_told_when_their_answer_is_not_passed_on(watched):
    watched.ask("/human")
    reply_to(watched, None, about="Person1", voice=watched.account.attach(b"x"))
    assert ("only text" in told(watched)[-1], watched.chat()["paused"]) == (True, False)
    watched.account.script["sendMessage"].append(Refuse(403, "Forbidden: bot was blocked by the user"))
    reply_to(watched, "hello", about="🙋")
    assert "did not reach Person1" in told(watched)[-1]


def test_erasing_the_person_leaves_nothing_and_a_late_reply_goes_nowhere(watched, model):
    model.next("reply", "Sorry.\n[human: lost Zanzibar parcel]")
    watched.ask("My Zanzibar parcel is lost")
    reply_to(watched, "/help", about="Zanzibar")
    watched.account.sent.pop()
    watched.ask("/forget all")
    model.calls.clear()
    reply_to(watched, "late", about="Zanzibar")
    assert (tables_holding("Zanzibar"), inbox(watched), model.calls) == ([], [], [])
    assert ("Nothing was sent" in told(watched)[-1], "late" in watched.account.texts()) == (True, False)


def test_forgotten_words_are_not_sent_to_the_admin_afterwards(watched, model):
    model.next("reply", "Sorry.\n[human: lost Zanzibar parcel]")
    watched.write("My Zanzibar parcel is lost")
    work("turn")
    watched.write("/forget Zanzibar")
    work("turn")
    work()
    assert ("Zanzibar" in str(told(watched)), "attention_item" in tables_holding("Zanzibar")) == (False, False)


def test_forgotten_takeover_is_reminded_of_and_then_handed_back(watched, clock):
    def later(**span):
        clock.forward(**span)
        routine("attention.idle_takeovers.remind_or_hand_back")
        work()

    watched.change(hand_back_minutes=60)
    watched.ask("/human")
    watched.press("Take over", chat=ADMIN)
    later(minutes=20)
    reply_to(watched, "one moment", about="🙋")
    watched.ask("well?")
    before = len(told(watched))
    later(minutes=20)
    assert len(told(watched)) == before
    later(minutes=15)
    later(minutes=5)
    assert ["Still taken over" in text for text in told(watched)[before:]] == [True]
    later(minutes=25)
    assert ("answering again" in told(watched)[-1], watched.account.texts()[-1]) == (True, "re: well?")


def test_chat_stays_paused_if_the_owner_says_never(watched, clock):
    watched.change(hand_back_minutes=None)
    watched.ask("hi")
    watched.in_chat("PATCH", "", {"paused": True})
    clock.forward(days=30)
    for _ in range(2):
        routine("attention.idle_takeovers.remind_or_hand_back")
        work()
    assert (watched.chat()["paused"], ["until you hand back" in text for text in told(watched)]) == (True, [True])


def test_a_crowd_that_asks_for_a_person_is_folded_and_a_reply_to_that_is_refused(watched, clock, monkeypatch):
    monkeypatch.setitem(sending.BEFORE_FOLDING, Notification.Kind.HANDOFF, 2)
    for chat in range(1, 7):
        watched.ask("/human", chat=chat)
    assert len(told(watched)) == 2
    clock.forward(seconds=20)
    work(retries=1)
    assert [f"Person{n}" in told(watched)[-1] for n in range(1, 7)] == [False] * 2 + [True] * 4
    reply_to(watched, "to whom?", about="Person6")
    assert ("not about one chat" in told(watched)[-1], rows(Notification).filter(state="pending").count()) == (True, 0)
