"""Whether backups will be whole, and whether this is a restored copy."""

from collections.abc import Iterator

from django.conf import settings

from apps.core.standby import is_on
from apps.ops.backups.passphrase import HOW_TO_SET, SHORTEST
from apps.ops.backups.standby import STATE, WAY_OUT
from apps.ops.doctor.findings import Finding, failure, ok, warning


def passphrase() -> Iterator[Finding]:
    if not settings.BACKUP_PASSPHRASE:
        text = "BACKUP_PASSPHRASE is not set here, so a nightly `backup` encrypts nothing and leaves the keys out."
        yield warning("Backups", text, HOW_TO_SET)
    elif len(settings.BACKUP_PASSPHRASE) < SHORTEST:
        yield failure("Backups", f"BACKUP_PASSPHRASE has under {SHORTEST} characters, so none is made.", HOW_TO_SET)
    else:
        yield ok("Backups", "They are encrypted with BACKUP_PASSPHRASE.")


def standby() -> Iterator[Finding]:
    if is_on():
        yield warning("Standby", STATE, WAY_OUT)
