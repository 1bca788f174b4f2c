from datetime import timedelta

import pytest
from django.db.models.functions import Now

from apps.core.jobs.runner import run_routine
from apps.telegram import progress
from apps.telegram.models import SeenUpdate
from tests.fakes.provider import Say
from tests.fakes.telegram import Refuse
from tests.support import at_once, rows, tables_holding, work
from tests.waiting import eventually

GROUP = -100


@pytest.mark.parametrize("secret", ["", "wrong", "é"])
def test_wrong_secret_is_refused(bot, secret):
    assert bot.deliver(bot.account.update("hi"), secret=secret) == 403
    assert bot.chats() == []


def test_one_bots_secret_does_not_open_another(bot, owner):
    assert bot.deliver(bot.account.update("hi"), secret=owner.bot().account.webhook["secret_token"]) == 403


def test_redelivered_update_gets_one_reply(bot):
    update = bot.account.update("hi")
    assert at_once(bot.deliver, [update] * 5) == [200] * 5
    work()
    bot.deliver(update)
    work()
    assert bot.account.texts() == ["re: hi"]


def test_update_id_may_be_lower_or_come_again_after_an_idle_week(bot):
    bot.ask("one")
    bot.deliver(bot.account.update("two") | {"update_id": 3})
    rows(SeenUpdate).update(at=Now() - timedelta(days=7))
    run_routine("apps.telegram.inbound.prune_seen_updates")
    bot.deliver(bot.account.update("three") | {"update_id": 3})
    work()
    assert bot.account.texts() == ["re: one", "re: two\n\nthree"]


@pytest.mark.parametrize(
    "payload",
    [
        [],
        {},
        {"update_id": 1, "callback_query": {"id": "1"}},
        {"update_id": 1, "a_kind_from_next_year": {"text": "hi"}},
        {"update_id": 2**70},
        {"update_id": 1, "message": "text"},
        {"update_id": 1, "message": {"message_id": 1, "date": 2**60, "chat": {"id": 1}}},
        {"update_id": 1, "message": {"message_id": 1, "date": 1, "chat": {"id": 1, "type": "private"}, "text": "hi"}},
        {"update_id": 1, "channel_post": {"message_id": 1, "date": 1, "chat": {"id": -1}, "text": "hi"}},
    ],
)
def test_other_updates_are_accepted_without_harm(bot, payload):
    assert bot.deliver(payload) == 200
    assert bot.chats() == []


@pytest.mark.parametrize(
    ("body", "status"), [(b"{", 400), (b"[" * 100_000, 400), (b" " * (2**20 + 1), 413)], ids=range(3)
)
def test_unreadable_body_is_refused(bot, body, status):
    assert bot.deliver(body) == status


def test_service_message_is_ignored(bot):
    assert bot.ask(new_chat_title="Club") == ""


def test_media_without_words_gets_one_notice_and_no_model_call(bot, model):
    for _ in range(3):
        bot.write(photo=[], media_group_id="7")
    work()
    assert bot.account.texts() == []
    work(retries=1)
    assert (bot.account.texts(), model.calls) == (["I cannot open this kind of message. Please put it in words."], [])


def test_caption_sticker_and_rich_message_are_read(bot):
    assert bot.ask(photo=[], caption="look") == "re: [photo] look"
    assert bot.ask(sticker={"emoji": "🐶"}) == "re: [sticker] 🐶"
    table = {"type": "table", "cells": [[{"text": "a"}, {"text": ["b", {"type": "bold", "text": "c"}]}]]}
    items = {"type": "list", "items": [{"blocks": [{"type": "paragraph", "text": "item"}]}]}
    bot.ask(rich_message={"blocks": [{"type": "heading", "text": "Title"}, table, items]})
    assert bot.messages()[-2]["text"] == "Title\na | bc\n• item"


def test_pieces_of_a_long_paste_are_one_turn(bot, model):
    assert bot.ask("word " * 810) == ""
    bot.ask("the end")
    assert len(model.seen("reply")) == 1


def test_group_is_answered_only_when_addressed(bot, model):
    for text in ("hello all", f"{bot.mention}_two hi", f"mail{bot.mention}", "/help@other_bot", "/dice"):
        assert bot.ask(text, chat=GROUP, user=5) == ""
    assert model.calls == []
    mine = bot.account.update("earlier", chat=GROUP, user=bot.account.id)["message"]
    named = [{"type": "text_mention", "user": {"id": bot.account.id}}]
    assert bot.ask(f"😀 {bot.mention.upper()}, hi", chat=GROUP, user=6)
    assert bot.ask("and this?", chat=GROUP, user=6, reply_to_message=mine)
    assert bot.ask("Pet, hi", chat=GROUP, user=6, entities=named)
    assert "/memory" in bot.ask(f"/help{bot.mention}", chat=GROUP, user=6)
    assert "/memory" in bot.ask("/help", chat=GROUP, user=6)


