"""Counting and resending scheduled messages that were not delivered, or had nothing to say."""

from django.db.models import F, QuerySet
from django.db.models.functions import Least
from django.utils import timezone

from apps.chats.locking import LockedChat
from apps.chats.models import Message
from apps.chats.outbox import requeue_failed
from apps.schedules.models import Timer
from apps.schedules.nudges import take_back_nudge
from apps.schedules.recipients import Recipients
from apps.schedules.timing import Repeat


def count_miss(message: Message) -> None:
    """Counts a scheduled prompt that got no answer, or a scheduled message that could not be sent."""
    _timer_of(message).update(missed=Least(F("missed") + 1, F("sent") - F("unsaid")))
    take_back_nudge(message)


def count_unsaid(trigger: Message) -> None:
    """Counts a scheduled prompt that had nothing to say."""
    _timer_of(trigger).update(unsaid=Least(F("unsaid") + 1, F("sent") - F("missed")))
    take_back_nudge(trigger)


def note_failed_send(message: Message) -> None:
    """Counts a miss. If the send revealed that the bot is blocked, a chat's one-off becomes due again and waits."""
    count_miss(message)
    own = _timer_of(message).filter(broadcast=False, schedule__repeat=Repeat.ONCE, due_at=None)
    for timer in own.select_related("schedule__source__person", "chat__bot"):
        if not Recipients([timer.chat]).include(timer.chat, timer.schedule):
            own.update(due_at=timer.schedule.at, wake_at=timezone.now())


def resend_failed(timer: Timer, chat: LockedChat) -> None:
    """Resends the stored message that failed, so that a prompt is neither paid for nor carried out twice."""
    failed = Message.objects.filter(chat=chat, scheduled=timer.schedule_id, delivery=Message.Delivery.FAILED)
    if (kept := failed.order_by("-seq").first()) and requeue_failed(chat, kept, sent_at=timezone.now()):
        Timer.objects.filter(id=timer.id).update(missed=0)


def _timer_of(message: Message) -> QuerySet[Timer]:
    return Timer.objects.filter(schedule__in=[message.scheduled], chat=message.chat_id)
