from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from apps.core.jobs.runner import run_routine
from tests.support import work

FIRST_RELEASE = [(app, "0001_initial") for app in ("telegram", "memory", "chats", "bots", "accounts")]


def test_data_of_the_first_release_opens_whole(keeper):
    """Migrating back leaves just what that release stored."""
    keeper.change(daily_fields=["Food"])
    keeper.ask("Name=Rex")
    keeper.ask("Food=fish")
    before = keeper.memory(), keeper.messages(), keeper.get("")["memory_fields"]
    try:
        MigrationExecutor(connection).migrate(FIRST_RELEASE)
    finally:
        executor = MigrationExecutor(connection)
        executor.migrate(executor.loader.graph.leaf_nodes())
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
