"""One workspace's slow or crashing work leaves the workers' other resources to the rest."""

from contextlib import ExitStack
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django_scopes import scopes_disabled

from apps.assistant.tools import toolbox
from apps.chats.models import Activity
from apps.core.jobs import semaphores
from apps.core.jobs.semaphores import NoSlot, Slots
from apps.core.models import Job, StoredFile
from apps.core.sandbox import Unreadable
from apps.core.shares import SharedPlaces
from apps.imports import job as imports
from apps.knowledge import job as documents
from apps.schedules import dispatch
from apps.search.models import IndexedMessage
from tests.fakes.provider import Fail, use_all
from tests.faults import refusing
from tests.support import catch_up, export_of, routine, rows, work


def job_of(workspace_id=None):
    return SimpleNamespace(workspace_id=workspace_id or uuid4(), retrying_for=0)


def is_refused(slots, job):
    try:
        with slots.take(job):
            return False
    except NoSlot:
        return True


@pytest.fixture
def held(monkeypatch):
    """Holds places until the test ends."""
    readers = Slots(4)
    for module in (imports, documents):
        monkeypatch.setattr(module, "readers", readers)
    monkeypatch.setattr(imports, "_long_runs", Slots(2))
    with ExitStack() as stack:
        yield stack


def test_freed_slot_goes_to_the_workspace_that_has_waited_unless_it_has_left(monkeypatch):
    slots, busy, waiting = Slots(1), job_of(), job_of()
    with slots.take(busy):
        assert [is_refused(slots, busy), is_refused(slots, waiting)] == [True, True]
    assert [is_refused(slots, busy), is_refused(slots, waiting), is_refused(slots, waiting)] == [True, False, True]
    monkeypatch.setattr(semaphores, "SECONDS_IN_LINE", 0)
    assert not is_refused(slots, job_of())


def test_two_slow_documents_hold_up_only_their_own_workspace(bot, owner, stranger, held):
    for _ in range(2):
        held.enter_context(documents.readers.take(job_of(owner.member.workspace_id)))
    assert [one.upload("a.txt", b"We open at nine.")["status"] for one in (bot, stranger.bot())] == ["pending", "done"]


def test_small_import_does_not_wait_for_two_long_ones(bot, held):
    for _ in range(2):
        held.enter_context(imports._long_runs.take(job_of()))
    assert bot.upload("result.json", export_of(["we keep bees"]), "imports")["status"] == "done"


@pytest.mark.parametrize("slow", ["reading", "storing"])
def test_import_that_outlasts_its_short_run_waits_for_a_long_one(bot, held, monkeypatch, slow):
    def times_out(*arguments, seconds):
        raise Unreadable("file_too_complex")

    for _ in range(2):
        held.enter_context(imports._long_runs.take(job_of()))
    monkeypatch.setattr(imports, "MESSAGES_AT_ONCE", 1)
    with monkeypatch.context() as patch:
        if slow == "reading":
            patch.setattr(imports, "read_in_sandbox", times_out)
        else:
            patch.setattr(imports, "SHORT_SECONDS", 0)
        bot.upload("result.json", export_of(["we keep bees", "and goats"]), "imports")
    work("import", retries=2)
    assert bot.listed("imports")[0]["status"] == "running"
    held.close()
    work("import", retries=1)
    assert (bot.listed("imports")[0]["status"], len(bot.messages(2))) == ("done", 2)


def test_tool_calls_past_a_workspaces_threads_run_later(helper, owner, stranger, model, monkeypatch):
    monkeypatch.setattr(toolbox, "_threads", SharedPlaces(2))
    searches = [("search_history", {"words": word}) for word in ("bees", "goats")]
    model.always("reply", lambda call: f"{len(call.results)} results" if call.results else use_all(*searches))
    other = stranger.bot(tools=["history"])
    with toolbox._threads.take(owner.member.workspace_id):
        assert helper.ask("hi") == ""
        other.ask("hi")
        work("turn", retries=2)
        assert (helper.account.sent, other.account.sent[-1]["text"]) == ([], "2 results")
    work("turn", retries=2)
    assert helper.account.sent[-1]["text"] == "2 results"
    assert "Error" not in str(model.seen("reply")[-1].results)


