"""Whose daily share of the allowance pays for the work on some messages."""

import itertools
from collections import Counter
from collections.abc import Sequence

from django.utils import timezone
from django.utils.crypto import salted_hmac

from apps.billing.daily_share import DailyShare
from apps.bots.access import user_access_of
from apps.chats.dialog import tokens_in
from apps.chats.models import Chat, Message

NO_LIMIT = 100


def share_of(chat: Chat, messages: Sequence[Message]) -> DailyShare | None:
    """The share of the sender who wrote the most, so that nobody's long text is paid for by another's short one."""
    bot, sent = chat.bot, [message for message in messages if message.role == Message.Role.USER]
    if not sent or bot.daily_share >= NO_LIMIT or chat.channel_type.is_test:
        return None
    if chat.has_its_users_id:
        user_id = chat.external_id
    else:
        written = Counter[object]()
        for message in sent:
            written[message.person_id] += tokens_in([message])
        person = max(sent, key=lambda message: written[message.person_id]).person
        if person is None and not chat.is_group:
            return None  # A session that names no user is the owner's own program, which may speak for many people.
        user_id = person.external_id if person else ""
    sender = f"user {user_id}" if user_id else f"chat {chat.external_id}"
    return DailyShare(
        digest=salted_hmac("daily share", f"{bot.id} {chat.channel} {sender}").hexdigest(),
        day=timezone.localdate(timezone=bot.zone),
        percent=bot.daily_share,
        is_exempt=lambda: user_access_of(bot, chat.channel, user_id).is_admin,
    )


def split_off(chat: Chat, messages: Sequence[Message], spent: DailyShare) -> tuple[list[Message], bool]:
    """The first messages that are all, or none of them, from the person whose share is spent, and which it is."""
    theirs, run = next(itertools.groupby(messages, lambda message: share_of(chat, [message]) == spent))
    return list(run), theirs
