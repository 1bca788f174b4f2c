"""Reading many rows a page at a time. `iterator()` would load them all, since server-side cursors are off."""

import functools
import itertools
import operator
from collections.abc import Iterator
from typing import Any, TypeVar
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Q, QuerySet

ROWS_AT_ONCE = 500
_UUID_BYTES = 16

Row = TypeVar("Row")


def pages(rows: "QuerySet[Any, Row]", *key: str, size: int = 0) -> Iterator[list[Row]]:
    """Yields the rows in the order of `key`, by default the primary key, with one query for each page.

    The key's fields must be attributes of a row, never null, and together unique. Rows may change between pages.
    """
    key, size, onward = key or ("pk",), size or ROWS_AT_ONCE, Q()
    while page := list(rows.filter(onward).order_by(*key)[:size]):
        last = [(name, operator.attrgetter(name)(page[-1])) for name in key]
        yield page
        if len(page) < size:
            return
        after = (Q(*last[:place], (f"{name}__gt", value)) for place, (name, value) in enumerate(last))
        # The bound on the first field is implied, but only with it can Postgres use an index.
        onward = functools.reduce(operator.or_, after) & Q((f"{key[0]}__gte", last[0][1]))


def each(rows: "QuerySet[Any, Row]", *key: str) -> Iterator[Row]:
    return itertools.chain.from_iterable(pages(rows, *key))


def packed_ids(rows: QuerySet[Any, Any]) -> bytes:
    """The rows' UUIDs in their present order, at a tenth of a list's size. For an order that no key can page by."""
    try:
        sql, params = rows.values_list("pk").query.sql_with_params()
    except EmptyResultSet:
        return b""
    with connection.cursor() as cursor:  # The ORM cannot aggregate in the order of a subquery.
        cursor.execute(
            f"SELECT string_agg(uuid_send(id), '' ORDER BY n) FROM unnest(ARRAY({sql})) WITH ORDINALITY AS one (id, n)",
            params,
        )
        return bytes(cursor.fetchone()[0] or b"")


def pages_of_ids(packed: bytes, size: int) -> Iterator[list[UUID]]:
    starts = range(0, len(packed), _UUID_BYTES)
    for first in range(0, len(starts), size):
        yield [UUID(bytes=packed[start : start + _UUID_BYTES]) for start in starts[first : first + size]]
