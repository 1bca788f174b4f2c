"""Erasing the chats that have been silent for too long."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from apps.assistant.removal import delete_chat
from apps.bots.models import Bot
from apps.chats.channel_types import channel_names
from apps.chats.models import Chat, Message
from apps.core.jobs.leases import Lease
from apps.ops.retention.holds import parts_being_stored
from apps.schedules.models import Timer


def idle_chats(bot: Bot) -> QuerySet[Chat]:
    """Never an imported one, which is silent by nature and goes with its import; nor one that is owed something."""
    if bot.keep_idle_chats_days is None:
        return Chat.objects.none()
    since = timezone.now() - timedelta(days=bot.keep_idle_chats_days)
    its = Message.objects.filter(chat=OuterRef("id"))
    signs_of_life = (
        its.filter(seq__gt=OuterRef("answered_seq"), addressed=True),
        its.filter(delivery=Message.Delivery.PENDING),
        its.filter(sent_at__gte=since, scheduled=None),  # A member's answer counts, and a broadcast does not.
        Timer.objects.filter(chat=OuterRef("id"), broadcast=False, due_at__isnull=False),
        parts_being_stored(bot).filter(chat=OuterRef("id")),
    )
    silent = Chat.objects.filter(bot=bot, last_message_at__lt=since, created_at__lt=since)
    return silent.exclude(channel__in=channel_names(is_imported=True)).filter(
        *(~Exists(sign) for sign in signs_of_life)
    )


@transaction.atomic
def erase_if_idle(bot: Bot, chat_id: UUID, lease: Lease) -> bool:
    """It is looked at again under its lock, since its user may have just come back."""
    list(Chat.objects.filter(id=chat_id).select_for_update().values_list("id"))
    if chat := idle_chats(bot).filter(id=chat_id).first():
        lease.keep()
        delete_chat(chat=chat)
    return False
