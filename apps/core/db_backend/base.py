import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import ConnectionPool, PoolClosed

from apps.core.db_backend.turns import CONNECTIONS, NoTurn, Taker, Turn, Turns
from apps.core.db_backend.watchdog import POOL_SECONDS, watchdog

_turns = Turns(CONNECTIONS)


class DatabaseWrapper(base.DatabaseWrapper):
    _taker: Taker | None = None
    _turn: Turn | None = None

    @contextmanager
    def taking_turns(self, taker: Taker) -> Iterator[None]:
        if self.connection and not self._turn:
            self._turn = _turns.begin(taker, seconds=0)
            if not self._turn:
                self.close()
        outer, self._taker = self._taker, taker
        try:
            yield
        finally:
            self._taker = outer
            self._end_turn()

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if not self.pool:
            return super().get_new_connection(conn_params)
        if self._taker and not self._turn:
            self._turn = _turns.begin(self._taker, seconds=POOL_SECONDS)
            if not self._turn:
                raise NoTurn("The workspace's share of the connections to Postgres stayed in use.")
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
