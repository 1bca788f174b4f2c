"""Firing timers. A message is stored and its timer advanced in one transaction, so each occurrence happens once."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from apps.bots.models import Bot
from apps.chats.channels import open_thread
from apps.chats.daily_cap import count_message
from apps.chats.intake import TURN
from apps.chats.linked_threads import own_thread
from apps.chats.locking import LockedChat, lock_chats, locked
from apps.chats.models import Chat, Message
from apps.chats.outbox import outgoing
from apps.chats.signals import message_written
from apps.core.database import fetch, requires_transaction
from apps.core.jobs.enqueue import enqueue
from apps.schedules import wording
from apps.schedules.editing import report_audiences
from apps.schedules.misses import resend_failed
from apps.schedules.models import Cancellation, Schedule, Timer
from apps.schedules.nudges import count_nudges
from apps.schedules.quiet_hours import end_of_quiet_hours
from apps.schedules.recipients import Recipients, last_speaker
from apps.schedules.timing import SHORTEST_GAP, Repeat

LATE = timedelta(minutes=10)
SHORTEST_WAIT, LONGEST_WAIT = timedelta(seconds=30), timedelta(hours=1)
SKIPPED_AT_ONCE = 1000
OPT_OUT, CANCEL = "/reminders off", "/reminders cancel "

# The ORM's bulk_update takes longer to build its statement than the rest of an occurrence.
_MOVE_TIMERS = """
UPDATE schedules_timer AS timer
SET due_at = new.due_at, wake_at = new.wake_at, zone = new.zone, done = new.done, sent = new.sent
FROM unnest(%(id)s::bigint[], %(due_at)s::timestamptz[], %(wake_at)s::timestamptz[], %(zone)s::text[],
            %(done)s::date[], %(sent)s::int[]) AS new (id, due_at, wake_at, zone, done, sent)
WHERE timer.id = new.id RETURNING 1
"""
_TAKE_SEQS = """
UPDATE chats_chat AS chat SET last_seq = new.seq
FROM unnest(%(ids)s::uuid[], %(seqs)s::bigint[]) AS new (id, seq) WHERE chat.id = new.id RETURNING 1
"""
_UNFINISHED = """
SELECT chat_id, scheduled FROM chats_message WHERE chat_id = ANY(%(chats)s) AND delivery = 'pending'
UNION ALL
SELECT chat.id, scheduled FROM chats_chat AS chat,
    LATERAL (SELECT scheduled FROM chats_message WHERE chat_id = chat.id AND seq > chat.answered_seq AND addressed
             OFFSET 0) AS waiting
