"""How Django connects to Postgres."""

from typing import Any
from urllib.parse import unquote

import environ

from apps.core.db_backend.turns import CONNECTIONS
from apps.core.db_backend.watchdog import POOL_SECONDS, WatchedConnection

# The kernel gives up on a machine that has been unreachable for a minute. A long statement is not affected.
_KEEPALIVE = {"keepalives_idle": 20, "keepalives_interval": 10, "keepalives_count": 4}


def described_by(url: str) -> dict[str, Any]:
    given: dict[str, Any] = environ.Env.db_url_config(url)
    pool = {"min_size": 1, "max_size": CONNECTIONS, "timeout": POOL_SECONDS, "connection_class": WatchedConnection}
    return given | {
        "ENGINE": "apps.core.db_backend",
        "HOST": unquote(given["HOST"]),  # A socket folder is written in the URL with percent-encoded slashes.
        "DISABLE_SERVER_SIDE_CURSORS": True,
        "OPTIONS": {"connect_timeout": 5, "pool": pool, **_KEEPALIVE} | given.get("OPTIONS", {}),
    }
