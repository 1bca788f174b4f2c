"""Letting a chat list its upcoming schedules, cancel them, and opt out of broadcasts."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.chats.locking import LockedChat
from apps.chats.models import Chat
from apps.schedules.editing import delete_schedule
from apps.schedules.models import Cancellation, Timer
from apps.schedules.timing import Repeat


def broadcasts_go_to(chat: Chat) -> Chat:
    """The chat that gets broadcasts: in a forum, the first topic, whose opt-out applies to all the topics."""
    topics = Chat.objects.filter(bot=chat.bot_id, channel=chat.channel, external_id=chat.external_id)
    return topics.order_by("created_at").first() or chat


def timers_in(chat: Chat) -> QuerySet[Timer]:
    """The chat's upcoming timers, the soonest first. One-off broadcasts are hidden until they are sent."""
    regular = Q(chat=broadcasts_go_to(chat), chat__opted_out=False, broadcast=True) & ~Q(schedule__repeat=Repeat.ONCE)
    cancelled = Exists(Cancellation.objects.filter(schedule=OuterRef("schedule"), chat=OuterRef("chat")))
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
    first = broadcasts_go_to(chat)
    Chat.objects.filter(id=first.id).update(opted_out=opted_out)
    if not opted_out:
        Cancellation.objects.filter(chat__in=[chat, first]).delete()
