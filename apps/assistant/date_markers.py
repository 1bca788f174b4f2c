"""Places the markers that tell the model the day and time in a dialog."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from apps.chats.models import Chat, Message
from apps.core.days import time_in_words
from apps.core.markers import marker

PAUSE = timedelta(hours=2)


def markers_for(chat: Chat, messages: Iterable[Message], language: str) -> dict[int, str]:
    """The date markers, keyed by the seq of the message that each one precedes.

    A marker depends only on its message and the one before, so the dialog reads the same on every later turn, and a
    provider can cache it. A reply gets none, since that would change the end of the message that it answered.
    """
    markers: dict[int, str] = {}
    previous: Message | None = None
    for message in messages:
        if message.answers_seq is not None and not message.operator:
            continue
        local = chat.time_of(message)
        if previous is None or _has_moved_on(chat.time_of(previous), local):
            markers[message.seq] = marker(time_in_words(local, language) if local else "????-??-??")
        previous = message
    return markers


def _has_moved_on(before: datetime | None, now: datetime | None) -> bool:
    if before is None or now is None:
        return before != now
    return before.date() != now.date() or abs(now - before) >= PAUSE
