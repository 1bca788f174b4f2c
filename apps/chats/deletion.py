"""Erasing the chats of a deleted bot."""

from uuid import UUID

from apps.chats.models import Chat
from apps.core.database import purge, requires_transaction

CHATS_AT_ONCE = 100


@requires_transaction
def erase_some_chats(bot_id: UUID) -> bool:
    """Erases a batch of chats, after waiting for their writers' locks. Returns whether more may remain."""
    chats = Chat.objects.filter(bot=bot_id).order_by("id").select_for_update().values_list("id", flat=True)
    locked = list(chats[:CHATS_AT_ONCE])
    purge(Chat.objects.filter(id__in=locked))
    return len(locked) == CHATS_AT_ONCE
