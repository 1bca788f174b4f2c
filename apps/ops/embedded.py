"""Postgres and Redis as child processes, on Unix sockets that only this user can use."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psycopg
import redis
from django.core.management import CommandError

from apps.ops.binaries import installed_binaries
from apps.ops.supervisor import Child, Supervisor
from config.home import Home, read_values, write_values

USER = "remembot"
# Plain `C` would silently break case folding, stemming and trigrams for Cyrillic.
LOCALE = ("-E", "UTF8", "--locale-provider=builtin", "--builtin-locale=C.UTF-8")
SYSTEM_LOCALE = "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8"


@contextmanager
def socket_folder() -> Iterator[Path]:
    """A temporary folder for sockets. It is in /tmp, because a socket's path may be only about 100 bytes long."""
    with tempfile.TemporaryDirectory(prefix="remembot-sockets-", dir="/tmp") as name:
        Path(name).chmod(0o711)
        yield Path(name)


def start_redis(supervisor: Supervisor, sockets: Path) -> str:
    """Starts Redis without persistence and returns its URL. The sweeper sends any lost job to Celery again."""
    path = sockets / "redis.sock"
    settings = {"port": 0, "unixsocket": path, "unixsocketperm": 700, "save": "", "logfile": os.devnull}
    command = [str(installed_binaries() / "redis-server")]
    for name, value in settings.items():
        command += [f"--{name}", str(value)]
    supervisor.start(Child("Redis", command, {"cwd": sockets, "umask": 0o077}), grace=3)

    def answers() -> bool:
        try:
            with redis.Redis(unix_socket_path=str(path)) as client:
                return bool(client.ping())
        except redis.RedisError:
            return False

    supervisor.wait_until(answers, "Redis", 30)
    return f"unix://{path}"


def start_postgres(supervisor: Supervisor, home: Path, sockets: Path, *, durable: bool = True) -> str:
    """Starts Postgres and returns its URL. The caller must hold the home's lock, so no other Postgres has the data."""
    binaries, data, own_sockets = installed_binaries(), Home(home).postgres_folder, sockets / "postgres"
    password = _password(home)
    if not data.exists():
        _initialise(binaries, data, password)
    _private_folder(own_sockets)
    settings = {
        "listen_addresses": "",
        "unix_socket_directories": own_sockets,
        "timezone": "UTC",
        "jit": "off",
        "fsync": "on" if durable else "off",
        "log_min_messages": "fatal",  # Errors quote their statements and rows, and so people's messages.
        "log_min_error_statement": "panic",
    }

    def drop_stale_locks() -> None:
        for path in (data / "postmaster.pid", *own_sockets.glob("*.lock")):
            path.unlink(missing_ok=True)

    options = [f"--{name}={value}" for name, value in settings.items()]
    command = [str(binaries / "postgres"), "-D", _seen_by_postgres(data), *options]
    supervisor.start(Child("Postgres", command, _as_postgres(data), signal.SIGINT, drop_stale_locks), grace=8)

    url = f"postgres://{USER}:{password}@{quote(str(own_sockets), safe='')}:5432/postgres"

    def answers() -> bool:
        if not _pid_file_says_ready(data):  # Postgres would print an error for each early try.
            return False
        try:
            psycopg.connect(url, connect_timeout=5).close()
        except psycopg.OperationalError as error:
            if "password authentication failed" in str(error):
                raise CommandError(
                    f"Postgres refuses the password in {home / 'postgres.json'}. Restore that file."
                ) from None
            return False
        return True

    supervisor.wait_until(answers, "Postgres", 600)  # Recovery after a power cut can take a while.
    return url


def _pid_file_says_ready(data: Path) -> bool:
    try:
        return b"ready" in (data / "postmaster.pid").read_bytes().split()
    except FileNotFoundError:
        return False


def _password(home: Path) -> str:
    """Reads or generates the password. Under root, other programs that run as `nobody` can reach the socket too."""
    file = home / "postgres.json"
    if not file.exists():
        write_values(file, {"password": secrets.token_hex(24)})
    return read_values(file)["password"]


def _initialise(binaries: Path, data: Path, password: str) -> None:
    # Renamed once complete, so that an interrupted first start leaves no partial data folder.
    draft = data.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    _private_folder(draft)
    with tempfile.NamedTemporaryFile("w", dir="/tmp") as file:
        print(password, file=file, flush=True)
        _chown_to_nobody(Path(file.name))
        command = [str(binaries / "initdb"), "-D", _seen_by_postgres(draft), "-U", USER, "--auth=scram-sha-256"]
        command += [f"--pwfile={file.name}", f"--locale={SYSTEM_LOCALE}", *LOCALE]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **_as_postgres(draft))
    if done.returncode:
        raise CommandError(f"Postgres could not create its data folder in {data.parent}:\n{done.stderr}")
    draft.rename(data)


def _private_folder(path: Path) -> None:
    path.mkdir(mode=0o700)
    _chown_to_nobody(path)


def _chown_to_nobody(path: Path) -> None:
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        os.chown(path, nobody.pw_uid, nobody.pw_gid)


def _as_postgres(data: Path) -> dict[str, Any]:
    """Popen options for Postgres: `nobody` instead of root, which it refuses, and no keys or PG* variables."""
    options: dict[str, Any] = {"cwd": data, "env": {"PATH": os.defpath, "LC_ALL": SYSTEM_LOCALE}}
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    return options


def _seen_by_postgres(data: Path) -> str:
    """The data folder's path for Postgres. As `nobody` it uses its working directory, so parents may stay private."""
    return "/proc/self/cwd" if os.geteuid() == 0 and sys.platform == "linux" else str(data)
