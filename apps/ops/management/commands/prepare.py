from typing import Any

from django.conf import settings

from apps.accounts.signup import awaits_first_account
from apps.ops import signup_notes
from apps.ops.processes import prepare
from apps.ops.separate import SeparateCommand


class Command(SeparateCommand):
    help = "Checks the settings and servers, and migrates the database. Run it before the separate processes."

    def handle(self, **_: Any) -> None:
        self.check_settings()
        prepare()
        self.stdout.write("The database is ready.")
        if awaits_first_account():
            self.stdout.write(signup_notes.first_account_note("http://127.0.0.1:8000"))
        elif settings.IS_PUBLIC and settings.SIGNUP_OPEN is None:
            self.stdout.write(f"{signup_notes.CLOSED} {signup_notes.HOW_TO_OPEN}")
