from typing import Any

from apps.ops.processes import prepare
from apps.ops.separate import SeparateCommand


class Command(SeparateCommand):
    help = "Checks the settings and servers, and migrates the database. Run it before the separate processes."

    def handle(self, **_: Any) -> None:
        self.check_settings()
        prepare()
        self.stdout.write("The database is ready.")
