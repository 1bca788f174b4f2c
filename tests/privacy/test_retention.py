import io
import zipfile
from datetime import timedelta

import pytest
from django.db.models import F
from django.db.models.functions import Now

from apps.bots.models import Bot, Problem
from apps.bots.problems import report
from apps.chats.models import Chat, Expiry, Message
from apps.core.jobs.runner import run_job
from apps.core.models import Job
from apps.imports.models import Import
from apps.privacy.retention import expiring
from apps.search.models import IndexedMessage
from tests.cards.reading import card, group, run, said_on, titles
from tests.fakes.cards import reads_marks
from tests.fakes.provider import Fail, use
from tests.fakes.telegram import Refuse
from tests.imports.files import TALK, csv_of, load, own_rows, page_of, stored
from tests.imports.test_sync import ANNA, network, night, synced  # noqa: F401
from tests.routes.test_walk import PAGES, table
from tests.routes.world import address, furnish
from tests.support import (
    CARD,
    catch_up,
    days_ago,
    export_of,
    reads_pairs,
    routine,
    rows,
    rule_from,
    sets,
    stored_files,
    tables_holding,
    work,
)

GROUP, ANN, BOB = -100, 5, 6
TIMES = {
    Message: ("sent_at",),
    Chat: ("created_at", "last_message_at"),
    Expiry: ("kept_since", "looked_at"),
    Problem: ("at",),
}


def end_the_grace():
    rows(Bot).update(periods_changed_at=F("periods_changed_at") - timedelta(minutes=10))


def pass_time(days):
    """Everything stored so far is that much older, and retention has had its turn. No other job has."""
    for model, names in TIMES.items():
        rows(model).update(**{name: F(name) - timedelta(days=days) for name in names})
    end_the_grace()
    routine("privacy.retention.job.start_everywhere")
    work("retention", retries=20)
    assert not Job.objects.filter(kind="retention").exists()


def texts(bot, chat=1):
    return [None if message["expired"] else message["text"] for message in bot.messages(chat)]


@pytest.fixture
def bot(bot, model):
    model.always("cards", reads_marks)
    bot.change(keep_messages_days=30)
    return bot


def test_old_messages_are_blanked_and_what_was_learned_stays(keeper, stranger, model):
    theirs = stranger.bot()
    theirs.ask("kept")
    keeper.ask("Name=Rex")
    keeper.ask("Zanzibar")
    pass_time(20)
    keeper.ask("Food=fish")
    catch_up()
    assert keeper.search("Zanzibar")
    pass_time(20)

    assert (texts(keeper), texts(theirs)) == ([None] * 4 + ["Food=fish", "re: Food=fish"], ["kept", "re: kept"])
    assert (tables_holding("Zanzibar"), "" in keeper.search("Zanzibar")) == ([], False)
    assert sorted(rows(IndexedMessage).filter(bot=keeper.id).values_list("seq", flat=True)) == [5, 6]
    name, food = keeper.entry("Name"), keeper.entry("Food")
    assert (name["value"], name["expired_sources"], food["expired_sources"]) == ("Rex", name["sources"], [])
    changes = [version["changes"][0] for version in keeper.in_chat("GET", "memory/versions/")["results"]]
    assert [change["expired_seqs"] for change in changes] == [[1], []]
    (export,) = keeper.in_chat("GET", "export/")["chats"]
    assert (export["messages"][0]["expired"], export["memory"][0]["expired_sources"]) == (True, [1])

    keeper.ask("hi")
    assert [one["content"] for one in model.seen("reply")[-1].dialog] == ["Food=fish", "re: Food=fish", "hi"]
    assert "Name: Rex" in model.seen("reply")[-1].system


