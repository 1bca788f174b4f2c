"""Which old messages are not blanked yet because an enabled feature has still to read them, and for how long."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.bots.models import Bot
from apps.chats.locking import LockedChat
from apps.chats.models import Message
from apps.privacy.registry import holders

LONGEST_WAIT = timedelta(days=7)


def free_to_expire(chat: LockedChat, old: QuerySet[Message]) -> QuerySet[Message]:
    """The `old` messages that nothing needs, and those that have waited as long as they may."""
    free = old
    for holder in holders():
        for hold in holder.still_needs(chat, old):
            free = free.exclude(hold)
    days, since = chat.bot.keep_messages_days, timezone.now() - LONGEST_WAIT
    if any(holder.has_brought_history(chat, since) for holder in holders()):
        return free
    return free | old.filter(overdue(chat.bot, days, "sent_at"))


def overdue(bot: Bot, days: int | None, field: str) -> Q:
    """A filter for rows whose period, counted from `field`, ended too long ago for any more waiting."""
    since = timezone.now() - LONGEST_WAIT
    if days is None or (bot.periods_changed_at and bot.periods_changed_at > since):
        return Q(pk__in=[])
    return Q(**{f"{field}__lt": since - timedelta(days=days)})


def quoted_by(messages: QuerySet[Message]) -> Q:
    """Holds the messages that these quote: blanking one clears its quotes, and "yes, this one" needs its quote."""
    ids = messages.exclude(quote_of="").values_list("quote_of")
    return Q(external_id__in=ids) | Q(part_ids__overlap=ids)
