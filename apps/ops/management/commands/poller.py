from typing import Any

from django.conf import settings
from django.core.management import CommandError

from apps.ops.separate import SeparateCommand


class Command(SeparateCommand):
    help = "Runs the poller alone, which fetches Telegram's updates where there is no PUBLIC_URL."

    def handle(self, **_: Any) -> None:
        if settings.PUBLIC_URL:
            raise CommandError("With PUBLIC_URL set, Telegram posts to the web server, and no poller is needed.")
        self.exec_process("poller")
