"""File storage, and room on the home's disk."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings

from apps.core.files import probe_storage
from apps.ops.doctor.findings import Finding, failure, ok, skipped, warning

LOW_DISK_BYTES = 10**9


def storage() -> Iterator[Finding]:
    folder = Path(settings.MEDIA_ROOT)
    if settings.S3:
        place = f"the bucket {settings.S3['bucket_name']}"
        fix = "Check the S3_ settings. The key must be allowed to list, put, get and delete."
    else:
        place, fix = str(folder), "Make room there, and give the folder to the user that runs Remembot."
    if not (settings.S3 or folder.exists()):  # Probing would create the folder, possibly owned by the wrong user.
        yield skipped("Files", f"Nothing is stored yet. Uploads will go to {place}.")
    elif trouble := probe_storage():
        yield failure("Files", f"A file cannot be written, read and deleted in {place}. {trouble}", fix)
    else:
        yield ok("Files", f"A file was written, read and deleted in {place}.")
    if folder.parent.exists() and (free := shutil.disk_usage(folder.parent).free) < LOW_DISK_BYTES:
        yield warning("Files", f"The disk of {folder.parent} has {free // 10**6} MB free.", "Make room on it.")
