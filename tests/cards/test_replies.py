"""Who gets which cards in a reply, and what erasing takes from them."""

import pytest

from tests.cards.reading import card, group, run, said_on, titles
from tests.fakes.cards import reads_marks
from tests.fakes.provider import use
from tests.support import meanwhile, tables_holding, work

ADMIN, GROUP = 5, -100


@pytest.fixture
def bot(bot):
    bot.make_admin(ADMIN)
    group(bot, 9, ["Иван Петров (Шершень) > keeps zebras", "Иван Петров > !fix the roof -> #Orion"], name="Family")
    return bot


def merge_all(bot, *titles):
    first, *rest = (one["id"] for one in bot.listed("cards") if one["title"] in titles)
    for other in rest:
        bot.owner.call("POST", f"cards/{first}/merge/", {"card_id": other})


def briefing(bot, model, text, **where):
    bot.ask(text, **where)
    return model.seen("reply")[-1].system


def test_the_admin_gets_a_named_card_with_its_sources(bot, model):
    system = briefing(bot, model, "Что я знаю о Петрове?", chat=ADMIN)
    assert "Иван Петров (person; also Шершень)\n- keeps zebras [Family, #1, 2023-11-14, Anna]" in system
    assert "- To do: fix the roof (Orion) [Family, #2, 2023-11-14, Boris]" in system
    assert [one["text"] for one in bot.trace(ADMIN)["cards"]] == ["keeps zebras", "fix the roof"]
    assert "keeps zebras" in briefing(bot, model, "and what else does he do?", chat=ADMIN)
    assert "Involved: Иван Петров" in briefing(bot, model, "How is Orion going?", chat=ADMIN)


def test_without_a_card_the_model_is_told_to_say_so(bot, model):
    system = briefing(bot, model, "What do I know about Kuznetsov?", chat=ADMIN)
    assert ("No card matches" in system, "say that you have no record" in system, "zebras" in system) == (
        True,
        True,
        False,
    )


def test_any_other_chat_sees_only_what_was_said_in_it(bot, model, owner):
    assert "CARDS" not in briefing(bot, model, "Иван Петров > sells boats")
    bot.change(tools=["cards"])
    run(bot)
    owner.call("PATCH", f"cards/{bot.get('cards/?q=Петров')['results'][0]['id']}/", {"title": "Secret title"})
    own = briefing(bot, model, "Кто такой Петров?")
    assert "Иван Петров (person)\n- sells boats" in own
    model.next("reply", use("look_up_card", subject="Петров"), "Found.")
    bot.ask("look him up")
    others = [
        own,
        *model.seen("reply")[-1].results,
        briefing(bot, model, "Кто такой Петров? Шершень? Orion?", chat=2),
        briefing(bot, model, f"{bot.mention} Кто такой Петров?", chat=GROUP, user=ADMIN),
    ]
    bot.talk("Кто такой Петров?", session=str(ADMIN), user_id=str(ADMIN))
    run(bot)
    for seen in (
        *others,
        model.seen("reply")[-1].system,
        *(call.last.replace("Шершень? Orion", "") for call in model.seen("cards")[1:]),
    ):
        assert not any(word in seen for word in ("zebras", "Шершень", "Orion", "Secret", "Family")), seen
    assert "boats" not in others[2]
    assert all(word in briefing(bot, model, "Петров?", chat=ADMIN) for word in ("zebras", "boats"))
    assert "Иван Петров" in bot.ask("/memory")


def test_the_playground_counts_as_the_admins_and_free_gets_no_cards(bot, owner, model):
    owner.browser().post(f"/bots/{bot.id}/", {"text": "Петров?"})
    work()
    assert "zebras" in model.seen("reply")[-1].system
    owner.set_plan("free")
    assert "zebras" not in briefing(bot, model, "Петров?", chat=ADMIN)


@pytest.mark.parametrize("what", ["imports", "chats"])
def test_deleting_an_import_or_a_chat_takes_what_came_of_it(bot, owner, model, what):
    bot.change(tools=["cards"])
    group(bot, 2, ["Ivan Petrov > plays chess"])
    model.next("reply", use("look_up_card", subject="Петров"), "Found.")
    bot.ask("look him up", chat=ADMIN)
    assert "zebras" in model.seen("reply")[-1].results[0]
    doomed = bot.listed("imports")[0] if what == "imports" else bot.chat(9)
    owner.call("DELETE", f"{what}/{doomed['id']}/")
    assert (titles(bot), said_on(bot, "Ivan Petrov")) == (["Ivan Petrov"], {"plays chess": [("Group 2", "1")]})
    assert [tables_holding(word) for word in ("zebras", "Шершень", "Orion", "Family")] == [[]] * 4


