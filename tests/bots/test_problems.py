"""A problem goes when the same thing next succeeds, or when it is dismissed, and not otherwise."""

import re
from pathlib import Path

import pytest
from django.conf import settings

from apps.bots import problems
from apps.bots.advice import ADVICE
from apps.bots.causes import EXPLANATIONS
from apps.bots.endings import ENDINGS, Success
from apps.bots.models import Bot, Problem
from apps.chats.models import Message
from tests.assistant.test_media import photo, voice
from tests.assistant.test_queries import statements_of
from tests.fakes.provider import Fail, use, web_answer
from tests.fakes.telegram import HANG_UP, Refuse
from tests.support import reads_pairs, rows, work
from tests.tools.test_asking import hire
from tests.webchat.visiting import Browser, set_up

NO_RIGHTS = "Bad Request: not enough rights to send text messages to the chat"


def refuse(bot, description=NO_RIGHTS, chat=1):
    bot.account.script["sendMessage"].append(Refuse(400, description))
    bot.ask("hi", chat=chat)


def health(bot):
    return bot.owner.browser().get(f"/bots/{bot.id}/health/").text


def test_every_cause_has_a_decision_on_what_ends_it():
    assert set(ENDINGS) == set(EXPLANATIONS) >= set(ADVICE)


def test_every_success_that_a_problem_waits_for_is_announced_somewhere():
    source = "".join(path.read_text() for path in Path(settings.BASE_DIR, "apps").rglob("*.py"))
    announced = set(re.findall(r"succeeded\([^)\n]*?(?:Area|Success)\.(\w+)", source))
    named_by_a_variable, ended_cause_by_cause = {"ACTIONS", "WEB_CHAT"}, {"PHOTOS", "WEBHOOKS"}
    assert {*Problem.Area.names, *Success.__members__} - announced == named_by_a_variable | ended_cause_by_cause


def test_bots_fault_goes_with_a_reply_in_any_chat_but_not_with_an_apology_or_a_command(bot, model):
    model.next("reply", Fail(402))
    bot.ask("hi")
    bot.ask("/help")
    assert bot.problems() == ["model_quota"]
    bot.ask("hi", chat=2)
    assert bot.problems() == []


def test_chats_own_fault_stays_until_every_such_chat_works_and_the_lost_replies_stay_listed(bot):
    refuse(bot, chat=1)
    refuse(bot, chat=2)
    for chat in (3, 2):
        bot.ask("hi", chat=chat)
        assert bot.problems() == ["telegram_no_rights"]
    assert f'/chats/{bot.chat(1)["id"]}/">see the chat' in health(bot)
    bot.ask("hi", chat=1)
    assert (bot.problems(), len(bot.listed("undelivered"))) == ([], 2)


def test_reconnecting_does_not_mend_a_chat(bot, owner):
    refuse(bot)
    assert owner.api("POST", f"bots/{bot.id}/reconnect/", {}).status_code == 204
    assert bot.problems() == ["telegram_no_rights"]


def test_only_the_latest_chats_of_a_cause_are_kept_and_each_goes_with_its_chat(bot, owner, monkeypatch):
    monkeypatch.setattr(problems, "MOST_SUBJECTS", 2)
    for chat in (1, 2, 3):
        refuse(bot, chat=chat)
    assert rows(Problem).count() == 2
    owner.api("DELETE", f"chats/{bot.chat(3)['id']}/")
    assert [str(one.chat_id) for one in rows(Problem).all()] == [bot.chat(2)["id"]]


def test_problem_that_a_reply_works_around_stays_until_it_no_longer_has_to(bot):
    rows(Bot).filter(id=bot.id).update(model="retired")
    for _ in range(2):
        assert (bot.ask("hi"), bot.problems()) == ("re: hi", ["model_not_allowed"])
    bot.change(model="")
    assert (bot.ask("hi"), bot.problems()) == ("re: hi", [])


@pytest.mark.parametrize(
    ("kind", "failure", "answer", "message"),
    [
        ("transcription", Fail(404), "Hello", voice),
        ("photos", Fail(400), "A dog", photo),
        ("rule", Fail(401), {"rules": [], "asks_more": False}, lambda bot: {"text": "Remember: x"}),
    ],
)
def test_a_plain_reply_mends_nothing_else(bot, model, kind, failure, answer, message):
    model.always(kind, failure)
    bot.ask(**message(bot))
    bot.ask("hi")
    assert len(bot.problems()) == 1
    model.always(kind, answer)
    bot.ask(**message(bot))
    assert bot.problems() == []


def test_web_search_and_each_specialist_are_mended_by_their_own_answer(bot, model):
    bot.change(tools=["web_search", "specialists"])
    hire(bot, vet="Pets", cook="Food")

    def consult(name, answer):
        model.next("reply", use("ask_specialist", specialist=name, question="?"), answer)
        bot.ask("ask")
        return bot.problems()

    def search(answer):
        model.next("web", answer)
        model.next("reply", use("search_web", query="Weather"))
        bot.ask("weather?")
        return bot.problems()

    assert consult("vet", Fail(500)) == consult("cook", "Soup") == search(web_answer("Rain")) == ["model_outage"]
    assert search(Fail(401)) == ["no_web_search", "model_outage"]
    assert consult("vet", "Fine") == ["no_web_search"]
    assert search(web_answer("Rain")) == []


