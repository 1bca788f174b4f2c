import io
import zipfile
from datetime import timedelta

import pytest

from tests.fakes.provider import use, use_all
from tests.support import tables_holding


def note(bot, model, title, text, **where):
    model.next("reply", use("save_note", title=title, text=text), "Noted.")
    bot.ask(f"{bot.mention} note it", **where)
    return bot.listed("notes")[-1]


def revise(bot, model, saved, where=None, **changes):
    model.next("reply", use("revise_note", id=saved["id"][:8], **changes), "Revised.")
    bot.ask(f"{bot.mention} change it", **where or {})
    return model.seen("reply")[-1].results[0]


def versions(bot, saved):
    return [version["text"] for version in bot.owner.call("GET", f"notes/{saved['id']}/versions/")["results"]]


def vault(bot):
    with zipfile.ZipFile(io.BytesIO(bot.owner.api("GET", f"bots/{bot.id}/vault/").getvalue())) as files:
        return {name: files.read(name).decode() for name in files.namelist()}


def test_spoken_note_is_saved_found_and_revised_with_versions(helper, model):
    model.next("transcription", "Запиши план тренировок: бег по вторникам")
    model.next("reply", use("save_note", title="План тренировок", text="- Бег по вторникам"), "Записал.")
    assert helper.ask(voice=helper.account.attach(b"OggS", duration=3, mime_type="audio/ogg")) == "Записал."
    (saved,) = helper.listed("notes")
    assert saved["message_id"] == helper.messages()[0]["id"]
    note(helper, model, "Покупки", "Молоко")

    model.next("reply", use("find_notes", query="тренировка"))
    assert helper.ask("найди").endswith("Бег по вторникам")
    assert "version 2" in revise(helper, model, saved, append="- Бассейн")
    revise(helper, model, saved, text="- Отдых")
    revise(helper, model, saved, text="- Отдых")
    assert versions(helper, saved) == ["- Отдых", "- Бег по вторникам\n- Бассейн", "- Бег по вторникам"]
    model.next("reply", use("find_notes", query="налоги"))
    assert "Покупки" in helper.ask("найди")
    assert "Покупки" in helper.ask("/memory")


def test_notes_belong_to_their_chat(helper, model):
    code = note(helper, model, "Safe", "The code is 4711")["id"][:8]
    calls = [(name, {"id": code}) for name in ("read_note", "delete_note")]
    model.next("reply", use_all(*calls, ("revise_note", {"id": code, "text": "x"}), ("find_notes", {"query": "code"})))
    helper.ask("show it", chat=2)
    assert ["no such note" in result for result in model.seen("reply")[-1].results] == [True, True, True, False]
    assert "4711" not in model.seen("reply")[-1].text
    assert [one["version"] for one in helper.listed("notes")] == [1]
    assert helper.get(f"notes/?chat_id={helper.chat(2)['id']}")["results"] == []


def test_in_a_group_only_its_author_or_an_admin_rewrites_or_deletes_a_note(helper, model):
    saved = note(helper, model, "Trip", "Tents", chat=-5, user=1)
    helper.account.admins.add(3)
    assert "can rewrite" in revise(helper, model, saved, {"chat": -5, "user": 2}, text="gone")
    for user, left in ((2, 1), (3, 0)):
        model.next("reply", use("delete_note", id=saved["id"][:8]))
        helper.ask(f"{helper.mention} delete it", chat=-5, user=user)
        assert len(helper.listed("notes")) == left


def test_weekly_schedule_keeps_a_note_current(helper, model, clock):
    saved = note(helper, model, "Training plan", "Week 1: 5 km")
    clock.set("2037-03-23T08:00")
    helper.schedule("Update my training plan", is_prompt=True, repeat="weekly", weekdays=["mon"], time="07:00")
    clock.forward(days=7)
    model.next(
        "reply", use("find_notes", query="training"), use("revise_note", id=saved["id"][:8], text="Week 2: 6 km")
    )
    model.next("reply", "This week: 6 km.")
    assert (helper.due(), versions(helper, saved)) == ([(1, "This week: 6 km.")], ["Week 2: 6 km", "Week 1: 5 km"])


