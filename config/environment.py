"""Gathers settings into os.environ: the environment first, then `.env`, then what `up` left in the home."""

import codecs
import functools
import io
import os
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from dotenv.parser import parse_stream

from config.home import Home, read_values

borrowed: set[str] = set()  # The variables that were taken from a running `up`.


def home() -> Home:
    if chosen := os.environ.get("REMEMBOT_HOME"):
        return Home(Path(chosen).expanduser().absolute())
    if os.geteuid() == 0:
        return Home(Path("/var/lib/remembot"))
    return Home(Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "remembot")


def read_dotenv(path: Path) -> dict[str, str]:
    try:
        raw = path.read_bytes()
    except (FileNotFoundError, IsADirectoryError):
        return {}
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot read {path}: {error.strerror}.") from None
    # Notepad and PowerShell's `>` save UTF-16 or add a byte order mark.
    utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = raw.decode("utf-16" if utf16 else "utf-8-sig", errors="replace")
    values = {}
    for line in parse_stream(io.StringIO(text, newline=None)):
        if line.error or (line.key and (line.value is None or "\0" in line.original.string)):
            source = line.original.string
            number = line.original.line + source[: len(source) - len(source.lstrip())].count("\n")
            raise ImproperlyConfigured(f"Line {number} of {path} is not NAME=value. Correct it or start it with #.")
        if line.key and line.value:
            values[line.key] = line.value.strip()
    return values


@functools.cache
def load() -> None:
    # The test runner sets this, so that a developer's real keys never reach a test.
    if not os.environ.get("REMEMBOT_IGNORE_DOTENV"):
        _fill(read_dotenv(Path(".env").absolute()))
    found = home()
    os.environ["REMEMBOT_HOME"] = str(found.path)
    _fill(read_values(found.secrets_file))
    if found.is_running():
        borrowed.update(_fill(read_values(found.servers_file)))


def _fill(values: dict[str, str]) -> set[str]:
    unset = {name: value for name, value in values.items() if not os.environ.get(name)}
    os.environ.update(unset)
    return set(unset)
