"""A consistent snapshot of the database, read with COPY.

pg_dump is not used: it must be as new as the server, writes SQL that an older server refuses, and leaves session
settings behind in a pooler. A backup holds no schema, since the migrations that it lists recreate one.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import psycopg
from django.core.management import CommandError
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Field
from psycopg.sql import SQL, Composed, Identifier

from apps.core.encryption import EncryptedField, Undecryptable, decrypt, encrypt
from apps.core.files import BACKUP_LOCK
from apps.core.models import StoredFile
from apps.ops.backups.archive import Table
from apps.ops.backups.cipher import CHUNK

# SET LOCAL leaves nothing in a pooler. With row_security off, a role that would see only some rows gets an error.
BULK_SETTINGS = """
SET LOCAL row_security = off; SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0;
SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3
"""
_COLUMNS = """
SELECT attname, pg_sequence_last_value(pg_get_serial_sequence(attrelid::regclass::text, attname)::regclass)
FROM pg_attribute WHERE attrelid = quote_ident(%s)::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
ORDER BY attnum
"""
# Whoever read these in a backup could use them on the live service. A restore would also revive ended sessions.
LEFT_EMPTY = {"django_session"}
HIDDEN = {"bots_link": ["code"]}


def copy_statement(table: Table, direction: str) -> Composed:
    columns = SQL(", ").join(map(Identifier, table.columns))
    return SQL("COPY {} ({}) {}").format(Identifier(table.name), columns, SQL(direction))


def with_hidden_values(table: Table, row: bytes, change: Callable[[str], str]) -> bytes:
    """Changes the hidden values in one line of COPY's text, where a tab can only be a separator."""
    values = zip(table.columns, row.decode().removesuffix("\n").split("\t"), strict=True)
    return ("\t".join(change(value) if column in table.hidden else value for column, value in values) + "\n").encode()


class Snapshot:
    """Takes the schema from the applied migrations, so that newer code can back a database up before upgrading it."""

    def __init__(self, database: psycopg.Connection[Any]) -> None:
        self._database = database
        if self._rows(SQL("SELECT to_regclass('django_migrations')")) == [(None,)]:
            raise CommandError("This database holds no Remembot. Check DATABASE_URL.")
        self.migrations = self._rows(SQL("SELECT DISTINCT app, name FROM django_migrations ORDER BY 1, 2"))
        graph = MigrationLoader(None).graph
        if not set(self.migrations) <= graph.nodes.keys():
            raise CommandError("A newer Remembot has updated this database. Make the backup with that one.")
        models = graph.make_state(self.migrations).apps.get_models(include_auto_created=True)
        self._fields: dict[str, list[Field[Any, Any]]] = {
            model._meta.db_table: list(model._meta.local_concrete_fields)
            for model in models
            if model._meta.managed and not model._meta.proxy
        }
        # The lock blocks migrations: a table that one rewrote would look empty in this snapshot.
        tables = SQL(", ").join(map(Identifier, self._fields))
        database.execute(SQL("LOCK TABLE {} IN ACCESS SHARE MODE").format(tables))

    def keys_fit(self) -> bool:
        sql = SQL("SELECT {0} FROM {1} WHERE {0} IS NOT NULL")
        try:
            for table, field in self._every_field():
                if isinstance(field, EncryptedField):
                    for (sealed,) in self._rows(sql.format(Identifier(str(field.column)), Identifier(table))):
                        decrypt(sealed)
        except Undecryptable:
            return False
        return True

    def file_paths(self) -> list[str]:
        """The paths of the files that a row refers to. Other files are still being written, or about to be deleted."""
        sql = SQL("SELECT workspace_id, id FROM core_storedfile WHERE id IN (SELECT {} FROM {})")
        paths = set()
        for table, field in self._every_field():
            if field.remote_field and field.remote_field.model._meta.db_table == StoredFile._meta.db_table:
                named = self._rows(sql.format(Identifier(str(field.column)), Identifier(table)))
                paths |= {StoredFile(workspace_id=workspace, id=file).path for workspace, file in named}
        return sorted(paths)

    def tables(self) -> Iterator[Table]:
        for name in sorted(self._fields):
            columns = dict(self._database.execute(_COLUMNS, [name]).fetchall())
            counters = {column: last for column, last in columns.items() if last is not None}
            yield Table(name=name, columns=list(columns), hidden=HIDDEN.get(name, []), counters=counters)

    def copy(self, table: Table, target: IO[bytes]) -> int:
        """Returns the number of rows."""
        if table.name in LEFT_EMPTY:
            return 0
        waiting = bytearray()  # Rows come one by one, and compressing each alone is slow.
        with self._database.cursor() as cursor:
            with cursor.copy(copy_statement(table, "TO STDOUT")) as rows:
                for row in rows:
                    waiting += with_hidden_values(table, bytes(row), encrypt) if table.hidden else row
                    if len(waiting) >= CHUNK:
                        target.write(waiting)
                        waiting.clear()
            target.write(waiting)
            return cursor.rowcount

    def _every_field(self) -> Iterator[tuple[str, "Field[Any, Any]"]]:
        return ((table, field) for table, fields in self._fields.items() for field in fields)

    def _rows(self, query: SQL | Composed) -> list[Any]:
        return self._database.execute(query).fetchall()


@contextmanager
def snapshot() -> Iterator[Snapshot]:
    """Opens a snapshot on a separate connection, because its transaction must stay open while files are fetched."""
    with psycopg.connect(**connection.get_connection_params()) as database:
        database.isolation_level, database.read_only = psycopg.IsolationLevel.REPEATABLE_READ, True
        database.prepare_threshold = None
        database.execute(BULK_SETTINGS)
        database.execute("SELECT pg_advisory_xact_lock_shared(%s)", [BACKUP_LOCK])
        yield Snapshot(database)
