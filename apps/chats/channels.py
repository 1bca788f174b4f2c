"""What a channel implements so that a reply reaches its reader. Channels are registered in `channel_types`."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from django.utils.module_loading import import_string

from apps.chats.models import Chat, Message, Person
from apps.llm.answers import Watcher


class SendError(Exception):
    """`cause` is a key of the owner-facing explanations."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(f"{cause}: {detail}")
        self.cause = cause
        self.detail = detail


class Unreachable(SendError):
    """It was not sent, and another try may work."""


class Unconfirmed(SendError):
    """It may have been sent, so it must not be sent again."""


class Undeliverable(SendError):
    """It will never be accepted."""


class TooLarge(Undeliverable):
    def __init__(self) -> None:
        super().__init__("file_too_large")


class ReaderLeft(Exception):
    """The user blocked the bot, or the group removed it."""


class SlowDown(Exception):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class ChatMoved(Exception):
    def __init__(self, external_id: str) -> None:
        self.external_id = external_id


class Channel(Protocol):
    """One chat's side of a channel."""

    def is_open(self) -> bool:
        """Whether anything can be sent, as far as is known without trying."""

    def split(self, message: Message) -> Sequence[Any]:
        """The parts to send. They must come out the same every time, because delivery resumes by their number."""

    def wait_to_send(self, *, scheduled: bool) -> None:
        """Keep to the channel's rate limits, leaving room for replies. Raises SlowDown rather than wait long."""

    def send(self, part: Any) -> str:
        """Send one part and return its external id."""

    def working(self) -> AbstractContextManager[Watcher | None]:
        """Show that a reply is being written, and its text so far if a watcher is given."""

    def download(self, file_id: str, *, most: int) -> bytes:
        """A file that came with a message. Raises TooLarge past `most` bytes, and what `send` does."""

    def is_admin(self, person: Person) -> bool:
        """Whether the person administers this group."""


def channel_for(chat: Chat) -> Channel | None:
    """None where nothing is sent, because readers fetch the stored replies."""
    factory = chat.channel_type.factory
    return import_string(factory)(chat) if factory else None