def test_hung_scheduled_prompts_leave_room_for_another_workspaces(bot, stranger, clock):
    clock.set("2030-01-01T08:00")
    other = stranger.bot()
    for one, chats in ((bot, range(1, 10)), (other, [1])):
        for chat in chats:
            one.ask("hi", chat=chat)
            one.schedule(chat=chat, is_prompt=True, at="2030-01-01T09:00:00Z" if one is bot else "2030-01-01T09:05:00Z")
    lane = dispatch.Lane(prompts=True, each_bot=1, most_busy=100, most_unfinished=10)
    for minute in (1, 6):
        clock.set(f"2030-01-01T09:0{minute}")
        with scopes_disabled():
            lane.run()
    turns = Job.objects.filter(kind="turn")
    assert [turns.filter(workspace_id=one.owner.member.workspace_id).count() for one in (bot, other)] == [8, 1]


def test_one_workspaces_failed_search_does_not_switch_off_meaning_for_another(bot, stranger, model):
    other = stranger.bot()
    for one in (bot, other):
        one.ask("my puppy is ill")
    catch_up()
    model.calls.clear()
    model.next("embedding", Fail(500))
    assert [one.search("pet", role="user") for one in (bot, bot, other)] == [[], [], ["my puppy is ill"]]
    assert len(model.seen("embedding")) == 2


def test_what_one_workspace_is_refused_is_still_sent_for_another(bot, stranger, model):
    bot.change(temperature=2)
    model.next("reply", Fail(400, {"message": "Unsupported value: 'temperature'", "param": "temperature"}))
    assert bot.ask("hi") == "re: hi"
    stranger.bot(temperature=0.5).ask("hi")
    assert model.seen("reply")[-1].body["temperature"] == 0.5


@pytest.mark.crashes
def test_chat_that_crashes_indexing_is_parked_alone_and_can_still_be_searched(bot):
    for chat in (1, 2):
        bot.ask("bees", chat=chat)
    bad = bot.chat(1)["id"]
    with refusing("search_indexedmessage", f"chat_id = '{bad}'"):
        catch_up()
        work(retries=10)
        bot.ask("goats", chat=3)
        catch_up()
        assert rows(IndexedMessage).count() == 4
        assert (str(Job.objects.get(parked=True).subject), bot.search("bees")) == (bad, [])
    Job.objects.update(parked_at="2000-01-01T00:00Z")
    catch_up()
    assert rows(IndexedMessage).count() == 6


@pytest.mark.crashes
def test_text_that_crashes_embedding_is_found_by_words_and_the_rest_get_vectors(bot):
    for chat in (1, 2):
        bot.ask("bees", chat=chat)
    with refusing("search_indexedmessage", f"chat_id = '{bot.chat(1)['id']}' AND vector_size > 0"):
        catch_up()
        work(retries=4)
    assert sorted(rows(IndexedMessage).values_list("vector_size", flat=True)) == [0, 0, 64, 64]
    assert (bot.problems(), bot.search("bees", role="user"), Job.objects.count()) == (["internal"], ["bees"], 0)


@pytest.mark.crashes
def test_chat_that_crashes_tagging_does_not_hold_up_the_others(bot, model):
    bot.change(tagging=True)
    model.always("tags", {"tags": [{"id": 1, "topic": "bees", "sentiment": "neutral"}]})
    for chat in (1, 2):
        bot.ask("bees", chat=chat)
    with refusing("search_indexedmessage", f"chat_id = '{bot.chat(1)['id']}' AND topic <> ''"):
        catch_up()
        work(retries=4)
    assert (rows(IndexedMessage).filter(topic="bees").count(), bot.problems()) == (1, ["internal"])
    assert not Job.objects.exists()


@pytest.mark.crashes
def test_bot_that_crashes_a_routine_does_not_stop_it_for_the_others(bot, stranger):
    bots = [bot, stranger.bot(), stranger.bot()]
    for bad in bots:
        for one in bots:
            one.ask("hi")
        rows(Activity).all().delete()
        with refusing("chats_activity", f"bot_id = '{bad.id}'"):
            routine("chats.activity.count_everywhere")
        assert rows(Activity).count() == 2


def test_file_that_cannot_be_deleted_does_not_keep_the_others(bot, settings):
    stuck, *_ = [StoredFile.objects.create(workspace_id=uuid4(), claimed=True) for _ in range(5)]
    (settings.MEDIA_ROOT / stuck.path / "in the way").mkdir(parents=True)
    routine("core.files.sweep_files")
    assert list(StoredFile.objects.all()) == [stuck]
