"""Refusing a file by its name, before it is stored or downloaded. Any other file is judged by its content."""

from pathlib import PurePosixPath

_UNREADABLE = (
    *(".rtf", ".odt", ".pages", ".ppt", ".pptx", ".odp", ".epub", ".djvu", ".webarchive"),
    *(".zip", ".rar", ".7z", ".gz", ".tar", ".exe", ".apk", ".dmg", ".iso"),
    *(".jpg", ".jpeg", ".png", ".gif", ".webp", ".heic", ".bmp", ".tif", ".tiff", ".svg"),
    *(".mp3", ".m4a", ".ogg", ".wav", ".mp4", ".mov", ".avi", ".mkv", ".webm"),
)
_CAUSES = dict.fromkeys(_UNREADABLE, "file_kind") | {".doc": "file_old_word"}


def refusal_by_name(name: str) -> str | None:
    """A key of `bots.causes.EXPLANATIONS`. What follows a dot is often no extension, as in "Prices v1.2"."""
    return _CAUSES.get(PurePosixPath(name).suffix.lower())
