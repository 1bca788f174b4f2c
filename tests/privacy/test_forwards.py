"""A forward is a copy of its author's message, whoever made it."""

import time

import pytest
from telethon import types

from apps.privacy.new_forwards import LEFT_OUT
from tests.imports.test_sync import ANNA, CLUB, OLEG, network, night, synced  # noqa: F401
from tests.privacy.test_quotes import ANN, BOB, GROUP, erase, reply_of_bob, said
from tests.privacy.test_stored_forwards import HERS, check_that_forwards_go_and_stay_out, forward_of
from tests.support import catch_up, days_ago, export_of, sets, tables_holding


def unseen(bot, text=HERS, **fields):
    return bot.account.update(text, **{"chat": GROUP, "user": ANN, "date": days_ago(2)} | fields)["message"]


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("where", [GROUP, -200, BOB])
@pytest.mark.parametrize("how", ["command", "person", "words"])
def test_forwards_go_with_their_original_and_do_not_bring_it_back(bot, model, how, where, hidden):
    forward = forward_of(said(bot, HERS, date=days_ago(1)), hidden=hidden) | {"chat": where}
    said(bot, "I like chess", chat=where, user=BOB)
    said(bot, **forward)
    model.next("reply", "She goes to Zanzibar.")
    model.next("memory", sets("Fears", "Zanzibar", about=None))
    bot.ask(f"{bot.mention} where?", chat=where, user=BOB)
    catch_up()
    said(bot, "/forget Zanzibar") if how == "words" else erase(bot, how)
    again = said(bot, **forward)
    bot.ask(f"{bot.mention} and now?", chat=where, user=BOB, reply_to_message=again)
    prompt = model.seen("reply")[-1].text
    assert ("chess" in prompt, LEFT_OUT in prompt) == (True, True)
    if how == "words":  # It only withholds, and leaves the entries that other members' messages made.
        assert (HERS in prompt, "She goes" in prompt) == (False, False)
    else:
        assert (tables_holding("Zanzibar"), tables_holding(str(ANN))) == ([], [])


@pytest.mark.parametrize("how", ["command", "person"])
def test_a_forward_that_the_bot_saw_only_in_a_quote_goes_too(bot, model, how):
    said(bot, "hello")
    forward = bot.account.update(chat=GROUP, **forward_of(unseen(bot)))["message"]
    assert "Zanzibar" in reply_of_bob(bot, model, reply_to_message=forward)
    erase(bot, how)
    reply_of_bob(bot, model, reply_to_message=forward)
    assert (tables_holding("Zanzibar"), tables_holding(str(ANN))) == ([], [])


def test_a_forwarded_file_goes_and_is_not_fetched_again(bot):
    said(bot, "hello")
    file = unseen(bot, None, document=bot.account.attach(b"Zanzibar", file_name="Zanzibar.txt"))
    said(bot, **forward_of(file), chat=BOB)
    assert "knowledge_passage" in tables_holding("Zanzibar")
    erase(bot, "person")
    said(bot, **forward_of(file), chat=BOB)
    assert (tables_holding("Zanzibar"), len(bot.account.called("getFile"))) == ([], 1)


def test_a_forward_that_arrives_behind_the_command_goes_too(bot):
    said(bot, "hello")
    bot.write("/forget all", chat=GROUP, user=ANN)
    bot.write("anew", chat=GROUP, user=ANN)
    said(bot, **forward_of(unseen(bot)))
    assert (tables_holding("Zanzibar"), tables_holding("anew")) == ([], ["chats_message"])


def test_other_forwards_stay(bot):
    hers, letter = said(bot, HERS, date=days_ago(1)), forward_of(unseen(bot, "a letter", chat=BOB))
    said(bot, **letter, chat=BOB)
    said(bot, **forward_of(unseen(bot, "by Carl", user=7)))
    erase(bot, "command")
    said(bot, **letter, chat=BOB)
    said(bot, **forward_of(unseen(bot, "said since", date=int(time.time()) + 60)))
    said(bot, **forward_of(hers) | {"user": ANN})
    texts = {chat: [one["text"] for one in bot.messages(chat) if one["user_id"]] for chat in (BOB, GROUP)}
    assert texts == {BOB: ["a letter"] * 2, GROUP: ["by Carl", "said since", HERS]}


def test_a_group_that_was_erased_whole_is_not_forwarded_back_into_it(bot):
    hers = said(bot, HERS, date=days_ago(1))
    erase(bot, "chat")
    said(bot, **forward_of(hers))
    assert tables_holding("Zanzibar") == []


def export_with_forwards(**origin):
    boris = {"from": "Boris", "from_id": "user1"}
    return export_of([boris | {"text": "Look"}, boris | {"text": HERS} | origin], name="Club", id=1)


@pytest.mark.parametrize(
    "origin", [{"forwarded_from": "Mum", "forwarded_from_id": "user2"}, {"forwarded_from": "Anna Li"}]
)
def test_forwards_in_an_export_go_and_stay_out(bot, origin):
    check_that_forwards_go_and_stay_out(bot, export_with_forwards(**origin), "result.json")


def test_synced_forwards_go_and_stay_out(synced, network, night):  # noqa: F811
    origin = types.MessageFwdHeader(None, from_id=types.PeerUser(ANNA.id))
    network.say(ANNA, "hello", ANNA)
    network.say(CLUB, "Timbuktu", OLEG, fwd_from=origin)
    night()
    assert "chats_message" in tables_holding("Timbuktu")
    synced.owner.call("DELETE", f"people/{synced.person(2, chat=2)['id']}/")
    network.say(CLUB, "Timbuktu", OLEG, fwd_from=origin)
    night()
    assert tables_holding("Timbuktu") == []
