"""Messages that another system stores for the bot to remember, and that get no answer.

They wait for a turn like any other, so that memory never reads one ahead of an earlier message that is unanswered.
"""

import itertools
from datetime import UTC, datetime, timedelta

from django.utils import timezone

from apps.billing.entitlements import entitlements_of
from apps.bots.models import Bot
from apps.chats.intake import NO_REPLY, Address, chats_at
from apps.chats.locking import committing
from apps.chats.models import Chat, Message
from apps.chats.outbox import mark_answered
from apps.core.errors import Conflict, Refusal
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import Lease
from apps.memory.apps import SUMMARISE, UPDATE_MEMORY
from apps.memory.backlog import record_plan_change
from apps.privacy.tombstones import Tombstones

CLOCKS_DIFFER_BY = timedelta(minutes=1)
EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)


def checked_time(bot: Bot, address: Address, user_id: str, sent_at: datetime) -> datetime:
    """The time to store a message under. One without an offset is in the chat's zone."""
    if sent_at.tzinfo is None:
        chat = chats_at(bot, address).first()
        sent_at = sent_at.replace(tzinfo=chat.zone if chat else bot.zone)
    now, days = timezone.now(), bot.keep_messages_days
    if sent_at > now + CLOCKS_DIFFER_BY:
        raise Refusal("This time is in the future. Check its offset from UTC.", field="sent_at")
    if sent_at < EARLIEST:
        raise Refusal(f"This time is before the year {EARLIEST.year}.", field="sent_at")
    if days and sent_at < now - timedelta(days=days):
        raise Refusal(f"The bot keeps messages for {days} days, and this one is older.", field="sent_at")
    if any(sent_at <= at for at in erasures_at(bot, address, user_id)):
        raise Conflict("This session or user was erased after that time. The message was not stored.", code="erased")
    return min(sent_at, now)


def erasures_at(bot: Bot, address: Address, user_id: str) -> list[datetime]:
    """When the session or its user was erased. What they said before that must not be stored again."""
    if (tombstones := Tombstones.if_any(bot)) is None:
        return []
    found = tombstones.find([tombstones.chat(address), tombstones.person(address.channel, user_id)])
    return [one.at for some in found.values() for one in some if one.place in (None, tombstones.place(address))]


def pass_to_memory(chat: Chat, waiting: list[Message], lease: Lease) -> None:
    """The turn of such messages. `waiting` begins with one."""
    *_, last = itertools.takewhile(lambda message: message.remark == NO_REPLY, waiting)
    with_memory = entitlements_of(chat.workspace).memory
    record_plan_change(chat, waiting[0].seq, with_memory=with_memory)
    with committing(chat, lease) as locked_chat:
        mark_answered(locked_chat, last)
        for kind in (UPDATE_MEMORY, SUMMARISE) if with_memory else (SUMMARISE,):
            enqueue(kind, chat.id, chat.workspace_id)