def test_no_copy_of_the_text_is_left(bot, model):
    bot.change(tools=["history"])
    model.always("reply", "ok")
    model.next("transcription", "Zanzibar")
    model.next("photos", "Zanzibar")
    model.next("reply", use("search_history", words="Zanzibar"))
    first = bot.write("Zanzibar")
    work()
    bot.ask(voice=bot.account.attach(b"sound", duration=3))
    bot.ask(photo=[bot.account.attach(b"image", width=90, height=90)])
    bot.send_file("Zanzibar.txt", b"All about Zanzibar.")
    bot.talk("hello", metadata={"from": "Zanzibar"})
    model.always("memory", Fail(400, {"message": "You said Zanzibar"}))
    bot.deliver(bot.account.edit(first, "Zanzibar again"))
    work(retries=5)
    catch_up()
    with bot.owner.scope():  # Memory's own problem ends when memory next succeeds.
        report(Bot.objects.get(), Problem.Area.TAGS, "model_rejected", "You said Zanzibar", chat_id=bot.chat()["id"])
    pass_time(20)
    model.always("memory", reads_pairs)
    model.next("reply", use("search_history", speaker="user"))
    bot.ask("and this?", reply_to_message=first["message"])
    held_in = {"chats_message", "assistant_toolcall", "assistant_toolround", "memory_correction", "bots_problem"}
    assert set(tables_holding("Zanzibar")) == held_in | {"knowledge_document", "knowledge_passage"}

    pass_time(20)
    routine("core.files.sweep_files")
    assert (tables_holding("Zanzibar"), stored_files(), texts(bot)[-2:]) == ([], [], ["and this?", "ok"])
    assert not rows(Message).filter(expired=True, media__isnull=False).exists()


def test_file_that_was_sent_again_lasts_as_long_as_its_latest_message(bot):
    for _ in range(2):
        bot.send_file("a.txt", b"All about Zanzibar.")
        pass_time(20)
    assert (texts(bot)[0], tables_holding("Zanzibar")) == (None, ["knowledge_passage"])
    pass_time(20)
    assert tables_holding("Zanzibar") == []


def test_neither_an_edit_nor_a_quote_brings_a_text_back(bot, model):
    model.always("reply", "ok")
    update = bot.write("Zanzibar", date=days_ago(40))
    work()
    pass_time(0)
    bot.deliver(bot.account.edit(update, "Zanzibar again"))
    bot.ask("and this?", reply_to_message=update["message"])
    assert tables_holding("Zanzibar") == []


def test_messages_wait_for_their_turn_their_delivery_and_memory(keeper):
    keeper.write("Name=Rex")
    pass_time(40)
    assert texts(keeper) == ["Name=Rex"]
    keeper.account.script["sendMessage"].append(Refuse(502, "Bad Gateway"))
    work("turn")
    pass_time(40)
    assert texts(keeper) == ["Name=Rex", "re: Name=Rex"]
    rows(Message).update(sent_at=Now() - timedelta(hours=1))
    work("turn", retries=1)
    pass_time(40)
    assert (texts(keeper), len(keeper.account.sent)) == (["Name=Rex", None], 1)
    work()
    pass_time(1)
    assert (texts(keeper), keeper.entry("Name")["value"]) == ([None, None], "Rex")


def test_quoted_message_waits_with_the_one_that_quotes_it(bot, model):
    update = bot.write("Zanzibar")
    work()
    pass_time(20)
    bot.write("this one", reply_to_message=update["message"])
    pass_time(20)
    work()
    assert "> Zanzibar\nthis one" in model.seen("reply")[-1].last


def test_memory_is_not_waited_for_on_free_and_is_prompted_after_an_upgrade(keeper, owner):
    owner.set_plan("free")
    keeper.ask("Name=Rex")
    pass_time(40)
    keeper.ask("Food=fish")
    owner.set_plan("plus")
    pass_time(40)
    assert texts(keeper) == [None, None, "Food=fish", None]
    work()
    pass_time(1)
    assert (texts(keeper), keeper.memory()["text"]) == ([None] * 4, "Name: —\nFood: fish\nFears: —")


def test_summary_that_is_due_is_waited_for_and_outlives_its_messages(bot, owner, model):
    owner.set_plan("free")
    model.always("reply", "ok")
    model.always("summary", Fail(400, {"message": "no"}))
    for _ in range(3):
        bot.talk("собака " * 2500, session="1")
    pass_time(40)
    assert None not in texts(bot)
    model.always("summary", {"known": ["has a dog"], "discussing": []})
    work()
    pass_time(1)
    assert set(texts(bot)) == {None}
    bot.talk("hi", session="1")
    assert "has a dog" in model.seen("reply")[-1].text


