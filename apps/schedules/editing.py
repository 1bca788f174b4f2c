"""Making, changing and listing schedules, for the web admin, the API and the chat alike."""

import copy
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import Case, Count, Exists, F, Min, OuterRef, Q, QuerySet, Subquery, Sum, When
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.billing.entitlements import require_plus
from apps.bots.models import Bot
from apps.chats.locking import Outdated, locked
from apps.chats.models import Chat, Message
from apps.core.database import purge
from apps.core.errors import Refusal
from apps.core.text import one_line, without_tokens
from apps.schedules.audience import audience_from, report_lost_fields
from apps.schedules.models import Cancellation, Schedule, Timer
from apps.schedules.quiet_hours import check_quiet_hours
from apps.schedules.recipients import Preview, preview_of
from apps.schedules.timers import start_timers
from apps.schedules.timing import Repeat, Timing
from apps.schedules.validation import GRACE, PARTS_OF, timing_from

MOST_OF_A_CHAT = 100
MOST_BROADCASTS = 20
MOST_PROMPTS_A_DAY = 100  # Applies to the prompts that a chat's users schedule, since each run costs the owner a reply.

OF_A_BROADCAST = ("audience", "quiet_from", "quiet_until", "max_unanswered")
_COUNTS = {"sent": F("sent") - F("missed") - F("unsaid"), "failed": F("missed"), "unsaid": F("unsaid")}
_SETTINGS = ("title", "text", "is_prompt", "private_only", "active", *OF_A_BROADCAST)


def schedules_of(bot: Bot) -> QuerySet[Schedule]:
    """The bot's schedules, with `next_at`, `sent`, `failed`, `unsaid` and `cancelled` over all their chats."""
    timers = Timer.objects.filter(schedule=OuterRef("id")).values("schedule")
    cancellations = Cancellation.objects.filter(schedule=OuterRef("id")).values("schedule")
    after_quiet_hours = Case(When(broadcast=True, then="wake_at"), default="due_at")
    return Schedule.objects.filter(bot=bot).annotate(
        next_at=Subquery(timers.annotate(first=Min(after_quiet_hours)).values("first")),
        **{
            name: Coalesce(Subquery(timers.annotate(total=Sum(count)).values("total")), 0) + F(f"{name}_before")
            for name, count in _COUNTS.items()
        },
        cancelled=Coalesce(Subquery(cancellations.annotate(total=Count("*")).values("total")), 0),
    )


def is_ahead() -> Q:
    """A condition on schedules: the schedule repeats, is paused, or has yet to send its one message."""
    waiting = Timer.objects.filter(schedule=OuterRef("id"), due_at__isnull=False)
    return ~Q(repeat=Repeat.ONCE) | Q(at__gt=timezone.now() - GRACE, chat=None) | Q(Exists(waiting)) | Q(active=False)


def create_schedule(*, bot: Bot, chat: Chat | None, values: Mapping[str, Any]) -> Schedule:
    """Creates a schedule, which needs Plus. Without a chat, it is a broadcast."""
    require_plus(bot.workspace)
    return add_schedule(bot, chat, values)


def add_schedule(bot: Bot, chat: Chat | None, values: Mapping[str, Any], source: Message | None = None) -> Schedule:
    """Stores a schedule without checking the plan. If a user asks for the same one twice, returns the first."""
    if chat and chat.is_import:
        raise Refusal(_("An imported chat is only a history. Nobody can be answered in it."), field="chat_id")
    schedule = _new(bot, chat, values, source)
    with _lock_schedules(bot, chat):
        others = list(_others_ahead(schedule))
        for other in others if source else ():
            same = _is_same(other, schedule, (chat or bot).zone)
            if same and other.active and other.source and source and other.source.person_id == source.person_id:
                return other
        _check_room(schedule, others)
        schedule.save()
        start_timers(schedule)
    return schedule


