"""What one workspace, or one address, takes of the web process leaves the others theirs."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import psycopg
import pytest
from django.db import connection
from django.test import Client

from apps.api import talking
from apps.api.throttling import UNKNOWN_KEYS_PER_MINUTE
from apps.core import network
from apps.core.database import fetch
from apps.core.db_backend import base
from apps.core.db_backend.turns import Turns
from apps.core.jobs.runner import run_job
from apps.core.models import Job
from apps.core.shares import ShareUsedUp
from apps.core.web import shares
from apps.telegram.polling import poll_forever
from tests.support import in_thread, routine, work
from tests.waiting import eventually
from tests.web.server import serving

BLOCKED = "SELECT count(DISTINCT pid) FROM pg_locks WHERE NOT granted"


@contextmanager
def used_up(places, owner):
    """Gives how many the owner's workspace could take."""
    with ExitStack() as held:
        count = 0
        with suppress(ShareUsedUp):
            while True:
                held.enter_context(places.take(owner.member.workspace_id))
                count += 1
        yield count


def talk(bot):
    return bot.owner.api("POST", f"bots/{bot.id}/messages/", {"session_id": "s", "text": "hi"})


def test_waiting_callers_get_only_their_own_workspace_refused(bot, owner, stranger, monkeypatch):
    monkeypatch.setattr(talking, "WAIT_SECONDS", 0)
    with used_up(shares.waiting_callers, owner) as count:
        refused = talk(bot)
        assert (count, refused.status_code, refused["Retry-After"], Job.objects.count()) == (32, 429, "1", 0)
        assert talk(stranger.bot()).status_code == 202


def test_workspace_with_all_its_threads_busy_is_refused_alone(owner, stranger):
    with used_up(shares.requests, owner):
        assert owner.api("GET", "bots/").json()["code"] == "throttled"
        page = owner.browser().get("/")
        assert (page.status_code, "Too many requests" in page.text) == (429, True)
        assert stranger.api("GET", "bots/").status_code == 200


def test_prompt_splits_get_only_their_own_workspace_refused(bot, owner, stranger, model):
    def refused(bot):
        return "Too many prompts" in bot.owner.browser().post(f"/bots/{bot.id}/prompts/split/", follow=True).text

    with used_up(shares.prompt_splits, owner):
        assert (refused(bot), refused(stranger.bot())) == (True, False)


def test_slow_statements_of_one_workspace_leave_connections_for_the_others(bot, owner, stranger):
    other = stranger.bot()
    with ThreadPoolExecutor(12) as threads, psycopg.connect(**connection.get_connection_params()) as holder:
        holder.execute("SELECT FROM bots_bot WHERE id = %s FOR UPDATE", [bot.id])
        edits = [threads.submit(in_thread, owner.api, "PATCH", f"bots/{bot.id}/", {"name": "New"}) for _ in range(12)]
        eventually(lambda: holder.execute(BLOCKED).fetchone()[0] >= 4)
        other.write("hi")
        assert len(other.chats()) == 1
        assert holder.execute(BLOCKED).fetchone() == (4,)
    assert {edit.result().status_code for edit in edits} == {200}


def test_updates_for_one_workspaces_locked_chats_leave_threads_and_connections(owner, stranger, tmp_path):
    ours, other = [owner.bot() for _ in range(9)], stranger.bot()
    with serving(tmp_path) as server, ThreadPoolExecutor(36) as threads:
        assert {server.deliver(bot, bot.account.update("hi")) for bot in ours} == {200}
        with psycopg.connect(**connection.get_connection_params()) as holder:
            holder.execute("SELECT FROM chats_chat FOR UPDATE")
            updates = [threads.submit(server.deliver, bot, bot.account.update("again")) for bot in ours * 4]
            eventually(lambda: holder.execute(BLOCKED).fetchone()[0] >= 4)
            assert server.deliver(other, other.account.update("hi")) == 200
            assert "Postgres" not in server.ask("GET", "/healthz")[1]
            assert (holder.execute(BLOCKED).fetchone(), any(update.done() for update in updates)) == ((4,), False)
        assert {update.result() for update in updates} == {200}


def test_polled_updates_for_one_workspaces_locked_chats_do_not_hold_up_anothers(owner, stranger, settings):
    ours, other = [owner.bot() for _ in range(8)], stranger.bot()
    for bot in ours:
        bot.write("hi")
    settings.PUBLIC_URL = ""
    routine("telegram.registration.register_stale")
    work()
    with psycopg.connect(**connection.get_connection_params()) as holder, ExitStack() as stack:
        holder.execute("SELECT FROM chats_chat FOR UPDATE")
        for bot in ours:
            bot.account.unpolled.append(bot.account.update("again"))
        stack.callback(network.start(poll_forever()).cancel)
        eventually(lambda: holder.execute(BLOCKED).fetchone()[0] >= 2)
        other.account.unpolled.append(other.account.update("hi"))
        eventually(other.chats)
        holder.rollback()
        eventually(lambda: not any(bot.account.unpolled for bot in ours))


def test_request_that_gets_no_connection_is_refused_and_the_log_says_why(owner, monkeypatch, caplog):
    monkeypatch.setattr(base, "_turns", Turns(1))
    monkeypatch.setattr(base, "POOL_SECONDS", 0.5)
    assert owner.api("GET", "bots/").status_code == 503
    assert "share of the connections" in caplog.text


def test_jobs_in_one_workspaces_locked_chats_leave_connections_for_the_others(bot, stranger):
    for chat in range(1, 11):
        bot.write("hi", chat=chat)
    turns, other = list(Job.objects.filter(kind="turn").values_list("id", flat=True)), stranger.bot()
    with ThreadPoolExecutor(10) as threads, psycopg.connect(**connection.get_connection_params()) as holder:
        holder.execute("SELECT FROM chats_chat FOR UPDATE")
        for turn in turns:
            threads.submit(run_job, turn)
        eventually(lambda: holder.execute(BLOCKED).fetchone()[0] >= 4)
        eventually(lambda: not Job.objects.filter(id__in=turns, token=None).exists())
        assert (other.ask("hi"), fetch(BLOCKED, {})) == ("re: hi", [(4,)])
    assert bot.account.texts(10) == ["re: hi"]


@pytest.mark.parametrize(
    ("address", "same", "another"),
    [("192.0.2.1", "192.0.2.1", "192.0.2.2"), ("2001:db8::1", "2001:db8::2", "2001:db8:1::1")],
)
def test_unknown_keys_are_limited_by_address_and_valid_ones_are_not(owner, address, same, another):
    def get(key, address):
        return Client(REMOTE_ADDR=address).get("/api/v1/bots/", headers={"Authorization": f"Bearer {key}"})

    assert {get(f"rmb_{number}", address).status_code for number in range(UNKNOWN_KEYS_PER_MINUTE)} == {401}
    refused = get("rmb_more", same)
    assert (refused.status_code, refused.json()["code"], "Retry-After" in refused) == (429, "throttled", True)
    assert (get(owner.key, address).status_code, get("rmb_more", another).status_code) == (200, 401)
