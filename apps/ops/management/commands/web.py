from argparse import ArgumentParser
from typing import Any

from apps.ops.preflight import check_port, hosts_note
from apps.ops.separate import SeparateCommand
from config import hosts


class Command(SeparateCommand):
    help = "Runs the web server alone: the web admin, the API and the webhooks."
    needs_redis = False  # The web server can store messages without Redis, and /healthz reports the outage.

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 opens it to other machines")

    def handle(self, *, host: str, port: int, **_: Any) -> None:
        host = "127.0.0.1" if host == "localhost" else host
        check_port(host, port)
        hosts.listen_on(host)
        if note := hosts_note(host):
            self.stdout.write(note)
            self.stdout.flush()
        self.exec_process("web", host, str(port))
