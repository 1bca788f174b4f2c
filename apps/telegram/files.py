"""Choosing the file to download from a Telegram message, and classifying it as sound, image or document."""

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from apps.chats.media import Media
from apps.telegram.updates import Post

LONGEST_SIDE = 1280  # Telegram's usual largest size. Providers scale anything larger down.
IMAGES = ("image/jpeg", "image/png", "image/webp")

_SOUNDS = {"voice": "audio/ogg", "audio": "", "video_note": "video/mp4"}


class File(BaseModel):
    file_id: str = Field(max_length=500)
    file_name: str = ""
    mime_type: str = Field("", max_length=200)
    file_size: int = Field(0, ge=0, lt=2**63)
    duration: int = Field(0, ge=0, lt=2**20)
    width: int = 0
    height: int = 0


_sizes = TypeAdapter(list[File])


def media_in(post: Post, attachment: str) -> Media | None:
    """The message's file, or None for a kind that no model accepts, such as a video or a sticker."""
    if attachment not in ("photo", "document", *_SOUNDS):
        return None
    given = post.others[attachment]
    try:
        sizes = sorted(_sizes.validate_python(given if attachment == "photo" else [given]), key=_side)
    except ValidationError:
        return None
    if not sizes:
        return None
    file = [sizes[0], *(size for size in sizes if _side(size) <= LONGEST_SIDE)][-1]
    mime = "image/jpeg" if attachment == "photo" else file.mime_type.lower() or _SOUNDS.get(attachment, "")
    is_sound = attachment in _SOUNDS or mime.startswith("audio/")
    return Media(
        kind="sound" if is_sound else "image" if mime in IMAGES else "document",
        file_id=file.file_id,
        name=file.file_name,
        mime=mime,
        size=file.file_size,
        seconds=file.duration,
        album=str(post.media_group_id or ""),
    )


def _side(size: File) -> int:
    return max(size.width, size.height)
