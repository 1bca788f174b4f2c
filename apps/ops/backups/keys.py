"""Which keys a restored copy gets: the backup's, the operator's if the backup lacks them, or else new ones."""

import os
import secrets

from django.apps import apps
from django.conf import settings
from django.core.management import CommandError

from apps.core.database import purge
from apps.core.encryption import Undecryptable, decrypt, encrypted_fields, keys_in
from apps.ops.backups.archive import Backup
from apps.ops.backups.snapshot import HIDDEN


def adopt(backup: Backup, *, are_lost: bool) -> dict[str, str]:
    """Returns what belongs in secrets.json. This process gets the keys too, since a migration may need them."""
    if backup.manifest.has_keys:
        _check_backups_keys_will_be_used(backup, are_lost=are_lost)
    elif not (are_lost or _given_keys_fit(backup)):
        raise CommandError(
            "Nothing was restored. This backup was made without a passphrase, so it lacks the keys. Set SECRET_KEY "
            "and ENCRYPTION_KEYS to those of the original, from its settings or its secrets.json. If they are gone, "
            "add --keys-are-lost to restore all but the bots' tokens, own keys, synced accounts, invite links "
            "and the tombstones that keep erased people out of imports."
        )
    values = backup.secrets or {
        name: os.environ.get(name) or secrets.token_urlsafe(48) for name in ("SECRET_KEY", "ENCRYPTION_KEYS")
    }
    settings.ENCRYPTION_KEYS = settings.ENCRYPTION_KEYS or list(keys_in(values))
    return values


def drop_what_needs_them() -> None:
    hidden = [model for model in apps.get_models() if model._meta.db_table in HIDDEN]
    for model in {*hidden, *(model for model, _ in encrypted_fields())}:
        purge(model._base_manager.all())


def _check_backups_keys_will_be_used(backup: Backup, *, are_lost: bool) -> None:
    if are_lost:
        raise CommandError("This backup has its keys. Restore it without --keys-are-lost.")
    # ENCRYPTION_KEYS would override secrets.json at the next start.
    if settings.ENCRYPTION_KEYS and not set(keys_in(backup.secrets)) <= set(settings.ENCRYPTION_KEYS):
        raise CommandError(
            "ENCRYPTION_KEYS is set, and lacks a key that the backup was made with. Unset it for the restore, which "
            "writes the backup's keys to secrets.json. Then leave it unset, or add those keys after a comma."
        )


def _given_keys_fit(backup: Backup) -> bool:
    if not settings.ENCRYPTION_KEYS:
        return False
    try:
        decrypt(backup.manifest.key_check)
    except Undecryptable:
        return False
    return True
