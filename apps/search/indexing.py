"""Indexes messages by their words. A routine or the next search does this, so storing a message stays fast."""

import copy
from collections.abc import Iterable, Sequence
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet

from apps.bots.models import Bot
from apps.chats.locking import LockedChat, lock_chats, locked
from apps.chats.models import TO_BE_INDEXED, Chat, Message
from apps.core.database import copy_in
from apps.core.jobs.enqueue import enqueue_unless_backing_off
from apps.core.jobs.isolation import isolated
from apps.core.jobs.leases import Lease
from apps.core.models import Job
from apps.core.paging import pages
from apps.search.apps import EMBED, INDEX, TAG
from apps.search.models import IndexedMessage
from apps.search.queries import indexed
from apps.search.terms import keys_of, terms_of

MESSAGES_AT_ONCE = 500
CHATS_AT_ONCE = 50
SHARED_BY_SEVERAL = 100  # Messages per run over several chats. Few, since their webhooks wait for the locks.
ROUNDS_BEFORE_A_SEARCH = 4
ROUNDS_BEFORE_A_SEARCH_OF_ALL = 20
MOST_QUEUED_CHATS = 1000


def index_some(chat: Chat) -> bool:
    """Indexes a batch and returns whether more remains. The lock keeps an erased message from being indexed."""
    with locked(chat) as locked_chat:
        return _index(chat.bot, [locked_chat])


def index_in_bulk(chat: LockedChat, messages: Iterable[tuple[UUID, int, datetime, str]]) -> None:
    """Indexes (id, seq, time, text) tuples with COPY. The caller moves the chat's `indexed_seq` past them."""
    rows = [(one[:3], keys_of(terms_of(one[3]), chat.id)) for one in messages if one[3]]
    shared = {"workspace_id": chat.workspace_id, "bot_id": chat.bot_id, "chat_id": chat.id}
    names = ("message_id", "seq", "sent_at", "keys", "length")
    copy_in(IndexedMessage, shared, names, ((*row, f"{{{str(keys)[1:-1]}}}", len(keys)) for row, keys in rows))


def catch_up(chat: Chat) -> None:
    """Indexes the chat's new messages before a search. A long backlog, as after an upgrade, is left to the job."""
    if chat.indexed_seq >= chat.last_seq:
        return
    own = copy.copy(chat)  # Locking refreshes `chat.epoch`, and a turn must keep the epoch that it started with.
    with isolated(chat.id):  # After a crash, the search reads what is indexed already.
        if all(index_some(own) for _ in range(ROUNDS_BEFORE_A_SEARCH)):
            enqueue_unless_backing_off(INDEX, chat.id, chat.workspace_id)
        chat.indexed_seq = own.indexed_seq


def catch_up_all(bot: Bot, chats: QuerySet[Chat]) -> None:
    """The same before a search of many chats. Those that were on Free get jobs, since no routine indexes them."""
    behind = chats.filter(indexed_seq__lt=F("last_seq")).order_by("-last_message_at")
    with isolated(bot.id):
        for _ in range(ROUNDS_BEFORE_A_SEARCH_OF_ALL):
            with transaction.atomic():
                if not (some := lock_chats(behind[:CHATS_AT_ONCE], skip_locked=True)):
                    break
                _index(bot, some)
    for chat_id in behind.exclude(TO_BE_INDEXED).values_list("id", flat=True)[:MOST_QUEUED_CHATS]:
        enqueue_unless_backing_off(INDEX, chat_id, bot.workspace_id)


def reindex(chat: LockedChat, message: Message) -> None:
    """Replaces a message's index row after its words or kind have changed."""
    if Chat.objects.filter(id=chat.id, indexed_seq__gte=message.seq).exists():
        IndexedMessage.objects.filter(message=message).delete()
        _store(chat.bot, [chat], Q(chat=chat.id, seq=message.seq))


def move_index(source: LockedChat, target: LockedChat, shift: int) -> None:
    """For messages that move to another chat, whose id salts their keys. Vectors and tags cost tokens, and stay."""
    rows = IndexedMessage.objects.filter(chat=source).select_related("message")
    for page in pages(rows.only("seq", "message__forwarded_from", "message__description", "message__text"), "id"):
        for row in page:
            row.chat_id, row.seq, row.keys = (
                target.id,
                row.seq + shift,
                keys_of(terms_of(row.message.content), target.id),
            )
        IndexedMessage.objects.bulk_update(page, ["chat", "seq", "keys"])


