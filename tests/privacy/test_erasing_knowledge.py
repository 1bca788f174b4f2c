"""Erasure reaches rules, passages, files, vectors, tags, profiles and traces."""

import pytest

from apps.assistant import context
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


def erase_person(bot, chat, user=1):
    bot.owner.call("DELETE", f"people/{bot.person(user, chat)['id']}/")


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


def ask_while_erasing(bot, model, monkeypatch, *, user):
    """User 8 asks about user 7, of a model that repeats its whole prompt."""
    bot.ask("/new", chat=GROUP, user=8)
    bot.ask(f"I live in {SECRET}", chat=GROUP, user=7)
    retrieve, erase = context.retrieve, [lambda: erase_person(bot, GROUP, user)]

    def after_an_erasure(*arguments, **more):
        while erase:
            erase.pop()()
        return retrieve(*arguments, **more)

    monkeypatch.setattr(context, "retrieve", after_an_erasure)
    model.always("reply", lambda call: call.text)
    return bot.ask(f"{bot.mention} where do they live?", chat=GROUP, user=8)


def test_erasure_during_recall_voids_the_reply(bot, model, monkeypatch):
    assert "where do they live?" in ask_while_erasing(bot, model, monkeypatch, user=7)
    assert tables_holding(SECRET) == []


def test_somebody_erased_during_their_turn_gets_no_reply(bot, model, monkeypatch):
    assert ask_while_erasing(bot, model, monkeypatch, user=8) == ""
    assert tables_holding("where do they live?") == []


def test_a_remark_or_a_file_does_not_claim_the_reply_to_somebody_else(bot, model):
    model.next("rule", rule_from("Units", "Use grams."))
    bot.ask("/remember grams", chat=GROUP, user=7)
    bot.ask(f"{bot.mention} weather?", chat=GROUP, user=8)
    bot.ask("/forget all", chat=GROUP, user=7)
    assert [message["role"] for message in bot.messages(GROUP) if message["kind"] == "dialog"] == ["user", "assistant"]


def test_forgetting_takes_no_rule_or_message_for_a_documents_other_words(bot, model):
    rules = [{"title": "Hello", "text": "Start with good morning."}, {"title": "Name", "text": "Call me Captain."}]
    model.next("rule", {"rules": rules})
    for text in ("Remember: two things", "Good morning! My dog is ill"):
        bot.ask(text)
    bot.send_file("a.txt", f"Good morning, we land in {SECRET}. Bye.".encode())
    assert bot.ask(f"/forget {SECRET}") == "Done, I have forgotten that."
    assert bot.ask("/forget Captain").endswith("Rules deleted: 1.")
    assert [rule.title for rule in rows(Rule).all()] == ["Hello"]
    assert [message["text"] for message in bot.messages() if message["withheld"]] == ["Remember: two things"]


@pytest.mark.parametrize("command", ["/forget lease.txt", "/forget all"])
def test_a_reply_that_quoted_an_erased_document_is_withheld(bot, model, command):
    bot.send_file("lease.txt", b"The door code is 4471. Rent is due monthly.", caption=bot.mention, chat=GROUP, user=7)
    model.next("reply", "It is 4471.", "Sunny.")
    for question in ("code?", "weather?"):
        bot.ask(f"{bot.mention} {question}", chat=GROUP, user=8)
    bot.ask(command, chat=GROUP, user=7)
    bot.ask(f"{bot.mention} hi", chat=GROUP, user=8)
    assert [word in model.seen("reply")[-1].text for word in ("4471", "Sunny")] == [False, True]


def test_a_fact_is_forgotten_in_a_files_name_and_by_its_label_in_the_profile(bot, model):
    model.next("memory", {"set": [], "profile": [{"label": "Hometown", "value": SECRET, "source": 1}]})
    bot.ask("That is where I am from")
    bot.send_file(f"{SECRET} clinic.txt", b"All fine.")
    bot.send_file("cv.txt", f"Born in {SECRET}. Likes tea.".encode())
    assert bot.ask("/forget hometown").endswith("Documents deleted: 1.")
    assert tables_holding(SECRET) == ["chats_message"]
