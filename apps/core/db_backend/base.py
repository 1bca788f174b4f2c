import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import ConnectionPool, PoolClosed

from apps.core.db_backend.turns import Turn, Turns
from apps.core.db_backend.watchdog import POOL_SECONDS, watchdog
from apps.core.shares import SharedPlaces

# Of the pool's eight, two are left for webhooks, /healthz and finding out whose a request is.
_turns = Turns(SharedPlaces(6))


class DatabaseWrapper(base.DatabaseWrapper):
    _workspace: Hashable = None
    _turn: Turn | None = None

    @contextmanager
    def on_behalf_of(self, workspace: Hashable) -> Iterator[None]:
        """In the block, this thread holds a connection only within the workspace's share, and otherwise waits."""
        if self.connection:
            self._turn = _turns.begin(workspace, seconds=0)
            if not self._turn:
                self.close()
        self._workspace = workspace
        try:
            yield
        finally:
            self._workspace = None
            self._end_turn()

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if not self.pool:
            return super().get_new_connection(conn_params)
        if self._workspace and not self._turn:
            self._turn = _turns.begin(self._workspace, seconds=POOL_SECONDS)
            if not self._turn:
                raise psycopg.OperationalError("The workspace's share of the connections stayed in use.")
        try:
            return self._working_connection(conn_params)
        except BaseException:
            self._end_turn()
            raise

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._end_turn()

    def _working_connection(self, conn_params: dict[str, Any]) -> Any:
        deadline = time.monotonic() + POOL_SECONDS
        while time.monotonic() < deadline:
            with watchdog.connecting(), suppress(PoolClosed):
                pool, connection = self.pool, super().get_new_connection(conn_params)
                if _passes_check(connection, pool):
                    return connection
            time.sleep(0.1)
        raise psycopg.OperationalError("No connection to Postgres works.")

    def _end_turn(self) -> None:
        if turn := self._turn:
            self._turn = None
            _turns.end(turn)


def _passes_check(connection: psycopg.Connection[Any], pool: Any) -> bool:
    """Replaces every idle connection if this one is dead. The pool's own check would try them one by one, slowly."""
    try:
        ConnectionPool.check_connection(connection)
    except psycopg.Error:
        connection.close()
        pool.drain()
        pool.putconn(connection)
        return False
    return True
