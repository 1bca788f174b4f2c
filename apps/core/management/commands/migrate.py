from typing import Any

from django.core.management.commands import migrate

from apps.core.row_security import enable_row_security


class Command(migrate.Command):
    help = f"{migrate.Command.help} Then turns on row-level security for every table that lacks it."

    def handle(self, *arguments: Any, **options: Any) -> None:
        super().handle(*arguments, **options)
        if not (options["plan"] or options["check_unapplied"]):
            enable_row_security()
