import time

import psycopg
import pytest
from django import db
from django.db import connection, transaction
from django_scopes import scope

from apps.chats.models import Chat, Message
from apps.core.database import fetch, purge, requires_transaction
from tests.support import at_once


def test_connection_that_dies_in_a_query_raises_djangos_error_and_is_replaced(service):
    with pytest.raises(db.OperationalError):
        fetch("SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(5)", {})
    connection.close()
    assert fetch("SELECT 1", {}) == [(1,)]


def test_full_pool_of_connections_that_the_server_dropped_is_replaced_at_once(service):
    connection.close()
    at_once(lambda _: fetch("SELECT pg_sleep(0.5)", {}), range(16))
    with psycopg.connect(**connection.get_connection_params()) as other:
        dropped = other.execute("""
            SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
            WHERE datname = current_database() AND pid <> pg_backend_pid() AND state = 'idle'
        """)
        assert dropped.rowcount >= 6
    started = time.monotonic()
    assert fetch("SELECT 2", {}) == [(2,)]
    assert time.monotonic() - started < 5


def test_purge_deletes_the_given_rows_and_their_dependants_without_reading_them(bot, owner, stranger):
    other = stranger.bot()
    for one in (bot, other):
        one.ask("hi")
    seen = []
    with scope(workspace=owner.member.workspace_id):
        purge(Chat.objects.filter(id__in=[]))
        assert Message.objects.count() == 2
        with connection.execute_wrapper(lambda run, sql, *rest: (seen.append(sql), run(sql, *rest))[1]):
            purge(Chat.objects.exclude(title__contains="100%"))
        assert not Message.objects.exists()
    assert {sql.split()[0] for sql in seen} <= {"DELETE", "UPDATE"}
    assert len(other.messages()) == 2


def test_function_that_requires_a_transaction_refuses_to_run_outside_one(service):
    checked = requires_transaction(lambda: "ran")
    with transaction.atomic():
        assert checked() == "ran"
    with pytest.raises(transaction.TransactionManagementError):
        checked()
