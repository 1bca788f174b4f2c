"""Putting a backup's rows into an empty database. Call all of it in one transaction."""

from django.apps import apps
from django.core.management import CommandError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from apps.core.database import fetch
from apps.core.encryption import decrypt
from apps.ops.backups.archive import Backup, Manifest, Table
from apps.ops.backups.cipher import CHUNK
from apps.ops.backups.snapshot import BULK_SETTINGS, copy_statement, with_hidden_values

_FOREIGN_KEYS = """
SELECT format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname),
       format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', conrelid::regclass, conname, pg_get_constraintdef(oid))
FROM pg_constraint WHERE contype = 'f' AND conrelid = ANY(%(tables)s::regclass[])
"""
_INDEXES = """
SELECT format('DROP INDEX %%s', indexrelid::regclass), pg_get_indexdef(indexrelid)
FROM pg_index WHERE indrelid = ANY(%(tables)s::regclass[]) AND NOT indisunique AND NOT indisexclusion
"""


def check_release(manifest: Manifest) -> None:
    if unknown := set(manifest.migrations) - MigrationLoader(None).graph.nodes.keys():
        raise CommandError(
            f"A newer Remembot made this backup: it has the migration {'.'.join(min(unknown))}. Update Remembot first."
        )


def check_database_is_empty() -> None:
    """Raises if the database has Remembot's tables. Other programs' tables are allowed, as on Supabase."""
    ours = {"django_migrations", *(model._meta.db_table for model in apps.get_models())}
    if ours & set(connection.introspection.table_names()):
        raise CommandError(
            "The database is not empty: it has Remembot's tables, and a restore overwrites nothing. Point "
            "DATABASE_URL at a new database, and restore before the service first starts."
        )


def load_rows(backup: Backup, *, with_keys: bool) -> None:
    """Migrates to the schema of the release that made the backup, then loads the backup's rows."""
    tables = backup.manifest.tables
    names = [connection.ops.quote_name(table.name) for table in tables]
    _run(BULK_SETTINGS, "SET CONSTRAINTS ALL IMMEDIATE")  # A table with checks pending cannot be altered.
    _migrate_to(set(backup.manifest.migrations))
    # Foreign keys and indexes are recreated at the end, which is much faster and lets tables load in any order.
    put_off = [*fetch(_FOREIGN_KEYS, {"tables": names}), *fetch(_INDEXES, {"tables": names})]
    _run(*(drop for drop, _ in put_off))
    _run(f"TRUNCATE {', '.join(names)} RESTART IDENTITY")  # Migrations bring rows of their own, such as prices.
    _run(*(f"ALTER TABLE {name} DISABLE TRIGGER USER" for name in names))
    for table in tables:
        _fill(backup, table, reveal=with_keys and bool(table.hidden))
    _run(*(f"ALTER TABLE {name} ENABLE TRIGGER USER" for name in names))
    _run(*(create for _, create in reversed(put_off)), f"ANALYZE {', '.join(names)}")


def _migrate_to(applied: set[tuple[str, str]]) -> None:
    executor = MigrationExecutor(connection)
    everything = executor.migration_plan(executor.loader.graph.leaf_nodes())
    executor.migrate(list(applied), [step for step in everything if (step[0].app_label, step[0].name) in applied])


def _fill(backup: Backup, table: Table, *, reveal: bool) -> None:
    with connection.cursor() as cursor, connection.wrap_database_errors:
        with backup.open(table.member) as rows, cursor.copy(copy_statement(table, "FROM STDIN")) as copy:
            while chunk := rows.readline() if reveal else rows.read(CHUNK):
                copy.write(with_hidden_values(table, chunk, decrypt) if reveal else chunk)
        if cursor.rowcount != table.rows:
            raise CommandError(f"The backup is damaged: {table.name} has {cursor.rowcount} rows of {table.rows}.")
        for column, last in table.counters.items():
            cursor.execute("SELECT setval(pg_get_serial_sequence(quote_ident(%s), %s), %s)", [table.name, column, last])


def _run(*statements: str) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
