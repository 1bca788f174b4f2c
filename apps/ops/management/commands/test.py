import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from apps.ops.embedded import socket_folder, start_postgres, start_redis
from apps.ops.supervisor import Stopped, Supervisor
from config import variables

NOWHERE = "http://127.0.0.1:9"


class Command(BaseCommand):
    help = (
        "In a checkout: runs pytest, with the given arguments, on throw-away Postgres and Redis. "
        "--system runs the tests that start a whole `up` or a browser."
    )

    def run_from_argv(self, argv: list[str]) -> None:
        status = 130
        try:
            with suppress(Stopped):
                status = self.run_pytest(argv[2:])
        except CommandError as error:
            sys.exit(str(error))
        sys.exit(status)

    def run_pytest(self, arguments: list[str]) -> int:
        if not (settings.BASE_DIR / "tests" / "conftest.py").exists():
            raise CommandError("The tests come with a checkout of Remembot. Run `./dev test` there.")
        with (
            tempfile.TemporaryDirectory(prefix="remembot-test-") as home,
            socket_folder() as sockets,
            Supervisor() as servers,
        ):
            # None of the developer's own settings may reach a test, least of all a real key or address.
            env = {name: value for name, value in os.environ.items() if name.upper() not in variables.names} | {
                "REMEMBOT_HOME": home,
                "REMEMBOT_IGNORE_DOTENV": "1",
                "DATABASE_URL": start_postgres(servers, Path(home), sockets, durable=False),
                "REDIS_URL": start_redis(servers, sockets),
                "SECRET_KEY": "for-tests",
                "ENCRYPTION_KEYS": "for-tests",
                "API_REQUESTS_PER_MINUTE": "1000000",  # Tests call and poll faster than programs should.
                "OPENAI_BASE_URL": NOWHERE,
                "TELEGRAM_API_URL": NOWHERE,
                "STRIPE_API_URL": NOWHERE,
            }
            command = [sys.executable, "-m", "pytest", *_selection(arguments)]
            return subprocess.run(command, env=env, cwd=settings.BASE_DIR, check=False).returncode


def _selection(arguments: list[str]) -> list[str]:
    """Builds pytest's arguments. Named files run unfiltered and in one process, as benchmarks and debuggers need."""
    if "--system" in arguments:
        return ["-m", "system", *(argument for argument in arguments if argument != "--system")]
    if any(argument.partition("::")[0].endswith(".py") for argument in arguments):
        return arguments
    return ["-m", "not system", "--numprocesses=auto", "--maxprocesses=6", "--dist=worksteal", *arguments]
