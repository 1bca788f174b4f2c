import os
import secrets
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from apps.llm.setup import is_configured
from apps.ops import startup_settings
from apps.ops.embedded import socket_folder, start_postgres, start_redis
from apps.ops.home_lock import locked
from apps.ops.local_model.server import LocalModel, llama_server
from apps.ops.local_model.weights import DEFAULT, find_weights
from apps.ops.preflight import check_port, hosts_note, is_healthy
from apps.ops.supervisor import Child, Stopped, Supervisor
from apps.telegram.models import uses_polling
from config import environment, hosts
from config.home import Home, read_values, write_values

SECONDS_TO_FINISH_TURNS = 18


class Command(BaseCommand):
    help = "Migrates and runs everything in the foreground. SIGTERM or Ctrl-C stops it all."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 opens it to other machines")
        parser.add_argument(
            "--local-model",
            nargs="?",
            const=DEFAULT,
            metavar="REPO_OR_FILE",
            help="answer with a model on this machine: a Hugging Face repository or a .gguf file (default: %(const)s)",
        )

    def handle(self, *, host: str, port: int, local_model: str | None, **_: Any) -> None:
        self.check(tags=["remembot"])
        home, host = environment.home(), "127.0.0.1" if host == "localhost" else host
        if home.is_running():
            self.say("Another start holds this home. Waiting a moment for it to stop ...")
        with suppress(Stopped), locked(home) as lock, socket_folder() as sockets, Supervisor([lock]) as supervisor:
            check_port(host, port)
            model = None if local_model is None else self.start_model(supervisor, local_model or DEFAULT)
            _generate_secrets(home)
            self.start_servers(supervisor, home, sockets, model.settings_for_children() if model else {})
            hosts.listen_on(host)
            notes = self.prepare(site := f"http://{hosts.in_a_url(host)}:{port}")
            self.start_remembot(supervisor, host, port)
            self.greet(home, site, model)
            for note in filter(None, (hosts_note(host), notes)):
                self.say(f"\n{note}")
            try:
                supervisor.run_forever()
            finally:
                self.say(f"Stopping ... A turn that needs over {SECONDS_TO_FINISH_TURNS} s resumes at the next start.")

    def start_model(self, supervisor: Supervisor, given: str) -> LocalModel:
        weights, program = find_weights(given, self.say), llama_server()
        self.say(f"Loading {weights.name} ...")
        model = LocalModel(weights)
        model.start(supervisor, program)
        return model

    def start_servers(self, supervisor: Supervisor, home: Home, sockets: Path, for_model: dict[str, str]) -> None:
        for name in environment.borrowed:  # These point at the servers of an earlier `up` that was still stopping.
            del os.environ[name]
        old_sockets = Path(read_values(home.servers_file).get("REMEMBOT_SOCKETS", ""))
        if old_sockets.name.startswith("remembot-sockets-"):  # Left by an `up` that was killed.
            shutil.rmtree(old_sockets, ignore_errors=True)
        home.servers_file.unlink(missing_ok=True)

        servers = {"REMEMBOT_SOCKETS": str(sockets)}
        if not os.environ.get("DATABASE_URL"):
            self.say("Starting Postgres ...")
            servers["DATABASE_URL"] = start_postgres(supervisor, home.path, sockets)
        if not os.environ.get("REDIS_URL"):
            self.say("Starting Redis ...")
            servers["REDIS_URL"] = start_redis(supervisor, sockets)
        os.environ.update(servers)
        addresses = {name: os.environ[name] for name in ("DATABASE_URL", "REDIS_URL", *servers)}
        write_values(home.servers_file, addresses | startup_settings.notes(for_model))
        os.environ.update(for_model)

    def prepare(self, site: str) -> str:
        """Returns what the operator must be told, to be said last, where it is seen."""
        self.say("Updating the database ...")
        prepared = subprocess.run(_process("prepare", site), stdout=subprocess.PIPE, text=True, check=False)
        if prepared.returncode:
            raise CommandError("Remembot did not start.")
        return prepared.stdout.strip()

    def start_remembot(self, supervisor: Supervisor, host: str, port: int) -> None:
        self.say("Starting the web server and workers ...")
        children = [Child("The web server", _process("web", host, str(port))), Child("Beat", _process("beat"))]
        children += [Child(f"The {queue} worker", _process("worker", queue)) for queue in settings.QUEUE_THREADS]
        if uses_polling():
            children.append(Child("The poller", _process("poller")))
        supervisor.start(*children, grace=SECONDS_TO_FINISH_TURNS)
        address = hosts.EVERY_ADDRESS.get(host, host)
        supervisor.wait_until(lambda: is_healthy(address, port, "/healthz"), "Remembot", 180)

    def greet(self, home: Home, site: str, model: LocalModel | None) -> None:
        self.say(f"\nRemembot is running at {site}/  (Ctrl-C stops it)")
        self.say(f"Data is kept in {home.path}")
        if settings.TELEGRAM_POLLING:
            self.say("Bots use long polling, as TELEGRAM_POLLING asks.")
        elif settings.PUBLIC_URL:
            self.say(f"Bots use webhooks under {settings.PUBLIC_URL}")
        else:
            self.say("Bots use long polling. For webhooks, set PUBLIC_URL.")
        if settings.STRIPE_SECRET_KEY and not settings.STRIPE_PLUS_PRICE_ID:
            self.say("STRIPE_PLUS_PRICE_ID is not set, so Plus cannot be bought.")
        if settings.STRIPE_SECRET_KEY and not settings.STRIPE_WEBHOOK_SECRET:
            self.say("STRIPE_WEBHOOK_SECRET is not set, so changes at Stripe may take a day to arrive.")
        if model:
            self.say(f"Bots answer with {model.name}, on this machine. Without a graphics card, that takes a while.")
        elif not is_configured():
            self.say(
                "\nNo model key is set, so bots cannot answer yet. Put this line into "
                f"{Path('.env').absolute()} and start again:\n\n    OPENAI_API_KEY=sk-...\n\n"
                "For another provider, add OPENAI_BASE_URL and REPLY_MODEL. To try it with no key, add --local-model."
            )

    def say(self, text: str) -> None:
        with suppress(OSError):  # The terminal may be gone, and stopping must go on.
            self.stdout.write(text)
            self.stdout.flush()


def _generate_secrets(home: Home) -> None:
    if new := {
        name: secrets.token_urlsafe(48) for name in ("SECRET_KEY", "ENCRYPTION_KEYS") if not os.environ.get(name)
    }:
        write_values(home.secrets_file, read_values(home.secrets_file) | new)
        os.environ.update(new)


def _process(*arguments: str) -> list[str]:
    # -P keeps an `apps` or `config` folder in the working directory from being taken for ours.
    return [sys.executable, "-P", "-m", "apps.ops.processes", *arguments]