def drop_withheld(chat: Chat) -> None:
    IndexedMessage.objects.filter(chat=chat, message__withheld=True).delete()


def index_everywhere() -> None:
    bots = _left_to_their_bots().values_list("bot", "workspace").distinct()
    parked = Job.objects.filter(kind=INDEX, parked=True).values_list("subject", "workspace_id")
    for subject, workspace_id in bots.union(parked):
        enqueue_unless_backing_off(INDEX, subject, workspace_id)


def index_chats(lease: Lease) -> bool:
    """Indexes one batch. The job's subject is a bot, or one chat that is being searched or may crash indexing."""
    if lease.crashes and (suspects := _left_to_their_bots().filter(bot=lease.subject)[:CHATS_AT_ONCE]):
        for chat in suspects:  # With a job for each, the chat that is to blame backs off alone.
            enqueue_unless_backing_off(INDEX, chat.id, chat.workspace_id)
        return True
    with transaction.atomic():
        chats = _lock_those_behind(lease.subject, of_a_bot=True) or _lock_those_behind(lease.subject, of_a_bot=False)
        if not chats:
            return False
        bot = chats[0].bot
        more = _index(bot, chats) or len(chats) == CHATS_AT_ONCE
    for kind in (EMBED, TAG) if bot.tagging else (EMBED,):
        enqueue_unless_backing_off(kind, bot.id, bot.workspace_id)
    return more


def _left_to_their_bots() -> QuerySet[Chat]:
    """The chats that have unindexed messages, and no job of their own."""
    return Chat.objects.filter(TO_BE_INDEXED).exclude(id__in=Job.objects.filter(kind=INDEX).values("subject"))


def _lock_those_behind(subject: UUID, *, of_a_bot: bool) -> list[LockedChat]:
    """Locks chats with unindexed messages. A bot's busy chats are skipped, as waiting for them could deadlock."""
    alone = Chat.objects.filter(id=subject, indexed_seq__lt=F("last_seq"))
    needed = ("channel", "indexed_seq", "last_seq", "bot__workspace", "bot__tagging")
    chats = (_left_to_their_bots().filter(bot=subject) if of_a_bot else alone).select_related("bot").only(*needed)
    return lock_chats(chats[:CHATS_AT_ONCE], skip_locked=of_a_bot)


def _index(bot: Bot, chats: Sequence[LockedChat]) -> bool:
    """Returns whether more remains."""
    waiting, room = Q(pk__in=[]), MESSAGES_AT_ONCE if len(chats) == 1 else SHARED_BY_SEVERAL
    for chat in chats:
        if taken := min(max(chat.last_seq - chat.indexed_seq, 0), room):
            waiting |= Q(chat=chat.id, seq__range=(chat.indexed_seq + 1, chat.indexed_seq + taken))
            chat.indexed_seq, room = chat.indexed_seq + taken, room - taken
    _store(bot, chats, waiting)
    Chat.objects.bulk_update(chats, ["indexed_seq"])
    return any(chat.indexed_seq < chat.last_seq for chat in chats)


def _store(bot: Bot, chats: Sequence[Chat], which: Q) -> None:
    tagged = {chat.id for chat in chats if bot.tagging and not chat.is_import}
    messages = Message.objects.filter(which, kind=Message.Kind.DIALOG, withheld=False)
    messages = messages.exclude(chat__in=[chat.id for chat in chats if chat.channel_type.is_temporary])
    rows = [
        IndexedMessage(
            workspace_id=bot.workspace_id,
            bot_id=bot.id,
            chat_id=message.chat_id,
            message_id=message.id,
            seq=message.seq,
            sent_at=message.sent_at,
            untagged=message.chat_id in tagged and message.role == Message.Role.USER and not message.over_cap,
            **indexed(message.content, message.chat_id),
        )
        for message in messages.only(
            "chat", "seq", "sent_at", "role", "over_cap", "forwarded_from", "description", "text"
        )
        if message.content
    ]
    # Merging a group with its supergroup can give a message that is already indexed a later seq.
    IndexedMessage.objects.bulk_create(rows, update_conflicts=True, unique_fields=["message"], update_fields=["seq"])
