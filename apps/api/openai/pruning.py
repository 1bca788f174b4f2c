"""Deleting what was kept only for a retry: the record of a call, and the chat of one that named no user."""

from django.db import transaction
from django.utils import timezone

from apps.api.apps import ONE_OFF
from apps.api.models import RecentCall
from apps.api.openai.retries import CALL_LIFE
from apps.bots.models import Bot, Problem
from apps.chats.deletion import CHATS_AT_ONCE
from apps.chats.locking import lock_chats
from apps.chats.models import Chat
from apps.core.database import purge


def prune_calls() -> None:
    long_ago = timezone.now() - CALL_LIFE
    RecentCall.objects.filter(started_at__lt=long_ago).delete()
    # Every index of chats begins with the bot.
    old = Chat.objects.filter(bot__in=Bot.objects.all(), channel=ONE_OFF, last_message_at__lt=long_ago)
    while True:
        with transaction.atomic():
            if not (chats := lock_chats(old[:CHATS_AT_ONCE], skip_locked=True, to_delete=True)):
                return
            ids, bots = [chat.id for chat in chats], {chat.bot_id for chat in chats}
            Problem.objects.filter(bot__in=bots, chat_id__in=ids).update(chat_id=None)
            purge(Chat.objects.filter(id__in=ids))