def test_owner_edits_and_restores_a_note_without_losing_the_bots_change(helper, owner, model):
    saved, browser = note(helper, model, "Plan", "one"), owner.browser()
    revise(helper, model, saved, text="two")
    assert owner.api("PATCH", f"notes/{saved['id']}/", {"text": "x", "seen_version": 1}).status_code == 409
    page = browser.post(f"/notes/{saved['id']}/", {"title": "Plan", "text": "my edit", "version": 1}).text
    assert ("was changed while" in page, "my edit" in page) == (True, True)
    browser.post(f"/notes/{saved['id']}/", {"title": "Plan", "text": "three", "version": 2})
    browser.post(f"/notes/{saved['id']}/restore/", {"to": 1})
    assert versions(helper, saved) == ["one", "three", "two", "one"]
    owner.set_plan("free")
    assert owner.api("PATCH", f"notes/{saved['id']}/", {"text": "x"}).json()["code"] == "plus_required"
    assert len(vault(helper)) == 2
    owner.call("DELETE", f"notes/{saved['id']}/")
    assert helper.listed("notes") == []


def test_note_is_shown_as_markdown_with_no_markup_of_its_own(helper, owner, model):
    text = '# Week\n3. **Run** [map](https://a.example/?q="x) [bad](javascript:alert(1)) ![i](https://b.example/i)\n\n<script>x'
    page = owner.browser().get(f"/notes/{note(helper, model, 'Plan', text)['id']}/").text
    shown = page.partition('class="markdown')[2].partition("</div>")[0]
    assert '<h4>Week</h4><ol><li data-marker="3."><strong>Run</strong> <a href="https://a.example/?q=&quot;x"' in shown
    assert not any(markup in shown for markup in ('href="javascript:', "<img", "<script"))
    assert "Week 3. Run map bad (javascript:alert(1)) i" in owner.browser().get(f"/bots/{helper.id}/notes/").text


@pytest.mark.parametrize(
    ("words", "found"), [("яблоня", True), ("training run", True), ("rain", True), ("swim run", False), ("the", False)]
)
def test_admin_finds_a_note_by_its_letters_or_its_words_in_any_form(helper, owner, model, words, found):
    model.next("reply", use("save_note", title="Training", text="Running, and полить яблони"))
    helper.ask("note it")
    page = owner.browser().get(f"/bots/{helper.id}/notes/", {"q": words}).text
    assert (helper.listed("notes")[0]["id"] in page) == found


def test_vault_has_safe_and_stable_names(helper, model):
    first = note(helper, model, '../CON: "план" [[x]]?' + "я" * 150, "# Heading\n- item")
    note(helper, model, "Twin", "a")
    note(helper, model, "Twin", "b", chat=2)
    files = vault(helper)
    names = [name.removeprefix("Notes/") for name in files if name != "Index.md"]
    assert len(names) == 3
    assert not any(set(name) & set('<>:"/\\|?*#^[]') or len(name.encode()) > 200 for name in names)
    assert all(f"[[{name.removesuffix('.md')}|" in files["Index.md"] for name in names)
    (content,) = [text for text in files.values() if text.endswith("---\n\n# Heading\n- item\n")]
    assert content.startswith('---\ntitle: "../CON: \\"план\\"')
    revise(helper, model, first, title="Renamed")
    assert vault(helper).keys() == files.keys()


def test_failure_log_records_what_when_and_why_and_answers_from_counts(helper, owner, model, clock):
    yesterday = f"{clock() - timedelta(days=1):%Y-%m-%d}"
    for chat, arguments in (
        (1, {"what": "Morning run", "day": yesterday}),
        (1, {"what": "morning run", "reason": "tired", "why": "slept badly", "day": yesterday}),
        (1, {"what": "Morning run", "reason": "Tired"}),
        (1, {"what": "Next year's run", "day": f"{clock() + timedelta(days=200):%Y-%m-%d}"}),
        (1, {"what": "Call the bank", "reason": "forgot"}),
        (1, {"what": "Taxes", "reason": "aliens"}),
        (2, {"what": "Secret date", "reason": "forgot"}),
    ):
        model.next("reply", use("log_failure", **arguments), "Logged.")
        helper.ask("it did not happen", chat=chat)
    first, *others = helper.listed("failure-log")
    assert (first["what"], first["day"], first["why"], len(others)) == ("Morning run", yesterday, "slept badly", 3)

    model.next("reply", use("count_failures"))
    answer = helper.ask("why do my plans fall through?")
    assert ("Tired: 2 (67%)\nForgot: 1 (33%)" in answer, "Secret" in answer) == (True, False)
    counts = helper.get(f"failure-log/reasons/?chat_id={helper.chat()['id']}")["results"]
    assert counts == [{"reason": "tired", "count": 2}, {"reason": "forgot", "count": 1}]
    assert "slept badly" in owner.browser().get(f"/bots/{helper.id}/failure-log/").text
    owner.call("DELETE", f"failure-log/{first['id']}/")
    assert len(helper.listed("failure-log")) == 3


