"""Rejecting zip bombs among uploads. Used by the file readers that run in the sandbox."""

import zipfile
from collections.abc import Sequence

from apps.core.sandbox import Unreadable

HIGHEST_RATIO = 250  # Deflate compresses one repeated byte 1,000 times, but real text far less.
HARMLESS_SIZE = 16 * 1024 * 1024


def refuse_bomb(members: Sequence[zipfile.ZipInfo]) -> None:
    """Checks declared sizes. zipfile enforces them only for stored and deflated members that are read in chunks."""
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise Unreadable("archive_kind")
    swollen = (member.file_size for member in members if member.file_size > HIGHEST_RATIO * member.compress_size)
    if sum(swollen) > HARMLESS_SIZE:
        raise Unreadable("file_bomb")