def test_edit_does_not_cost_the_summary_what_has_expired(bot, model):
    model.always("reply", "ok")
    model.next("summary", {"known": ["has a dog"], "discussing": []})
    bot.ask("I have a dog", date=days_ago(40))
    update = bot.write("typo")
    for _ in range(3):
        bot.write("собака " * 2500)
    work(retries=1)
    pass_time(1)
    bot.deliver(bot.account.edit(update, "corrected"))
    work()
    assert texts(bot)[0] is None
    assert [one["known"] for one in bot.in_chat("GET", "summaries/")["results"]] == [["has a dog"]]


def test_cards_are_waited_for_show_their_expired_source_and_can_still_be_forgotten(bot, owner):
    bot.change(tools=["cards"])
    bot.ask("Oleg > keeps bees")
    bot.ask("Vera > plays chess")
    pass_time(40)
    assert None not in texts(bot)
    run(bot)
    pass_time(1)
    assert set(texts(bot)) == {None}
    assert card(bot, "Oleg")["statements"][0]["sources"][0]["expired"]
    assert bot.in_chat("GET", "export/")["chats"][0]["cards"][0]["expired_sources"]
    vault = zipfile.ZipFile(io.BytesIO(owner.api("GET", f"bots/{bot.id}/vault/").getvalue()))
    assert "(expired)" in vault.read(next(name for name in vault.namelist() if "Oleg" in name)).decode()

    assert bot.ask("/forget bees") != bot.ask("/forget giraffes")
    assert (titles(bot), list(said_on(bot, "Vera")), tables_holding("keeps bees")) == (["Vera"], ["plays chess"], [])


@pytest.mark.parametrize(
    ("told", "left"),
    [
        ([(ANN, "nuts"), (BOB, "nuts, fish")], ["nuts"]),
        ([(BOB, "fish"), (ANN, "fish, nuts")], ["nuts"]),
        ([(ANN, "nuts"), (BOB, "nuts, fish"), (ANN, "nuts, fish, eggs")], ["nuts, eggs"]),
        ([(BOB, "fish"), (ANN, "seafood, nuts")], []),  # Either may be his fact in other words.
    ],
)
def test_members_erasure_spares_what_expired_messages_of_others_added(bot, model, told, left):
    model.always("reply", "ok")
    for user, value in told:
        model.next("memory", sets("Fears", value, about=None))
        bot.ask(f"{bot.mention} {value.split()[-1]}", chat=GROUP, user=user)
    pass_time(40)
    assert set(texts(bot, GROUP)) == {None}
    assert [entry["value"] for entry in bot.memory(GROUP)["entries"]] == [told[-1][1]]
    bot.ask("/forget all", chat=GROUP, user=BOB)
    assert [entry["value"] for entry in bot.memory(GROUP)["entries"]] == left
    assert tables_holding("fish") == tables_holding("seafood") == []


def share_a_wording(bot, model, chat=1, users=(1, 1)):
    """One statement is drawn from two messages, of which the first expires. Returns the second."""

    def from_both(call):
        found = reads_marks(call)
        return found | {"statements": [found["statements"][0] | {"src": list(call.numbered)}]}

    bot.change(tools=["cards"])
    model.always("reply", "ok")
    model.next("cards", from_both)
    bot.ask("Oleg > keeps bees", date=days_ago(40), chat=chat, user=users[0])
    update = bot.write("Yes, bees, and I drive a tractor", chat=chat, user=users[1])
    work()
    run(bot)
    pass_time(0)
    assert [one["expired"] for one in card(bot, "Oleg")["statements"][0]["sources"]].count(True) == 1
    assert len(said_on(bot, "Oleg")["keeps bees"]) == 2
    return update


@pytest.mark.parametrize("change", ["edit", "forget"])
def test_statement_of_an_expired_message_outlives_its_other_source(bot, model, change):
    update = share_a_wording(bot, model)
    if change == "edit":
        bot.deliver(bot.account.edit(update, "Yes"))
    else:
        bot.ask("/forget tractor")
    assert len(said_on(bot, "Oleg")["keeps bees"]) == 1
    bot.ask("/forget bees")
    assert (titles(bot), tables_holding("keeps bees")) == ([], [])


@pytest.mark.parametrize("command", ["/forget bees", "/forget all"])
def test_wording_that_a_member_gave_is_not_kept_by_another_ones_expired_message(bot, model, command):
    share_a_wording(bot, model, GROUP, (ANN, BOB))
    bot.ask(command, chat=GROUP, user=BOB)
    assert tables_holding("keeps bees") == []


