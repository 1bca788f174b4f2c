from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models.functions import Now

from apps.bots.models import Bot, PromptVersion
from apps.chats.models import Chat
from apps.core.jobs.broker import queue_length
from apps.core.jobs.leases import claim
from apps.core.jobs.runner import run_routine
from apps.core.jobs.sweeper import sweep
from apps.core.models import Job
from apps.core.redis_client import shared_redis
from apps.memory.models import Replay
from tests.support import catch_up, export_of, rows, work

FIRST_RELEASE = [
    ("llm", None),
    *((app, "0001_initial") for app in ("telegram", "memory", "chats", "bots", "billing", "accounts")),
]
SECOND_RELEASE = [
    ("llm", None),
    *(("memory", "0003_first_versions_and_overviews"), ("chats", "0002_takeover_and_activity")),
    *(("bots", "0002_versions_and_access"), ("billing", "0001_initial"), ("accounts", "0002_invitations")),
]
THIRD_RELEASE = [
    *(("memory", "0004_chats_without_memory"), ("chats", "0003_limits"), ("bots", "0004_keep_chosen_models")),
    *(("llm", "0002_presets"), ("billing", "0003_prices_and_totals"), ("telegram", "0002_ask_for_reactions")),
]
SINCE_THE_THIRD = [("imports", None), ("knowledge", None), ("search", "0001_pgvector"), ("core", "0001_initial")]
FOURTH_RELEASE = [
    *(("assistant", None), ("notebook", None), ("schedules", None), ("telegram", "0003_ask_for_presses")),
    *(("chats", "0004_media_and_imports"), ("bots", "0005_tagging"), ("billing", "0004_more_purposes")),
]


FIFTH_RELEASE = [
    *(("cards", None), ("imports", "0001_initial"), ("assistant", "0001_initial")),
    *(("chats", "0005_zones_and_triggers"), ("bots", "0006_tools")),
]
SIXTH_RELEASE = [("chats", "0006_dormant_chats"), ("bots", "0007_cards_and_sync"), ("core", "0002_stored_files")]
SEVENTH_RELEASE = [("memory", "0005_profiles"), ("core", "0002_stored_files")]
LATER_RELEASES = (FOURTH_RELEASE, FIFTH_RELEASE, SIXTH_RELEASE, SEVENTH_RELEASE)


def upgrade_from(release):
    """Migrating back leaves just what that release stored."""
    executor, targets = (
        MigrationExecutor(connection),
        release if release in LATER_RELEASES else SINCE_THE_THIRD + release,
    )
    try:
        executor.migrate(
            targets, [(step, backwards) for step, backwards in executor.migration_plan(targets) if backwards]
        )
    finally:
        call_command("migrate", verbosity=0)


def test_data_of_the_first_release_opens_whole(keeper):
    keeper.change(daily_fields=["Food"])
    keeper.ask("Name=Rex")
    keeper.ask("Food=fish")
    before = keeper.memory(), keeper.messages(), keeper.get("")["memory_fields"]
    upgrade_from(FIRST_RELEASE)
    keeper.account.webhook["allowed_updates"] = []
    run_routine("apps.telegram.registration.register_stale")
    work()

    (version,) = keeper.get("prompt-versions/")["results"]
    assert (keeper.memory(), keeper.messages(), version["memory_fields"]) == before
    assert [cell["value"] for cell in keeper.get("table/")["results"][0]["cells"]] == ["Rex", "fish", ""]
    assert sum(day["messages"] for day in keeper.get("activity/")["results"]) == 2
    assert "message_reaction" in keeper.account.webhook["allowed_updates"]
    assert keeper.change(name="Renamed")["prompt_version"] == 1
    assert keeper.ask("hi") == "re: hi"


def test_data_of_the_second_release_opens_whole(keeper, owner, model):
    owner.override(more_models=["gpt-6-luna"])
    keeper.change(model="gpt-6-luna")
    keeper.ask("Name=Rex")
    owner.set_plan("free")
    keeper.ask("hi", chat=2)
    before = keeper.memory(), keeper.messages()
    upgrade_from(SECOND_RELEASE)

    assert (keeper.memory(), keeper.messages(), owner.billing()["plan"]) == (*before, "free")
    totals = {row["purpose"]: (row["calls"], row["cost"]) for row in owner.call("GET", "usage/")["results"]}
    assert totals == {"reply": (2, 0.0000092), "memory": (1, None)}
    assert dict(rows(Chat).values_list("external_id", "free_from")) == {"1": None, "2": 1}
    assert [row["slug"] for row in owner.call("GET", "providers/")["results"]] == ["openai", "deepseek", "openrouter"]
    owner.member.workspace.refresh_from_db()
    assert owner.member.workspace.made_by == owner.member.user_id
    assert (keeper.ask("hi"), model.calls[-1].body["model"]) == ("re: hi", "gpt-6-luna")


def test_data_of_the_third_release_opens_whole_and_becomes_searchable(keeper):
    keeper.ask("Name=Rex")
    before = keeper.memory(), keeper.messages()
    upgrade_from(THIRD_RELEASE)
    keeper.account.webhook["allowed_updates"] = []
    run_routine("apps.telegram.registration.register_stale")
    catch_up()

    assert (keeper.memory(), keeper.messages()) == before
    assert (keeper.get("embeddings/")["done"], keeper.search("rex", role="user")) == (2, ["Name=Rex"])
    assert "callback_query" in keeper.account.webhook["allowed_updates"]
    assert keeper.owner.call("GET", f"messages/{before[1][-1]['id']}/trace/")["rules"] == []