def edit_schedule(*, schedule: Schedule, values: Mapping[str, Any], to_the_rest: bool = False) -> None:
    """Changes only what is given. Pausing works on every plan.

    With `to_the_rest`, a one-off that has been sent goes to the chats of its audience that have not had it.
    """
    if values.get("active", True):
        require_plus(schedule.bot.workspace)
    with _lock_schedules(schedule.bot, schedule.chat):
        schedule = _locked_copy(schedule)
        was_set = _what_needs_plus(schedule)
        was, was_active, was_private, now = schedule.timing, schedule.active, schedule.private_only, timezone.now()
        was_quiet = (schedule.quiet_from, schedule.quiet_until)
        _change(schedule, values)
        if _what_needs_plus(schedule) != was_set:  # A client may pause by sending back all that it has read.
            require_plus(schedule.bot.workspace)
        timers = Timer.objects.filter(schedule=schedule)
        timers.exclude(is_prompt=schedule.is_prompt).update(is_prompt=schedule.is_prompt)
        if (schedule.quiet_from, schedule.quiet_until) != was_quiet:
            timers.filter(wake_at__gt=F("due_at")).update(wake_at=F("due_at"))
        if schedule.timing != was:
            _check_room(schedule, list(_others_ahead(schedule)))
        if (schedule.timing, schedule.active, schedule.private_only) == (
            was,
            was_active,
            was_private,
        ) and not to_the_rest:
            schedule.save(update_fields=_SETTINGS)
            return
        # Pausing a one-off keeps the timers that have fired, so that resuming it sends nobody a second copy.
        if schedule.timing == was and was.repeat == Repeat.ONCE:
            timers = timers.filter(Q(sent=0) | ~Q(due_at=None))
        _remove_timers(schedule, timers)
        schedule.since, schedule.reached = max(now, schedule.since), None
        schedule.save()
        start_timers(schedule)


def preview_schedule(*, bot: Bot, schedule: Schedule | None, values: Mapping[str, Any]) -> Preview:
    """Who would get the schedule now, were it made or changed so. Nothing is stored."""
    draft = copy.copy(schedule) or Schedule(workspace_id=bot.workspace_id, bot=bot, repeat=Repeat.ONCE)
    _fill(draft, values, Timing(values.get("repeat", draft.repeat)))
    return preview_of(draft)


def broadcast_draft(*, bot: Bot, schedule: Schedule | None, values: Mapping[str, Any]) -> Schedule:
    """The broadcast as it would be stored, were it made or changed so. Raises the refusals of its values."""
    require_plus(bot.workspace)
    if (draft := copy.copy(schedule)) is None:
        return _new(bot, None, values, None)
    _change(draft, values)
    return draft


def delete_schedule(*, schedule: Schedule) -> None:
    with _lock_schedules(schedule.bot, schedule.chat):
        rows = Schedule.objects.filter(id=schedule.id)
        list(rows.select_for_update().values_list("id"))
        purge(rows)


def follow_fields(bot: Bot, changed: Collection[str]) -> None:
    if "memory_prompt" in changed:
        report_audiences(bot)


def report_audiences(bot: Bot) -> None:
    """Tells the owner of the broadcasts that test a removed field, or takes that back."""
    report_lost_fields(bot, Schedule.objects.filter(is_ahead(), bot=bot, chat=None, audience__has_key="field"))


@contextmanager
def _lock_schedules(bot: Bot, chat: Chat | None) -> Iterator[None]:
    """Locks the chat, or the bot for a broadcast, so that concurrent changes cannot exceed the limit of schedules.

    A change to a broadcast may mend the last broken audience, so those are then looked over.
    """
    if chat:
        with locked(chat):
            yield
    else:
        with transaction.atomic():
            list(Bot.objects.filter(id=bot.id).select_for_update(no_key=True).values_list("id"))
            yield
            report_audiences(bot)


