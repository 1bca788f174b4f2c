import re

import pytest

from tests.support import sets


@pytest.mark.parametrize("command", ["/start", "/start payload", "/help", "/privacy", "/MEMORY", "/new", "/forget"])
@pytest.mark.parametrize("language", ["en", "ru"])
def test_command_speaks_the_bots_language_and_stays_out_of_the_context(owner, model, command, language):
    bot = owner.bot(language=language)
    assert bool(re.search("[а-я]", bot.ask(command))) == (language == "ru")
    assert model.calls == []
    bot.ask("hi")
    assert len(model.seen("reply")[0].said) == 1


def test_start_greets_and_says_how_to_erase(owner):
    text = owner.bot(greeting="Woof {name} *hi*").ask("/start")
    assert text.startswith("Woof {name} *hi*\n")
    assert "/forget all" in text


def test_memory_is_shown_as_it_is_written(bot, model):
    bot.ask("hi")
    bot.put_memory("Name: *Rex* <b>")
    assert bot.ask("/memory") == "Name: *Rex* <b>\nFood: —\nFears: —"


def test_memory_on_free_shows_what_is_stored_and_that_it_is_off(bot, owner):
    bot.ask("hi")
    bot.put_memory("Name: Rex")
    owner.set_plan("free")
    assert re.search("Name: Rex.*Memory is off", bot.ask("/memory"), re.DOTALL)


def test_new_starts_a_fresh_dialog_and_keeps_memory(bot, model):
    model.next("memory", sets("Name", "Rex"))
    bot.ask("my puppy is called Rex")
    bot.ask("/new")
    bot.ask("hello")
    call = model.seen("reply")[-1]
    assert "Name: Rex" in call.system
    assert "puppy" not in call.text


def test_unknown_command_is_left_to_the_owners_prompt(bot):
    assert bot.ask("/menu today") == "re: /menu today"


def test_forwarded_command_is_only_text(bot):
    bot.ask("keep this")
    bot.ask("/forget all", forward_origin={"type": "hidden_user"})
    assert bot.messages()[0]["text"] == "keep this"
