"""Chat locks. Every writer locks the chat's row before any other row, so that writers queue and never deadlock."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NewType

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from apps.bots.problems import first_with_problems
from apps.chats.models import Chat
from apps.chats.webhook_flag import has_webhooks
from apps.core.database import fetch
from apps.core.jobs.leases import STILL_OURS, Lease, LeaseLost

# Only this module creates a LockedChat, so mypy rejects a call that needs the lock from code that has not taken it.
LockedChat = NewType("LockedChat", Chat)

_HAS_WEBHOOKS = has_webhooks("chats_chat.workspace_id", "chats_chat.bot_id")

# Plain SQL, to lock two tables in one round trip. The lock order is chat, then job; MATERIALIZED enforces it.
_LOCK = f"""
WITH chat AS MATERIALIZED (
    SELECT epoch, last_seq, answered_seq, indexed_seq, paused, {_HAS_WEBHOOKS}
    FROM chats_chat WHERE id = %(chat)s FOR NO KEY UPDATE
)
SELECT *, EXISTS ({STILL_OURS} FOR UPDATE) FROM chat
"""


class Outdated(Exception):
    """The chat was edited, erased or deleted after it was read. The job must discard its result and run again."""


def chat_of(lease: Lease) -> Chat | None:
    return first_with_problems(Chat.objects.select_related("bot", "workspace").filter(id=lease.subject))


@contextmanager
def committing(chat: Chat, lease: Lease) -> Iterator[LockedChat]:
    """Locks the chat to store a job's result. Raises Outdated if its epoch changed, LeaseLost if the lease is lost."""
    read_at = chat.epoch
    with transaction.atomic():
        is_ours = _lock(chat, lease)
        if chat.epoch != read_at:
            raise Outdated
        if not is_ours:
            raise LeaseLost
        yield LockedChat(chat)


@contextmanager
def locked(chat: Chat) -> Iterator[LockedChat]:
    with transaction.atomic():
        _lock(chat)
        yield LockedChat(chat)


def lock_chats(chats: QuerySet[Chat], *, skip_locked: bool = False, to_delete: bool = False) -> list[LockedChat]:
    """Locks the chats until the caller's transaction ends. `to_delete` also blocks new rows that refer to them."""
    rows = chats.select_for_update(of=["self"], no_key=not to_delete, skip_locked=skip_locked)
    flagged = rows.annotate(has_webhooks=RawSQL(_HAS_WEBHOOKS, ()))  # type: ignore[no-redef]
    return [LockedChat(chat) for chat in flagged]


def raise_epoch(chat: LockedChat) -> None:
    """Makes the jobs that have already read this chat discard their results and run again."""
    chat.epoch += 1
    chat.save(update_fields=["epoch"])


def _lock(chat: Chat, lease: Lease | None = None) -> bool:
    """Locks the chat and refreshes its cursors. Returns whether the lease is held; if so, it is until the commit."""
    job = {"id": lease and lease.job_id, "token": lease and lease.token}
    if not (rows := fetch(_LOCK, job | {"chat": chat.id})):
        raise Outdated
    [(chat.epoch, chat.last_seq, chat.answered_seq, chat.indexed_seq, chat.paused, chat.has_webhooks, is_ours)] = rows
    return bool(is_ours)
