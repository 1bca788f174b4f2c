"""A file that came with a message. The message keeps only where to fetch it."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from apps.chats.locking import LockedChat
from apps.chats.models import Message


@dataclass(frozen=True)
class Media:
    kind: Literal["sound", "image", "document", "quoted"]
    file_id: str  # If quoted, the id of the message that is replied to.
    name: str = ""  # Stored as its extension alone. A document's name is its message's description.
    mime: str = ""
    size: int = 0
    seconds: int = 0
    album: str = ""
    state: Literal["new", "reading", "read", "failed"] = "new"
    document: str = ""  # The id of the one that was made of it.


def media_of(message: Message) -> Media | None:
    return Media(**message.media) if message.media else None


def advance(chat: LockedChat, message: Message, **changes: Any) -> None:
    """Saves these changes to its media, along with its text and description."""
    assert message.chat_id == chat.id
    message.media = asdict(replace(Media(**message.media), **changes))
    message.save(update_fields=["media", "text", "description"])