def _locked_copy(schedule: Schedule) -> Schedule:
    for stored in Schedule.objects.filter(id=schedule.id).select_for_update(no_key=True):
        return stored
    raise Outdated


def _new(bot: Bot, chat: Chat | None, values: Mapping[str, Any], source: Message | None) -> Schedule:
    now = timezone.now()
    schedule = Schedule(workspace_id=bot.workspace_id, bot=bot, chat=chat, source=source, created_at=now)
    schedule.since = max(now, values.get("since", now))
    _fill(schedule, values, timing_from(values, (chat or bot).zone, now))
    return schedule


def _change(schedule: Schedule, values: Mapping[str, Any]) -> None:
    was, zone = schedule.timing, (schedule.chat or schedule.bot).zone
    repeat = values.get("repeat", was.repeat)
    kept = {name: getattr(was, name) for name in PARTS_OF[repeat] if name != "at" or repeat == was.repeat}
    _fill(schedule, values, timing_from({**kept, **values, "repeat": repeat}, zone, timezone.now(), was=was))


def _remove_timers(schedule: Schedule, timers: QuerySet[Timer]) -> None:
    """Moves their counts to the schedule, which the caller saves."""
    timers.update(wake_at=None)  # Locks them, so that none fires between being counted and being removed.
    totals = timers.aggregate(**{f"{name}_before": Sum(count, default=0) for name, count in _COUNTS.items()})
    for name, total in totals.items():
        setattr(schedule, name, getattr(schedule, name) + total)
    purge(timers)


def _what_needs_plus(schedule: Schedule) -> list[Any]:
    return [schedule.timing, *(getattr(schedule, name) for name in _SETTINGS if name != "active")]


def _fill(schedule: Schedule, values: Mapping[str, Any], timing: Timing) -> None:
    for name in OF_A_BROADCAST if schedule.chat_id else ():
        if values.get(name) is not None:
            raise Refusal(_("This goes only with a broadcast, not with a schedule for one chat."), field=name)
    # An unchanged audience passes even if its field is gone, so that the rest of the schedule can still be changed.
    if values.get("audience") not in (None, schedule.audience):
        values = {**values, "audience": audience_from(schedule.bot, values["audience"])}
    for name, value in ({name: values[name] for name in _SETTINGS if name in values} | asdict(timing)).items():
        setattr(schedule, name, list(value) if name == "weekdays" else value)
    schedule.title, schedule.text = without_tokens(one_line(schedule.title)), without_tokens(schedule.text)
    check_quiet_hours(schedule.quiet_from, schedule.quiet_until)


def _is_same(old: Schedule, new: Schedule, zone: ZoneInfo) -> bool:
    """Whether the schedules have the same text, timing and next occurrence."""
    if (old.text, old.is_prompt, old.timing) != (new.text, new.is_prompt, new.timing):
        return False
    return old.timing.next_after(max(old.since, new.created_at), zone) == new.timing.next_after(new.since, zone)


def _others_ahead(schedule: Schedule) -> QuerySet[Schedule]:
    others = Schedule.objects.filter(is_ahead(), bot=schedule.bot_id, chat=schedule.chat_id).exclude(id=schedule.id)
    return others.select_related("source")


def _check_room(schedule: Schedule, others: list[Schedule]) -> None:
    most = MOST_OF_A_CHAT if schedule.chat_id else MOST_BROADCASTS
    if len(others) >= most:
        detail = _("There are %(most)d schedules here already, which is the limit. Delete one first.")
        raise Refusal(detail % {"most": most}, code="schedule_limit")
    prompts = [one for one in (*others, schedule) if one.source_id and one.is_prompt]
    if schedule in prompts and sum(one.timing.runs_a_day for one in prompts) > MOST_PROMPTS_A_DAY:
        detail = _("A chat's scheduled prompts may run at most %(most)d times a day in all.")
        raise Refusal(detail % {"most": MOST_PROMPTS_A_DAY}, code="schedule_limit")
