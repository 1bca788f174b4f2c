"""Answer buttons and starter buttons, in every channel."""

import json
import re
import threading
from datetime import timedelta
from unittest import mock

import pytest
from django.utils import timezone

from apps.bots.starter_buttons import checked_starter_buttons
from apps.bots.starters import starters
from apps.chats.models import Message
from tests.fakes.provider import Say
from tests.fakes.telegram import DIRECT, HANG_UP, Refuse
from tests.support import at_once, in_thread, rows, tables_holding, work
from tests.waiting import eventually

GROUP = -100
HTMX = {"HX-Request": "true"}
LONG = "Да, привезите заказ завтра после шести вечера"


@pytest.fixture
def asker(owner, model):
    model.next("reply", f"Deliver it?\n[buttons: {LONG} | No]")
    return owner.bot(answer_buttons=True)


def labels(sent):
    return [button["text"] for [button] in sent.get("reply_markup", {}).get("inline_keyboard", [])]


def toasts(bot, count):
    eventually(lambda: len(bot.account.called("answerCallbackQuery")) == count)
    return sorted(call["text"] for call in bot.account.called("answerCallbackQuery") if "text" in call)


def said(bot, chat=1):
    return [message["text"] for message in bot.messages(chat) if message["role"] == "user"]


def over_http(bot, text):
    """The whole body of the reply."""
    call = ("POST", f"bots/{bot.id}/messages/", {"session_id": "s", "text": text})
    with mock.patch("apps.api.talking.WAIT_SECONDS", 0):
        bot.owner.api(*call, **{"Idempotency-Key": text})
        work()
        return bot.owner.api(*call, **{"Idempotency-Key": text}).json()


def test_press_is_shown_stored_and_answered_as_the_persons_words(asker, model):
    assert asker.ask("I want a sofa") == "Deliver it?"
    assert (labels(asker.account.sent[-1]), len(model.seen("reply"))) == ([LONG, "No"], 1)
    assert asker.press(LONG) == f"👉 {LONG}\nre: {LONG}"
    assert [one["content"] for one in model.seen("reply")[-1].dialog] == [
        "I want a sofa",
        f"Deliver it?\n[buttons: {LONG} | No]",
        LONG,
    ]
    assert (asker.messages()[2]["user_id"], asker.messages()[1]["buttons"][1]) == ("1", {"label": "No", "text": "No"})
    [removal] = eventually(lambda: asker.account.called("editMessageReplyMarkup"))
    assert removal["reply_markup"] == {"inline_keyboard": []}
    assert LONG in asker.owner.browser().get(f"/chats/{asker.chat()['id']}/").text.partition('class="row buttons"')[2]


def test_bot_without_them_is_told_nothing_and_keeps_its_words(bot, model):
    model.next("reply", "Write [buttons: A | B]")
    assert (bot.ask("hi"), labels(bot.account.sent[-1])) == ("Write [buttons: A | B]", [])
    assert not re.search("buttons|file", model.seen("reply")[0].text, re.IGNORECASE)


def test_question_is_answered_once_however_fast_the_presses_come(asker):
    asker.ask("hi")
    at_once(asker.deliver, [asker.account.press(label) for label in ("No", "No", LONG, "No")])
    assert len(said(asker)) == 2
    assert toasts(asker, 4) == ["You have already answered this."] * 3


def test_in_a_group_each_person_answers_once_in_their_own_name(asker, model):
    asker.ask(f"{asker.mention} hi", chat=GROUP, user=7)
    assert asker.press("No", chat=GROUP, user=8).startswith("👉 Person8: No\n")
    assert model.seen("reply")[-1].last.endswith("Person8 (id 8): No")
    assert asker.press(LONG, chat=GROUP, user=8) == ""
    assert asker.press(LONG, chat=GROUP, user=9).startswith(f"👉 Person9: {LONG}\n")
    assert asker.account.called("editMessageReplyMarkup") == []


@pytest.mark.parametrize(
    "where", [{"chat": DIRECT, "user": 5}, {"chat": GROUP, "user": 5, "message_thread_id": 4, "is_topic_message": True}]
)
def test_press_stays_in_its_topic(asker, where):
    asker.ask(f"{asker.mention} hi", **where)
    assert asker.press("No", **where).startswith("👉")
    assert len(asker.chats()) == 1


def test_answer_to_an_older_question_quotes_it(asker, model):
    asker.ask("hi")
    asker.ask("What are your hours?")
    asker.press("No", date=0)
    assert model.seen("reply")[-1].last == "> Deliver it?\nNo"


def test_press_that_the_message_never_offered_does_nothing(asker):
    asker.ask("hi")
    asker.ask("hello", chat=2)
    presses = [asker.account.press("No", chat=2), *(asker.account.press("No") for _ in range(4))]
    real = presses[0]["callback_query"]["data"]
    presses[1]["callback_query"]["message"]["message_id"] += 1
    for press, data in zip(presses[2:], (f"{real[:-1]}2", "/forget all", "No"), strict=True):
        press["callback_query"]["data"] = data
    assert [asker.deliver(press) for press in presses] == [200] * 5
    assert (said(asker), said(asker, 2)) == (["hi"], ["hello"])
    assert toasts(asker, 5) == ["This button no longer works. Write your answer instead."] * 5


