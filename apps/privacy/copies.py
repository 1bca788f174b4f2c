"""Erasing from one chat what it drew from another: statements on cards, facts of a profile, and forwards."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction

from apps.chats.locking import LockedChat, Outdated, locked
from apps.chats.models import Chat, Message
from apps.core.database import requires_transaction
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import Lease
from apps.privacy.apps import ERASE_COPIES
from apps.privacy.erasure import dialog_within, erase_forwards, erasing, withhold
from apps.privacy.models import Copy, Forward
from apps.privacy.reach import Reach
from apps.privacy.requests import Erasure
from apps.privacy.retelling import Retellings

SECONDS_BEFORE_A_RETRY = 30


@requires_transaction
def erase_copies(source: Chat, chat_id: UUID, texts: Iterable[str], *, since: int, seqs: Collection[int] = ()) -> None:
    """Withholds the other chat's replies `seqs`, and those from the seq `since` on that retell the erased `texts`.

    Locking a second chat could deadlock, so that happens after the commit. A job does it if this process dies first.
    """
    _clean_soon(source, chat_id, words="\n".join(texts), since=since, seqs=list(seqs))


@requires_transaction
def erase_forwards_soon(source: Chat, ids: Collection[int]) -> None:
    by_chat = defaultdict[UUID, list[int]](list)
    for one, chat_id in Forward.objects.filter(id__in=ids).values_list("id", "message__chat"):
        by_chat[chat_id].append(one)
    for chat_id, forwards in by_chat.items():
        _clean_soon(source, chat_id, words="", since=0, seqs=[], forwards=forwards)


def _clean_soon(source: Chat, chat_id: UUID, **copy: Any) -> None:
    Copy.objects.create(workspace_id=source.workspace_id, bot_id=source.bot_id, chat_id=chat_id, **copy)
    enqueue(ERASE_COPIES, chat_id, source.workspace_id, delay=SECONDS_BEFORE_A_RETRY)
    transaction.on_commit(partial(_clean, chat_id), robust=True)


def erase_copies_job(lease: Lease) -> bool:
    _clean(lease.subject)
    return False


def _clean(chat_id: UUID) -> None:
    waiting = Copy.objects.filter(chat_id=chat_id)
    if (chat := Chat.objects.select_related("bot").filter(id=chat_id).first()) is None:
        waiting.delete()
        return
    with suppress(Outdated), locked(chat) as locked_chat:
        copies = list(waiting.order_by("-since"))
        waiting.filter(id__in=[copy.id for copy in copies]).delete()
        forwards = Forward.objects.filter(id__in=[one for copy in copies for one in copy.forwards], message__chat=chat)
        if forwards.exists():
            erase_forwards(locked_chat, forwards)
        if retold := [copy for copy in copies if not copy.forwards]:
            _withhold_retellings(locked_chat, retold)


def _withhold_retellings(chat: LockedChat, copies: list[Copy]) -> None:
    """Takes the copies with the latest first."""
    erasure, first = Erasure(Reach()), copies[-1].since
    retellings = Retellings(chat, erasure)
    erasure.replies.update(seq for copy in copies for seq in copy.seqs)
    for message, _ in dialog_within(chat, erasure.reach):
        while copies and copies[-1].since <= message.seq:
            retellings.hear_the_source(int(message.position), copies.pop().words)
        if message.role == Message.Role.USER:
            retellings.hear_another_user(message.content)
        elif message.seq < first:
            retellings.hear_the_bot(message.text)
        else:
            retellings.check(message, is_about_them=False)
            if message.seq in erasure.replies:
                erasure.changed_from = erasure.changed_from or int(message.position)
    if erasure.replies:
        erasure.seqs = erasure.replies
        with erasing(chat, erasure) as tombstones:
            withhold(chat, erasure.seqs, tombstones)
