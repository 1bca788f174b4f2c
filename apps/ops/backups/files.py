"""Putting a backup's files back, on the disk or in a bucket."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from django.conf import settings

from apps.core.files import is_stored, save_if_missing, unsave
from apps.core.models import StoredFile
from apps.ops.backups.archive import Backup, member_of
from apps.ops.backups.cipher import CHUNK
from config.home import Home


def restore_files(backup: Backup, home: Home, undo: ExitStack) -> None:
    """What the original's own bucket lacks may have been erased since, so it is held in the home until `go_live`."""
    manifest = backup.manifest
    missing = [path for path in manifest.files if not (settings.S3 and is_stored(path))]
    # Format 1 does not name its bucket, which then shows only by the files that are still in it.
    is_originals = settings.S3 and (settings.S3["bucket_name"] == manifest.bucket or missing != manifest.files)
    for path in missing:
        with backup.open(member_of(path)) as content:
            if not settings.S3:
                _write_privately(content, home.files_folder, path)
            elif is_originals:
                _write_privately(content, home.held_files_folder, path)
            elif save_if_missing(path, content):
                undo.callback(unsave, path)


def held_files(home: Home) -> list[Path]:
    return list(home.held_files_folder.glob("*/*"))


def store_held_files(home: Home) -> None:
    held = {path.name: path for path in held_files(home)}
    for stored in StoredFile.objects.in_bulk(held).values():
        with held[str(stored.id)].open("rb") as content:
            save_if_missing(stored.path, content)
    shutil.rmtree(home.held_files_folder, ignore_errors=True)


def _write_privately(content: IO[bytes], folder: Path, stored_path: str) -> None:
    target = folder / stored_path
    for parent in (folder, target.parent):
        parent.mkdir(mode=0o700, exist_ok=True)
    target.touch(mode=0o600)
    with target.open("wb") as file:
        shutil.copyfileobj(content, file, CHUNK)
        file.flush()
        os.fsync(file.fileno())