def test_card_keeps_its_name_through_an_expired_message_until_the_name_is_forgotten(bot):
    bot.change(tools=["cards"])
    for text in ("Oleg (Hornet) [dentist] > keeps bees", "Oleg > plays chess", "Vera > sings -> Oleg"):
        bot.ask(text)
    run(bot)
    pass_time(40)
    bot.ask("/forget bees")
    assert "plays chess" in said_on(bot, "Oleg")
    assert [tables_holding(word) for word in ("keeps bees", "Hornet", "dentist")] == [[]] * 3
    bot.ask("/forget Oleg")
    assert "cards_name" not in tables_holding("Oleg")


def test_rebuild_is_waited_for_and_a_later_one_keeps_what_it_cannot_read(keeper, owner):
    for text in ("Name=Rex", "Toy=ball"):
        keeper.ask(text)
    keeper.change(memory_prompt=f"{CARD}\nToy: <toy>")
    owner.call("POST", f"bots/{keeper.id}/rebuild/")
    pass_time(40)
    assert None not in texts(keeper)
    work()
    pass_time(1)
    keeper.ask("Food=fish")
    before = keeper.memory()
    owner.call("POST", f"bots/{keeper.id}/rebuild/")
    work()
    assert (texts(keeper)[:4], keeper.get("rebuild/")["status"]) == ([None] * 4, "done")
    assert keeper.memory()["text"] == before["text"] == "Name: Rex\nFood: fish\nFears: —\nToy: ball"


def test_import_keeps_its_text_until_its_cards_are_made(bot, monkeypatch):
    monkeypatch.setattr(expiring, "MESSAGES_AT_ONCE", 2)
    bot.post_file("imports", "result.json", export_of(["Oleg > keeps bees", "a", "b", "c", "d"]))
    work("import")
    pass_time(0)
    assert None not in texts(bot, 2)
    work()
    pass_time(1)
    assert (texts(bot, 2), titles(bot)) == ([None] * 5, ["Oleg"])


def test_earlier_years_that_are_imported_later_expire_too(bot):
    load(bot, export_of([{"text": "young", "id": 9}], start=days_ago(1)), cards=False)
    pass_time(0)
    load(bot, export_of(["old"]), cards=False)
    pass_time(0)
    assert texts(bot, 2) == ["young", None]


@pytest.mark.parametrize(("name", "form"), [("result.json", export_of), ("messages.html", page_of)])
def test_importing_a_chat_again_brings_no_text_back(bot, name, form):
    load(bot, form(["Zanzibar", "two"]), name, cards=False)
    pass_time(0)
    assert load(bot, form(["Zanzibar", "two", "three"]), name, cards=False)["messages"] == 1
    assert stored(bot) == {"Anna": ["", "", "three"]}


def test_importing_sessions_again_brings_no_text_back(bot, owner):
    load(bot, csv_of(own_rows()).encode(), "a.csv", cards=False)
    pass_time(40)
    work()
    pass_time(1)
    load(bot, csv_of(own_rows([*TALK, ("111", "human", "more")])).encode(), "a.csv", cards=False)
    assert stored(bot) == {"111": ["", "", "more"], "-222": [""]}


def test_sync_brings_no_text_back_and_goes_on(synced, network, night):  # noqa: F811
    synced.change(keep_idle_chats_days=30)
    network.say(ANNA, "news", ANNA)
    night()
    pass_time(40)
    network.say(ANNA, "more news", ANNA)
    night()
    assert stored(synced)["Anna Li"] == ["", "more news"]


def test_idle_chats_are_erased_unless_they_are_owed_something(keeper):
    keeper.change(keep_messages_days=None, keep_idle_chats_days=30)
    for chat in range(1, 6):
        keeper.ask("Name=Zanzibar" if chat == 1 else "hi", chat=chat)
    keeper.schedule(chat=2, repeat="daily", time="08:00")
    work()
    group(keeper, 7, ["hello"])
    keeper.in_chat("PATCH", body={"paused": True}, chat=3)
    keeper.ask("anybody?", chat=3)
    keeper.in_chat("PATCH", body={"paused": True}, chat=4)
    pass_time(20)
    keeper.in_chat("POST", "messages/", {"text": "A person here."}, chat=4)
    keeper.ask("again", chat=5)
    pass_time(20)

    assert sorted(chat["external_id"] for chat in keeper.chats()) == ["2", "3", "4", "5", "7"]
    assert tables_holding("Zanzibar") == []
    assert keeper.ask("back") == "re: back"


