"""Erasing the chats that have been silent for too long."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from apps.bots.models import Bot
from apps.chats.channel_types import channel_names
from apps.chats.models import Chat, Message
from apps.core.jobs.leases import Lease
from apps.privacy.registry import holders
from apps.privacy.removal import drop_chat
from apps.privacy.retention.holds import overdue


def idle_chats(bot: Bot) -> QuerySet[Chat]:
    """The bot's idle chats, except those with pending work and imported ones, which are deleted with their import."""
    if (days := bot.keep_idle_chats_days) is None:
        return Chat.objects.none()
    since = timezone.now() - timedelta(days=days)
    its = Message.objects.filter(chat=OuterRef("id"))
    may_wait = its.exclude(overdue(bot, days, "sent_at"))
    signs_of_life = (
        may_wait.filter(seq__gt=OuterRef("answered_seq"), addressed=True),
        may_wait.filter(delivery=Message.Delivery.PENDING),
        # A member's answer counts as activity, but a scheduled message does not.
        its.filter(sent_at__gte=since, scheduled=None),
        *(rows.filter(chat=OuterRef("id")) for holder in holders() for rows in holder.keeps_alive(bot)),
    )
    silent = Chat.objects.filter(bot=bot, last_message_at__lt=since, created_at__lt=since)
    return silent.exclude(channel__in=channel_names(is_imported=True)).filter(
        *(~Exists(sign) for sign in signs_of_life)
    )


@transaction.atomic
def erase_if_idle(bot: Bot, chat_id: UUID, lease: Lease) -> bool:
    """Erases the chat if it is still idle once it is locked, since its user may have just come back."""
    list(Chat.objects.filter(id=chat_id).select_for_update().values_list("id"))
    if chat := idle_chats(bot).filter(id=chat_id).first():
        lease.keep()
        drop_chat(chat=chat)
    return False
