"""Running one of `up`'s processes by itself, against outside Postgres and Redis."""

import os
import sys
from typing import NoReturn

from django.core.management import BaseCommand, CommandError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django_scopes import scopes_disabled

from apps.ops import preflight

NEEDED = ("DATABASE_URL", "REDIS_URL", "SECRET_KEY", "ENCRYPTION_KEYS")


class SeparateCommand(BaseCommand):
    requires_system_checks = []
    needs_redis = True

    def check_settings(self) -> None:
        self.check(tags=["remembot"])
        if missing := [name for name in NEEDED if not os.environ.get(name)]:
            raise CommandError(
                f"Set {', '.join(missing)}, to the same values for every process. Only `up` provides them by itself."
            )

    def exec_process(self, *arguments: str) -> NoReturn:
        """Runs the start-up checks, then execs the process, which frees the memory that the checks used."""
        self.check_settings()
        preflight.check_postgres()
        if self.needs_redis:
            preflight.check_redis()
        migrations = MigrationExecutor(connection)
        if migrations.migration_plan(migrations.loader.graph.leaf_nodes()):
            raise CommandError("The database is older than this version of Remembot. Run `remembot prepare` first.")
        with scopes_disabled():
            preflight.check_keys()
        connection.close()
        connection.close_pool()  # type: ignore[attr-defined]
        # -P keeps an `apps` or `config` folder in the working directory from being taken for ours.
        os.execv(sys.executable, [sys.executable, "-P", "-m", "apps.ops.processes", *arguments])
