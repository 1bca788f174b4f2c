"""Postgres hangs, is cut off by the network, is read-only, or has no room."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import psycopg
import pytest
from django import db
from django.core.cache import cache
from django.db import connection
from django.db.models.functions import Now
from django.test import Client
from django.utils import timezone

from apps.core.database import fetch
from apps.core.db_backend.watchdog import watchdog
from apps.core.jobs import heartbeat
from apps.core.jobs.leases import CRASHES_BEFORE_PARKING, claim
from apps.core.jobs.sweeper import sweep
from apps.core.models import Job
from tests.support import at_once, in_thread, work
from tests.waiting import eventually
from tests.web.relay import Relay
from tests.web.server import database_url, headers_of, serving


def as_admin(statement):
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as admin:
        admin.execute(statement)


def new_connections():
    connection.close()
    connection.close_pool()


@contextmanager
def read_only():
    name = connection.settings_dict["NAME"]
    as_admin(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    new_connections()
    try:
        yield
    finally:
        as_admin(f"ALTER DATABASE {name} RESET default_transaction_read_only")


@contextmanager
def full_disk():
    """Postgres raises what it would, wherever a table is made or an update is stored."""
    failing = "LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'"
    with connection.cursor() as cursor:
        cursor.execute(f"""
            CREATE FUNCTION no_row() RETURNS trigger {failing};
            CREATE FUNCTION no_table() RETURNS event_trigger {failing};
            CREATE TRIGGER no_row BEFORE INSERT ON chats_message EXECUTE FUNCTION no_row();
            CREATE EVENT TRIGGER no_table ON ddl_command_start WHEN TAG IN ('CREATE TABLE AS')
                EXECUTE FUNCTION no_table()
        """)
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute("DROP FUNCTION no_row, no_table CASCADE")


@contextmanager
def stalled_commits():
    """Commits in this database wait for a standby that never comes. Those of other tests' databases go on."""
    name = connection.settings_dict["NAME"]
    as_admin(f"ALTER DATABASE {name} SET synchronous_commit = on")
    new_connections()
    set_for_the_server("SET synchronous_commit = local", "SET synchronous_standby_names = nobody")
    try:
        yield
    finally:
        set_for_the_server("RESET synchronous_standby_names", "RESET synchronous_commit")
        as_admin(f"ALTER DATABASE {name} RESET synchronous_commit")


def set_for_the_server(*changes):
    for change in changes:
        as_admin(f"ALTER SYSTEM {change}")
        as_admin("SELECT pg_reload_conf(), pg_sleep(0.5)")


@pytest.fixture
def relay(service, monkeypatch):
    """This process reaches Postgres through it, watched as the web process is."""
    with Relay() as relay, monkeypatch.context() as patch:
        new_connections()
        patch.setitem(connection.settings_dict, "HOST", "127.0.0.1")
        patch.setitem(connection.settings_dict, "PORT", relay.port)
        watchdog.start(patience=5, waits_for_recovery=False)
        yield relay
        watchdog.stop()
        new_connections()


def health():
    heartbeat.beat("replies", "background")
    response = Client().get("/healthz")
    return response.status_code, response.text.strip()


def test_every_door_says_503_while_postgres_hangs_and_nothing_is_lost(bot, owner, tmp_path):
    update, url = bot.account.update("hi"), database_url()
    cookie = {"Cookie": f"sessionid={owner.browser().cookies['sessionid'].value}"}
    with Relay() as relay:
        through = url._replace(netloc=f"{url.username}:{url.password}@127.0.0.1:{relay.port}")
        with serving(tmp_path, DATABASE_URL=through.geturl()) as server:
            assert server.ask("GET", "/", headers=cookie)[0] == 200
            relay.swallow(new_ones_too=True)
            doors = [("/healthz", {}), ("/api/v1/bots/", headers_of(owner)), ("/", cookie)] * 30
            answers = at_once(lambda door: server.ask("GET", door[0], headers=door[1]), doors)
            assert {status for status, _ in answers} == {503}
            assert all("Postgres does not answer" in text or "database is not working" in text for _, text in answers)
            assert server.deliver(bot, update) == 503

            relay.mend()
            eventually(lambda: server.deliver(bot, update) == 200)
    work()
    assert bot.account.texts() == ["re: hi"]


def test_request_whose_commit_stalls_gets_503_and_its_update_is_answered_once(relay, bot):
    update = bot.account.update("hi")
    with ThreadPoolExecutor() as threads, stalled_commits():
        assert threads.submit(in_thread, bot.deliver, update).result(60) == 503
        assert health() == (503, "Postgres does not answer.")
    eventually(lambda: bot.deliver(update) == 200)
    work()
    assert bot.account.texts() == ["re: hi"]


def test_long_statement_outlasts_the_watchdogs_patience(relay):
    assert fetch("SELECT 1 FROM pg_sleep(6)", {}) == [(1,)]


def test_connection_that_the_network_swallowed_is_given_up_and_replaced(relay):
    fetch("SELECT 1", {})
    relay.swallow(new_ones_too=False)
    with pytest.raises(db.OperationalError):
        fetch("SELECT 2", {})
    connection.close()
    assert fetch("SELECT 3", {}) == [(3,)]


def test_caller_whose_message_is_stored_is_not_told_to_send_it_again(relay, bot, owner):
    with ThreadPoolExecutor() as threads:
        body = {"session_id": "s", "text": "hi"}
        caller = threads.submit(in_thread, owner.api, "POST", f"bots/{bot.id}/messages/", body)
        eventually(bot.chats)
        connection.close()
        relay.swallow(new_ones_too=True)
        assert (caller.result().status_code, caller.result().json()["reply"]) == (202, None)


@pytest.mark.parametrize(
    ("fault", "cause"), [(read_only, "the database is read-only"), (full_disk, "its disk is full")]
)
def test_postgres_that_cannot_write_is_named_and_telegram_must_try_again(bot, fault, cause):
    update = bot.account.update("hi")
    with fault():
        eventually(lambda: health() == (503, f"Postgres cannot write: {cause}."))
        assert bot.deliver(update) == 503
    eventually(lambda: health() == (200, "ok"))
    eventually(lambda: bot.deliver(update) == 200)
    work()
    assert bot.account.texts() == ["re: hi"]


def test_turn_waits_out_a_full_disk_however_often_it_is_tried(bot):
    bot.write("hi")
    with full_disk():
        work("turn", retries=CRASHES_BEFORE_PARKING + 1)
    work("turn", retries=1)
    assert bot.account.texts() == ["re: hi"]


def test_folder_that_takes_no_file_is_named(service, settings, tmp_path, monkeypatch):
    assert health() == (200, "ok")
    (tmp_path / "plain").touch()
    settings.MEDIA_ROOT = tmp_path / "plain" / "files"
    assert health() == (503, "The files folder cannot be written to: Not a directory.")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    assert "The temporary folder cannot be written to" in health()[1]


def test_lease_that_ran_out_during_an_outage_is_left_to_its_worker_for_a_while(bot):
    bot.write("hi")
    lease = claim(Job.objects.get(kind="turn").id)
    job = Job.objects.filter(token=lease.token)
    job.update(lease_until=Now() - timedelta(seconds=10))
    cache.set("swept_at", timezone.now() - timedelta(seconds=35))
    sweep()
    sweep()
    assert job.exists()
    cache.delete("outage_began_at")  # As when it expires.
    sweep()
    assert not job.exists()
