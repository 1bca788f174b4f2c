"""What a channel implements so that a reply reaches its reader. Channels are registered in `channel_types`."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from django.utils.module_loading import import_string

from apps.chats.channel_types import registered
from apps.chats.linked_threads import own_thread, place_of_thread
from apps.chats.models import Chat, Message, Person
from apps.llm.answers import Watcher


class SendError(Exception):
    """`cause` is a key of `bots.causes.EXPLANATIONS`."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(f"{cause}: {detail}")
        self.cause = cause
        self.detail = detail


class Unreachable(SendError):
    """The message was not sent, and a retry may work."""


class Unconfirmed(SendError):
    """The message may have been sent, so it must not be sent again."""


class Undeliverable(SendError):
    """The channel will never accept the message."""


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
    """A channel's operations for one thread of a chat."""

    def is_open(self) -> bool:
        """Whether anything can be sent, as far as is known without trying."""

    def split(self, message: Message) -> Sequence[Any]:
        """The parts to send. They must come out the same every time, because delivery resumes by their number."""

    def wait_to_send(self, *, scheduled: bool) -> None:
        """Keep to the channel's rate limits, leaving room for replies. Raises SlowDown rather than wait long."""

    def send(self, part: Any) -> str:
        """Send one part and return its external id."""

    def working(self) -> AbstractContextManager[Watcher | None]:
        """Show that a reply is being written. May yield a watcher, through which the text so far is shown."""

    def download(self, file_id: str, *, most: int) -> bytes:
        """Download a message's file. Raises TooLarge above `most` bytes, and the same errors as `send`."""

    def is_admin(self, person: Person) -> bool:
        """Whether the person administers this group."""


def channel_for(chat: Chat, thread: str = "") -> Channel | None:
    """The thread's channel, or None if its readers fetch the stored replies and nothing is sent."""
    name, thread = place_of_thread(chat, thread)
    factory = registered[name].factory
    return import_string(factory)(chat, thread) if factory else None


def is_open_elsewhere(chat: Chat, thread: str) -> bool:
    """Whether it is a linked thread whose reader can be reached, whatever the state of the chat's own channel."""
    if place_of_thread(chat, thread)[0] == chat.channel:
        return False
    channel = channel_for(chat, thread)
    return channel is None or channel.is_open()


def open_thread(chat: Chat, thread: str) -> str:
    """The thread, or the chat's main dialog if it is that of a link which has ended or whose channel is closed."""
    return thread if is_open_elsewhere(chat, thread) else own_thread(thread)


def holds_back_prompts(chat: Chat) -> bool:
    path = chat.channel_type.holds_back_prompts
    return bool(path and import_string(path)(chat))
