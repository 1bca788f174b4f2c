"""Letting a chat list its upcoming schedules, cancel them, and opt out of broadcasts."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.schedules.editing import delete_schedule
from apps.schedules.models import Cancellation, Timer
from apps.schedules.readers import broadcasts_go_to, has_opted_out, with_the_same_readers
from apps.schedules.timing import Repeat


def timers_in(chat: Chat) -> QuerySet[Timer]:
    """The chat's upcoming timers, the soonest first.

    One-off broadcasts are hidden, and so is one with an audience until it has come here, since it may be for others.
    """
    same = with_the_same_readers(chat)
    has_come = Message.objects.filter(chat__in=same, scheduled=OuterRef("schedule"), role=Message.Role.ASSISTANT)
    regular = Q(~has_opted_out(chat), chat=broadcasts_go_to(chat), broadcast=True) & ~Q(schedule__repeat=Repeat.ONCE)
    regular &= Q(schedule__audience__isnull=True) | Q(Exists(has_come))
    cancelled = Exists(Cancellation.objects.filter(schedule=OuterRef("schedule"), chat__in=same))
    timers = Timer.objects.filter(Q(chat=chat, broadcast=False) | regular, ~cancelled, due_at__isnull=False)
    return timers.select_related("schedule__source").order_by("due_at", "schedule__created_at")


def cancel(chat: LockedChat, timer: Timer) -> None:
    if timer.schedule.source_id:
        delete_schedule(schedule=timer.schedule)
    else:
        Cancellation.objects.get_or_create(
            workspace_id=chat.workspace_id, schedule=timer.schedule, chat_id=timer.chat_id
        )


def set_opted_out(*, chat: LockedChat, opted_out: bool) -> None:
    """Opts the chat out of broadcasts, or back in. Opting in also undoes its cancellations of single schedules."""
    first, same = broadcasts_go_to(chat), with_the_same_readers(chat)
    if opted_out:
        same.filter(id=first.id).update(opted_out=True)
    else:
        same.filter(opted_out=True).update(opted_out=False)
        Cancellation.objects.filter(Q(chat=chat) | Q(chat__in=same, schedule__chat=None) | Q(chat=first)).delete()
