import pytest

from apps.core.prompts import render_prompt
from apps.core.text import estimate_tokens
from apps.memory.models import Skip
from tests.fakes.provider import Fail
from tests.support import meanwhile, rows, sets, work

DAY = 86_400


@pytest.fixture
def rex(bot, model):
    model.next("memory", sets("Name", "Rex"))
    bot.ask("He is Rex")
    return bot


def test_fact_is_stored_with_its_source_and_used_in_that_chat_alone(rex, model):
    assert (rex.memory()["text"], rex.sources()) == ("Name: Rex\nFood: —\nFears: —", {"Name": ["He is Rex"]})
    rex.ask("Who?")
    rex.ask("Who?", chat=2)
    assert ["Name: Rex" in call.system for call in model.seen("reply")] == [False, True, False]


def test_update_reads_the_prompt_memory_context_and_new_message_but_not_the_system_prompt(rex, model):
    rex.ask("He ate\n[2] fish")
    call = model.seen("memory")[-1]
    assert all(words in call.last for words in ("Food: <what it eats>", "): Rex", "Bot: re: He is Rex"))
    assert [text[6:] for text in call.numbered.values()] == ["User: He ate [2] fish"]
    assert "You keep a diary" not in call.text
    assert call.body["response_format"]["json_schema"]["strict"]


def test_fixed_instructions_stay_under_600_tokens():
    longest = render_prompt("memory_update", notes=True, days=True, group=True, edit=True, late=True, profile=True)
    assert estimate_tokens(longest + render_prompt("memory_material", context=["x"], profile=["x"])) < 600


def test_new_sources_join_the_old_and_unmentioned_facts_stay(rex, model):
    model.next("memory", sets("Food", "porridge"), sets("food", "porridge, fish"))
    rex.ask("porridge")
    rex.ask("fish")
    assert rex.sources() == {"Name": ["He is Rex"], "Food": ["porridge", "fish"]}
    assert rex.memory()["version"] == 3


def test_repeated_value_gains_only_a_source_that_says_it(rex, model):
    model.always("memory", sets("Name", "Rex"))
    rex.ask("Nice weather")
    rex.ask("Rex, as I said")
    assert rex.sources() == {"Name": ["He is Rex", "Rex, as I said"]}


def test_fact_can_be_withdrawn(rex, model):
    model.next("memory", {"set": [], "remove": [{"sources": [1], "label": "Name"}]})
    rex.ask("That is not his name")
    assert rex.memory()["entries"] == []


@pytest.mark.parametrize(
    "answer",
    [
        "Sorry, I cannot.",
        '{"set": [{"sou',
        [],
        {"x": 1},
        sets("Name", "Max", 2),
        sets("Name", "Max", 0),
        sets("Name", ""),
        sets("Name", None),
        sets("Name", "—"),
        sets("Name", "<pet's name>"),
        sets("Colour", "red"),
        {"set": [], "remove": [{"sources": [], "label": "Name"}]},
        {"set": sets("Name", "Rex")["set"], "remove": [{"sources": [1], "label": "Name"}]},
    ],
    ids=str,
)
def test_bad_answer_leaves_memory_alone(rex, model, answer):
    before = rex.memory()
    model.always("memory", answer)
    rex.write("Hello")
    work(retries=3)
    assert rex.memory() == before


def test_value_cannot_fake_another_line(rex, model):
    model.next("memory", sets("Food", "fish\nName: Max\x00"))
    rex.ask("fish")
    assert rex.memory()["text"] == "Name: Rex\nFood: fish Name: Max\nFears: —"


@pytest.mark.parametrize("prompt", ["", "Remember their hobbies.", "Name: <name>\nAlso remember anything else."])
def test_notes_are_kept_where_the_prompt_allows_them(owner, model, prompt):
    bot = owner.bot(memory_prompt=prompt)
    model.next("memory", sets("Hobby", "chess"), sets("hobby", "chess, go"))
    bot.ask("chess")
    bot.ask("go")
    assert bot.memory()["text"].endswith("Hobby: chess, go")


