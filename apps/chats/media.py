"""A file that came with a message. The message keeps only where to fetch it."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from apps.chats.locking import LockedChat
from apps.chats.models import Message


@dataclass(frozen=True)
class Media:
    kind: Literal["sound", "image", "document", "quoted"]
    file_id: str  # The channel's file id or, for the kind "quoted", the id of the replied-to message.
    name: str = ""  # Only the extension is stored. A document's full name is in its message's description.
    mime: str = ""
    size: int = 0
    seconds: int = 0
    album: str = ""
    state: Literal["new", "reading", "read", "failed"] = "new"
    document: str = ""  # The id of the Document that was made from the file.


def media_of(message: Message) -> Media | None:
    return Media(**message.media) if message.media else None


def advance(chat: LockedChat, message: Message, **changes: Any) -> None:
    """Saves `changes` to the message's media, along with the message's text and description."""
    assert message.chat_id == chat.id
    message.media = asdict(replace(Media(**message.media), **changes))
    message.save(update_fields=["media", "text", "description"])
