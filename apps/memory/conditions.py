"""Conditions that another app has the model look out for during a memory update, at no further call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, cast

from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.memory.batches import Batch
from apps.memory.proposals import Sighting
from apps.memory.quotes import find_quote
from apps.memory.sheet import Changes, Span
from apps.memory.signals import update_starting
from apps.memory.store import Reading


@dataclass(frozen=True)
class Met:
    condition: int  # Its index among the watch's conditions.
    message: Message
    quote: Span


class Watch(Protocol):
    @property
    def conditions(self) -> Sequence[str]: ...

    def updated(self, chat: LockedChat, before: Reading, changes: Changes, met: Sequence[Met]) -> None:
        """Runs in the transaction that stores the changes."""


def watch_of(chat: Chat, batch: Batch) -> Watch | None:
    answers = update_starting.send(Chat, chat=chat, batch=batch)
    return next((cast(Watch, watch) for _, watch in answers if watch), None)


def with_their_words(sightings: Sequence[Sighting], conditions: Sequence[str], batch: Batch) -> Iterator[Met]:
    """Drops what the model reports without the words of a user's new message."""
    users = [message for message in batch.messages if message.role == Message.Role.USER]
    for one in sightings:
        quoted = ((message, find_quote(one.quote, message.content)) for message in users)
        for message, span in quoted if 1 <= one.condition <= len(conditions) else ():
            if span:
                yield Met(one.condition - 1, message, span)
                break
