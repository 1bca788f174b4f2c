"""How Django connects to Postgres."""

from typing import Any
from urllib.parse import unquote

import environ
import psycopg
from django import db


class PooledConnection(psycopg.Connection[Any]):
    """Replaces all idle connections as soon as one fails the pool's health check, which is what calls `execute`.

    After a restart of Postgres they are all dead. The pool would try them one by one, with a pause that doubles each
    time, and so time out before it reached a new one.
    """

    def execute(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().execute(*args, **kwargs)
        except psycopg.OperationalError:
            db.connection.pool.drain()  # type: ignore[attr-defined]
            raise


def described_by(url: str) -> dict[str, Any]:
    given: dict[str, Any] = environ.Env.db_url_config(url)
    pool = {"min_size": 1, "max_size": 8, "timeout": 15, "connection_class": PooledConnection}
    return given | {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": unquote(given["HOST"]),  # A socket folder is written in the URL with percent-encoded slashes.
        "DISABLE_SERVER_SIDE_CURSORS": True,
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": {"connect_timeout": 5, "pool": pool} | given.get("OPTIONS", {}),
    }