def test_data_of_the_fourth_release_opens_whole_and_gets_the_new_commands(keeper):
    keeper.rule("Tone", "Be brief.")
    keeper.ask("Name=Rex")
    before = keeper.get(""), keeper.chats(), keeper.memory(), keeper.messages(), keeper.trace()
    upgrade_from(FOURTH_RELEASE)
    keeper.account.calls.clear()
    run_routine("apps.telegram.registration.register_stale")
    work()

    assert (keeper.get(""), keeper.chats(), keeper.memory(), keeper.messages(), keeper.trace()) == before
    assert "timezone" in str(keeper.account.called("setMyCommands"))


def test_imports_of_the_fifth_release_open_whole_and_can_be_extended_read_and_deleted(bot, owner, model):
    first, second = (bot.upload("result.json", export_of(["we keep bees"], id=n, start=n), "imports") for n in (2, 3))
    before = bot.chats(), bot.messages(2)
    upgrade_from(FIFTH_RELEASE)

    assert (bot.chats(), bot.messages(2)) == before
    assert [(one["kind"], one["confirmed_by"]) for one in bot.listed("imports")] == [
        ("chats", str(owner.member.id))
    ] * 2
    model.calls.clear()
    owner.call("POST", f"imports/{first['id']}/cards/")
    work()
    assert [list(call.numbered) for call in model.seen("cards")] == [[1]]
    assert bot.upload("result.json", export_of(["we keep bees", "more"], start=2), "imports")["messages"] == 1
    owner.call("DELETE", f"imports/{second['id']}/")
    assert [chat["external_id"] for chat in bot.chats()] == ["2"]


def test_no_single_deletion_takes_a_chat_that_another_earlier_import_may_have_brought(bot, owner):
    ids = [bot.post_file("imports", "result.json", export_of(["hi"], id=n, start=n)).json()["id"] for n in (2, 3)]
    work()
    upgrade_from(FIFTH_RELEASE)
    owner.call("DELETE", f"imports/{ids[1]}/")
    assert [chat["external_id"] for chat in bot.chats()] == ["2"]


def test_data_of_the_sixth_release_opens_whole_and_is_kept(keeper):
    keeper.ask("Name=Rex")
    before = keeper.get(""), keeper.chats(), keeper.memory(), keeper.messages(), keeper.trace()
    upgrade_from(SIXTH_RELEASE)

    assert (keeper.get(""), keeper.chats(), keeper.memory(), keeper.messages(), keeper.trace()) == before
    assert keeper.ask("hi") == "re: hi"


def test_daily_fields_of_the_seventh_release_become_summed_or_measured(keeper, owner):
    prompt = "Name: <pet's name>\nSteps: <number>\nWeight: <kg>\nMeals: <how many>"
    keeper.change(memory_prompt=prompt, daily_fields=["Steps", "Weight"])
    keeper.ask("Name=Rex")
    owner.call("POST", f"bots/{keeper.id}/rebuild/")
    for row in (*rows(PromptVersion).all(), *rows(Replay).all()):
        fields = [{name: value for name, value in field.items() if name != "summed"} for field in row.fields]
        rows(type(row)).filter(id=row.id).update(fields=fields)
    upgrade_from(SEVENTH_RELEASE)
    work()

    kinds = ["lasting", "summed", "measured", "lasting"]
    saved = keeper.change(memory_prompt=prompt)
    assert ([field["kind"] for field in saved["memory_fields"]], saved["prompt_version"]) == (kinds, 2)
    assert keeper.get("rebuild/")["status"] == "done"
    keeper.change(daily_fields=[])
    restored = owner.call("POST", f"bots/{keeper.id}/prompt-versions/2/restore/", {})
    assert restored["memory_fields"] == saved["memory_fields"]


def test_line_that_was_no_field_becomes_one_only_when_the_prompt_is_saved(bot):
    before = bot.change(memory_prompt="Name: <name>")
    prompt = "Name: <name>\n\nAllergies: what they cannot eat"
    rows(Bot).update(memory_prompt=prompt)
    rows(PromptVersion).update(memory_prompt=prompt)

    after = bot.change(greeting="Hi")
    assert (after["memory_fields"], after["prompt_version"]) == (before["memory_fields"], before["prompt_version"])
    assert [line["code"] for line in after["ignored_lines"]] == ["unsaved"]
    saved = bot.change(memory_prompt=prompt)
    assert ([field["label"] for field in saved["memory_fields"]], saved["ignored_lines"]) == (["Name", "Allergies"], [])


def test_jobs_that_the_seventh_release_left_waiting_or_running_are_sent_to_celery(bot):
    for chat in (1, 2):
        bot.write("hi", chat=chat)
    claim(Job.objects.earliest("id").id)
    Job.objects.exclude(token=None).update(lease_until=Now())
    upgrade_from(SEVENTH_RELEASE)
    shared_redis().flushdb()
    sweep()
    assert queue_length("replies") == 2
    work()
    assert [bot.account.texts(chat) for chat in (1, 2)] == [["re: hi"]] * 2
