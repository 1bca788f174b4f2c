"""What must hold before a process serves anything. Each failure names its fix."""

import errno
import socket
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any

import psycopg
import redis
from django.conf import settings
from django.core.management import CommandError
from django.db import connection

from apps.core.encryption import stored_secrets_are_readable
from config import hosts


def check_port(host: str, port: int) -> None:
    """Raises if the port cannot be bound. granian would silently share it with another granian."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OverflowError:
        raise CommandError(f"{port} is not a port. Choose one from 1 to 65535.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            detail = f"Port {port} is taken. Stop what is using it, or choose another, such as --port {port + 1}."
        elif error.errno == errno.EACCES:
            detail = f"Port {port} needs root. Choose one above 1023, such as --port 8000."
        else:
            detail = f"{host} is not an address of this machine. Use --host 127.0.0.1, or 0.0.0.0 for all of them."
        raise CommandError(detail) from None


def hosts_note(host: str) -> str:
    """What to tell an operator whose server listens for other machines, but has no name under which to answer them."""
    if host not in hosts.EVERY_ADDRESS or not all(map(hosts.is_loopback, settings.ALLOWED_HOSTS)):
        return ""
    return "Other machines are refused until ALLOWED_HOSTS lists the name or address that they use for this one."


def check_servers() -> None:
    check_postgres()
    check_redis()


def check_postgres() -> None:
    try:
        with psycopg.connect(**connection.get_connection_params()) as database:
            _check_pgvector(database)
    except psycopg.Error as error:
        raise CommandError(f"Postgres does not answer. Check DATABASE_URL. {error}") from None


def check_redis() -> None:
    if trouble := ping_redis():
        raise CommandError(f"Redis does not answer. Check REDIS_URL. {trouble}")


def ping_redis() -> str:
    """Returns what went wrong, if anything."""
    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=5, socket_connect_timeout=5) as client:
            client.ping()
    # ValueError and TypeError come from a wrong option in REDIS_URL.
    except (redis.RedisError, ValueError, TypeError) as error:
        return str(error) or type(error).__name__
    return ""


def is_healthy(host: str, port: int, path: str) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(host, port, timeout=5)) as connection:
        connection.request("GET", path, headers={"Host": "localhost"})
        return connection.getresponse().status == 200
    return False


def _check_pgvector(database: psycopg.Connection[Any]) -> None:
    if database.execute("SELECT 1 FROM pg_extension WHERE extname = 'vector'").fetchone():
        return
    try:
        database.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except psycopg.errors.UniqueViolation:  # Another machine created the extension at the same time.
        database.rollback()
    except psycopg.Error as error:
        raise CommandError(
            "Postgres needs the pgvector extension. Install it on the server, and have a superuser run "
            f"CREATE EXTENSION vector in this database. {error}"
        ) from None


def check_keys() -> None:
    if not stored_secrets_are_readable():
        raise CommandError(
            "ENCRYPTION_KEYS cannot read the stored tokens and keys. Add the key that they were saved with, after a "
            "comma. If `up` generated it, it is in secrets.json in REMEMBOT_HOME."
        )
