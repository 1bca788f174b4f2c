from collections.abc import Mapping
from typing import Any

from django.db import connection


def release_connection() -> None:
    """Call before any wait: hundreds of threads share a few pooled connections."""
    if connection.in_atomic_block:
        raise RuntimeError("A transaction may not stay open across a network call.")
    connection.close()


def fetch(sql: str, params: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """Run SQL that returns rows. No workspace scope applies, so the statement must name its own rows."""
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall())
