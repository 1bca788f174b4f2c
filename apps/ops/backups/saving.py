"""Making a backup, whether or not the service is running."""

import os
import shutil
from pathlib import Path

import psycopg
from django.conf import settings
from django.core.management import CommandError
from django.utils import timezone

from apps.core.encryption import encrypt, keys
from apps.core.files import FileIsGone, StorageIsDown, open_file
from apps.core.models import StoredFile
from apps.ops.backups.archive import Manifest, Writer, member_of, writing
from apps.ops.backups.cipher import CHUNK
from apps.ops.backups.snapshot import snapshot
from config.home import Home, read_values


def back_up(home: Home, path: Path, passphrase: str) -> tuple[Manifest, list[str]]:
    """Returns what was saved, and the paths of the files that storage has lost."""
    try:
        with writing(path, passphrase) as archive, snapshot() as database:
            made_at = timezone.now()
            if not (settings.ENCRYPTION_KEYS and database.keys_fit()):
                raise CommandError(
                    "ENCRYPTION_KEYS cannot read the stored tokens and keys, so this backup could not be used. "
                    "Run it with the ENCRYPTION_KEYS and SECRET_KEY that the service has."
                )
            saved = {stored: _add_file(archive, stored) for stored in database.file_paths()}
            tables = list(database.tables())
            for table in tables:
                with archive.add(table.member) as member:
                    table.rows = database.copy(table, member)
            files = [stored for stored, found in saved.items() if found]
            manifest = Manifest(
                made_at=made_at, migrations=database.migrations, tables=tables, files=files, key_check=encrypt("")
            )
            manifest.bucket = str(settings.S3["bucket_name"]) if settings.S3 else ""
            archive.finish(manifest, _secrets(home))
    except psycopg.errors.InsufficientPrivilege as error:
        raise CommandError(f"No backup was made. DATABASE_URL must name the tables' owner. {error}") from None
    except psycopg.Error as error:
        raise CommandError(f"No backup was made, because Postgres failed. Check DATABASE_URL. {error}") from None
    except StorageIsDown:
        raise CommandError("No backup was made, because file storage failed. `remembot doctor` checks it.") from None
    except OSError as error:
        raise CommandError(f"No backup was made. Cannot write {path}: {error.strerror}.") from None
    return manifest, [stored for stored, found in saved.items() if not found]


def _add_file(archive: Writer, stored_path: str) -> bool:
    workspace, _, file = stored_path.partition("/")
    try:
        content = open_file(StoredFile(workspace_id=workspace, id=file))
    except FileIsGone:
        return False
    with content, archive.add(member_of(stored_path)) as member:
        shutil.copyfileobj(content, member, CHUNK)
    return True


def _secrets(home: Home) -> dict[str, str]:
    """The secrets to back up, including keys from the environment, without which encrypted rows cannot be read."""
    in_use = {"SECRET_KEY": os.environ.get("SECRET_KEY"), "ENCRYPTION_KEYS": ",".join(keys())}
    return read_values(home.secrets_file) | {name: value for name, value in in_use.items() if value}
