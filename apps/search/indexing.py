"""Keeping a chat's messages searchable by words. A turn pays nothing: a routine, or the next search, catches up."""

import copy
import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet

from apps.bots.models import Bot
from apps.chats.locking import locked
from apps.chats.models import TO_BE_INDEXED, Chat, Message
from apps.core.database import copy_in
from apps.core.jobs.enqueue import enqueue_unless_backing_off
from apps.core.jobs.leases import Lease
from apps.core.prepared import fetch_prepared, prepared
from apps.search.apps import EMBED, INDEX, TAG
from apps.search.models import IndexedMessage
from apps.search.terms import keys_of, terms_of

MESSAGES_AT_ONCE = 500
CHATS_AT_ONCE = 50
SHARED_BY_SEVERAL = 100  # Messages. A webhook for any of the chats waits until all are indexed.
ROUNDS_BEFORE_A_SEARCH = 4

_WAITING = """
SELECT message.id, chat_id, seq, sent_at, role, description, text
FROM unnest(%(chats)s::uuid[], %(after)s::bigint[], %(through)s::bigint[]) AS part (chat, after, through),
     LATERAL (SELECT * FROM chats_message WHERE chat_id = chat AND seq > after AND seq <= through OFFSET 0) AS message
WHERE kind = 'dialog' AND NOT withheld
"""
# Merging a group with its supergroup can give a message a later seq.
_STORE = """
INSERT INTO search_indexedmessage (workspace_id, bot_id, message_id, chat_id, seq, sent_at, untagged, keys, length,
                                   vector_model, vector_size, topic, sentiment)
SELECT %(workspace)s, %(bot)s, id, chat, seq, sent_at, untagged, keys, cardinality(keys), '', 0, '', ''
FROM json_to_recordset(%(rows)s::json)
     AS row (id uuid, chat uuid, seq bigint, sent_at timestamptz, untagged boolean, keys integer[])
ON CONFLICT (message_id) DO UPDATE SET seq = excluded.seq RETURNING 1
"""
_MOVE_ON = """
UPDATE chats_chat SET indexed_seq = (%(through)s::bigint[])[array_position(%(chats)s::uuid[], id)]
WHERE id = ANY(%(chats)s::uuid[]) RETURNING 1
"""


def index_some(chat: Chat) -> bool:
    """Returns whether more remains. Under the chat's lock, so that nothing is indexed just after its erasure."""
    with locked(chat):
        [chat.indexed_seq] = _indexed_seq(chat.id)
        return _index(chat.bot, [chat])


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
        enqueue_unless_backing_off(INDEX, chat.id, chat.workspace_id)
    chat.indexed_seq = own.indexed_seq


def reindex(chat: Chat, message: Message) -> None:
    """Call with the chat locked, once a change to a message's words or kind is saved."""
    if Chat.objects.filter(id=chat.id, indexed_seq__gte=message.seq).exists():
        IndexedMessage.objects.filter(message=message).delete()
        _store(chat.bot, [chat], [message.seq - 1], [message.seq])


def drop_withheld(chat: Chat) -> None:
    IndexedMessage.objects.filter(chat=chat, message__withheld=True).delete()


def index_everywhere() -> None:
    for bot_id, workspace_id in Chat.objects.filter(TO_BE_INDEXED).values_list("bot", "workspace").distinct():
        enqueue_unless_backing_off(INDEX, bot_id, workspace_id)


def index_chats(lease: Lease) -> bool:
    """The subject is a bot, or one chat that somebody is searching."""
    with transaction.atomic():
        chats = _lock_those_behind(lease.subject, of_a_bot=True) or _lock_those_behind(lease.subject, of_a_bot=False)
        if not chats:
            return False
        bot = chats[0].bot
        more = _index(bot, chats) or len(chats) == CHATS_AT_ONCE
    for kind in (EMBED, TAG) if bot.tagging else (EMBED,):
        enqueue_unless_backing_off(kind, bot.id, bot.workspace_id)
    return more


@prepared
def _indexed_seq(chat_id: UUID) -> QuerySet[Chat, int]:
    return Chat.objects.filter(id=chat_id).values_list("indexed_seq", flat=True)


@prepared
def _lock_those_behind(subject: UUID, *, of_a_bot: bool) -> QuerySet[Chat]:
    """Waiting for one of a bot's chats while holding others could deadlock. The next round takes it."""
    which = TO_BE_INDEXED & Q(bot=subject) if of_a_bot else Q(id=subject, indexed_seq__lt=F("last_seq"))
    needed = ("channel", "indexed_seq", "last_seq", "bot__workspace", "bot__tagging")
    chats = Chat.objects.filter(which).select_related("bot").only(*needed)
    return chats.select_for_update(of=["self"], no_key=True, skip_locked=of_a_bot)[:CHATS_AT_ONCE]


def _index(bot: Bot, chats: Sequence[Chat]) -> bool:
    """Call with them locked. Returns whether more remains."""
    after, room = [chat.indexed_seq for chat in chats], MESSAGES_AT_ONCE if len(chats) == 1 else SHARED_BY_SEVERAL
    for chat in chats:
        taken = min(max(chat.last_seq - chat.indexed_seq, 0), room)
        chat.indexed_seq, room = chat.indexed_seq + taken, room - taken
    through = [chat.indexed_seq for chat in chats]
    _store(bot, chats, after, through)
    fetch_prepared(_MOVE_ON, {"chats": [chat.id for chat in chats], "through": through})
    return any(chat.indexed_seq < chat.last_seq for chat in chats)


def _store(bot: Bot, chats: Sequence[Chat], after: list[int], through: list[int]) -> None:
    tagged = {chat.id for chat in chats if bot.tagging and not chat.is_import}
    parts = {"chats": [chat.id for chat in chats], "after": after, "through": through}
    rows = [
        {"id": message_id, "chat": chat_id, "seq": seq, "sent_at": sent_at}
        | {"untagged": chat_id in tagged and role == Message.Role.USER, "keys": keys_of(terms_of(content), chat_id)}
        for message_id, chat_id, seq, sent_at, role, *words in fetch_prepared(_WAITING, parts)
        if (content := "\n".join(words).strip())
    ]
    if rows:
        fetch_prepared(_STORE, {"workspace": bot.workspace_id, "bot": bot.id, "rows": json.dumps(rows, default=str)})
