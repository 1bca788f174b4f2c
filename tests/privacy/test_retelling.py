"""What the bot made of erased words goes too, to whomever and wherever it said it."""

import pytest

from apps.privacy import copies
from apps.privacy.models import Copy
from tests.cards.reading import group
from tests.fakes.cards import reads_marks
from tests.fakes.provider import use
from tests.support import catch_up, rows, sets, tables_holding, work

GROUP, ANN, BOB, ADMIN = -100, 5, 6, 9


def bob_asks(bot, model, question, *answers):
    model.next("reply", *answers)
    bot.ask(f"{bot.mention} {question}", chat=GROUP, user=BOB)
    return model.seen("reply")[-1].text


def replies(bot, chat=GROUP):
    found = (one for one in bot.messages(chat) if one["role"] == "assistant" and one["kind"] == "dialog")
    return [(one["text"], one["withheld"]) for one in found]


def test_replies_that_retold_a_member_are_withheld_and_the_others_stay(bot, model):
    bob_asks(bot, model, "is a clinic near?", "One clinic is near.")
    bot.ask("My clinic is Zanzibar Health", chat=GROUP, user=ANN)
    bob_asks(bot, model, "where is she treated?", "Let me see. She goes to Zanzibar Health.")
    bob_asks(bot, model, "what did Person5 say?", "Она лечится на острове.")
    bob_asks(bot, model, "how do I boil eggs?", "Seven minutes, as any clinic would say.")
    bot.ask("/forget all", chat=GROUP, user=ANN)
    assert replies(bot) == [
        ("One clinic is near.", False),
        ("Let me see. …", True),
        ("Она лечится на острове.", True),
        ("Seven minutes, as any clinic would say.", False),
    ]


def test_a_reply_that_repeats_one_of_many_erased_values_is_cut(bot, model):
    bot.ask("hello", chat=GROUP, user=ANN)
    for number in range(12):
        model.next("memory", sets("Food", ", ".join(f"dish{n} soup" for n in range(number + 1)), about="Person5"))
        bot.ask(f"{bot.mention} the next one", chat=GROUP, user=ANN)
    bob_asks(bot, model, "any soup?", "Try this. Soup, the dish7 kind.")
    bob_asks(bot, model, "other soup?", "Pea soup.")
    bot.ask("/forget all", chat=GROUP, user=ANN)
    assert replies(bot) == [("Try this. …", True), ("Pea soup.", False)]


def test_forgetting_one_fact_takes_the_replies_that_retold_it(bot, model):
    bot.ask("I am treated in Zanzibar, and I like chess", chat=GROUP, user=ANN)
    bob_asks(bot, model, "where is she treated?", "In Zanzibar")
    bob_asks(bot, model, "what does she like?", "Chess")
    bot.ask("/forget Zanzibar", chat=GROUP, user=ANN)
    assert replies(bot) == [("In Zanzibar", True), ("Chess", False)]


def test_retelling_leaves_summary_search_memory_notes_and_tool_results(helper, model):
    model.always("summary", lambda call: {"known": ["Zanzibar" if "Zanzibar" in call.text else "-"], "discussing": []})
    helper.ask("I am treated in Zanzibar", chat=GROUP, user=ANN)
    model.next("memory", sets("Fears", "Zanzibar, spiders", about="Person6"))
    bob_asks(helper, model, "I fear that place, and spiders", use("search_history"), "Zanzibar?")
    bob_asks(helper, model, "note it", use("save_note", title="Plan", text="Tents\nVisit Zanzibar"), "Done")
    for number in range(50):
        helper.write(f"chatter{number}", chat=GROUP, user=BOB)
    bob_asks(helper, model, "hi", "Hello")
    catch_up()
    assert {"memory_summary", "memory_entry", "notebook_note", "assistant_toolcall"} <= {*tables_holding("Zanzibar")}
    helper.ask("/forget all", chat=GROUP, user=ANN)
    assert tables_holding("Zanzibar") == []
    assert "…" not in helper.search("Zanzibar", chat=GROUP)
    assert [entry["value"] for entry in helper.memory(GROUP)["entries"]] == ["spiders"]
    assert [note["text"] for note in helper.listed("notes")] == ["Tents"]


def test_anothers_fact_stays_if_the_erased_member_used_its_word_only_later(bot, model):
    bot.ask("hello", chat=GROUP, user=ANN)
    model.next("memory", sets("Food", "kibble", about="Person6"))
    bob_asks(bot, model, "he eats dry pellets", "Noted")
    bot.ask("mine hates kibble", chat=GROUP, user=ANN)
    bot.ask("/forget all", chat=GROUP, user=ANN)
    assert [entry["value"] for entry in bot.memory(GROUP)["entries"]] == ["kibble"]


def test_a_reply_that_only_shares_ordinary_words_with_a_member_keeps_its_text(bot, model):
    will = {"chat": GROUP, "from": {"id": ANN, "first_name": "Will"}}
    bot.ask("Awesome morning! I boil water for my tea", **will)
    said = ["Awesome! Boil the water, add salt, and wait ten minutes.", "It will be ready at noon."]
    for answer in said:
        bob_asks(bot, model, "and pasta?", answer)
    bot.ask("/forget all", **will)
    assert [text for text, _ in replies(bot)] == said


