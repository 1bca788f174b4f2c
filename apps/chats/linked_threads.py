"""Threads of a private chat in which its person writes from another channel, such as a web chat."""

import secrets

from django.db.models import QuerySet

from apps.bots.access import decide, user_access_of
from apps.chats.locking import LockedChat, raise_epoch
from apps.chats.models import Chat, LinkedThread, Message

_MARK = ":"  # No channel's own thread has it, so theirs need no query.


def new_thread(channel: str) -> str:
    return f"{channel}{_MARK}{secrets.token_hex(4)}"


def own_thread(thread: str | None) -> str:
    """The thread if it is in the chat's own channel, and otherwise the chat's main dialog."""
    return thread if thread and _MARK not in thread else ""


def place_of_thread(chat: Chat, thread: str) -> tuple[str, str]:
    """The channel and the thread that reach its reader. Once a link has ended, that is the chat's main dialog."""
    if _MARK in thread and (link := links_of(chat).filter(thread=thread).first()):
        return link.channel, thread
    return chat.channel, own_thread(thread)


def links_of(chat: Chat) -> QuerySet[LinkedThread]:
    return LinkedThread.objects.filter(chat=chat)


def end_links(chat: LockedChat, **which: object) -> bool:
    """Ends the chat's links, or those that pass the filter. Their messages stay. Returns whether there were any."""
    if not (links := list(links_of(chat).filter(**which))):
        return False
    if user_access_of(chat.bot, chat.channel, chat.external_id).blocked:  # Unlinking must not lift a block.
        for link in links:
            decide(chat.bot, link.channel, link.external_id, blocked=True)
    threads = [link.thread for link in links]
    links_of(chat).filter(thread__in=threads).delete()
    # Whoever wrote these no longer speaks for the person.
    waiting = Message.objects.filter(chat=chat, thread__in=threads, seq__gt=chat.answered_seq, scheduled=None)
    waiting.update(addressed=False)
    if Chat.objects.filter(id=chat.id, last_thread__in=threads).update(last_thread=""):
        chat.last_thread = ""
    raise_epoch(chat)
    return True