def test_person_without_access_cannot_press(asker):
    asker.ask("hi")
    asker.change(access="admins")
    asker.press("No")
    assert said(asker) == ["hi"]


def test_answer_never_runs_as_a_command(owner, model):
    bot = owner.bot(answer_buttons=True)
    model.next("reply", "[buttons: /forget all]")
    assert bot.ask("hi") == "Choose an answer:"
    bot.press("forget all")
    assert said(bot) == ["hi", "forget all"]


def test_button_can_carry_any_command(asker):
    asker.ask("hi")
    rows(Message).filter(role="assistant").update(buttons=[["Help", "/help"], ["Other", "/help"]])
    assert [asker.press("No")[:17] for _ in range(2)] == ["Just write to me."] * 2


def test_buttons_outlive_refused_formatting_and_an_unconfirmed_send(owner, model):
    bot = owner.bot(answer_buttons=True)
    model.always("reply", "**Sure?** [buttons: Yes]")
    bot.account.script["sendMessage"].append(Refuse(400, "Bad Request: can't parse entities"))
    bot.ask("hi")
    assert labels(bot.account.sent[-1]) == ["Yes"]
    bot.account.script["sendMessage"].append(HANG_UP)
    bot.ask("again")
    bot.account.keyboards[1] = bot.account.called("sendMessage")[-1]["reply_markup"]["inline_keyboard"]
    assert bot.press("Yes").startswith("👉 Yes")


def test_scheduled_question_has_its_answers_and_keeps_the_way_to_opt_out(owner, model, clock):
    bot = owner.bot(answer_buttons=True)
    bot.ask("hi")
    at = (timezone.now() + timedelta(minutes=1)).isoformat()
    bot.schedule("Ask about sleep", chat=None, is_prompt=True, at=at)
    model.next("reply", "Slept well? [buttons: Yes | No]")
    clock.forward(minutes=2)
    assert bot.due() == [(1, "Slept well?")]
    assert labels(bot.account.sent[-1]) == ["Yes", "No", "Stop messages like this"]
    bot.press("Yes")
    [removal] = eventually(lambda: bot.account.called("editMessageReplyMarkup"))
    assert labels(removal) == ["Stop messages like this"]


def test_answers_are_exported_and_go_with_what_is_forgotten(owner, model):
    bot = owner.bot(answer_buttons=True)
    model.next("reply", "Noted.", "What else? [buttons: My asthma | Nothing]")
    bot.ask("I have asthma")
    bot.ask("Next")
    assert bot.in_chat("GET", "export/")["chats"][0]["messages"][-1]["buttons"] == ["My asthma", "Nothing"]
    bot.ask("/forget asthma")
    assert (tables_holding("My asthma"), bot.press("My asthma")) == ([], "")


def test_http_reply_lists_its_buttons(asker):
    body = over_http(asker, "hi")
    assert (body["reply"], [button["text"] for button in body["buttons"]]) == ("Deliver it?", [LONG, "No"])
    assert "buttons" not in over_http(asker, "No")


def test_playground_takes_one_press_and_then_disables_the_answers(asker, owner):
    browser = owner.browser()
    browser.post(f"/bots/{asker.id}/", {"text": "hi"})
    work()
    page = browser.get(f"/bots/{asker.id}/").text
    press = {"message": re.search(r'name="message" value="(.*?)"', page)[1], "position": "1"}
    assert " disabled>No<" not in page
    for _ in range(2):
        page = browser.post(f"/bots/{asker.id}/press/", press, headers=HTMX).text
    assert " disabled>No<" in page
    assert f'hx-get="/bots/{asker.id}/?stamp' in page
    assert list(rows(Message).filter(role="user").order_by("seq").values_list("text", flat=True)) == ["hi", "No"]


def test_draft_shows_no_tag(owner, model):
    bot, finish = owner.bot(answer_buttons=True), threading.Event()
    model.next("reply", Say("Sure? [buttons: Yes, by all means | No, not at all]", hold=finish))
    bot.write("hi")
    worker = threading.Thread(target=in_thread, args=[work])
    worker.start()
    try:
        drafts = eventually(lambda: bot.account.called("sendMessageDraft"))
    finally:
        finish.set()
        worker.join()
    assert drafts[0]["text"] == "Sure?"


def test_starter_buttons_come_with_the_greeting_and_each_works_once(owner):
    bot = owner.bot(starter_buttons=[" Prices ", LONG, "Prices"])
    bot.ask("/start")
    assert labels(bot.account.sent[-1]) == ["Prices", LONG]
    assert [bot.press(label) for label in ("Prices", "Prices", LONG)] == [
        "👉 Prices\nre: Prices",
        "",
        f"👉 {LONG}\nre: {LONG}",
    ]
    assert "data-say>Prices<" in owner.browser().get(f"/bots/{bot.id}/").text


@pytest.mark.parametrize(
    ("given", "error"), [([*"abcdefghijk"], "at most 10"), (["x" * 101], "longer than 100"), (["/help"], "a command")]
)
def test_bad_starter_buttons_are_refused(bot, owner, given, error):
    response = owner.api("PATCH", f"bots/{bot.id}/", {"starter_buttons": given})
    assert (response.status_code, error in json.dumps(response.json())) == (400, True)


def test_every_template_has_starter_buttons():
    for starter in starters().values():
        assert checked_starter_buttons(starter.values["starter_buttons"]) == starter.values["starter_buttons"] != []
