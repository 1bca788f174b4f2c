"""Gathers settings into os.environ: the environment first, then `.env`, then what `up` left in the home."""

import codecs
import functools
import io
import os
import re
from pathlib import Path

import environ
from django.core.exceptions import ImproperlyConfigured

from config import outgoing
from config.home import Home, read_values

_BLANK_OR_COMMENT = re.compile(r"\s*(#.*)?")
_ASSIGNMENT = re.compile(
    r"""\s* (?:export\s+)? (?P<name>[A-Za-z0-9_]+) \s*=\s*?
    (?P<value> '[^']*' | "(?:\\.|[^"\\])*" | [^'"\s].*? | )
    (?:\s+\#.*|\s*)""",
    re.VERBOSE,
)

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
    # django-environ skips indented or malformed lines, and treats either every `#` as a comment or none. It is
    # therefore given only validated lines, without their spacing and comments.
    checked = []
    for number, line in enumerate(text.splitlines(), 1):
        if "\0" not in line and (found := _ASSIGNMENT.fullmatch(line)):
            checked.append(f"{found['name']}={found['value']}")
        elif not _BLANK_OR_COMMENT.fullmatch(line):
            raise ImproperlyConfigured(f"Line {number} of {path} is not NAME=value. Correct it or start it with #.")

    class File(environ.Env):  # type: ignore[misc]
        ENVIRON: dict[str, str] = {}

    File.read_env(io.StringIO("\n".join(checked)))
    return {name: value.strip() for name, value in File.ENVIRON.items() if value}


@functools.cache
def load() -> None:
    os.environ.update(outgoing.spelled_alike(os.environ))
    # The test runner sets this, so that a developer's real keys never reach a test.
    if not os.environ.get("REMEMBOT_IGNORE_DOTENV"):
        values = read_dotenv(Path(".env").absolute())
        _fill(values | outgoing.spelled_alike(values))
    found = home()
    os.environ["REMEMBOT_HOME"] = str(found.path)
    _fill(read_values(found.secrets_file))
    if found.is_running():
        borrowed.update(_fill(read_values(found.servers_file)))


def _fill(values: dict[str, str]) -> set[str]:
    unset = {name: value for name, value in values.items() if not os.environ.get(name)}
    os.environ.update(unset)
    return set(unset)
