"""REMEMBOT_HOME: the folder that holds an installation's data and generated secrets."""

import fcntl
import json
import os
from dataclasses import dataclass
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured


@dataclass(frozen=True)
class Home:
    path: Path

    @property
    def postgres_folder(self) -> Path:
        return self.path / "postgres"

    @property
    def files_folder(self) -> Path:
        return self.path / "files"

    @property
    def held_files_folder(self) -> Path:
        """A restored copy's files that go into the bucket only when the copy goes live."""
        return self.path / "held-files"

    @property
    def secrets_file(self) -> Path:
        return self.path / "secrets.json"

    @property
    def servers_file(self) -> Path:
        """Where `up` tells other commands the addresses of its embedded servers."""
        return self.path / "servers.json"

    @property
    def lock_file(self) -> Path:
        """Locked for as long as `up` or any of its children lives."""
        return self.path / "up.lock"

    def is_running(self) -> bool:
        try:
            with self.lock_file.open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except OSError:
            return False
        return False


def read_values(path: Path) -> dict[str, str]:
    try:
        values = json.loads(path.read_text(encoding="utf-8-sig"))
        return {name: str(value) for name, value in values.items()}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except PermissionError:
        raise ImproperlyConfigured(f"Cannot read {path}. Run this as its owner, or change REMEMBOT_HOME.") from None
    except (ValueError, AttributeError):
        raise ImproperlyConfigured(f"{path} is damaged. Restore it from a backup.") from None


def write_values(path: Path, values: dict[str, str]) -> None:
    """Replace the file in one step, durably, readable by its owner alone."""
    draft = path.with_suffix(".new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        json.dump(values, file, indent=2)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
