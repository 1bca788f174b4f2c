import time

import pytest

from apps.chats.models import Message
from apps.telegram import rate_limits
from tests.fakes.telegram import HANG_UP, Refuse
from tests.support import rows, work

THREE_PARTS = "\n\n".join(letter * 3000 for letter in "abc")


def delivery():
    return rows(Message).filter(role="assistant").order_by("seq").first().delivery


def test_failed_send_resumes_at_its_part_without_a_second_model_call(bot, model):
    model.next("reply", THREE_PARTS)
    bot.account.script["sendMessage"].extend([None, Refuse(502), Refuse(500)])
    bot.write("hi")
    work(retries=2)
    assert [text[0] for text in bot.account.texts()] == ["a", "b", "c"]
    assert (len(model.seen("reply")), delivery(), bot.problems()) == (1, "sent", [])


def test_flood_wait_is_obeyed_even_when_the_user_writes_again(bot):
    bot.account.script["sendMessage"].append(Refuse(429, parameters={"retry_after": 30}))
    bot.ask("one")
    bot.ask("two")
    assert len(bot.account.called("sendMessage")) == 1
    work(retries=1)
    assert bot.account.texts() == ["re: one", "re: two"]


def test_send_whose_answer_never_came_is_not_repeated(bot, model):
    model.next("reply", THREE_PARTS)
    bot.account.script["sendMessage"].append(HANG_UP)
    bot.write("hi")
    work(retries=3)
    assert [params["text"][0] for params in bot.account.called("sendMessage")] == ["a", "b", "c"]
    assert (delivery(), bot.problems()) == ("unconfirmed", ["telegram_unconfirmed"])


def test_send_that_never_left_is_repeated(bot, telegram, settings):
    settings.TELEGRAM_API_URL = "http://127.0.0.1:9"
    bot.ask("hi")
    settings.TELEGRAM_API_URL = telegram.url
    work(retries=1)
    assert bot.account.texts() == ["re: hi"]


def test_blocked_bot_stops_trying_until_the_user_returns(bot):
    bot.account.script["sendMessage"].append(Refuse(403))
    bot.write("hi")
    work(retries=3)
    assert (len(bot.account.called("sendMessage")), delivery(), bot.chat()["blocked"]) == (1, "failed", True)
    assert bot.ask("back") == "re: back"
    assert not bot.chat()["blocked"]


def test_refused_entities_fall_back_to_plain_text(bot, model):
    model.next("reply", "**bold**")
    bot.account.script["sendMessage"].append(Refuse(400, "Bad Request: can't parse entities"))
    assert bot.ask("hi") == "bold"
    assert ["entities" in params for params in bot.account.called("sendMessage")] == [True, False]


@pytest.mark.parametrize(("status", "cause"), [(400, "telegram_refused"), (401, "telegram_token")])
def test_reply_that_telegram_will_never_take_blocks_nothing(bot, status, cause):
    bot.account.script["sendMessage"].append(Refuse(status))
    bot.ask("one")
    assert bot.problems() == [cause]
    assert (bot.ask("two"), delivery()) == ("re: two", "failed")


def test_parts_keep_to_the_chats_rate(bot, model, monkeypatch):
    monkeypatch.setattr(rate_limits, "PER_CHAT", rate_limits.Limit(1, 0.3))
    model.next("reply", THREE_PARTS)
    started = time.monotonic()
    bot.ask("hi")
    assert bot.account.called("sendMessage")[2]["at"] - started >= 0.6


def test_pacer_counts_a_send_only_when_every_limit_allows_it():
    pacer, chat, group = rate_limits.Pacer(), {"chat": rate_limits.Limit(3, 3)}, {"group": rate_limits.Limit(20, 60)}
    assert [pacer.try_now(chat | group, now) for now in (0, 0, 0, 1, 3)] == [0, 0, 0, 2, 0]
    assert [pacer.try_now(group, 10) for _ in range(17)] == [0] * 16 + [50]
    assert pacer.try_now(chat | group, 200) == 0
