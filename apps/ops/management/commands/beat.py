from typing import Any

from apps.ops.separate import SeparateCommand


class Command(SeparateCommand):
    help = "Runs beat alone, which starts the routines. Several may run at once."

    def handle(self, **_: Any) -> None:
        self.exec_process("beat")
