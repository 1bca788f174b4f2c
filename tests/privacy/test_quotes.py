"""Telegram attaches the replied-to message to each reply, whatever has become of it here."""

import time

import pytest
from django.core.management import call_command

from apps.chats.models import Message
from apps.privacy.models import Tombstone
from tests.privacy.test_forgetting import replying_to
from tests.privacy.test_retention import pass_time
from tests.support import days_ago, rows, tables_holding, work

GROUP, ANN, BOB = -1001234567890, 555000111, 6


def said(bot, text=None, **fields):
    update = bot.write(text, **{"chat": GROUP, "user": ANN} | fields)
    work()
    return update["message"]


def reply_of_bob(bot, model, **fields):
    bot.ask(f"{bot.mention} and you?", chat=GROUP, user=BOB, **fields)
    return model.seen("reply")[-1].text


def erase(bot, how):
    if how == "person":
        bot.owner.call("DELETE", f"people/{bot.person(ANN, GROUP)['id']}/")
    elif how == "chat":
        bot.in_chat("DELETE", chat=GROUP)
    else:
        bot.ask("/forget all", chat=GROUP, user=ANN)


def from_elsewhere(message, *, with_its_chat):
    origin = {"type": "user", "sender_user": message["from"], "date": message["date"]}
    place = {"chat": message["chat"], "message_id": message["message_id"]} if with_its_chat else {}
    return {"external_reply": {"origin": origin, **place}, "quote": {"text": "Zanzibar"}}


@pytest.mark.parametrize("how", ["command", "person", "chat"])
def test_reply_to_an_erased_message_brings_back_nothing_that_it_carried(bot, model, how):
    text = said(bot, "I live in Zanzibar")
    photo = said(bot, caption="Zanzibar", photo=[bot.account.attach(b"image", width=90, height=90)])
    voice = said(bot, voice=bot.account.attach(b"sound", duration=3))
    file = said(bot, document=bot.account.attach(b"Zanzibar", file_name="Zanzibar.txt"))
    unseen = bot.account.update("Zanzibar again", chat=GROUP, user=ANN, date=days_ago(1))["message"]
    erase(bot, how)
    bot.deliver(edit := bot.account.edit({"message": text}, "Zanzibar, really"))
    for message in (text, photo, voice, file, unseen, edit["edited_message"]):
        reply_of_bob(bot, model, reply_to_message=message)
    reply_of_bob(bot, model, reply_to_message=text, quote={"text": "Zanzibar"})
    reply_of_bob(bot, model, **from_elsewhere(text, with_its_chat=True))
    assert (tables_holding("Zanzibar"), tables_holding(str(ANN)), bot.account.called("getFile")) == ([], [], [])


def test_an_erased_member_can_write_and_be_quoted_again(bot, model):
    said(bot, "old")
    erase(bot, "command")
    unseen = bot.account.update("never delivered", chat=GROUP, user=ANN, date=int(time.time()) + 60)["message"]
    assert "> Person555000111: anew" in reply_of_bob(bot, model, reply_to_message=said(bot, "anew"))
    assert "> Person555000111: never delivered" in reply_of_bob(bot, model, reply_to_message=unseen)


@pytest.mark.parametrize("how", ["command", "idle"])
def test_private_chat_cannot_be_quoted_once_it_is_erased(bot, model, how):
    bot.change(keep_idle_chats_days=30)
    hers = said(bot, "I live in Zanzibar", chat=ANN)
    answer = replying_to(bot, 0, ANN) | {"date": int(time.time()) + 60}
    bot.ask("/forget all", chat=ANN) if how == "command" else pass_time(40)
    for message in (hers, answer):
        assert bot.ask("this", chat=ANN, reply_to_message=message) == "re: this"
    reply_of_bob(bot, model, **from_elsewhere(hers, with_its_chat=False))
    assert tables_holding("Zanzibar") == []


def test_listing_that_forgetting_deleted_cannot_be_quoted(keeper, model):
    keeper.ask("Name=Zorro")
    keeper.ask("/memory")
    listing = replying_to(keeper, -1)
    keeper.ask("/forget Zorro")
    assert keeper.ask("this", reply_to_message=listing) == "re: this"


@pytest.mark.parametrize("with_its_chat", [True, False])
def test_forgotten_message_cannot_be_quoted_from_another_chat(bot, model, with_its_chat):
    model.always("reply", "ok")
    where = {"message_thread_id": 7, "is_topic_message": True} if with_its_chat else {"chat": ANN}
    reply = from_elsewhere(said(bot, "I live in Zanzibar", date=days_ago(1), **where), with_its_chat=with_its_chat)
    assert "> Zanzibar" in reply_of_bob(bot, model, **reply)
    bot.ask("/new", chat=GROUP, user=BOB)
    said(bot, "/forget Zanzibar", **where)
    assert "Zanzibar" not in reply_of_bob(bot, model, **reply)


def test_quote_that_arrives_behind_the_command_is_cleared_too(bot):
    hers = said(bot, "Zanzibar", chat=ANN)
    bot.write("/forget all", chat=ANN)
    bot.ask("this", chat=ANN, reply_to_message=hers)
    assert tables_holding("Zanzibar") == []


def test_erasing_a_person_clears_quotes_in_a_chat_where_the_bot_never_saw_them(bot, model):
    said(bot, "hello", chat=ANN)
    reply_of_bob(bot, model, reply_to_message=bot.account.update("Zanzibar", chat=GROUP, user=ANN)["message"])
    bot.owner.call("DELETE", f"people/{bot.person(ANN, ANN)['id']}/")
    assert (tables_holding("Zanzibar"), tables_holding(str(ANN))) == ([], [])


def test_erasing_a_photo_takes_its_link_from_the_reply_that_showed_it(bot, model):
    photo = said(bot, photo=[size := bot.account.attach(b"image", width=90, height=90)])
    reply_of_bob(bot, model, reply_to_message=photo)
    assert rows(Message).filter(media__file_id=size["file_id"]).count() == 2
    erase(bot, "command")
    assert tables_holding(size["file_id"]) == []


def test_tombstones_outlast_a_change_of_every_key_and_go_with_their_bot(bot, model, settings):
    hers = said(bot, "Zanzibar")
    erase(bot, "person")
    settings.ENCRYPTION_KEYS, settings.SECRET_KEY = ["n" * 50, *settings.ENCRYPTION_KEYS], "s" * 50
    call_command("reencrypt")
    settings.ENCRYPTION_KEYS = ["n" * 50]
    assert "Zanzibar" not in reply_of_bob(bot, model, reply_to_message=hers)
    bot.owner.call("DELETE", f"bots/{bot.id}/")
    assert not rows(Tombstone).exists()


def test_what_was_erased_before_there_were_tombstones_cannot_be_quoted(bot, model):
    hers, his = said(bot, "Zanzibar"), said(bot, "chess", user=BOB)
    elsewhere = bot.account.update("never delivered", chat=BOB, date=days_ago(1))["message"]
    bot.ask("hello", chat=BOB)
    erase(bot, "person")
    rows(Tombstone).all().delete()
    call_command("migrate", "privacy", "0001", verbosity=0)
    call_command("migrate", verbosity=0)
    assert "Zanzibar" not in reply_of_bob(bot, model, reply_to_message=hers)
    assert "> Person6: chess" in reply_of_bob(bot, model, reply_to_message=his)
    assert "never delivered" in bot.ask("this", chat=BOB, reply_to_message=elsewhere)
