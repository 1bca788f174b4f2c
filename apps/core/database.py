from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db import connection, models
from django.db.models.deletion import get_candidate_relations_to_delete

# Selected by a lone statement, it lets the commit return before the disk has it. For what is redone after a crash.
WITHOUT_WAITING = "set_config('synchronous_commit', 'off', true)"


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


def purge(rows: models.QuerySet[Any]) -> None:
    """Call in a transaction. Like `delete()`, but in one statement per relation, with no row loaded into memory."""
    for relation in relations_to(rows.model):
        dependants = relation.related_model._base_manager.filter(**{f"{relation.field.name}__in": rows})
        if relation.on_delete is models.SET_NULL:
            dependants.update(**{relation.field.name: None})
        else:
            purge(dependants)
    rows._raw_delete(rows.db)


def relations_to(model: Any) -> list[Any]:
    """Every foreign key that points at the model, the hidden ones included."""
    return list(get_candidate_relations_to_delete(model._meta))


def copy_in(model: Any, shared: Mapping[str, Any], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """For bulk, where the ORM would take most of the time. Names are columns; any other gets its default."""
    unnamed = [field for field in model._meta.concrete_fields if field.column not in names]
    usual = {
        one.column: one.get_default() for one in unnamed if not (one.has_db_default() or one.null or one.primary_key)
    }
    constant = usual | dict(shared)
    sql = f"COPY {model._meta.db_table} ({', '.join([*names, *constant])}) FROM STDIN"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(sql) as copy:
        for row in rows:
            copy.write_row([*row, *constant.values()])
