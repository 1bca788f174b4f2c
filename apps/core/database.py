from collections.abc import Mapping
from typing import Any

from django.db import connection, models
from django.db.models.deletion import get_candidate_relations_to_delete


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
