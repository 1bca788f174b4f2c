"""Occurrences that were started and reached nobody."""

from django.db.models import F, QuerySet
from django.db.models.functions import Least
from django.utils import timezone

from apps.chats.locking import LockedChat
from apps.chats.models import Message
from apps.chats.outbox import put_back
from apps.schedules.audience import Audience
from apps.schedules.models import Timer
from apps.schedules.timing import Repeat


def count_miss(message: Message) -> None:
    """For a prompt that got no answer, or a message that could not be sent."""
    _timer_of(message).update(missed=Least(F("missed") + 1, F("sent")))


def note_failed_send(message: Message) -> None:
    """A send may be the first to learn of a block. A chat's one-off then waits, as if that had been known."""
    count_miss(message)
    own = _timer_of(message).filter(broadcast=False, schedule__repeat=Repeat.ONCE, due_at=None)
    for timer in own.select_related("schedule__source__person", "chat__bot"):
        if not Audience(timer.chat.bot, [timer.chat]).may_get(timer.chat, timer.schedule):
            own.update(due_at=timer.schedule.at, wake_at=timezone.now())


def send_kept(timer: Timer, chat: LockedChat) -> None:
    """Sends the stored message again, so that a prompt is neither paid for nor carried out twice."""
    failed = Message.objects.filter(chat=chat, scheduled=timer.schedule_id, delivery=Message.Delivery.FAILED)
    if (kept := failed.order_by("-seq").first()) and put_back(chat, kept, sent_at=timezone.now()):
        Timer.objects.filter(id=timer.id).update(missed=0)


def _timer_of(message: Message) -> QuerySet[Timer]:
    return Timer.objects.filter(schedule__in=[message.scheduled], chat=message.chat_id)
