"""Giving each chat its timers, and keeping them in its time zone."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from apps.bots.models import Bot
from apps.chats.channel_types import channel_names
from apps.chats.locking import locked
from apps.chats.models import Chat
from apps.core.database import fetch, requires_transaction
from apps.core.jobs.enqueue import enqueue, enqueue_unless_backing_off
from apps.core.jobs.leases import Lease
from apps.schedules.apps import SET_TIMERS
from apps.schedules.models import Schedule, Timer
from apps.schedules.readers import gets_the_broadcasts
from apps.schedules.timing import Repeat

AT_ONCE = 1000
# A chat becomes visible when its transaction commits, which is later than its `created_at`.
OVERLAP = timedelta(minutes=5)
# If a change of zone makes a daily message later than this, it is skipped until the next day.
DAILY_MAY_BE_LATE = timedelta(hours=1)
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


@requires_transaction
def start_timers(schedule: Schedule) -> None:
    """A reminder gets its timer at once, and a broadcast gets its timers from a job."""
    if schedule.active and schedule.chat:
        Timer.objects.bulk_create([_timer(schedule, schedule.chat)], ignore_conflicts=True)
    elif schedule.active:
        enqueue(SET_TIMERS, schedule.bot_id, schedule.workspace_id)


def set_zone(*, chat: Chat, name: str) -> None:
    """Sets the chat's time zone and moves its timers. An empty name means the bot's zone."""
    with locked(chat):
        chat.time_zone = name
        chat.save(update_fields=["time_zone"])
        _move(_locked(Timer.objects.filter(chat=chat)), chat)


def follow_bot_zone(bot: Bot, changed: Collection[str]) -> None:
    if "time_zone" in changed:
        enqueue(SET_TIMERS, bot.id, bot.workspace_id)


def notice_new_chats() -> None:
    since = Coalesce(OuterRef("reached"), LONG_AGO) - OVERLAP
    chats = _chats_without_timer(OuterRef(OuterRef("id")), OuterRef("bot")).filter(created_at__gt=since)
    # Not EXISTS, which Postgres would turn into a join over every tenant's chats.
    first = Subquery(chats.order_by("created_at").values("id")[:1])
    behind = _broadcasts().alias(first=first).filter(first__isnull=False, bot__deleted=False)
    for bot_id, workspace_id in behind.values_list("bot", "workspace").distinct():
        enqueue_unless_backing_off(SET_TIMERS, bot_id, workspace_id)


def set_timers(lease: Lease) -> bool:
    """The job that creates a bot's missing broadcast timers, and moves timers after a change of the bot's zone."""
    if (bot := Bot.objects.filter(id=lease.subject).first()) is None:
        return False
    more = [_create_broadcast_timers(bot, one) for one in _broadcasts().filter(bot=bot).values_list("id", flat=True)]
    with transaction.atomic():
        stale = Timer.objects.filter(bot=bot, chat__time_zone="").exclude(zone=bot.time_zone)
        moved = list(_locked(stale)[:AT_ONCE])
        _move(moved, bot)
    return any(more) or len(moved) == AT_ONCE


def create_missing_timers() -> None:
    """Does now, for every bot, what the job `set_timers` would do about broadcasts."""
    for schedule in _broadcasts().select_related("bot"):
        while _create_broadcast_timers(schedule.bot, schedule.id):
            pass


def _broadcasts() -> QuerySet[Schedule]:
    """The active broadcasts for which some chat may still need a timer."""
    unfinished = ~Q(repeat=Repeat.ONCE) | Q(reached=None) | Q(reached__lt=F("at") + OVERLAP)
    return Schedule.objects.filter(unfinished, chat=None, active=True)


def _chats_without_timer(schedule: Any, bot: Any) -> QuerySet[Chat]:
    """The chats that lack a timer for the broadcast. Of those with the same readers, only one counts."""
    return Chat.objects.filter(
        ~Exists(Timer.objects.filter(schedule=schedule, chat=OuterRef("id"))),
        gets_the_broadcasts(),
        bot=bot,
        channel__in=channel_names(gets_broadcasts=True),
        dormant=False,
    )


@transaction.atomic
def _create_broadcast_timers(bot: Bot, schedule_id: Any) -> bool:
    if (schedule := _broadcasts().filter(id=schedule_id).select_for_update(no_key=True).first()) is None:
        return False
    now, since = timezone.now(), (schedule.reached or LONG_AGO) - OVERLAP
    chats = list(_chats_without_timer(schedule, bot).filter(created_at__gt=since).order_by("created_at")[:AT_ONCE])
    # The lock keeps the chats from being erased before their timers are inserted.
    keep = "SELECT id FROM chats_chat WHERE id = ANY(%(ids)s) ORDER BY id FOR KEY SHARE"
    kept = {chat_id for (chat_id,) in fetch(keep, {"ids": [chat.id for chat in chats]})}
    for chat in chats:
        chat.bot = bot
    Timer.objects.bulk_create(_timer(schedule, chat) for chat in chats if chat.id in kept)
    schedule.reached = chats[-1].created_at if len(chats) == AT_ONCE else now
    schedule.save(update_fields=["reached"])
    return len(chats) == AT_ONCE


def _timer(schedule: Schedule, chat: Chat) -> Timer:
    """Builds the chat's timer. An excluded chat gets one that is never due, so that it is not examined again."""
    due_at, broadcast = schedule.at, schedule.chat_id is None
    if schedule.repeat != Repeat.ONCE:
        due_at = schedule.timing.next_after(max(schedule.since, chat.created_at), chat.zone)
    came_too_late = due_at and chat.created_at > max(due_at, schedule.created_at)
    if broadcast and (came_too_late or (schedule.private_only and chat.is_group)):
        due_at = None
    whose = {"workspace_id": chat.workspace_id, "bot_id": chat.bot_id, "schedule": schedule, "chat": chat}
    kind = {"broadcast": broadcast, "is_prompt": schedule.is_prompt}
    return Timer(**whose, **kind, due_at=due_at, wake_at=due_at, zone=str(chat.zone))


def _locked(timers: QuerySet[Timer]) -> QuerySet[Timer]:
    return timers.select_related("schedule").select_for_update(of=["self"]).order_by("id")


def _move(timers: Iterable[Timer], place: Chat | Bot) -> None:
    """Moves timers to the zone of `place`. A timer that is already due keeps its time."""
    timers, now = list(timers), timezone.now()
    for timer in timers:
        timing = timer.schedule.timing
        if timing.follows_the_clock and timer.due_at and timer.due_at > now:
            # The time may have passed in the new zone. The message is then sent late, rather than skipped.
            same_day = timing.on(timing.day_of(timer.due_at, ZoneInfo(timer.zone)), place.zone)
            upcoming = timing.next_after(max(now, timer.schedule.since), place.zone, done=timer.done) or same_day
            is_stale = timing.repeat == Repeat.DAILY and now - same_day > DAILY_MAY_BE_LATE
            timer.due_at = timer.wake_at = upcoming if is_stale else min(same_day, upcoming)
        elif timer.broadcast:  # It may be waiting for the end of the old zone's quiet hours.
            timer.wake_at = timer.due_at
        timer.zone = str(place.zone)
    Timer.objects.bulk_update(timers, ["zone", "due_at", "wake_at"], batch_size=200)
