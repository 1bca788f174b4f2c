"""The routine that keeps a chat from being left paused and forgotten."""

from contextlib import suppress
from datetime import timedelta

from django.db.models import DurationField, ExpressionWrapper, F, Q
from django.db.models.functions import Coalesce
from django.utils import timezone
from django_scopes import scope

from apps.attention.models import Notification
from apps.attention.notifying import notify, recipients_of
from apps.attention.takeover import admins_in_charge, hand_back, takeover_of
from apps.chats.channel_types import channel_names
from apps.chats.locking import Outdated, locked
from apps.chats.models import Chat
from apps.core.jobs.isolation import isolated
from apps.core.standby import only_when_live

MINUTE = timedelta(minutes=1)
WITHOUT_AN_END = 2 * 24 * 60  # Minutes. The reminder comes halfway, so after a day for a bot that never goes on.
AT_ONCE = 200


@only_when_live
def remind_or_hand_back() -> None:
    minutes = Coalesce("bot__hand_back_minutes", WITHOUT_AN_END)
    period, now = ExpressionWrapper(minutes * MINUTE, DurationField()), timezone.now()
    is_due = Q(takeover=None) | Q(takeover__reminded=False, takeover__active_at__lte=now - F("period") / 2)
    is_due |= Q(bot__hand_back_minutes__isnull=False, takeover__active_at__lte=now - F("period"))
    paused = Chat.objects.filter(paused=True, bot__deleted=False, channel__in=channel_names(is_test=False))
    # In a random order, so that no workspace's backlog keeps the others waiting.
    for chat in paused.alias(period=period).filter(is_due).select_related("bot").order_by("?")[:AT_ONCE]:
        with isolated(chat.id), scope(workspace=chat.workspace_id), suppress(Outdated):
            _check(chat)


def _check(chat: Chat) -> None:
    with locked(chat) as locked_chat:
        if not chat.paused:
            return
        takeover, minutes = takeover_of(locked_chat), chat.bot.hand_back_minutes
        idle = timezone.now() - takeover.active_at
        told = admins_in_charge(takeover, recipients_of(chat.bot))
        if minutes and idle >= minutes * MINUTE:
            hand_back(locked_chat)
            notify(chat.bot, Notification.Kind.HANDED_BACK, told, chat=chat)
            return
        if not takeover.reminded and idle >= (minutes or WITHOUT_AN_END) * MINUTE / 2:
            takeover.reminded = True
            notify(chat.bot, Notification.Kind.REMINDER, told, chat=chat)
        takeover.save()
