"""Records the settings of a running `up` in servers.json, so that `doctor` can compare its own with them."""

import hashlib
import json
from collections.abc import Mapping

from apps.core import open_files
from config import variables
from config.home import Home, read_values

_DIGESTS, _LOCAL_MODEL = "REMEMBOT_SETTING_DIGESTS", "REMEMBOT_LOCAL_MODEL"
_LIMITS = "REMEMBOT_LIMITS"


def notes(local_model: Mapping[str, str]) -> dict[str, str]:
    """The entries to add to servers.json. Call before `up` changes any setting for its children."""
    limits = {"open_files": str(open_files.limit())}
    return {_DIGESTS: json.dumps(_digests()), _LOCAL_MODEL: json.dumps(local_model), _LIMITS: json.dumps(limits)}


def changed_settings(home: Home) -> list[str]:
    then = _noted(home, _DIGESTS)
    return sorted(name for name, digest in _digests().items() if then.get(name, digest) != digest)


def local_model_settings(home: Home) -> dict[str, str]:
    return _noted(home, _LOCAL_MODEL)


def open_files_of_up(home: Home) -> int:
    """0 if no `up` is running."""
    return int(_noted(home, _LIMITS).get("open_files", 0))


def _digests() -> dict[str, str]:
    """A hash of each setting, so that a key given in the environment is never written to the home."""
    names = variables.names - {"BACKUP_PASSPHRASE"}  # `up` does not use it, and a quick hash would help to guess it.
    return {name: hashlib.sha256(variables.env(name, str, "").encode()).hexdigest()[:8] for name in names}


def _noted(home: Home, name: str) -> dict[str, str]:
    noted: dict[str, str] = json.loads(read_values(home.servers_file).get(name, "{}")) if home.is_running() else {}
    return noted
