"""Postgres, pgvector and Redis from conda-forge, installed once into a cache that all homes share."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

from django.core.management import CommandError

PACKAGES = ("postgresql 18.*", "pgvector", "redis-server")
TRIES = 3


def cache_folder() -> Path:
    if os.geteuid() == 0:  # Postgres then runs as `nobody`, who cannot enter root's home.
        return Path("/var/cache/remembot")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "remembot"


def installed_binaries() -> Path:
    """The folder that holds `postgres` and `redis-server`, installing them first if need be."""
    cache = cache_folder()
    prefix = cache / "servers-18"
    marker = prefix / "installed"
    if not marker.exists():
        try:
            cache.mkdir(parents=True, exist_ok=True)
            cache.chmod(0o755)
            with (cache / "install.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                _install(prefix, marker)
        except OSError as error:
            raise CommandError(f"Cannot install Postgres and Redis into {cache}: {error.strerror}.") from None
    return prefix / "bin"


def _install(prefix: Path, marker: Path) -> None:
    # In a process of its own, because py-rattler sometimes crashes when the interpreter exits.
    command = [sys.executable, "-P", "-m", "apps.ops.installer", str(prefix), str(marker), *PACKAGES]
    for _ in range(TRIES):
        if marker.exists():
            return
        print(f"Installing Postgres, pgvector and Redis into {prefix.parent} (once) ...", file=sys.stderr, flush=True)
        shutil.rmtree(prefix, ignore_errors=True)
        subprocess.run(command, umask=0o022, stdout=sys.stderr.fileno(), check=False)
    if not marker.exists():
        raise CommandError(
            "Postgres and Redis could not be installed from conda-forge. Check the network connection, "
            "or set DATABASE_URL and REDIS_URL to servers of your own."
        )
