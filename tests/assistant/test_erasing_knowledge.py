"""Erasure reaches rules, passages, files, vectors, tags, profiles and traces."""

import pytest

from apps.knowledge.models import Passage, Rule
from apps.search.models import IndexedMessage
from tests.support import catch_up, rows, rule_from, stored_files, tables_holding, work

SECRET = "Zanzibar"
GROUP = -100


def fill(bot, model, **where):
    """Puts the secret everywhere that a chat can."""
    bot.change(tagging=True)
    model.always("memory", {"set": [], "profile": [{"label": "Home", "value": SECRET, "source": 1}]})
    model.always(
        "tags",
        lambda call: {
            "tags": [
                {"id": n, "topic": SECRET, "sentiment": "neutral"}
                for n, text in call.numbered.items()
                if SECRET in text
            ]
        },
    )
    model.always("photos", f"A map of {SECRET}")
    model.always("transcription", f"I fly to {SECRET}")
    model.next("rule", rule_from("Time", f"Use {SECRET} time."), rule_from(SECRET, f"Be like {SECRET}.", replaces=[1]))
    to_the_bot = {"reply_to_message": bot.account.update("hi", user=bot.account.id)["message"], **where}
    bot.ask(f"I live in {SECRET}", **to_the_bot)
    for _ in range(2):
        bot.ask(f"Remember: {SECRET}", **to_the_bot)
    bot.owner.call("PATCH", f"rules/{rows(Rule).get(replaced_at=None).id}/", {"text": f"Think of {SECRET}."})
    bot.send_file("trip.txt", f"Pack light. We land in {SECRET} at noon. Bring a hat.".encode(), **to_the_bot)
    bot.ask(photo=[bot.account.attach(b"x")], **to_the_bot)
    bot.ask(voice=bot.account.attach(b"x"), **to_the_bot)
    for text in ("/rules", "/memory", "/new", f"Where is {SECRET}?"):
        bot.ask(text, **to_the_bot)
    model.always("memory", None)
    catch_up()
    assert set(tables_holding(SECRET)) == {
        *("chats_message", "memory_trait", "search_indexedmessage"),
        *("knowledge_rule", "knowledge_wording", "knowledge_passage"),
    }
    assert rows(IndexedMessage).filter(vector=None).count() == 0 < len(stored_files())


def erase_person(bot, chat):
    bot.owner.call("DELETE", f"people/{bot.in_chat('GET', 'people/', chat=chat)['results'][0]['id']}/")


@pytest.mark.parametrize(
    ("chat", "erase"),
    [
        (1, lambda bot, chat: bot.ask("/forget all")),
        (1, lambda bot, chat: bot.in_chat("DELETE")),
        (1, lambda bot, chat: bot.owner.call("DELETE", f"bots/{bot.id}/")),
        (1, erase_person),
        (GROUP, erase_person),
        (GROUP, lambda bot, chat: bot.ask("/forget all", chat=chat, user=1)),
    ],
)
def test_erasure_leaves_the_text_in_no_table_and_no_file(bot, model, chat, erase):
    fill(bot, model, chat=chat, user=1)
    erase(bot, chat)
    catch_up()
    assert (tables_holding(SECRET), stored_files()) == ([], [])
    assert [rows(kind).count() for kind in (IndexedMessage, Rule, Passage)] == [0, 0, 0]


@pytest.mark.parametrize("chat", [1, GROUP])
def test_forgetting_one_fact_leaves_it_only_in_withheld_messages(bot, model, chat):
    fill(bot, model, chat=chat, user=1)
    assert bot.ask(f"/forget {SECRET}", chat=chat, user=1).startswith("Done")
    assert rows(Passage).get().vector_size == 0, "its vector was made from the forgotten sentence too"
    catch_up()
    assert (tables_holding(SECRET), stored_files()) == (["chats_message"], [])
    assert all(m["withheld"] for m in bot.messages(chat) if SECRET in m["text"] + m["description"])
    assert not rows(IndexedMessage).filter(message__withheld=True).exists()
    assert rows(Passage).get().text == "Pack light. Bring a hat."
    assert not any(SECRET in text for text in bot.search(SECRET, chat))
    bot.ask(f"{bot.mention} Where do I live, and what did I say today?", chat=chat, user=1)
    assert SECRET not in model.seen("reply")[-1].text


def test_a_member_forgets_only_their_own_and_nobody_the_bots(bot, model):
    bot.rule("Ours", f"Mention {SECRET}.")
    bot.upload("ours.txt", SECRET.encode())
    model.next("rule", rule_from("Theirs", f"Praise {SECRET}."))
    bot.ask(f"/remember {SECRET}", chat=GROUP, user=7)
    bot.send_file("theirs.txt", f"{SECRET}!".encode(), caption=bot.mention, chat=GROUP, user=7)
    for where in ({"chat": GROUP, "user": 8}, {}):
        bot.ask(f"/forget {SECRET}", **where)
        bot.ask("/forget all", **where)
    assert (rows(Rule).count(), rows(Passage).count()) == (2, 2)


def test_a_document_is_forgotten_by_its_name(bot):
    bot.send_file("Lease 2026.txt", b"The rent is due monthly.")
    bot.send_file("Other.txt", b"Nothing much.")
    assert bot.ask("/forget the document lease 2026").startswith("Done")
    work()
    assert [document["name"] for document in bot.get("documents/")["results"]] == ["Other.txt"]


def test_the_model_can_pick_a_rule_that_is_asked_for_in_other_words(bot, model):
    model.next("rule", rule_from("Address", "Call the user Captain."))
    bot.ask("Remember: Captain")
    model.next("forget", lambda call: {"ids": [n for n, line in call.numbered.items() if "Captain" in line]})
    bot.ask("/forget my nickname")
    assert (rows(Rule).count(), bot.messages()[0]["withheld"]) == (0, True)


def test_an_export_holds_it_all(bot, model):
    fill(bot, model)
    (chat,) = bot.in_chat("GET", "export/")["chats"]
    assert all(SECRET in str(chat[part]) for part in ("profile", "rules", "documents"))
    assert {f"A map of {SECRET}", "trip.txt"} < {message["description"] for message in chat["messages"]}
    assert chat["messages"][0]["topic"] == SECRET.lower()
