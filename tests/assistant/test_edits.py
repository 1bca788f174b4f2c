from tests.support import meanwhile, sets, work


def test_edit_replaces_the_text_and_corrects_memory(bot, model):
    model.next("memory", sets("Name", "Rix"), sets("Name", "Rex"))
    update = bot.write("He is Rix")
    work()
    bot.deliver(bot.account.edit(update, "He is Rax"))
    bot.deliver(bot.account.edit(update, "He is Rex", after=2))
    work()
    assert model.seen("memory")[-1].numbered[1].endswith('(edited; it used to say "He is Rix"): He is Rex')
    assert bot.sources() == {"Name": ["He is Rex"]}
    assert (len(model.seen("memory")), len(bot.account.texts())) == (2, 1)


def test_edit_during_the_turn_is_what_gets_answered(bot, model):
    update = bot.write("81 kilos")
    model.next("reply", meanwhile(lambda: bot.deliver(bot.account.edit(update, "18 kilos"))))
    work()
    assert bot.account.texts() == ["re: 18 kilos"]
    assert len(model.seen("memory")) == 1


def test_late_edit_does_not_undo_a_newer_one(bot):
    update = bot.write("first")
    bot.deliver(bot.account.edit(update, "third", after=9))
    bot.deliver(bot.account.edit(update, "second", after=5))
    assert bot.messages()[0]["text"] == "third"


def test_edit_brings_back_nothing_that_was_erased(bot):
    update = bot.write("secret")
    bot.ask("/forget all")
    bot.deliver(bot.account.edit(update, "secret, edited"))
    bot.deliver(update)
    assert "secret" not in str(bot.messages())


def test_edit_of_a_summarised_message_redoes_the_summary(bot, model):
    update = bot.write("81 kilos")
    work()
    for number in range(24):
        bot.ask(f"m{number}")
    bot.deliver(bot.account.edit(update, "18 kilos"))
    work()
    first, second = model.seen("summary")
    assert "User: 81 kilos" in first.text
    assert "User: 18 kilos" in second.text
    assert "PREVIOUS" not in second.text


def test_edit_reaches_quotes_of_the_message(bot, model):
    model.always("reply", "ok")
    update = bot.write("81 kilos")
    bot.ask("really", reply_to_message=update["message"])
    bot.deliver(bot.account.edit(update, "18 kilos"))
    bot.ask("so?")
    assert "81" not in model.seen("reply")[-1].said[0]["content"]


def test_edit_of_group_chatter_does_not_void_a_reply(bot, model):
    chatter = bot.write("helo", chat=-1, user=5)
    model.next("reply", meanwhile(lambda: bot.deliver(bot.account.edit(chatter, "hello"))))
    bot.ask(bot.mention, chat=-1, user=6)
    assert len(model.seen("reply")) == 1
