"""Where a backup's passphrase comes from: BACKUP_PASSPHRASE, or else whoever sits at the terminal."""

import getpass
import signal
import sys
from typing import NoReturn

from django.conf import settings
from django.core.management import CommandError

SHORTEST = 12
SECONDS_TO_TYPE = 120
HOW_TO_SET = (
    "Set BACKUP_PASSPHRASE in .env or in the job's environment, for example to the output of `openssl rand -hex 32`, "
    "and keep a copy of it away from this machine and from the backups."
)


def new_passphrase() -> str:
    """Empty if there is none."""
    passphrase = settings.BACKUP_PASSPHRASE or _ask("Choose a passphrase (none leaves the keys out): ")
    if 0 < len(passphrase) < SHORTEST:
        raise CommandError(f"No backup was made. A passphrase needs {SHORTEST} characters or more. {HOW_TO_SET}")
    if passphrase and not settings.BACKUP_PASSPHRASE and _ask("The same again: ") != passphrase:
        raise CommandError("No backup was made, because the two passphrases differ.")
    return passphrase


def known_passphrase() -> str:
    if passphrase := settings.BACKUP_PASSPHRASE or _ask("The backup's passphrase: "):
        return passphrase
    raise CommandError(
        "Nothing was restored, because the backup is encrypted. Set BACKUP_PASSPHRASE to the passphrase that it was "
        "made with, or run this in a terminal, which asks for it."
    )


def _ask(prompt: str) -> str:
    """Gives up after a while, because `ssh -t` and `docker exec -t` give a nightly job a terminal with nobody at it."""
    if not (sys.stdin and sys.stdin.isatty()):
        return ""
    usual = signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(SECONDS_TO_TYPE)
    try:
        return getpass.getpass(prompt).strip()
    except EOFError:
        return ""
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, usual)


def _give_up(*_: object) -> NoReturn:
    raise EOFError
