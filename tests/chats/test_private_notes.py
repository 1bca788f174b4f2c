import json

from tests.support import tables_holding, work


def note(bot, text, chat=1):
    return bot.in_chat("POST", "private-notes/", {"text": text}, chat=chat)


def test_note_reaches_neither_a_model_nor_the_person(helper, owner, model):
    helper.ask("hi")
    note(helper, "Owes us for Zanzibar")
    said = helper.ask("What about my debts?") + helper.ask("/memory")
    owner.call("POST", f"bots/{helper.id}/rebuild/")
    work()
    theirs = json.dumps(owner.call("GET", f"people/{helper.person()['id']}/export/"))
    assert "Zanzibar" not in said + theirs + json.dumps([call.body for call in model.calls])
    assert helper.in_chat("GET", "export/")["chats"][0]["private_notes"][0]["text"] == "Owes us for Zanzibar"


def test_note_is_written_read_changed_and_deleted(bot, owner):
    bot.ask("hi")
    page, browser = f"/chats/{bot.chat()['id']}/", owner.browser()
    assert "Write something first." in browser.post(f"{page}private-notes/", {"note-text": " "}).text
    browser.post(f"{page}private-notes/", {"note-text": "<b>Call</b> first"})
    assert "&lt;b&gt;Call&lt;/b&gt; first" in owner.colleague("viewer").browser().get(page).text
    (stored,) = bot.in_chat("GET", "private-notes/")["results"]
    assert owner.call("PATCH", f"private-notes/{stored['id']}/", {"text": "Called"})["text"] == "Called"
    browser.post(f"/private-notes/{stored['id']}/delete/")
    assert bot.in_chat("GET", "private-notes/")["results"] == []


def test_notes_are_erased_with_their_person(bot):
    bot.ask("hi")
    note(bot, "Owes us for Zanzibar")
    for user in (5, 6):
        bot.ask(bot.mention, chat=-1, user=user)
        note(bot, f"Person{user} flew to {'Zanzibar' if user == 5 else 'Oslo'}", -1)
    bot.ask("/forget all")
    bot.ask("/forget all", chat=-1, user=5)
    assert (tables_holding("Zanzibar"), tables_holding("Oslo")) == ([], ["chats_privatenote"])


def test_erasing_a_member_of_a_group_keeps_the_notes_about_others(keeper):
    petrova, smirnova = (
        {"id": n, "first_name": "Анна", "last_name": name} for n, name in ((1, "Петрова"), (2, "Смирнова"))
    )
    keeper.ask(f"{keeper.mention}: Food=суп 7777", chat=-100, **{"from": petrova})
    keeper.ask(f"{keeper.mention} привет", chat=-100, **{"from": smirnova})
    others = ["Анна Смирнова должна 5000", "Борису нельзя суп, норма 7777", "Позвонить Анне"]
    for text in (*others, "Петровой напомнить об оплате"):
        keeper.in_chat("POST", "private-notes/", {"text": text}, chat=-100)
    keeper.ask("/forget all", chat=-100, **{"from": petrova})
    assert sorted(note["text"] for note in keeper.in_chat("GET", "private-notes/", chat=-100)["results"]) == others
