"""Restoring a backup into an empty home and database: all of it, or nothing."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from django import db
from django.conf import settings
from django.core.management import CommandError, call_command
from django_scopes import scopes_disabled

from apps.core import standby
from apps.core.encryption import Undecryptable, stored_secrets_are_readable
from apps.core.files import StorageIsDown
from apps.ops.backups import keys, loading
from apps.ops.backups.archive import Backup, Manifest, reading
from apps.ops.backups.files import restore_files
from apps.ops.backups.passphrase import known_passphrase
from apps.ops.backups.standby import begin_standby
from apps.ops.home_lock import locked, own_postgres
from apps.ops.preflight import check_postgres
from config.home import Home, write_values


def restore(home: Home, path: Path, say: Callable[[str], None], *, keys_are_lost: bool = False) -> Manifest:
    _check_home_is_empty(home)
    say("Checking the backup ...")
    try:
        with reading(path, known_passphrase) as backup:
            loading.check_release(backup.manifest)
            secrets = keys.adopt(backup, are_lost=keys_are_lost)
            with locked(home) as lock:
                _check_home_is_empty(home)  # Checked again under the lock, since `up` may have run in the meantime.
                say("Restoring ...")
                _restore(backup, secrets, home, lock, keys_are_lost=keys_are_lost)
    except db.Error as error:
        # Only the first line: the rest may quote a row.
        raise CommandError(f"Nothing was restored. Postgres said: {str(error).splitlines()[0]}") from None
    except Undecryptable:
        raise CommandError("Nothing was restored. ENCRYPTION_KEYS lacks one of the original's keys.") from None
    except StorageIsDown:
        raise CommandError("Nothing was restored, because the bucket failed. Check the S3_ settings.") from None
    except OSError as error:
        raise CommandError(f"Nothing was restored. Cannot write to {home.path}: {error.strerror}.") from None
    return backup.manifest


def _restore(backup: Backup, secrets: dict[str, str], home: Home, lock: int, *, keys_are_lost: bool) -> None:
    with ExitStack() as undo, _draft_in(home) as draft:
        with nullcontext() if settings.DATABASE_URL else own_postgres(draft.path, lock), scopes_disabled():
            check_postgres()
            loading.check_database_is_empty()
            restore_files(backup, draft, undo)
            write_values(draft.secrets_file, secrets)
            with db.transaction.atomic():
                loading.load_rows(backup, with_keys=not keys_are_lost)
                standby.hold_jobs()  # Before the migrations, since the jobs that they add are part of the upgrade.
                # In the same transaction, so that no table is ever visible with an older release's access rules.
                call_command("migrate", verbosity=0, skip_checks=True)
                if keys_are_lost:
                    keys.drop_what_needs_them()
                if not stored_secrets_are_readable():
                    raise Undecryptable
                begin_standby(backup.manifest.made_at)
        undo.pop_all()
        # The database's folder is moved last, because `up` assumes from its presence that everything else is there.
        for part in sorted(draft.path.iterdir(), key=lambda part: part == draft.postgres_folder):
            # The home was checked, so this removes only empty folders.
            shutil.rmtree(home.path / part.name, ignore_errors=True)
            part.replace(home.path / part.name)


@contextmanager
def _draft_in(home: Home) -> Iterator[Home]:
    draft = Home(home.path / "restoring")
    shutil.rmtree(draft.path, ignore_errors=True)  # Left by a restore that was killed.
    draft.path.mkdir(mode=0o700)
    try:
        yield draft
    finally:
        shutil.rmtree(draft.path, ignore_errors=True)


def _check_home_is_empty(home: Home) -> None:
    used = [path.name for path in (home.postgres_folder, home.secrets_file) if path.exists()]
    used += [home.files_folder.name] * any(path.is_file() for path in home.files_folder.rglob("*"))
    if used:
        raise CommandError(
            f"{home.path} is not empty: it has {', '.join(used)}. A restore overwrites nothing, so move that folder "
            "away, or set REMEMBOT_HOME to a new one."
        )