def test_forgetting_editing_and_erasing_reach_cards(bot, owner, model):
    bot.change(tools=["cards"])
    bot.ask("Olga Smirnova > keeps llamas")
    edited = bot.write("Olga Smirnova > plays viola")
    work()
    bot.ask("I > collects fossils", chat=GROUP, user=7)
    bot.ask("Olga Smirnova > rides horses", chat=GROUP, user=8)
    run(bot)
    assert "keeps llamas" in str(owner.call("GET", f"chats/{bot.chat()['id']}/export/")["chats"][0]["cards"])
    bot.ask("/forget llamas")
    bot.deliver(
        {
            "update_id": 9999,
            "edited_message": edited["message"] | {"text": "Olga Smirnova > plays cello", "edit_date": 2_000_000_000},
        }
    )
    assert list(said_on(bot, "Olga Smirnova")) == ["rides horses"]
    run(bot)
    merge_all(bot, "Olga Smirnova")
    assert sorted(said_on(bot, "Olga Smirnova")) == ["plays cello", "rides horses"]
    bot.ask("/forget all", chat=GROUP, user=7)
    bot.ask("/forget all")
    assert (list(said_on(bot, "Olga Smirnova")), tables_holding("fossils"), tables_holding("cello")) == (
        ["rides horses"],
        [],
        [],
    )


def test_what_is_erased_while_the_model_reads_it_gives_no_card(bot, owner, model):
    erase = lambda: owner.call("DELETE", f"people/{bot.person(2, chat=2)['id']}/")  # noqa: E731
    model.next("cards", lambda call: meanwhile(erase, reads_marks(call))(call))
    group(bot, 2, ["Olga Smirnova > keeps llamas", "Olga Smirnova > plays viola"])
    assert (list(said_on(bot, "Olga Smirnova")), tables_holding("llamas")) == (["plays viola"], [])


def test_a_bot_with_cards_is_deleted_whole(bot, owner):
    owner.api("GET", f"bots/{bot.id}/vault/")
    owner.call("DELETE", f"bots/{bot.id}/")
    work(retries=1)
    assert [table for table in tables_holding(bot.id) if table.startswith(("cards", "imports"))] == []


def test_a_chat_learns_neither_that_two_names_are_one_nor_a_members_title(bot, owner, model):
    bot.change(tools=["cards"])
    for text in ("Шершень > posted the complaint", "Иван Петров > works in accounts", "Иван Петров > owes money"):
        bot.ask(text)
    run(bot)
    merge_all(bot, "Иван Петров", "Шершень")
    whole = card(bot, "Иван Петров")
    [debt] = [one["id"] for one in whole["statements"] if one["text"] == "owes money"]
    owner.call("POST", f"cards/{whole['id']}/split/", {"statements": [debt], "title": "Fraudster"})
    system = briefing(bot, model, "Кто такой Шершень?")
    assert ("posted the complaint" in system, "Петров" in system, "Fraudster" in bot.ask("/memory")) == (
        True,
        False,
        False,
    )


def test_another_name_is_no_follow_up(bot, model):
    bot.ask("Петров?", chat=ADMIN)
    assert "No card matches" in briefing(bot, model, "Who is Kuznetsov?", chat=ADMIN)


def test_what_a_surviving_message_said_survives_with_it(bot, owner):
    said = ["Olga Smirnova > keeps llamas", "Oleg Orlov > plays viola"]
    first, second = (group(bot, 2, texts) for texts in (said, [*said, *said]))
    owner.call("DELETE", f"imports/{second['id']}/")
    assert (first["messages"], said_on(bot, "Olga Smirnova")) == (2, {"keeps llamas": [("Group 2", "1")]})


def test_a_name_goes_with_the_only_message_that_held_it(bot, owner):
    said = ["Oleg Zanzibarov > keeps llamas", "ok"]
    group(bot, 2, said)
    group(bot, 2, [*said, "ok", "Oleg > plays viola"])
    assert len(said_on(bot, "Oleg Zanzibarov")) == 2
    owner.call("DELETE", f"people/{bot.person(2, chat=2)['id']}/")
    run(bot)
    assert (tables_holding("Zanzibarov"), list(said_on(bot, "Oleg"))) == ([], ["plays viola"])


def test_erasing_a_speaker_takes_what_was_said_of_them_before_they_wrote(bot, owner):
    said = ["ok", "Olga Smirnova > has a secret"]
    group(bot, 2, said)
    group(bot, 2, [*said, {"text": "I > sings", "from": "Olga Smirnova", "from_id": "user8"}])
    owner.call("DELETE", f"people/{bot.person(8, chat=2)['id']}/")
    assert "Olga Smirnova" not in titles(bot)
