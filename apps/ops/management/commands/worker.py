from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from apps.ops.separate import SeparateCommand


class Command(SeparateCommand):
    help = "Runs one queue's worker alone. SIGTERM lets it finish what it has begun."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("queue", choices=list(settings.QUEUE_THREADS))

    def handle(self, *, queue: str, **_: Any) -> None:
        self.exec_process("worker", queue)