def test_group_reply_knows_who_said_what_and_points_at_its_question(bot, model):
    bot.write("mine is a poodle", chat=GROUP, user=5)
    bot.write("we close at six", chat=GROUP, user=1087968824, sender_chat={"id": GROUP, "title": "Club"})
    update = bot.write(f"{bot.mention} who?", chat=GROUP, user=6)
    work()
    assert model.seen("reply")[0].dialog[-1]["content"].split("\n\n") == [
        "Person5 (id 5): mine is a poodle",
        "Club (id -100): we close at six",
        f"Person6 (id 6): {bot.mention} who?",
    ]
    assert bot.account.sent[0]["reply_parameters"]["message_id"] == update["message"]["message_id"]
    assert len(model.seen("memory")[0].numbered) == 1


def test_other_bots_in_a_group_are_ignored(bot):
    assert bot.ask(bot.mention, chat=GROUP, **{"from": {"id": 9, "is_bot": True}}) == ""


def test_forum_topics_are_chats_of_their_own(bot, model):
    opening = bot.account.update(chat=GROUP, user=bot.account.id, forum_topic_created={"name": "Dogs"})["message"]
    topic = {"chat": GROUP, "user": 5, "message_thread_id": 7, "is_topic_message": True, "reply_to_message": opening}
    assert bot.ask("not for the bot", **topic) == ""
    bot.ask(bot.mention, **topic)
    bot.ask(bot.mention, chat=GROUP, user=5, message_thread_id=9)
    assert [params.get("message_thread_id") for params in bot.account.sent] == [7, None]
    assert ["not for the bot" in call.text for call in model.seen("reply")] == [True, False]


def test_quote_reaches_the_model(bot, model):
    whole = bot.account.update("point one\npoint two")["message"]
    bot.ask("expand", reply_to_message=whole)
    bot.ask("only this", reply_to_message=whole, quote={"text": "two"})
    assert [call.dialog[-1]["content"] for call in model.seen("reply")] == [
        "> point one\n> point two\nexpand",
        "> two\nonly this",
    ]


def test_blocking_and_unblocking_are_noted(bot):
    bot.ask("hi")
    for number, status in enumerate(["kicked", "member"]):
        bot.deliver({"update_id": number, "my_chat_member": {"chat": {"id": 1}, "new_chat_member": {"status": status}}})
        assert bot.chat()["blocked"] == (status == "kicked")


def test_stranger_to_a_closed_bot_is_told_once_and_costs_nothing(owner, model):
    bot = owner.bot(access="listed", allowed_user_ids=[1])
    for chat in (77, 77, GROUP):
        bot.ask(f"{bot.mention} let me in", chat=chat, user=77)
    assert "Telegram id: 77" in eventually(lambda: bot.account.texts(77))[0]
    assert (model.calls, tables_holding("let me in"), len(bot.account.sent)) == ([], [], 1)
    assert bot.ask("hi") == "re: hi"


def test_user_taken_off_the_list_can_still_erase_their_data(bot):
    bot.ask("secret")
    bot.change(access="listed")
    assert "erased" in bot.ask("/forget all")
    assert tables_holding("secret") == []


def test_slow_answer_is_drafted_at_most_once_a_second_without_its_reasoning(bot, model):
    model.next("reply", Say("<think>plan</think>" + "word " * 40, seconds=3.5))
    bot.ask("hi")
    drafts = bot.account.called("sendMessageDraft")
    assert (
        1 <= len(drafts) <= (bot.account.called("sendMessage")[0]["at"] - bot.account.called("sendChatAction")[0]["at"])
    )
    assert all(draft["text"].startswith("word") and draft["draft_id"] == drafts[0]["draft_id"] for draft in drafts)
    assert bot.account.calls[-1][0] == "sendMessage"


def test_group_sees_typing_and_no_draft(bot, model, monkeypatch):
    monkeypatch.setattr(progress, "TICK_SECONDS", 0.05)
    model.next("reply", Say("word " * 40, seconds=0.5))
    bot.ask(bot.mention, chat=GROUP)
    assert bot.account.called("sendChatAction")
    assert not bot.account.called("sendMessageDraft")


@pytest.mark.parametrize("refusal", [Refuse(400), Refuse(429, parameters={"retry_after": 5})])
def test_refused_draft_ends_drafting_but_not_the_reply(bot, model, monkeypatch, refusal):
    monkeypatch.setattr(progress, "TICK_SECONDS", 0.05)
    bot.account.script["sendMessageDraft"].append(refusal)
    model.next("reply", Say("word " * 40, seconds=1))
    assert bot.ask("hi").startswith("word")
    assert len(bot.account.called("sendMessageDraft")) == 1
