"""`python -m apps.ops.processes NAME` runs one of the processes that `up` supervises."""

import os
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.conf import settings
from django.core.management import CommandError, call_command
from django.utils.module_loading import import_string

from config.hosts import DEFAULT_SITE


def prepare(site: str = DEFAULT_SITE) -> None:
    from django_scopes import scopes_disabled

    from apps.ops import preflight, startup_notes
    from apps.telegram.registration import register_stale

    preflight.check_servers()
    with _one_at_a_time(), scopes_disabled():
        call_command("migrate", verbosity=0, skip_checks=True)
        preflight.check_keys()
        register_stale()
    for note in startup_notes.notes(site):
        print(f"\n{note}", flush=True)


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Keeps two machines from migrating at once. The lock is transaction-level, so that it works with PgBouncer."""
    import psycopg
    from django.db import connection

    with psycopg.connect(**connection.get_connection_params()) as holder:
        while holder.execute("SELECT pg_try_advisory_xact_lock(hashtext('remembot prepare'))").fetchone() != (True,):
            holder.rollback()
            time.sleep(0.5)
        yield


def web(host: str, port: str) -> None:
    from granian import Granian
    from granian.constants import Interfaces
    from granian.log import LogLevels

    Granian(
        "config.asgi:application",
        address=host,
        port=int(port),
        interface=Interfaces.ASGINL,
        backlog=4096,
        backpressure=4096,  # Counts open connections, and Telegram keeps up to 40 for each bot.
        websockets=False,
        respawn_failed_workers=True,
        workers_kill_timeout=10,
        working_dir=settings.BASE_DIR,
        log_level=LogLevels.error,
    ).serve()


def worker(queue: str) -> None:
    from celery.exceptions import SecurityWarning

    from apps.chats.channel_types import registered
    from apps.core.jobs.dispatch import pool_size
    from config.celery import app

    warnings.filterwarnings("ignore", category=SecurityWarning)  # Silences Celery's warning about running as root.
    for channel in registered.values():
        if channel.factory:
            import_string(channel.factory)
    # A job mostly waits for a model, so a thread is enough for it.
    options = ["--pool=threads", f"--concurrency={pool_size(queue)}", f"--queues={queue}"]
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", *options, f"--hostname={queue}-{os.getpid()}@%h", *quiet])


def beat() -> None:
    from config.celery import app

    app.start(["--quiet", "beat"])


def poller() -> None:
    from apps.core.db_backend.watchdog import watchdog
    from apps.telegram import polling

    watchdog.start()
    polling.serve()


def main(name: str, *arguments: str) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    if name != "web":  # granian's own worker sets Django up; its parent only supervises.
        django.setup()
    try:
        {process.__name__: process for process in (prepare, web, worker, beat, poller)}[name](*arguments)
    except CommandError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
