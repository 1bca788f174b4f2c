"""Reading any number of rows in bounded memory. Pages go by key, since PgBouncer allows no server-side cursor."""

import itertools
from collections.abc import Iterator
from typing import Any, TypeVar

from django.db.models import Model, Q, QuerySet

Row = TypeVar("Row", bound=Model)

ROWS_AT_ONCE = 500


def pages(rows: QuerySet[Row], *by: str) -> Iterator[list[Row]]:
    """The fields `by` must be unique together. Rows may be changed or deleted between pages."""
    rest = rows = rows.order_by(*by)
    while page := list(rest[:ROWS_AT_ONCE]):
        key = {name: getattr(page[-1], name) for name in by}
        yield page
        if len(page) < ROWS_AT_ONCE:
            return
        later = Q()
        for place, name in enumerate(by):
            later |= Q(**{one: key[one] for one in by[:place]}, **{f"{name}__gt": key[name]})
        rest = rows.filter(later)


def each(rows: QuerySet[Row], *by: str) -> Iterator[Row]:
    return itertools.chain.from_iterable(pages(rows, *by))


def fields_of(row: Model, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}