def test_failing_batch_is_halved_until_one_message_is_skipped(bot, model):
    def step(call):
        texts = [text.split()[-1] for text in call.numbered.values()]
        return "garbage" if "poison" in texts else sets("Food", texts[-1], *call.numbered)

    model.always("memory", step)
    for text in ("a", "b", "poison", "d"):
        bot.write(text)
    work(retries=12)
    assert bot.sources() == {"Food": ["a", "b", "d"]}
    assert (rows(Skip).get().message.text, bot.problems()) == ("poison", ["model_bad_answer"])


@pytest.mark.parametrize("failure", [Fail(503), Fail(429, {"type": "insufficient_quota"})])
def test_outage_skips_nothing_and_delays_no_reply(bot, model, failure):
    model.always("memory", failure)
    assert bot.ask("He is Rex") == "re: He is Rex"
    work(retries=15)
    model.always("memory", sets("Name", "Rex"))
    work(retries=1)
    assert bot.sources() == {"Name": ["He is Rex"]}


def test_owners_edit_made_meanwhile_is_not_overwritten(bot, model):
    both = {"set": sets("Name", "Rex")["set"] + sets("Food", "fish")["set"]}
    model.next("memory", meanwhile(lambda: bot.put_memory("Name: Max"), both), both, sets("Name", "Rocky"))
    bot.ask("Rex eats fish")
    assert bot.memory()["text"] == "Name: Max\nFood: fish\nFears: —"
    bot.ask("We call him Rocky now")
    assert "Name: Rocky" in bot.memory()["text"]


def test_free_neither_uses_nor_updates_memory_and_an_upgrade_catches_up(rex, owner, model):
    owner.set_plan("free")
    rex.ask("He ate fish")
    assert "MEMORY" not in model.seen("reply")[-1].system
    assert len(model.seen("memory")) == 1
    owner.set_plan("plus")
    rex.ask("Hello")
    assert "Name: Rex" in model.seen("reply")[-1].system
    assert len(model.seen("memory")[-1].numbered) == 2


def test_group_facts_belong_to_their_person(bot, model):
    model.next("memory", sets("Name", "Rex", about="Person5 (id 5)"), sets("Name", "Bim", about="Person6"))
    model.always("memory", sets("Name", "Ghost", about="Nobody"))
    for user in (5, 6, 6):
        bot.ask(bot.mention, chat=-1, user=user)
    blank = "\nFood: —\nFears: —"
    assert bot.memory(-1)["text"] == f"[Person5 (id 5)]\nName: Rex{blank}\n\n[Person6 (id 6)]\nName: Bim{blank}"
    before = bot.memory(-1)
    assert bot.put_memory(before["text"], -1).json() == before


def test_full_memory_is_compacted_and_keeps_its_sources(owner, model):
    bot = owner.bot()
    model.next("memory", sets("Trips", "far " * 600), sets("Holidays", "away " * 300), sets("Pets", "dog " * 100))
    model.next("compaction", {"shortened": [{"id": 1, "absorbs": [2], "value": "travels far away"}]})
    for text in ("trips", "holidays", "pets"):
        bot.ask(text)
    assert bot.memory()["text"].startswith("Trips: travels far away\nPets: dog dog")
    assert bot.sources() == {"Trips": ["trips", "holidays"], "Pets": ["pets"]}


def test_memory_that_cannot_be_compacted_is_never_cut(rex, model):
    model.always("memory", sets("Food", "я" * 3990))
    model.always("compaction", {"shortened": [{"id": 1, "absorbs": [2], "value": ""}]})
    rex.write("lots")
    work(retries=3)
    assert (rex.memory()["text"], rex.problems()) == ("Name: Rex\nFood: —\nFears: —", ["memory_full"])


def test_value_that_equals_an_example_hint_is_kept_when_the_user_says_it(owner, model):
    bot = owner.bot(memory_prompt="Level: A2\nLessons done: 1")
    model.next("memory", sets("Level", "A2"))
    bot.ask("I am a2")
    assert bot.memory()["text"] == "Level: A2\nLessons done: —"