WHERE chat.id = ANY(%(chats)s)
"""


@transaction.atomic
def fire(bot: Bot, chats_by_timer: Mapping[int, UUID], *, allowed: bool) -> tuple[int, list[Message]]:
    """Fires due timers, skipping locked ones. Returns how many were advanced or postponed, and the new messages."""
    free = lock_chats(Chat.objects.filter(id__in=chats_by_timer.values()), skip_locked=True)
    chats, now = {chat.id: chat for chat in free}, timezone.now()
    for chat in chats.values():
        chat.bot = bot
    due = Timer.objects.filter(id__in=chats_by_timer, chat__in=chats, wake_at__lte=now).select_related("schedule")
    if not (timers := list(due.select_for_update(skip_locked=True, of=["self"]).order_by("wake_at", "id"))):
        return 0, []
    recipients, unfinished = Recipients(chats.values()), set(fetch(_UNFINISHED, {"chats": [*chats]}))
    messages: dict[Timer, Message] = {}
    cancelled = set(Cancellation.objects.filter(chat__in=chats).values_list("chat", "schedule"))
    for timer in timers:
        chat, schedule, pair = chats[timer.chat_id], timer.schedule, (timer.chat_id, timer.schedule_id)
        schedule.bot = bot
        if morning := end_of_quiet_hours(schedule.quiet_from, schedule.quiet_until, now, chat.zone):
            timer.wake_at = morning
            continue
        can_go = allowed and pair not in cancelled and recipients.include(chat, schedule)
        if not (can_go or pair in cancelled or timer.broadcast) and schedule.repeat == Repeat.ONCE:
            assert timer.due_at
            timer.wake_at = now + min(max((now - timer.due_at) / 10, SHORTEST_WAIT), LONGEST_WAIT)
        elif message := _advance(timer, chat, now, can_go=can_go, busy=pair in unfinished):
            messages[timer] = message
    if any("field" in (timer.schedule.audience or {}) for timer in timers) and not messages:
        report_audiences(bot)  # A problem is shown for a week, and a schedule may go on reaching nobody for longer.
    _save_moves(timers)
    _store(messages.values())
    count_nudges(messages)
    return len(timers), [*messages.values()]


def try_out(*, schedule: Schedule, chat: Chat) -> None:
    """Sends the schedule's message now to the caller's own chat, without changing any timer."""
    trial = Schedule(id=schedule.id, chat=chat, text=schedule.text, is_prompt=schedule.is_prompt)
    with locked(chat) as locked_chat:
        _store([_message(locked_chat, trial, due_at=timezone.now(), first=False)])


@requires_transaction
def skip_until(moment: datetime) -> int:
    """Moves timers past what was due before `moment`, which another installation has sent. Returns how many.

    A chat's one-off text would otherwise leave no trace, so it is stored as failed, and can be sent by hand.
    """
    # A chat's one-off that had to wait has a later `wake_at`, and may be waiting still. Quiet hours end on time.
    has_gone = Q(wake_at=F("due_at")) | Q(broadcast=True, wake_at__lt=moment)
    due = Timer.objects.filter(has_gone, due_at__lt=moment).select_related("schedule", "chat__bot")
    skipped = 0
    while timers := list(due[:SKIPPED_AT_ONCE]):
        for timer in timers:
            assert timer.due_at
            timing, zone = timer.schedule.timing, timer.chat.zone
            if timing.repeat == Repeat.ONCE and not (timer.broadcast or timer.is_prompt or timer.sent):
                with locked(timer.chat) as chat:
                    unsent = _message(chat, timer.schedule, due_at=timer.due_at, first=True)
                    unsent.delivery = Message.Delivery.FAILED
                    _store([unsent])
            timer.done = timing.day_of(timing.last_due(timer.due_at, moment, zone), zone)
            timer.due_at = timer.wake_at = timing.next_after(moment, zone, done=timer.done)
            timer.zone, timer.sent = str(zone), max(timer.sent, 1)
        _save_moves(timers)
        skipped += len(timers)
    return skipped


def _advance(timer: Timer, chat: LockedChat, now: datetime, *, can_go: bool, busy: bool) -> Message | None:
    """Advances the timer and returns its message, if any. `busy` means that the previous one is still in progress."""
    assert timer.due_at
    timing, message = timer.schedule.timing, None
    due_at = timing.last_due(timer.due_at, now, chat.zone)
    day = timing.day_of(due_at, chat.zone)
    upcoming = timing.next_after(now, chat.zone, done=day)
    gives_way = upcoming and (busy or now - due_at > SHORTEST_GAP > upcoming - now)
    if can_go and timer.sent and timing.repeat == Repeat.ONCE:
        resend_failed(timer, chat)
    elif can_go and not gives_way:
        message = _message(chat, timer.schedule, due_at=due_at, first=timer.sent == timer.unsaid + timer.missed)
        timer.sent, timer.done = timer.sent + 1, day
    timer.due_at, timer.wake_at, timer.zone = upcoming, upcoming, str(chat.zone)
    return message


def _message(chat: LockedChat, schedule: Schedule, *, due_at: datetime, first: bool) -> Message:
    """Builds the unsaved message. A user's own schedule is attributed to them, so that it is erased with them."""
    language, text, author = chat.bot.language, schedule.text, schedule.source.person if schedule.source else None
    marks: dict[str, Any] = {"scheduled": schedule.id, "broadcast": schedule.chat_id is None, "person": author}
    # The owner's messages go to the chat's own channel, since a linked page may never be opened again.
    marks["thread"] = open_thread(chat, schedule.source.thread) if schedule.source else own_thread(chat.last_thread)
    if marks["broadcast"] and first:
        command = OPT_OUT if schedule.repeat == Repeat.ONCE else CANCEL + schedule.code
        marks["buttons"] = [[wording.opt_out_label(language), command]]
    if (schedule.source or schedule.is_prompt) and timezone.now() - due_at > LATE:
        text += f"\n\n{wording.was_due(due_at.astimezone(chat.zone), language)}"
    if not schedule.is_prompt:
        return outgoing(
            chat, wording.reminder(text, author if chat.is_group else None) if schedule.source else text, **marks
        )
    if schedule.source:
        sender = {"user_id": author.external_id if author else "", "chat_key": f"{chat.external_id} {chat.topic}"}
        marks["over_cap"] = count_message(chat.bot, chat.channel, **sender)
    elif not chat.is_group:  # Attributing the trigger to the chat's user puts their profile into the prompt.
        marks["person"] = last_speaker(chat)
    chat.last_seq += 1
    trigger = {"role": Message.Role.USER, "kind": Message.Kind.TRIGGER, "addressed": True, "text": text}
    return Message(workspace_id=chat.workspace_id, chat=chat, seq=chat.last_seq, **trigger, **marks)


def _save_moves(timers: Collection[Timer]) -> None:
    columns = ("id", "due_at", "wake_at", "zone", "done", "sent")
    fetch(_MOVE_TIMERS, {name: [getattr(timer, name) for timer in timers] for name in columns})


def _store(messages: Collection[Message]) -> None:
    chats = {message.chat for message in Message.objects.bulk_create(messages)}
    fetch(_TAKE_SEQS, {"ids": [chat.id for chat in chats], "seqs": [chat.last_seq for chat in chats]})
    for message in messages:
        message_written.send(Message, chat=message.chat, message=message)
    for chat in chats:
        enqueue(TURN, chat.id, chat.workspace_id)
