"""Programs from conda-forge, installed once into a cache that all homes share."""

import fcntl
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from django.core.management import CommandError

TRIES = 3


@dataclass(frozen=True)
class Bundle:
    title: str
    folder: str
    packages: tuple[str, ...]
    workaround: str


SERVERS = Bundle(
    "Postgres, pgvector and Redis",
    "servers-18",
    ("postgresql 18.*", "pgvector", "redis-server"),
    "set DATABASE_URL and REDIS_URL to servers of your own",
)
LLAMA_CPP = Bundle(
    "llama.cpp",
    "llama-9222",
    # The CUDA build would take gigabytes.
    ("llama.cpp >=9222 cpu*" if sys.platform == "linux" else "llama.cpp >=9222",),
    "set LLAMA_SERVER to a llama-server of your own",
)


def cache_folder() -> Path:
    if os.geteuid() == 0:  # Postgres then runs as `nobody`, who cannot enter root's home.
        return Path("/var/cache/remembot")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "remembot"


def installed_binaries(bundle: Bundle = SERVERS) -> Path:
    """The folder that holds the bundle's programs, which are installed first if need be."""
    cache = cache_folder()
    prefix = cache / bundle.folder
    marker = prefix / "installed"
    if not marker.exists():
        try:
            cache.mkdir(parents=True, exist_ok=True)
            cache.chmod(0o755)
            with (cache / "install.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                _install(bundle, prefix, marker)
        except OSError as error:
            raise CommandError(f"Cannot install {bundle.title} into {cache}: {error.strerror}.") from None
    return prefix / "bin"


def _install(bundle: Bundle, prefix: Path, marker: Path) -> None:
    # In a process of its own, because py-rattler sometimes crashes when the interpreter exits.
    command = [sys.executable, "-P", "-m", "apps.ops.installer", str(prefix), str(marker), *bundle.packages]
    for _ in range(TRIES):
        if marker.exists():
            return
        print(f"Installing {bundle.title} into {prefix.parent} (once) ...", file=sys.stderr, flush=True)
        shutil.rmtree(prefix, ignore_errors=True)
        subprocess.run(command, umask=0o022, stdout=sys.stderr.fileno(), check=False)
    if not marker.exists():
        raise CommandError(
            f"{bundle.title} could not be installed from conda-forge. Check the network connection, "
            f"or {bundle.workaround}."
        )