def test_bot_that_keeps_everything_gets_no_job(owner):
    (bot := owner.bot()).ask("hi", date=days_ago(4000))
    routine("privacy.retention.job.start_everywhere")
    assert (Job.objects.filter(kind="retention").count(), rows(Expiry).count(), texts(bot)[0]) == (0, 0, "hi")


def test_mistyped_period_can_be_taken_back(bot):
    bot.ask("hi", date=days_ago(10))
    pass_time(0)
    bot.change(keep_messages_days=3)
    routine("privacy.retention.job.start_everywhere")
    work()
    bot.change(keep_messages_days=30)
    pass_time(0)
    assert texts(bot)[0] == "hi"


@pytest.mark.parametrize("period", ["keep_messages_days", "keep_idle_chats_days"])
def test_nothing_cuts_the_ten_minutes_short(bot, owner, period):
    bot.ask("Zanzibar")
    pass_time(10)
    rows(Expiry).update(looked_at=Now() - timedelta(hours=2))
    bot.change(**{period: 3})
    owner.set_plan("plus")
    work()
    work(retries=2)
    assert texts(bot)[0] == "Zanzibar"
    assert Job.objects.filter(kind="retention", run_at__gt=Now() + timedelta(minutes=9)).exists()
    end_the_grace()
    bot.change(**{period: 3}, name="Saved again")
    work(retries=1)
    assert tables_holding("Zanzibar") == []


def test_period_of_a_new_bot_waits_ten_minutes_too(owner):
    (bot := owner.bot(keep_messages_days=3)).ask("hi", date=days_ago(10))
    routine("privacy.retention.job.start_everywhere")
    work(retries=2)
    assert texts(bot)[0] == "hi"


@pytest.mark.parametrize("kind", ["memory", "summary"])
def test_parked_job_of_a_silent_chat_gets_new_tries_after_an_hour(keeper, model, kind):
    model.always("reply", "ok")
    model.always("summary", {"known": ["has a dog"], "discussing": []})
    for _ in range(3):
        keeper.write("собака " * 2500)
        work("turn", retries=1)
    (job := Job.objects.filter(kind=kind)).update(parked=True, parked_at=Now())
    work()
    pass_time(40)
    assert (job.get().parked, texts(keeper)[0] is None) == (True, False)
    job.update(parked_at=Now() - timedelta(minutes=61))
    pass_time(1)
    work()
    pass_time(1)
    assert set(texts(keeper)) == {None}


def test_it_steps_aside_while_replies_wait_and_goes_on_from_there(bot, stranger, monkeypatch):
    monkeypatch.setattr(expiring, "MESSAGES_AT_ONCE", 2)
    load(bot, export_of(list("abcde")), cards=False)
    stranger.bot().write("hi")
    end_the_grace()
    Job.objects.update(run_at=Now() - timedelta(seconds=10))
    job = Job.objects.get(kind="retention")
    run_job(job.id)
    assert texts(bot, 2) == [None, None, "c", "d", "e"]
    work(retries=1)
    assert texts(bot, 2) == [None] * 5


def test_periods_are_set_on_the_page_and_told_by_privacy(owner):
    bot, browser = owner.bot(), owner.browser()
    plain = bot.ask("/privacy")
    form = {
        "name": "Diary",
        "language": "en",
        "time_zone": "UTC",
        "daily_share": 10,
        "keep_messages_days": 45,
        "keep_idle_chats_days": 400,
    }
    assert browser.post(f"/bots/{bot.id}/settings/", form).status_code == 302
    assert (bot.get("")["keep_messages_days"], bot.get("")["keep_idle_chats_days"]) == (45, 400)
    told = bot.ask("/privacy").removeprefix(plain)
    assert ("for 45 days." in told, "for 400 days," in told, "days" in plain.lower()) == (True, True, False)
    bot.change(language="ru", keep_messages_days=21, keep_idle_chats_days=43)
    told = bot.ask("/privacy")
    assert ("храню 21 день." in told, "не пишет 43 дня и" in told) == (True, True)
    for wrong in (0, -1, 36_501, 10**30, "soon", 1.5):
        refusal = owner.api("PATCH", f"bots/{bot.id}/", {"keep_messages_days": wrong})
        assert (refusal.status_code, list(refusal.json()["fields"])) == (400, ["keep_messages_days"])
        assert browser.post(f"/bots/{bot.id}/settings/", form | {"keep_idle_chats_days": wrong}).status_code == 200
    bot.change(keep_messages_days=36_500, keep_idle_chats_days=36_500)
    pass_time(1)
    assert None not in texts(bot)


