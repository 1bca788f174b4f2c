import pytest

from apps.memory.models import Field
from apps.memory.prompt import parse_prompt
from apps.memory.renames import is_distinctive, match_fields
from tests.support import reads_pairs


def continued(before, after):
    """For each new line, the old label whose values it keeps; "?" if the owner is asked, and "-" if it is just new."""
    stored = [Field(label=one.label, hint=one.hint, position=n) for n, one in enumerate(parse_prompt(before).fields)]
    matches = match_fields(stored, parse_prompt(after).fields, {})
    return ", ".join(match.field.label if match.field else "?" if match.doubt else "-" for match in matches)


@pytest.mark.parametrize(
    ("before", "after", "labels"),
    [
        ("Name:\nCity:", "Name:\nPhone:", "Name, ?"),
        ("Name:\nCity:", "Age:\nName:\nPhone:\nJob:", "-, Name, ?, -"),
        ("Meals: <a number>", "Walks: <a number>", "?"),
        ("Name: <name>", "Vet: <name>", "?"),
        ("Food: <what it eats>", "Age: <years>\nDiet: <What it eats.>", "-, Food"),
        ("Food: <what it eats>", "Diet: <what it eats>\nTreats: <what it eats>", "?, -"),
        ("Food: <what it eats>", "Diet: <what it eats>\nFood: <what it eats>", "-, Food"),
        ("Name: <the dog's name>", "Pet name: <the dog's name>\nName: <the owner's name>", "Name, -"),
        ("Name: <the dog's name>", "Name:\nDog: <the dog's name>", "-, Name"),
        ("Имя: <имя>", "Имя: <имя хозяина>\nКличка: <имя>", "-, Имя"),
        ("Name: <the dog's name>", "Name: <the owner's name>\nPet name: <what it is called>", "?, ?"),
        ("Name:", "Pet name:\nName: <the owner's>", "?, ?"),
        ("Name:\nAge:", "Pet name:\nAge:\nName:", "?, Age, ?"),
        ("Name:\nAge:", "Pet name:\nName:\nAge:", "?, ?, Age"),
        ("Name:\nAge:", "Last name:\nName:\nAge:", "?, Name, Age"),
        ("Weight: <kg>", "Weight: <kilos>\nTarget weight: <kg>", "Weight, ?"),
        ("Meals: <a number>", "Walks: <a number>\nMeals: <how many meals>", "-, Meals"),
        ("A: <the dog>\nB: <the owner>", "B: <the dog>\nA: <the owner>", "A, B"),
        ("Name: <the owner>\nPet: <the dog>", "Name: <the dog>", "Pet"),
    ],
)
def test_only_a_sure_rename_keeps_the_values(before, after, labels):
    assert continued(before, after) == labels


@pytest.mark.parametrize(
    "hint",
    [
        *("", "a number", "число", "text", "yes/no", "да/нет", "кг", "date", "how many, a number", "1-10", "HH:MM"),
        *("от 1 до 10", "ДД.ММ.ГГГГ", "a comma-separated list", "сколько раз, число", "in minutes", "if any", "..."),
    ],
)
def test_hint_that_fits_many_fields_is_not_distinctive(hint):
    assert not is_distinctive(hint)


@pytest.mark.parametrize("hint", ["what it eats", "как зовут", "city", "how many meals, a number", "что ел"])
def test_hint_that_names_its_subject_is_distinctive(hint):
    assert is_distinctive(hint)


def test_null_refuses_a_rename(keeper):
    keeper.ask("Food=fish")
    keeper.change(memory_prompt="Diet: <what it eats>", renamed_fields={"Diet": None})
    assert keeper.memory()["text"] == "Diet: —"
    keeper.change(memory_prompt="Food: <what it eats>")
    assert keeper.memory()["text"] == "Food: fish"


def test_field_that_loses_its_label_to_another_is_marked_and_can_return_or_be_forgotten(keeper):
    keeper.ask("Name=Rex")
    changed = keeper.change(memory_prompt="Name: <the owner>", renamed_fields={"Name": None})
    assert [field["label"] for field in changed["retired_fields"]] == ["Fears", "Food", "Name*"]
    keeper.ask("Name=Anna")
    keeper.change(memory_prompt="")
    changed = keeper.change(memory_prompt="Name: <pet's name>")
    assert (keeper.memory()["text"], changed["retired_fields"][-1]["label"]) == ("Name: Rex", "Name*")
    keeper.ask("/forget name")
    keeper.change(renamed_fields={"Name": changed["retired_fields"][-1]["id"]})
    assert keeper.memory()["entries"] == []


def test_two_fields_cannot_continue_one(bot, owner):
    name = bot.change(memory_prompt="Name: <name>")["memory_fields"][0]["id"]
    body = {"memory_prompt": "A: <a>\nB: <b>", "renamed_fields": {"A": name, "B": name}}
    refused = owner.api("PATCH", f"bots/{bot.id}/", body)
    assert (refused.status_code, list(refused.json()["fields"])) == (400, ["renamed_fields"])


@pytest.mark.parametrize("hint", ["<укажите>", "<заполнить>", "<если назвал>", "<if they mention it>", "<city>"])
def test_filler_hint_makes_no_rename(owner, model, hint):
    model.always("memory", reads_pairs)
    bot = owner.bot(memory_prompt=f"Name: <name>\nCity: {hint}")
    bot.ask("City=Oslo")
    bot.change(memory_prompt=f"Name: <name>\nPhone: {hint}")
    assert "Oslo" not in bot.memory()["text"]