def test_what_another_member_said_too_or_noted_earlier_stays(helper, model):
    bob_asks(helper, model, "what to pack?", use("save_note", title="Trip", text="Tent\nMatches"), "Done")
    model.next("memory", sets("Food", "fish", about="Person5"))
    helper.ask(f"{helper.mention} mine eats fish, and sleeps in a tent", chat=GROUP, user=ANN)
    note = use("save_note", title="Shop", text="Fish\nFish for Person5")
    bob_asks(helper, model, "I need fish", note, "Fish is on the list.")
    helper.ask("/forget all", chat=GROUP, user=ANN)
    assert sorted(note["text"] for note in helper.listed("notes")) == ["Fish", "Tent\nMatches"]
    assert replies(helper)[-1][0] == "Fish is on the list."


def test_anothers_daily_total_stays_although_the_erased_member_had_the_same(owner, model):
    bot = owner.bot(memory_prompt="Steps: <steps today>", daily_fields=["Steps"])
    bot.ask("12000 steps today", chat=GROUP, user=ANN)
    model.next("memory", sets("Steps", "12000", about="Person6"))
    bob_asks(bot, model, "I walked 7000, and then 5000", "Noted")
    bot.ask("/forget all", chat=GROUP, user=ANN)
    assert [entry["value"] for entry in bot.memory(GROUP)["entries"]] == ["12000"]


@pytest.fixture
def carded(helper, model):
    model.always("cards", reads_marks)
    group(helper, 2, ["Olga Smirnova > keeps llamas", "Ivan Petrov > plays viola"])
    helper.make_admin(ADMIN)
    return helper


@pytest.mark.parametrize("by_tool", [False, True])
@pytest.mark.parametrize("erased", ["person", "chat", "import"])
def test_admins_replies_go_with_the_cards_that_they_drew_on(carded, model, erased, by_tool):
    model.next("reply", "Hello", *[use("look_up_card", subject="Olga Smirnova")] * by_tool, "Держит лам", "Yes, llamas")
    for text in ("hi", "who has pets?" if by_tool else "Who is Olga Smirnova?"):
        carded.ask(text, chat=ADMIN)
    carded.ask("/forget giraffes", chat=ADMIN)  # This blanks the tool call.
    carded.ask("really?", chat=ADMIN)
    paths = {
        "person": f"people/{carded.person(2, chat=2)['id']}/",
        "chat": f"chats/{carded.chat(2)['id']}/",
        "import": f"imports/{carded.listed('imports')[0]['id']}/",
    }
    carded.owner.call("DELETE", paths[erased])
    work("import.erase", retries=1)
    assert replies(carded, ADMIN) == [("Hello", False), ("Держит лам", True), ("…", True)]
    assert (tables_holding("llamas"), rows(Copy).count()) == ([], 0)


def test_a_job_cleans_the_other_chat_if_the_request_dies_first(carded, model, monkeypatch):
    model.next("reply", "She keeps llamas")
    carded.ask("Who is Olga Smirnova?", chat=ADMIN)
    with monkeypatch.context() as dead:
        dead.setattr(copies, "_clean", lambda chat_id: None)
        carded.in_chat("DELETE", chat=2)
    assert tables_holding("llamas") == ["chats_message"]
    work(retries=1)
    assert tables_holding("llamas") == []


def test_profile_fact_leaves_the_replies_of_the_persons_other_chats(bot, model):
    model.next("memory", {"set": [], "remove": [], "profile": [{"source": 1, "label": "City", "value": "Zanzibar"}]})
    bot.ask(f"{bot.mention} I live in Zanzibar", chat=GROUP, user=ANN)
    model.next("reply", "Hello", "Sunny in Zanzibar")
    for text in ("hi", "weather?"):
        bot.ask(text, chat=ANN)
    bot.ask("/forget all", chat=GROUP, user=ANN)
    assert replies(bot, ANN) == [("Hello", False), ("…", True)]


@pytest.mark.parametrize(("user", "command"), [(ANN, "/forget all"), (ANN, "/forget Zanzibar"), (ADMIN, "/forget all")])
def test_forget_reaches_every_topic_of_a_forum(bot, model, user, command):
    bot.account.admins.add(ADMIN)
    topics = [{"chat": GROUP, "message_thread_id": number, "is_topic_message": True} for number in (7, 8)]
    bot.ask(f"{bot.mention} I live in Zanzibar", user=ANN, **topics[0])
    bot.ask(f"{bot.mention} I like chess", user=BOB, **topics[0])
    assert bot.ask(command, user=user, **topics[1]).startswith("Done")
    bot.ask(bot.mention, user=BOB, **topics[0])
    prompt = model.seen("reply")[-1].text
    assert ("Zanzibar" in prompt, "chess" in prompt) == (False, user == ANN)
