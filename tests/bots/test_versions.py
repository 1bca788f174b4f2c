import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.bots.starters import starters
from apps.core.diffs import diff
from tests.support import CARD, at_once


def test_each_change_of_the_prompts_makes_one_version(bot):
    bot.change(name="Other", system_prompt="You keep a diary.")
    bot.change(system_prompt="You keep a short diary.")
    bot.change(daily_fields=["Food"])
    assert [version["number"] for version in bot.get("prompt-versions/")["results"]] == [1, 2, 3]
    changes = [piece for piece in bot.get("prompt-versions/2/")["system_prompt_diff"] if piece["change"] != "same"]
    assert changes == [{"change": "added", "text": " short"}]


def test_restoring_gives_each_field_its_values_back_whatever_it_was_called_since(keeper):
    keeper.ask("Name=Rex")
    keeper.ask("Food=fish")
    keeper.change(memory_prompt="Called: <pet's name>")
    keeper.change(memory_prompt="Called: <nickname>\nName: <the owner's name>")
    keeper.ask("Name=Anna")
    restored = keeper.owner.call("POST", f"bots/{keeper.id}/prompt-versions/1/restore/", {})
    assert (restored["memory_prompt"], restored["prompt_version"]) == (CARD, 4)
    assert keeper.memory()["text"] == "Name: Rex\nFood: fish\nFears: —"
    keeper.owner.call("POST", f"bots/{keeper.id}/prompt-versions/3/restore/", {})
    assert keeper.memory()["text"] == "Called: Rex\nName: Anna"


def test_field_with_a_new_label_and_hint_keeps_its_values_when_told(keeper):
    keeper.ask("Food=fish")
    keeper.change(memory_prompt="Diet: <meals>")
    assert keeper.memory()["text"] == "Diet: —"
    food = next(field["id"] for field in keeper.get("")["retired_fields"] if field["label"] == "Food")
    keeper.change(memory_prompt="Diet: <meals>", renamed_fields={"Diet": food})
    assert keeper.memory()["text"] == "Diet: fish"


def test_another_bots_field_cannot_be_continued(bot, owner):
    foreign = owner.bot(memory_prompt=CARD).get("")["memory_fields"][0]["id"]
    refused = owner.api("PATCH", f"bots/{bot.id}/", {"renamed_fields": {"Name": foreign}})
    assert (refused.status_code, list(refused.json()["fields"])) == (400, ["renamed_fields"])


def test_of_two_saves_from_one_version_only_one_is_kept(bot, owner):
    def save(text):
        return owner.api("PATCH", f"bots/{bot.id}/", {"system_prompt": text, "seen_version": 1}).status_code

    statuses = at_once(save, "ab")
    assert (sorted(statuses), bot.get("")["system_prompt"]) == ([200, 409], "ab"[statuses.index(200)])


@given(*[st.text("ab \n.я", max_size=60)] * 2)
def test_diff_spells_both_texts(old, new):
    pieces = diff(old, new)
    assert "".join(piece.text for piece in pieces if piece.change != "added") == old
    assert "".join(piece.text for piece in pieces if piece.change != "removed") == new


def test_five_starters_exist_in_both_languages():
    names = ["pet-diary", "language-tutor", "fitness-coach", "shop-support", "personal-assistant"]
    assert list(starters()) == [f"{name}.{language}" for name in names for language in ("en", "ru")]


@pytest.mark.parametrize("slug", starters())
def test_starter_makes_a_bot_with_every_field_that_it_lists(owner, slug):
    body = next(one["bot"] for one in owner.call("GET", "starters/")["results"] if one["slug"] == slug)
    made = owner.call("POST", "bots/", body)
    labels = [line.partition(":")[0] for line in body["memory_prompt"].splitlines() if ": <" in line]
    assert ([field["label"] for field in made["memory_fields"]], made["language"]) == (labels, slug[-2:])
    assert ((made["access"], made["temperature"]) == ("admins", 0.2)) == slug.startswith("personal-assistant")
