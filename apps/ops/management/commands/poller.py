import signal
from contextlib import suppress
from typing import Any

from apps.ops.separate import SeparateCommand
from apps.telegram.models import uses_polling


class Command(SeparateCommand):
    help = "Runs the poller alone, which fetches Telegram's updates under TELEGRAM_POLLING or without PUBLIC_URL."

    def handle(self, **_: Any) -> None:
        if uses_polling():
            self.exec_process("poller")
        self.check_settings()
        # A service manager would restart a command that ended. This way one set of services suits both settings.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            self.stdout.write("Bots use webhooks, so the poller is idle. For long polling, set TELEGRAM_POLLING=yes.")
            self.stdout.flush()
            signal.pause()
