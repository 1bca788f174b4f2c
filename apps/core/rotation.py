"""Moving stored secrets to a new encryption key while the service runs."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import connection

from apps.core.database import fetch
from apps.core.encryption import Undecryptable, encrypted_fields, keys, keys_in, under_newest_key
from apps.core.errors import Refusal
from config.home import read_values, write_values


def reencrypt() -> int:
    """Returns how many values it rewrote. It may be stopped and run again."""
    count = 0
    for model, field in encrypted_fields():
        table = model._meta.db_table
        key, column = (connection.ops.quote_name(str(one.column)) for one in (model._meta.pk, field))
        for row, sealed in fetch(f"SELECT {key}, {column} FROM {table} WHERE {column} IS NOT NULL", {}):
            try:
                renewed = under_newest_key(sealed)
            except Undecryptable:
                raise Refusal(
                    f"No key reads {field.name} of row {row} in {table}. Add the key that it was saved with to "
                    "ENCRYPTION_KEYS, and run this again."
                ) from None
            if renewed != sealed:
                # The condition on the old value keeps a concurrent save from being overwritten.
                sql = f"UPDATE {table} SET {column} = %(new)s WHERE {key} = %(row)s AND {column} = %(old)s RETURNING 1"
                count += len(fetch(sql, {"new": renewed, "row": row, "old": sealed}))
    return count


def generate_key() -> None:
    """Adds a new first key to the secrets file. The old keys stay, to decrypt earlier copies of the database."""
    path = settings.SECRETS_FILE
    refusal = Refusal(
        f"The keys in use are not those of {path}, so `up` did not generate them. Put a new key first in "
        "ENCRYPTION_KEYS, restart, and run this without --new-key."
    )
    if not path.exists():
        raise refusal
    # The rewritten file would belong to this user, and the service could not read it.
    if path.stat().st_uid != os.geteuid():
        raise Refusal(f"Run this as {path.owner()}, who owns {path}.")
    with _locked(path.parent):
        values = read_values(path)
        if (old := keys_in(values)) != keys():
            raise refusal
        write_values(path, values | {"ENCRYPTION_KEYS": ",".join([secrets.token_urlsafe(48), *old])})


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Locks the folder, so that two concurrent commands cannot overwrite each other's new key."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
        os.fsync(descriptor)  # The key must survive a power cut before anything is encrypted with it.
    finally:
        os.close(descriptor)