def test_memory_is_mended_by_an_update_and_its_skipped_message_stays_in_sight(bot, model):
    model.always("memory", Fail(401))
    bot.ask("Name=Rex")
    bot.ask("Toy=ball", chat=2)
    assert bot.problems() == ["model_key"]
    model.always("memory", lambda call: "garbage" if "poison" in "".join(call.numbered.values()) else reads_pairs(call))
    bot.write("poison")
    work(retries=12)
    assert bot.problems() == ["model_bad_answer"]
    bot.ask("Name=Bim")
    assert bot.problems() == []
    assert "Chats in which memory skipped a message: 1" in health(bot)


def test_file_is_mended_by_a_file_and_not_by_the_text_beside_it(bot, model):
    model.always("reply", "Here. [file: Prices.txt]")
    bot.upload("Other.txt", b"Other", sendable=True)
    bot.ask("Prices?")
    model.next("reply", "Here. [file: Other.txt]")
    bot.ask("Other?")
    assert bot.problems() == ["file_unknown"]
    bot.upload("Prices.txt", b"Sofa: 900", sendable=True)
    bot.account.script["sendDocument"].append(Refuse(400, "Bad Request: not enough rights to send documents"))
    bot.ask("Prices?")
    bot.ask("Prices?", chat=2)
    assert bot.problems() == ["file_no_rights"]
    bot.ask("Prices?")
    assert bot.problems() == []


def test_web_chats_cap_goes_when_it_takes_a_message_again(bot, clock):
    set_up(bot, bot_cap=1, address_cap=5)
    (visitor := Browser(bot)).send("One")
    assert visitor.refusal() == "web_bot_cap"
    work()
    assert bot.problems() == ["web_bot_cap"]
    clock.forward(days=1)
    visitor.ask("Two")
    assert bot.problems() == []


def test_problem_of_another_chat_costs_a_turn_no_query(bot):
    def cost():
        bot.write("hi")
        return len(statements_of(work))

    bot.ask("hi")
    before = cost()
    refuse(bot, chat=2)
    assert cost() == before


def test_dismissing_one_leaves_the_others_and_what_has_recurred(bot, owner, stranger):
    refuse(bot, chat=1)
    refuse(bot, chat=2)
    refuse(bot, "Bad Request: chat not found", chat=3)
    missing, no_rights = (one["id"] for one in bot.get("")["problems"])
    refuse(bot, "Bad Request: chat not found", chat=3)
    browser, address = owner.browser(), f"/bots/{bot.id}/problems/dismiss/"

    for stale in ({"problem": missing}, {"problem": "?"}, {}):
        assert "Nothing was dismissed" in browser.post(address, stale, follow=True).text
    assert owner.api("DELETE", f"bots/{bot.id}/problems/{missing}/").status_code == 404
    assert stranger.api("DELETE", f"bots/{stranger.bot().id}/problems/{no_rights}/").status_code == 404
    assert bot.problems() == ["telegram_no_chat", "telegram_no_rights"]
    assert owner.api("DELETE", f"bots/{bot.id}/problems/{no_rights}/").status_code == 204
    assert bot.problems() == ["telegram_no_chat"]
    assert owner.api("DELETE", f"bots/{bot.id}/problems/").status_code == 204
    assert bot.problems() == []


def test_telegrams_refusals_name_their_cause_and_what_to_do(bot):
    for description, cause in {
        "have no rights to send a message": "telegram_no_rights",
        "need administrator rights in the channel chat": "telegram_no_rights",
        "CHAT_SEND_PLAIN_FORBIDDEN": "telegram_no_rights",
        "CHAT_RESTRICTED": "telegram_restricted",
        "TOPIC_CLOSED": "telegram_topic_closed",
        "message thread not found": "telegram_topic_gone",
        "chat not found": "telegram_no_chat",
        "message is too long": "telegram_bad_text",
        "SOMETHING_NEW": "telegram_refused",
    }.items():
        refuse(bot, f"Bad Request: {description}")
        latest = bot.get("")["problems"][0]
        assert (latest["code"], ". " in latest["detail"]) == (cause, True)


def test_lost_answer_is_told_in_words(bot):
    bot.account.script["sendMessage"].append(HANG_UP)
    bot.ask("hi")
    assert "the connection was broken off" in (page := health(bot))
    assert "so that nobody gets it twice" in page


def test_health_claims_delivery_only_after_one(bot, clock):
    bot.talk("hi")
    assert "No reply has been sent yet" in health(bot)
    bot.ask("hi")
    assert "Every reply was delivered" in health(bot)
    rows(Message).filter(role="assistant", chat=bot.chat()["id"]).update(delivery="pending")
    clock.forward(minutes=2)
    assert "waited over a minute to be sent: 1" in (page := health(bot))
    assert "Every reply was delivered" not in page
