import functools
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

import psycopg
from django import db
from django.core.exceptions import EmptyResultSet
from django.db import connection, models, transaction

from apps.core.db_backend.turns import NoTurn, Taker

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Select this in a single statement to commit without waiting for the disk. Only for writes redone after a crash.
ASYNC_COMMIT = "set_config('synchronous_commit', 'off', true)"


def release_connection() -> None:
    """Returns the connection to the pool. Call before any wait, since hundreds of threads share a few connections."""
    if connection.in_atomic_block:
        raise RuntimeError("A transaction may not stay open across a network call.")
    connection.close()


def on_behalf_of(workspace_id: UUID, *, urgent: bool = False) -> AbstractContextManager[None]:
    """In the block, this thread holds a connection only within the workspace's share, and otherwise waits for one."""
    return connection.taking_turns(Taker(workspace_id, urgent))  # type: ignore[attr-defined, no-any-return]


def outage_behind(error: BaseException | None) -> str:
    """Why Postgres cannot be used just now, or "" if the error is the fault of a statement or of something else."""
    if not isinstance(error, db.Error) or not isinstance(cause := error.__cause__, psycopg.Error):
        return ""
    if isinstance(cause, NoTurn):
        return str(cause)
    if isinstance(cause, psycopg.errors.DiskFull):
        return "Postgres cannot write: its disk is full."
    if isinstance(cause, psycopg.errors.ReadOnlySqlTransaction):
        return "Postgres cannot write: the database is read-only."
    # The classes of SQLSTATE for lacking resources and for failures of the operating system.
    if (state := cause.sqlstate or "").startswith(("53", "58")):
        return "Postgres cannot write: its disk or memory is failing or used up."
    lost = isinstance(cause, psycopg.OperationalError) and (not state or state.startswith(("08", "57P")))
    return "Postgres does not answer." if lost else ""


def through_outages(write: Callable[[], object]) -> None:
    """Repeats a write until Postgres takes it, for recording what has happened outside and must not happen again."""
    while True:
        try:
            write()
        except db.Error as error:
            if not (isinstance(error, db.OperationalError) or outage_behind(error)):
                raise
            db.connection.close()
            time.sleep(0.25)
        else:
            return


def requires_transaction(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorator that raises outside a transaction, for a function whose writes or locks belong to its caller's."""

    @functools.wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if transaction.get_autocommit():
            raise transaction.TransactionManagementError(f"{function.__name__}() must be called in a transaction.")
        return function(*args, **kwargs)

    return checked


def fetch(sql: str, params: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """Run SQL that returns rows. No workspace scope applies, so the statement must filter its rows itself."""
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall())


@transaction.atomic(savepoint=False)
def purge(rows: models.QuerySet[Any]) -> None:
    """Like `delete()`, but in one statement per relation, with no row loaded into memory."""
    try:
        ids, params = rows.order_by().values("pk").query.sql_with_params()
    except EmptyResultSet:
        return
    for relation in relations_to(rows.model):
        dependants = relation.related_model._base_manager.filter(**{f"{relation.field.name}__in": rows})
        if relation.on_delete is models.SET_NULL:
            dependants.update(**{relation.field.name: None})
        else:
            purge(dependants)
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {rows.model._meta.db_table} WHERE {rows.model._meta.pk.column} IN ({ids})", params)


def relations_to(model: Any) -> list[Any]:
    """Every foreign key that points at the model, the hidden ones included."""
    fields = model._meta.get_fields(include_hidden=True)
    return [one for one in fields if one.auto_created and not one.concrete and (one.one_to_one or one.one_to_many)]


def copy_in(model: Any, shared: Mapping[str, Any], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Bulk-inserts with COPY. Rows hold the columns `names`; other columns get their `shared` value or default."""
    unnamed = [field for field in model._meta.concrete_fields if field.column not in names]
    usual = {
        one.column: one.get_default() for one in unnamed if not (one.has_db_default() or one.null or one.primary_key)
    }
    constant = usual | dict(shared)
    sql = f"COPY {model._meta.db_table} ({', '.join([*names, *constant])}) FROM STDIN"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(sql) as copy:
        for row in rows:
            copy.write_row([*row, *constant.values()])
