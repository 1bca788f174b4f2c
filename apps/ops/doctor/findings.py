import os
import re
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import unquote

from apps.core.logs import hide_secrets
from apps.core.text import clean_text, one_line
from config import variables

# Masking a short password such as "postgres" would also mask that word in the text, and so reveal it.
SHORTEST_SECRET = 9


class Level(StrEnum):
    OK = "ok"
    SKIPPED = "skip"
    WARNING = "warn"
    FAILURE = "FAIL"


@dataclass(frozen=True)
class Finding:
    level: Level
    area: str
    text: str
    fix: str = ""

    def __str__(self) -> str:
        line = f"{self.level:<5}{self.area}: {_printable(self.text)}"
        return f"{line}\n     Fix: {_printable(self.fix)}" if self.fix else line


def ok(area: str, text: str) -> Finding:
    return Finding(Level.OK, area, text)


def skipped(area: str, text: str) -> Finding:
    return Finding(Level.SKIPPED, area, text)


def warning(area: str, text: str, fix: str) -> Finding:
    return Finding(Level.WARNING, area, text, fix)


def failure(area: str, text: str, fix: str) -> Finding:
    return Finding(Level.FAILURE, area, text, fix)


def _printable(text: str) -> str:
    """Masks secrets in a finding, which may quote a server's error that repeats a key or password."""
    secrets = set()
    for name in variables.names:
        value = os.environ.get(name, "").strip()
        if name.endswith(("_KEY", "_KEYS", "_SECRET", "_TOKEN", "_HASH")):
            secrets |= set(value.replace(",", " ").split())
        elif name.endswith("_PASSPHRASE"):
            secrets.add(value)
        elif name.endswith(("_URL", "_PROXY")) and (found := re.search(r"://[^:/]*:(.+)@", value)):
            secrets |= {found[1], unquote(found[1])}
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "[hidden]")
    return one_line(clean_text(hide_secrets(text)))
