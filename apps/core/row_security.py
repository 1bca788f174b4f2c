"""Row-level security with no policy, so that only a table's owner can read its rows, whatever others were granted.

Supabase grants every new table in `public` to the roles behind its data API, whose key is no secret.
"""

from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from apps.core.database import fetch

_OPEN = """
SELECT oid::regclass::text FROM pg_class
WHERE relname = ANY(%(names)s) AND relkind IN ('r', 'p') AND pg_table_is_visible(oid)
  AND NOT relrowsecurity AND pg_has_role(relowner, 'USAGE')
"""


def enable_row_security() -> None:
    """Enables row-level security on this project's tables only, since the schema may also hold another program's."""
    names = [*connection.introspection.django_table_names(), MigrationRecorder.Migration._meta.db_table]
    for (table,) in fetch(_OPEN, {"names": names}):
        with connection.cursor() as cursor:  # Each commits by itself, so that no two tables are locked at once.
            cursor.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
