import time

import pytest

from apps.memory.models import Entry, Revision
from tests.support import rows, sets


@pytest.fixture
def rex(bot, model):
    model.next("memory", sets("Name", "Rex"), sets("Food", "fish"))
    bot.ask("He is Rex")
    bot.ask("He eats fish")
    return bot


def test_untouched_line_keeps_its_source_and_a_retyped_one_points_at_the_member(rex, owner):
    name, food = rex.put_memory("Name: Rex\nFood: rice\nFears: —").json()["entries"]
    assert (len(name["sources"]), name["edited_by"]) == (1, None)
    assert (food["sources"], food["edited_by"]) == ([], str(owner.member.id))


@pytest.mark.parametrize(
    "text", ["food:rice\r\nNAME : Rex\r\n", "\ufeff---\n- **Name:** Rex\n\n- **Food**: rice\nFears:"]
)
def test_loosely_typed_text_reads_the_same(rex, text):
    assert rex.put_memory(text).json()["text"] == "Name: Rex\nFood: rice\nFears: —"


def test_prose_and_unknown_labels_are_kept_and_survive_a_round_trip(rex):
    text = "Name: Rex\nFood: —\nFears: —\nWalks at 7:30, see https://example.com\nVet: Tuesdays\n- likes snow"
    saved = rex.put_memory(text).json()
    assert saved["text"] == text
    assert rex.put_memory(text).json() == saved


def test_cap_is_exact(rex):
    assert rex.put_memory("Name: ".ljust(4001, "я")).json()["fields"] == {
        "text": ["Memory holds at most 4,000 characters; this has 4,001."]
    }
    assert "Name: Rex" in rex.memory()["text"]
    assert len(rex.put_memory("Name: ".ljust(4000, "я")).json()["text"]) == 4000


def test_longer_labels_hide_whole_lines_rather_than_pass_the_cap(rex):
    rex.put_memory("Name: Rex\nFood: ".ljust(4000, "я"))
    rex.change(memory_prompt="Full name: <pet's name>\nFood: <what it eats>")
    assert rex.memory()["text"] == "Full name: Rex"
    assert len(rex.memory()["entries"]) == 2


def test_free_may_erase_but_not_write(rex, owner):
    owner.set_plan("free")
    assert rex.put_memory("Name: Max").json()["code"] == "plus_required"
    assert rex.put_memory("Name: Rex").json()["text"] == "Name: Rex\nFood: —\nFears: —"


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        ("Nickname: <pet's name>\nDiet: <what it eats>", "Nickname: Rex\nDiet: fish"),
        ("Food: <a>\nAge: <b>\nName: <c>", "Food: fish\nAge: —\nName: Rex"),
        ("Age: <b>\nКличка: <pet's name>", "Age: —\nКличка: Rex"),
        ("Vet name: <who>\nMood: <how>", "Vet name: —\nMood: —"),
        ("Weight: <kilos>\nFood: <what it eats>", "Weight: —\nFood: fish"),
    ],
)
def test_values_follow_their_fields_through_a_new_prompt(rex, prompt, text):
    rex.change(memory_prompt=prompt)
    assert rex.memory()["text"] == text


def test_removed_field_keeps_its_value_for_its_return(rex):
    rex.change(memory_prompt="Food: <what it eats>")
    assert rex.memory()["text"] == "Food: fish"
    rex.change(memory_prompt="Food: <what it eats>\nName: <name>")
    assert rex.memory()["text"] == "Food: fish\nName: Rex"


def test_daily_switch_loses_no_value(rex, model):
    rex.change(daily_fields=["food"])
    model.next("memory", sets("Food", "rice", days_ago=0))
    rex.ask("rice", date=int(time.time()) - 2 * 86_400)
    assert "Food: fish" in rex.memory()["text"]
    rex.change(daily_fields=[])
    assert "Food: fish" in rex.memory()["text"]
    assert [entry["value"] for entry in rex.memory()["entries"]] == ["Rex", "fish", "rice"]


def test_unknown_daily_field_is_refused_and_nothing_changes(rex, owner):
    response = owner.api("PATCH", f"bots/{rex.id}/", {"name": "New", "daily_fields": ["Walks"]})
    assert response.json()["fields"] == {"daily_fields": ["The memory prompt has no field called “Walks”."]}
    assert owner.call("GET", f"bots/{rex.id}/")["name"] == "Diary"


@pytest.mark.parametrize(
    ("prompt", "text"), [("Name:\nDiet:", "Name: Rex\nDiet: —"), ("City:\nJob:", "City: —\nJob: —")]
)
def test_without_hints_a_changed_label_starts_empty(rex, prompt, text):
    rex.change(memory_prompt="Name:\nFood:")
    rex.change(memory_prompt=prompt)
    assert rex.memory()["text"] == text


def replayed():
    values = {revision.slot: revision.value for revision in rows(Revision).order_by("id")}
    return {slot: value for slot, value in values.items() if value}


def test_new_field_adopts_the_note_of_its_name_and_versions_follow_every_move(rex, model):
    rex.put_memory("Name: Rex\nCity: Paris")
    rex.put_memory("Name: Rex\nCity: Oslo")
    for daily in (["City"], ["Name"], []):
        rex.change(memory_prompt="Name: <name>\nCity: <where>", daily_fields=daily)
        assert rex.memory()["text"] == "Name: Rex\nCity: Oslo"
        assert replayed() == {entry.slot: entry.value for entry in rows(Entry).all()}


def test_daily_switch_moves_each_chats_and_persons_latest_value(bot, model):
    bot.change(daily_fields=["Food"])
    meals = [(1, 1, 5, "a"), (1, 1, 3, "b"), (2, 2, 4, "c"), (-1, 5, 2, "d"), (-1, 6, 6, "e"), (-1, 6, 1, "f")]
    for chat, user, days_back, food in meals:
        model.next("memory", sets("Food", food, about=f"Person{user}"))
        bot.ask(bot.mention, chat=chat, user=user, date=int(time.time()) - days_back * 86_400)
    for daily, lasting in (([], "bcdf"), (["Food"], "")):
        bot.change(daily_fields=daily)
        assert "".join(rows(Entry).filter(day=None).order_by("value").values_list("value", flat=True)) == lasting
        assert {(r.slot, r.value) for r in rows(Revision).all()} == {(e.slot, e.value) for e in rows(Entry).all()}
