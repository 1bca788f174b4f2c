"""Keeping a chat's messages searchable by words. A turn pays nothing: a routine, or the next search, catches up."""

import copy
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from uuid import UUID

from django.db.models import F

from apps.chats.locking import Outdated, locked
from apps.chats.models import TO_BE_INDEXED, Chat, Message
from apps.core.database import copy_in
from apps.core.jobs.enqueue import enqueue_politely
from apps.core.jobs.leases import Lease
from apps.search.apps import EMBED, INDEX, TAG
from apps.search.finding import indexed
from apps.search.models import IndexedMessage
from apps.search.terms import keys_of, terms_of

MESSAGES_AT_ONCE = 500
CHATS_AT_ONCE = 50
ROUNDS_BEFORE_A_SEARCH = 4


def index_some(chat: Chat) -> bool:
    """Returns whether more remains. Under the chat's lock, so that nothing is indexed just after its erasure."""
    with locked(chat):
        done = Chat.objects.values_list("indexed_seq", flat=True).get(id=chat.id)
        waiting = Message.objects.filter(chat=chat, seq__gt=done).order_by("seq").defer("trace", "metadata")
        messages = list(waiting[:MESSAGES_AT_ONCE])
        _store(chat, messages)
        chat.indexed_seq = messages[-1].seq if len(messages) == MESSAGES_AT_ONCE else chat.last_seq
        chat.save(update_fields=["indexed_seq"])
    return chat.indexed_seq < chat.last_seq


def index_in_bulk(chat: Chat, messages: Iterable[tuple[UUID, int, datetime, str]]) -> None:
    """Each is an id, a seq, a time and a text. Call with the chat locked, and move its `indexed_seq` past them."""
    rows = [(one[:3], keys_of(terms_of(one[3]), chat.id)) for one in messages if one[3]]
    shared = {"workspace_id": chat.workspace_id, "bot_id": chat.bot_id, "chat_id": chat.id}
    names = ("message_id", "seq", "sent_at", "keys", "length")
    copy_in(IndexedMessage, shared, names, ((*row, f"{{{str(keys)[1:-1]}}}", len(keys)) for row, keys in rows))


def catch_up(chat: Chat) -> None:
    """Before a search. A long backlog, as after an upgrade, is left to the job."""
    if chat.indexed_seq >= chat.last_seq:
        return
    own = copy.copy(chat)  # Locking renews a chat's epoch, and a turn must keep the one at which it read.
    if all(index_some(own) for _ in range(ROUNDS_BEFORE_A_SEARCH)):
        enqueue_politely(INDEX, chat.id, chat.workspace_id)
    chat.indexed_seq = own.indexed_seq


def reindex(chat: Chat, message: Message) -> None:
    """Call with the chat locked, when a message's words or kind have changed."""
    if Chat.objects.filter(id=chat.id, indexed_seq__gte=message.seq).exists():
        IndexedMessage.objects.filter(message=message).delete()
        _store(chat, [message])


def drop_withheld(chat: Chat) -> None:
    IndexedMessage.objects.filter(chat=chat, message__withheld=True).delete()


def index_everywhere() -> None:
    for bot_id, workspace_id in Chat.objects.filter(TO_BE_INDEXED).values_list("bot", "workspace").distinct():
        enqueue_politely(INDEX, bot_id, workspace_id)


def index_chats(lease: Lease) -> bool:
    """The subject is a bot, or one chat that somebody is searching."""
    behind = Chat.objects.select_related("bot").filter(indexed_seq__lt=F("last_seq"))
    chats = list(behind.filter(TO_BE_INDEXED, bot=lease.subject)[:CHATS_AT_ONCE] or behind.filter(id=lease.subject))
    more = len(chats) == CHATS_AT_ONCE
    for chat in chats:
        with suppress(Outdated):
            more = index_some(chat) or more
    for chat in chats[:1]:
        for kind in (EMBED, TAG) if chat.bot.tagging else (EMBED,):
            enqueue_politely(kind, chat.bot_id, chat.workspace_id)
    return more


def _store(chat: Chat, messages: Iterable[Message]) -> None:
    rows = [
        IndexedMessage(
            workspace_id=chat.workspace_id,
            bot_id=chat.bot_id,
            chat=chat,
            message=message,
            seq=message.seq,
            sent_at=message.sent_at,
            untagged=chat.bot.tagging and message.role == Message.Role.USER and not chat.is_import,
            **indexed(message.content, chat.id),
        )
        for message in messages
        if message.kind == Message.Kind.DIALOG and message.content and not message.withheld
    ]
    # Merging a group with its supergroup can give a message a later seq.
    IndexedMessage.objects.bulk_create(rows, update_conflicts=True, unique_fields=["message"], update_fields=["seq"])
