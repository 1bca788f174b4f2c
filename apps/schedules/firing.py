"""One occurrence in one chat. Its message is stored and its timer moves on together, so it happens once."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from apps.bots.access import admits, standing_of
from apps.bots.models import Bot
from apps.chats.audience import is_shut_out
from apps.chats.channels import channel_for
from apps.chats.daily_cap import count_message
from apps.chats.intake import TURN
from apps.chats.locking import locked
from apps.chats.models import ChannelName, Chat, Message, Person
from apps.chats.outbox import store_outgoing
from apps.core.jobs.enqueue import enqueue
from apps.schedules import wording
from apps.schedules.models import Schedule, Timer
from apps.schedules.timing import SHORTEST_GAP, Repeat

LATE = timedelta(minutes=10)
SHORTEST_WAIT, LONGEST_WAIT = timedelta(seconds=30), timedelta(hours=1)
OPT_OUT = "/reminders off"


@transaction.atomic
def fire(timer_id: int, chat_id: UUID, *, allowed: bool) -> Message | None:
    """Returns what it stored. A chat or a timer that somebody else holds is left for the next look."""
    chats = Chat.objects.filter(id=chat_id).select_related("bot")
    chat, now = chats.select_for_update(no_key=True, skip_locked=True, of=["self"]).first(), timezone.now()
    timers = Timer.objects.filter(id=timer_id, chat=chat_id, wake_at__lte=now).select_related("schedule")
    if chat is None or (timer := timers.select_for_update(skip_locked=True, of=["self"]).first()) is None:
        return None
    assert timer.due_at
    schedule, timing, message = timer.schedule, timer.schedule.timing, None
    upcoming = timing.next_after(now, chat.zone)
    unwanted = timer.broadcast and chat.opted_out
    if allowed and not unwanted and _can_take(chat, schedule):
        if not (upcoming and _gives_way(timer, chat, now, upcoming)):
            message = _store(chat, schedule, due_at=timer.due_at, first=not timer.sent)
            timer.sent, timer.done = timer.sent + 1, timing.day_of(max(timer.due_at, now - LATE), chat.zone)
            upcoming = timing.next_after(now, chat.zone, done=timing.day_of(timer.due_at, chat.zone))
    elif schedule.repeat == Repeat.ONCE and not timer.broadcast:
        timer.wake_at = now + min(max((now - timer.due_at) / 10, SHORTEST_WAIT), LONGEST_WAIT)
        timer.save(update_fields=["wake_at"])
        return None
    timer.due_at, timer.wake_at, timer.zone = upcoming, upcoming, str(chat.zone)
    timer.save(update_fields=["due_at", "wake_at", "zone", "done", "sent"])
    return message


def try_out(*, schedule: Schedule, chat: Chat) -> None:
    """Sends it now to a chat of the caller's own. Its timers stay as they are."""
    with locked(chat):
        _store(chat, schedule, due_at=timezone.now(), first=False, trial=True)


def _can_take(chat: Chat, schedule: Schedule) -> bool:
    if chat.blocked or (chat.paused and schedule.is_prompt) or is_shut_out(chat):
        return False
    if (channel := channel_for(chat)) and not channel.is_open():
        return False
    if schedule.source:
        return _is_welcome(chat, schedule.source.person)
    closed_group = chat.is_group and chat.bot.access != Bot.Access.EVERYONE
    return not (closed_group and schedule.chat_id is None) or _is_welcome(chat, _last_speaker(chat))


def _is_welcome(chat: Chat, person: Person | None) -> bool:
    if person is None:
        return not chat.is_group
    standing = standing_of(chat.bot, chat.channel, person.external_id)
    return admits(chat.bot, standing) if chat.channel == ChannelName.TELEGRAM else not standing.blocked


def _last_speaker(chat: Chat) -> Person | None:
    """Only those who are admitted get their messages stored, so in a group it is a stranger only if all are."""
    said = Message.objects.filter(chat=chat, role=Message.Role.USER, scheduled=None).order_by("-seq")
    return Person.objects.filter(id__in=said.values("person")[:1]).first()


def _gives_way(timer: Timer, chat: Chat, now: datetime, upcoming: datetime) -> bool:
    """After downtime, a missed occurrence is not sent just before the next, nor while the last is still on its way."""
    assert timer.due_at
    if now - timer.due_at > SHORTEST_GAP > upcoming - now:
        return True
    unfinished = Q(delivery=Message.Delivery.PENDING) | Q(seq__gt=chat.answered_seq, addressed=True)
    return bool(timer.sent) and Message.objects.filter(unfinished, chat=chat, scheduled=timer.schedule_id).exists()


def _store(chat: Chat, schedule: Schedule, *, due_at: datetime, first: bool, trial: bool = False) -> Message:
    language, source = chat.bot.language, None if trial else schedule.source
    marks: dict[str, Any] = {"scheduled": schedule.id, "broadcast": not (schedule.chat_id or trial)}
    marks["person_id"] = source and source.person_id  # So that it is erased with them.
    if marks["broadcast"] and first:
        marks["buttons"] = [[wording.opt_out_label(language), OPT_OUT]]
    if schedule.is_prompt:
        message = _store_trigger(chat, schedule.text, marks, counts=source is not None)
    else:
        missed = due_at.astimezone(chat.zone) if timezone.now() - due_at > LATE else None
        text = wording.reminder(schedule.text, missed, language) if schedule.source_id else schedule.text
        message = store_outgoing(chat, text, **marks)
    enqueue(TURN, chat.id, chat.workspace_id)
    return message


def _store_trigger(chat: Chat, text: str, marks: dict[str, Any], *, counts: bool) -> Message:
    """A prompt that a user set counts against their daily cap. In a private chat, any prompt gets their profile."""
    if counts:
        user_id = Person.objects.filter(id=marks["person_id"]).values_list("external_id", flat=True).first() or ""
        chat_key = f"{chat.external_id} {chat.topic}"
        marks["over_cap"] = count_message(chat.bot, chat.channel, user_id=user_id, chat_key=chat_key)
    elif not chat.is_group:
        marks["person_id"] = (speaker := _last_speaker(chat)) and speaker.id
    chat.last_seq += 1
    chat.save(update_fields=["last_seq"])
    trigger = {"role": Message.Role.USER, "kind": Message.Kind.TRIGGER, "addressed": True, "text": text}
    return Message.objects.create(workspace_id=chat.workspace_id, chat=chat, seq=chat.last_seq, **trigger, **marks)
