"""An owner's daily cap on each user's messages. They are counted when stored, across all of the user's chats."""

from datetime import timedelta

from django.utils import timezone
from django.utils.crypto import salted_hmac

from apps.billing.models import DailyMeter
from apps.bots.access import user_access_of
from apps.bots.models import Bot
from apps.chats.channel_types import registered
from apps.chats.models import Chat, DailyCount, Message
from apps.core.database import fetch

COUNT_LIFE = timedelta(days=2)

# Plain SQL, because the ORM's upsert can neither add to the stored value nor take a condition.
_TAKE = """
INSERT INTO chats_dailycount AS count (workspace_id, bot_id, day, digest, taken)
VALUES (%(workspace)s, %(bot)s, %(day)s, %(digest)s, 1)
ON CONFLICT (bot_id, day, digest) DO UPDATE SET taken = count.taken + 1 WHERE count.taken < %(cap)s
RETURNING 1
"""


def count_message(bot: Bot, channel: str, *, user_id: str, chat_key: str) -> Message.Cap:
    """Counts a message against its sender's daily cap. Without a sender, the whole chat counts as one user."""
    if not bot.daily_cap or registered[channel].is_test or user_access_of(bot, channel, user_id).is_admin:
        return Message.Cap.WITHIN
    sender = f"{channel} user {user_id}" if user_id else f"{channel} chat {chat_key}"
    if _take(bot, sender, bot.daily_cap):
        return Message.Cap.WITHIN
    first = _take(bot, f"notice of {bot.daily_cap} to {sender} in {chat_key}", 1)
    return Message.Cap.FIRST_OVER if first else Message.Cap.OVER


def use_chat_daily_quota(chat: Chat, what: str, *, a_day: int) -> bool:
    """Counts one use of `what`, such as a web search, against a chat's daily limit. Returns whether it is allowed."""
    return _take(chat.bot, f"{what} in {chat.id}", a_day)


def use_bot_daily_quota(bot: Bot, what: str, *, a_day: int) -> bool:
    return _take(bot, f"{what} in all chats", a_day)


def _take(bot: Bot, what: str, cap: int) -> bool:
    key = {"workspace": bot.workspace_id, "bot": bot.id, "day": timezone.localdate(timezone=bot.zone)}
    return bool(fetch(_TAKE, key | {"digest": salted_hmac("daily cap", what).hexdigest(), "cap": cap}))


def prune_counts() -> None:
    for model in (DailyCount, DailyMeter):
        model.objects.filter(day__lte=timezone.localdate() - COUNT_LIFE).delete()