def test_every_page_opens_and_shows_a_source_as_expired(keeper, owner, model, providers):
    ids, browser = furnish(keeper, "Zanzibar", model), owner.browser()
    model.next("rule", rule_from("Tone", "Be brief."))
    keeper.ask("Remember: be brief")
    pass_time(40)
    assert not rows(Message).filter(chat__bot=keeper.id, expired=False).exists()
    (made_in_chat,) = keeper.get(f"rules/?chat_id={ids['chat']}")["results"]
    showing = set()
    for route in (route for route, statuses in table(PAGES).items() if "GET" in statuses):
        page = browser.get(address(route, ids | {"rule": made_in_chat["id"]}) + "?label=Name&q=Name", follow=True)
        assert page.status_code == 200, route
        showing |= {route} if b"expired" in page.getvalue() else set()
    assert showing >= {
        *("chats/<chat>/", "chats/<chat>/memory/", "chats/<chat>/timeline/", "messages/<message>/why/"),
        *("cards/<card>/", "bots/<bot>/tasks/", "rules/<rule>/", "notes/<note>/", "bots/<bot>/failure-log/"),
        "bots/<bot>/health/",
    }


def test_api_marks_each_expired_source(keeper, owner, model, providers):
    ids = furnish(keeper, "Zanzibar", model)
    model.next("rule", rule_from("Tone", "Be brief."))
    keeper.ask("Remember: be brief")
    lists = [f"bots/{keeper.id}/{name}/" for name in ("rules", "notes", "failure-log", "schedules")]
    lists += [f"notes/{ids['note']}/versions/", f"people/{ids['person']}/profile/"]
    listed = [row for path in lists for row in owner.call("GET", path)["results"]]
    assert {row["message_expired"] for row in listed} == {False}
    pass_time(40)
    for path in lists:
        found = owner.call("GET", path)["results"]
        assert found, path
        assert [row["message_expired"] for row in found] == [row["message_id"] is not None for row in found], path


def test_no_message_waits_more_than_a_week(keeper, model):
    rows(Bot).update(periods_changed_at=Now() - timedelta(days=100))
    model.always("memory", Fail(503))
    keeper.ask("Name=Rex")
    keeper.in_chat("PATCH", body={"paused": True})
    keeper.ask("anybody?")
    pass_time(36)
    assert texts(keeper) == ["Name=Rex", None, "anybody?"]
    pass_time(2)
    assert texts(keeper) == [None] * 3
    keeper.in_chat("PATCH", body={"paused": False})
    assert (keeper.ask("hi"), "up to 7 days longer" in keeper.ask("/privacy")) == ("re: hi", True)


def test_old_history_waits_a_week_from_its_import(bot):
    rows(Bot).update(periods_changed_at=Now() - timedelta(days=100))
    bot.post_file("imports", "result.json", export_of(["Oleg > keeps bees"]))
    work("import")
    pass_time(0)
    assert texts(bot, 2) == ["Oleg > keeps bees"]
    rows(Import).update(confirmed_at=Now() - timedelta(days=8))
    pass_time(8)
    assert texts(bot, 2) == [None]


def test_unanswered_message_keeps_an_idle_chat_for_a_week_at_most(bot):
    bot.change(keep_messages_days=None, keep_idle_chats_days=30)
    rows(Bot).update(periods_changed_at=Now() - timedelta(days=100))
    bot.write("anybody?")
    pass_time(36)
    assert len(bot.chats()) == 1
    pass_time(2)
    assert bot.chats() == []