def store_everywhere(bot, model, word, **where):
    calls = [
        ("save_note", {"title": "Errands", "text": f"Buy milk\nSee {word}"}),
        ("set_reminder", {"text": f"Call {word}", "repeat": "interval", "minutes": 60}),
        ("set_reminder", {"text": f"Ask about {word}", "repeat": "interval", "minutes": 60, "kind": "task"}),
        ("log_failure", {"what": f"Visit {word}", "reason": "forgot"}),
    ]
    model.next("reply", use_all(*calls), "Done.")
    bot.ask(f"{bot.mention} do it all", **where)


def test_forgetting_one_thing_reaches_notes_reminders_the_log_and_tool_calls(helper, model, clock):
    store_everywhere(helper, model, "Zanzibar")
    clock.forward(minutes=61)
    assert len(helper.due()) == 2
    assert "Notes changed or deleted: 1. Reminders cancelled: 2." in helper.ask("/forget Zanzibar")
    assert tables_holding("Zanzibar") == ["chats_message"]
    assert [one["text"] for one in helper.listed("notes")] == ["Buy milk"]
    helper.ask("hi")
    assert "Zanzibar" not in str(model.seen("reply")[-1].body)
    helper.ask("/forget the note Errands")
    assert helper.listed("notes") == []


def test_export_holds_all_that_tools_stored_and_erasure_leaves_none(helper, model, clock):
    helper.ask("/timezone Tokyo")
    store_everywhere(helper, model, "Zanzibar")
    helper.schedule("Zanzibar, says the owner", repeat="daily", time="09:00")
    clock.forward(days=1)
    helper.due()
    (chat,) = helper.in_chat("GET", "export/")["chats"]
    assert [len(chat[name]) for name in ("notes", "reminders", "failure_log", "tool_calls")] == [1, 3, 1, 4]
    helper.ask("/forget all")
    assert tables_holding("Zanzibar") == tables_holding("Tokyo") == []


def test_erasing_a_member_takes_their_part_and_leaves_the_others(helper, owner, model, clock):
    shared = note(helper, model, "Trip", "Tents", chat=-5, user=2)
    revise(helper, model, shared, {"chat": -5, "user": 1}, append="Zanzibar")
    revise(helper, model, shared, {"chat": -5, "user": 2}, append="Stove")
    store_everywhere(helper, model, "Zanzibar", chat=-5, user=1)
    clock.forward(minutes=61)
    helper.due()
    owner.call("DELETE", f"people/{helper.person(1, -5)['id']}/")
    assert (tables_holding("Zanzibar"), versions(helper, shared)) == ([], ["Tents\nStove", "Tents"])


@pytest.mark.parametrize("command", ["/forget 5551234", "/forget all"])
def test_members_fact_leaves_a_note_that_somebody_else_asked_for(helper, model, command):
    helper.ask(f"{helper.mention} my phone is 5551234", chat=-5, user=2)
    note(helper, model, "Minutes", "Tents\nPhone: 5551234", chat=-5, user=1)
    helper.ask("/forget Tents", chat=-5, user=2)
    helper.ask(command, chat=-5, user=2)
    assert [one["text"] for one in helper.listed("notes")] == ["Tents"]


def test_deleting_a_chat_or_a_bot_leaves_nothing(helper, owner, model):
    for chat in (1, 2):
        store_everywhere(helper, model, f"Zanzibar{chat}", chat=chat)
    helper.in_chat("DELETE")
    assert tables_holding("Zanzibar1") == []
    owner.call("DELETE", f"bots/{helper.id}/")
    assert tables_holding("Zanzibar") == []
