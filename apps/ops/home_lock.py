"""Locking REMEMBOT_HOME, so that only one process at a time runs its Postgres."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django import db
from django.conf import settings
from django.core.management import CommandError

from apps.ops.embedded import socket_folder, start_postgres
from apps.ops.supervisor import Supervisor
from config import database
from config.home import Home


@contextmanager
def locked(home: Home) -> Iterator[int]:
    """Takes the home's lock. Child processes inherit it, so it is free only once all of them have exited."""
    try:
        home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = home.lock_file.open("a")
    except OSError as error:
        raise CommandError(
            f"Cannot use {home.path}: {error.strerror}. Set REMEMBOT_HOME to a folder of yours."
        ) from None
    with lock:
        for _ in range(50):
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.1)
        else:
            raise CommandError(f"Remembot is already running in {home.path}. Stop it, or set another REMEMBOT_HOME.")
        try:
            yield lock.fileno()
        finally:
            home.servers_file.unlink(missing_ok=True)


@contextmanager
def own_postgres(folder: Path, lock: int) -> Iterator[None]:
    """For a command that has no DATABASE_URL: runs the embedded Postgres in `folder` as this process's database."""
    with socket_folder() as sockets, Supervisor([lock]) as supervisor:
        described = database.described_by(start_postgres(supervisor, folder, sockets))
        db.connections.settings.update(db.connections.configure_settings({"default": described}))
        db.connections["default"] = db.connections.create_connection("default")
        try:
            yield
        finally:
            db.connection.close()
            db.connection.close_pool()  # type: ignore[attr-defined]


@contextmanager
def database_of(home: Home) -> Iterator[None]:
    """Provides a database: the one at DATABASE_URL, or else the embedded Postgres, started for the block."""
    if settings.DATABASE_URL:
        yield
    elif home.is_running():
        raise CommandError(f"`up` is starting or stopping in {home.path}, or a backup is running. Try again shortly.")
    elif not home.postgres_folder.exists():
        raise CommandError(
            f"There is no database in {home.path}. Start `remembot up` to make one, or point REMEMBOT_HOME or "
            "DATABASE_URL at the one you mean."
        )
    else:
        with locked(home) as lock, own_postgres(home.path, lock):
            yield
