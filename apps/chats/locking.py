"""Whoever changes a chat locks its row first, before any other row, so that writers queue instead of deadlocking."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from apps.chats.models import Chat
from apps.core.database import fetch
from apps.core.jobs.leases import STILL_OURS, Lease, LeaseLost

# Plain SQL, to lock two tables in one round trip. The lock order is chat, then job; MATERIALIZED enforces it.
_LOCK = f"""
WITH chat AS MATERIALIZED (
    SELECT epoch, last_seq, answered_seq, indexed_seq, paused FROM chats_chat WHERE id = %(chat)s FOR NO KEY UPDATE
)
SELECT *, EXISTS ({STILL_OURS} FOR UPDATE) FROM chat
"""


class Outdated(Exception):
    """The chat was edited, erased or deleted after it was read. The job must discard its result and run again."""


def chat_of(lease: Lease) -> Chat | None:
    return Chat.objects.select_related("bot", "workspace").filter(id=lease.subject).first()


@contextmanager
def committing(chat: Chat, lease: Lease) -> Iterator[None]:
    """A transaction for a job's result: the job is still ours, and the chat is as the job read it."""
    read_at = chat.epoch
    with transaction.atomic():
        is_ours = _lock(chat, lease)
        if chat.epoch != read_at:
            raise Outdated
        if not is_ours:
            raise LeaseLost
        yield


@contextmanager
def locked(chat: Chat) -> Iterator[None]:
    with transaction.atomic():
        _lock(chat)
        yield


def raise_epoch(chat: Chat) -> None:
    """Void whatever jobs are working on for this locked chat."""
    chat.epoch += 1
    chat.save(update_fields=["epoch"])


def _lock(chat: Chat, lease: Lease | None = None) -> bool:
    """Returns whether the lease holds. It then does until the commit."""
    job = {"id": lease and lease.job_id, "token": lease and lease.token}
    if not (rows := fetch(_LOCK, job | {"chat": chat.id})):
        raise Outdated
    [(chat.epoch, chat.last_seq, chat.answered_seq, chat.indexed_seq, chat.paused, is_ours)] = rows
    return bool(is_ours)
