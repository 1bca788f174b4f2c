"""Tells a hung Postgres from a long statement, and ends the waits for the former.

A timeout cannot tell them apart, and a server that hangs enforces none. So once a wait has lasted a while, a thread
asks on a new connection what Postgres is doing.
"""

import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from django import db

logger = logging.getLogger(__name__)

POOL_SECONDS = 15
TICK_SECONDS = 0.25

# The age of the service's oldest running statement, and a name for each wait for the log's disk or for a standby.
# The name stays the same for as long as that wait makes no progress.
_ACTIVITY = """
SELECT coalesce(extract(epoch FROM max(now() - coalesce(query_start, backend_start))), 0)::float,
       array_agg(concat(pid, query_start, CASE WHEN wait_event <> 'SyncRep' THEN pg_current_wal_flush_lsn() END))
           FILTER (WHERE wait_event = 'SyncRep' OR wait_event ILIKE 'wal%')
FROM pg_stat_activity
WHERE datname = current_database() AND usename = session_user AND backend_type = 'client backend'
  AND state NOT LIKE 'idle%' AND pid <> pg_backend_pid()
"""


class WatchedConnection(psycopg.Connection[Any]):
    def wait(self, *args: Any, **kwargs: Any) -> Any:
        """psycopg waits here for every answer of the server's."""
        watchdog.waits[self] = time.monotonic()
        try:
            answer = super().wait(*args, **kwargs)
        except psycopg.errors.ReadOnlySqlTransaction:
            # A connection stays read-only after the database has become writable, or another server has taken over.
            db.connection.pool.drain()  # type: ignore[attr-defined]
            raise
        finally:
            watchdog.waits.pop(self, None)
        watchdog.answered_at = time.monotonic()
        return answer


class Watchdog:
    """Does nothing until it is started, so a command such as a migration or a restore is never cut short."""

    def __init__(self) -> None:
        self.waits: dict[object, float] = {}  # When each began, by its connection, or by the thread that wants one.
        self.answered_at = 0.0
        self._answering, self._stopping = threading.Event(), threading.Event()
        self._answering.set()
        self._waits_for_recovery = False
        self._unheard: dict[object, float] = {}  # The waits that Postgres did not know of at the last look.
        self._commits: dict[str, float] = {}  # When each commit that was waiting at the last look was first seen.

    def start(self, *, patience: int = 30, waits_for_recovery: bool = True) -> None:
        """Waits end after `patience` seconds of silence. New ones are then refused, at once or after POOL_SECONDS."""
        self._waits_for_recovery = waits_for_recovery
        self._stopping.clear()
        self._thread = threading.Thread(target=self._watch, args=[patience], name="postgres-watchdog", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        self._answering.set()

    @contextmanager
    def connecting(self) -> Iterator[None]:
        if not (self._answering.is_set() or (self._waits_for_recovery and self._answering.wait(POOL_SECONDS))):
            raise psycopg.OperationalError("Postgres does not answer.")
        self.waits[thread := threading.current_thread()] = time.monotonic()
        try:
            yield
        finally:
            del self.waits[thread]

    def _watch(self, patience: int) -> None:
        quiet, looked_at = patience / 5, 0.0
        while not self._stopping.wait(TICK_SECONDS):
            now = time.monotonic()
            long_waits = {waiter: since for waiter, since in self.waits.copy().items() if now - since > quiet}
            if not self._answering.is_set() or (long_waits and now - looked_at > quiet):
                self._look(long_waits, seconds=round(patience - quiet))
                looked_at = time.monotonic()

    def _look(self, long_waits: dict[object, float], *, seconds: int) -> None:
        began, unheard, self._unheard = time.monotonic(), self._unheard, {}
        try:
            longest, commits = _activity(seconds)
        except psycopg.Error:
            # A server that has no connection to spare refuses at once, and may well be running our statements.
            refused = time.monotonic() - began < seconds - TICK_SECONDS
            busy = refused and any(isinstance(waiter, WatchedConnection) for waiter in self.waits.copy())
            if self.answered_at < began and not busy:
                self._give_up()
            return
        self._commits = {commit: self._commits.get(commit, began) for commit in commits}
        if any(began - since >= seconds for since in self._commits.values()):  # It answers reads, but stores nothing.
            self._give_up()
            return
        if not self._answering.is_set():
            logger.warning("Postgres answers again.")
            self._answering.set()
        # A connection that the network has swallowed waits for a statement that Postgres is not running. Two looks
        # must agree, since PgBouncer may have held the statement back, or its answer may be on the way.
        self._unheard = {waiter: since for waiter, since in long_waits.items() if longest < 0.5}
        for waiter, since in self._unheard.items() & unheard.items():
            self._cut(waiter, since)

    def _give_up(self) -> None:
        if self._answering.is_set():
            logger.warning("Postgres does not answer.")
            self._answering.clear()
        for waiter, since in self.waits.copy().items():
            self._cut(waiter, since)
        # Closing wakes the threads that wait for a connection. Django makes a new pool when one is next needed.
        db.connection.pool.close(timeout=0.1)  # type: ignore[attr-defined]
        db.connection.close_pool()  # type: ignore[attr-defined]

    def _cut(self, waiter: object, since: float) -> None:
        if isinstance(waiter, WatchedConnection) and self.waits.get(waiter) == since:
            _shut_down(waiter)


def _activity(seconds: int) -> tuple[float, list[str]]:
    options: Any = db.connection.get_connection_params() | {"connect_timeout": seconds, "autocommit": True}
    with psycopg.connect(**options) as probe:
        timer = threading.Timer(seconds, _shut_down, [probe])  # PgBouncer takes connections for a hung server too.
        timer.daemon = True
        timer.start()
        try:
            [(longest, commits)] = probe.execute(_ACTIVITY).fetchall()
            return longest, commits or []
        finally:
            timer.cancel()


def _shut_down(connection: psycopg.Connection[Any]) -> None:
    """Makes the thread that waits on the connection raise OperationalError. Closing it under that thread is unsafe."""
    with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(connection.fileno())) as copy:
        copy.shutdown(socket.SHUT_RDWR)


watchdog = Watchdog()
