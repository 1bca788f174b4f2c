import json

import pytest

from apps.chats.models import Chat, Person, Reaction
from apps.core.errors import Forbidden
from apps.privacy.removal import delete_chat, erase_person
from tests.support import meanwhile, rows, sets, tables_holding


def talk_everywhere(bot, model):
    bot.ask("Name=Zorro", chat=5)
    bot.react(bot.messages(5)[1], "👍", chat=5)
    for user, name in ((5, "Quixote"), (6, "Max")):
        model.next("memory", sets("Name", name, about=f"Person{user}"))
        bot.ask(f"{bot.mention} my dog is {name}", chat=-1, user=user)
    bot.react(bot.messages(-1)[3], "👎", chat=-1, user=5)


def test_export_holds_all_of_a_persons_data_and_nobody_elses(keeper, model):
    talk_everywhere(keeper, model)
    export = keeper.owner.call("GET", f"people/{keeper.person(5, chat=5)['id']}/export/")
    assert [[fact["value"] for fact in chat["memory"]] for chat in export["chats"]] == [["Zorro"], ["Quixote"]]
    assert [len(chat["messages"]) for chat in export["chats"]] == [2, 2]
    assert [len(chat["memory_history"]) for chat in export["chats"]] == [1, 1]
    assert (export["person"]["name"], len(export["reactions"])) == ("Person5", 2)
    assert "Max" not in json.dumps(export)
    assert "Person6" not in json.dumps(export)


def test_erasing_a_person_reaches_every_table_and_spares_the_others(keeper, model):
    talk_everywhere(keeper, model)
    keeper.owner.call("DELETE", f"people/{keeper.person(5, chat=-1)['id']}/")
    assert [tables_holding(text) for text in ("Zorro", "Quixote", "Person5")] == [[], [], []]
    assert ([entry["value"] for entry in keeper.memory(-1)["entries"]], rows(Reaction).count()) == (["Max"], 0)
    assert keeper.ask("hi", chat=5) == "re: hi"


def test_a_viewer_erases_nothing_through_any_door(bot, owner):
    bot.ask("hello")
    viewer = owner.colleague("viewer").member
    with owner.scope():
        with pytest.raises(Forbidden):
            delete_chat(chat=Chat.objects.get(), by=viewer)
        with pytest.raises(Forbidden):
            erase_person(person=Person.objects.get(), by=viewer)
    assert len(bot.messages()) == 2


def test_erasing_a_chat_drops_the_reply_that_is_being_written(keeper, model):
    keeper.ask("Name=Zorro")
    model.next("reply", meanwhile(lambda: keeper.in_chat("DELETE"), "Zorro!"))
    assert (keeper.ask("hi"), tables_holding("Zorro"), tables_holding("Person1")) == ("", [], [])


def test_erasing_a_person_reaches_a_retyped_entry_and_every_answer_by_hand(keeper):
    keeper.ask(
        "Name=Quixote", chat=-1, user=5, reply_to_message=keeper.account.update("hi", user=keeper.account.id)["message"]
    )
    keeper.put_memory("Name: Quixote (beagle)", chat=-1)
    keeper.in_chat("PATCH", "", {"paused": True}, chat=-1)
    keeper.ask(f"{keeper.mention} where does it go?", chat=-1, user=5)
    for text in ("One moment", "It goes to Baker Street"):
        keeper.in_chat("POST", "messages/", {"text": text}, chat=-1)
    keeper.owner.call("DELETE", f"people/{keeper.person(5, chat=-1)['id']}/")
    assert (tables_holding("Quixote"), tables_holding("Baker")) == ([], [])


def test_export_leaves_out_a_reply_that_also_answers_somebody_else(keeper):
    keeper.write(f"{keeper.mention} my secret", chat=-1, user=6)
    keeper.ask(f"{keeper.mention} hello", chat=-1, user=5)
    assert "my secret" not in json.dumps(keeper.owner.call("GET", f"people/{keeper.person(5, chat=-1)['id']}/export/"))
