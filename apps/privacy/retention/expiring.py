"""Scanning a chat for old messages in batches, and blanking them."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import F, Min, Q, QuerySet
from django.utils import timezone

from apps.bots.models import Bot, Problem
from apps.chats.channel_types import channel_names
from apps.chats.locking import LockedChat, Outdated, locked
from apps.chats.models import Chat, Expiry, Message
from apps.core.jobs.leases import Lease
from apps.privacy.quotes import clear_quotes_of
from apps.privacy.registry import holders
from apps.privacy.retention.holds import free_to_expire

MESSAGES_AT_ONCE = 500
RESCAN_EVERY = timedelta(hours=1)

_BLANK = {
    **dict.fromkeys(("text", "description", "quote", "forwarded_from"), ""),
    **dict.fromkeys(("media", "metadata", "buttons")),
}


def chats_to_scan(bot: Bot) -> QuerySet[Chat]:
    if bot.keep_messages_days is None:
        return Chat.objects.none()
    holds_an_old_one = Q(expiry__kept_since__lt=_cutoff(bot))
    # Messages after a recent one are recent too, except in imported chats, where a later import may add older ones.
    may_be_old = holds_an_old_one | Q(expiry__kept_since=None) | Q(channel__in=channel_names(is_imported=True))
    unseen = Q(expiry=None) | (Q(expiry__cursor__lt=F("last_seq")) & may_be_old)
    again = holds_an_old_one & Q(expiry__looked_at__lt=timezone.now() - RESCAN_EVERY)
    return Chat.objects.filter(unseen | again, bot=bot)


def expire_some(bot: Bot, chat_id: UUID, lease: Lease) -> bool:
    """Blanks one batch and returns whether more remain. The epoch is not raised, so running jobs keep their results."""
    if (chat := Chat.objects.filter(id=chat_id).first()) is None:
        raise Outdated
    chat.bot, chat.workspace, cutoff = bot, bot.workspace, _cutoff(bot)
    with locked(chat) as locked_chat:
        lease.keep()
        expiry = _scan_position(chat, cutoff)
        end = min(expiry.cursor + MESSAGES_AT_ONCE, chat.last_seq)
        whole = Message.objects.filter(chat=chat, seq__range=(expiry.cursor + 1, end), expired=False)
        if (old := whole.filter(sent_at__lt=cutoff)).exists():
            _blank(locked_chat, list(free_to_expire(locked_chat, old).only("seq")), cutoff)
        kept = whole.aggregate(seq=Min("seq"), since=Min("sent_at"))
        expiry.cursor, expiry.kept_seq = end, expiry.kept_seq or kept["seq"]
        expiry.kept_since = min(filter(None, (expiry.kept_since, kept["since"])), default=None)
        expiry.save()
    return end < chat.last_seq and chats_to_scan(bot).filter(id=chat.id).exists()


def _cutoff(bot: Bot) -> datetime:
    assert bot.keep_messages_days
    return timezone.now() - timedelta(days=bot.keep_messages_days)


def _scan_position(chat: Chat, cutoff: datetime) -> Expiry:
    fresh = Expiry(workspace_id=chat.workspace_id, chat=chat, looked_at=timezone.now())
    if (expiry := Expiry.objects.filter(chat=chat).first()) is None:
        return fresh
    is_time = expiry.looked_at < fresh.looked_at - RESCAN_EVERY
    if is_time and expiry.kept_seq and expiry.kept_since and expiry.kept_since < cutoff:
        fresh.cursor = expiry.kept_seq - 1
        return fresh
    return expiry


def _blank(chat: LockedChat, messages: list[Message], cutoff: datetime) -> None:
    """Removes the messages' text and every copy of it. Facts learned from them stay, and keep them as their source."""
    if not messages:
        return
    rows = Message.objects.filter(id__in=[message.id for message in messages])
    rows.update(**_BLANK, expired=True, withheld=True)
    for holder in holders():
        holder.expire(chat, messages)
    if chat.is_import:
        return
    clear_quotes_of(chat, rows)
    # These have waited in vain, and now there is nothing left to answer or to send.
    rows.filter(seq__gt=chat.answered_seq, addressed=True).update(addressed=False)
    rows.filter(delivery=Message.Delivery.PENDING).update(delivery=Message.Delivery.FAILED)
    # A provider's error may quote the prompt.
    Problem.objects.filter(bot=chat.bot, chat_id=chat.id, at__lt=cutoff).update(detail="")
