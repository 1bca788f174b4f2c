"""/reminders and /timezone. They work on every plan, whichever tools are on."""

import re

from django.utils import timezone, translation

from apps.assistant import schedule_notices as notices
from apps.assistant.numbered_lists import LONGEST_LABEL, LONGEST_LINE, is_a_number, numbers_last_shown
from apps.assistant.permissions import can_manage_chat
from apps.billing.entitlements import entitlements_of
from apps.bots.models import Ability
from apps.chats.channels import Channel
from apps.chats.locking import LockedChat, committing
from apps.chats.models import Chat, Message
from apps.chats.outbox import store_reply
from apps.chats.zones import find_zone, zone_label
from apps.core.jobs.leases import Lease
from apps.core.text import one_line, shorten
from apps.schedules.cancelling import cancel, set_opted_out, timers_in
from apps.schedules.models import Schedule, Timer
from apps.schedules.occurrences import CANCEL
from apps.schedules.readers import with_the_same_readers
from apps.schedules.timers import set_zone
from apps.schedules.wording import moment_in_words, timing_in_words

LISTED = 40

_CANCELLING = (
    "cancel",
    "delete",
    "del",
    "remove",
    "stop",
    "off",
    "стоп",
    "отменить",
    "отмени",
    "отмена",
    "удалить",
    "удали",
)
_ALL = ("all", "все", "всё")
_OPTING_OUT = {"off": True, "stop": True, "выкл": True, "стоп": True, "on": False, "вкл": False}


def run_reminders(chat: Chat, message: Message, argument: str, channel: Channel | None, lease: Lease) -> Message:
    verb, *names = re.sub("[,.]", " ", argument.casefold()).split() or [""]
    in_charge = verb in (*_CANCELLING, *_OPTING_OUT) and can_manage_chat(chat, message.person, channel)
    language, buttons = chat.bot.language, None
    with committing(chat, lease) as locked_chat, translation.override(language):
        timers, numbers = list(timers_in(chat)), numbers_last_shown(chat, CANCEL)
        if verb in _OPTING_OUT and not names:
            text = _opt(locked_chat, timers, out=_OPTING_OUT[verb]) if in_charge else notices.ADMIN_DECIDES(language)
        elif verb in _CANCELLING and names and (numbers or not is_a_number(names[0])):
            named = {timer.schedule.code: timer for timer in timers}
            found = dict.fromkeys(named.get(numbers.get(name, name)) for name in (named if names[0] in _ALL else names))
            lines = [_cancel(locked_chat, timer, message, language, in_charge=in_charge) for timer in found]
            text = "\n".join(lines) or notices.NO_REMINDERS(language)
        else:
            text, buttons = _listing(chat, timers)
            text = f"{notices.ONLY_LISTS(language)}\n\n{text}" if names and verb not in _CANCELLING else text
        return store_reply(locked_chat, text, answers=message, kind=Message.Kind.LISTING, buttons=buttons or None)


def run_timezone(chat: Chat, message: Message, argument: str, channel: Channel | None, lease: Lease) -> Message:
    """Show or set the time zone. In a group anyone may set it first, but only an admin may change it."""
    zone, language = find_zone(argument) if argument else None, chat.bot.language
    may = chat.time_zone in ("", zone) or (zone and can_manage_chat(chat, message.person, channel))
    with committing(chat, lease) as locked_chat:
        if zone and may:
            set_zone(chat=chat, name=zone)
            parts = [notices.ZONE_IS]
        elif argument:
            parts = [notices.ADMIN_DECIDES] if zone else [notices.UNKNOWN_ZONE]
        else:
            parts = [notices.ZONE_IS if chat.time_zone else notices.ZONE_IS_THE_BOTS, notices.HOW_TO_SET_ZONE]
        now = {"zone": zone_label(chat.zone), "time": f"{timezone.localtime(timezone=chat.zone):%H:%M}"}
        text = "\n".join(part(language, **now) for part in parts)
        return store_reply(locked_chat, text, answers=message, kind=Message.Kind.LISTING)


def _opt(chat: LockedChat, timers: list[Timer], *, out: bool) -> str:
    set_opted_out(chat=chat, opted_out=out)
    language = chat.bot.language
    if not out:
        return notices.OPTED_IN(language)
    lost = [shorten(one_line(timer.schedule.shown_to_users), LONGEST_LABEL) for timer in timers if timer.broadcast]
    return "\n".join([notices.OPTED_OUT(language), *[notices.STOPS_TOO(language, texts="; ".join(lost))] * bool(lost)])


def _cancel(chat: LockedChat, timer: Timer | None, message: Message, language: str, *, in_charge: bool) -> str:
    if timer is None:
        return notices.NO_SUCH_REMINDER(language)
    source = timer.schedule.source
    if not (in_charge or (source and source.person_id == message.person_id)):
        return notices.NOT_YOUR_REMINDER(language)
    cancel(chat, timer)
    said = notices.CANCELLED(language, text=shorten(one_line(timer.schedule.shown_to_users), LONGEST_LINE))
    return said if source else f"{said} {notices.HOW_TO_UNDO(language)}"


def _listing(chat: Chat, timers: list[Timer]) -> tuple[str, list[list[str]]]:
    language, plus = chat.bot.language, entitlements_of(chat.workspace).tools
    lines, buttons = [notices.REMINDERS(language, zone=zone_label(chat.zone))], []
    for number, timer in enumerate(timers[:LISTED], 1):
        words = one_line(timer.schedule.shown_to_users)
        lines.append(shorten(f"{number}. {_when(timer, chat)} — {words}", LONGEST_LINE))
        buttons.append([shorten(f"🗑 {number}. {words}", LONGEST_LABEL), CANCEL + timer.schedule.code])
    lines += [notices.MORE(language, count=len(timers) - LISTED)] * (len(timers) > LISTED)
    if timers:
        hints = [
            notices.HOW_TO_CANCEL if plus else notices.SCHEDULES_OFF,
            *[notices.WRONG_ZONE] * (not chat.time_zone),
        ]
    else:
        lines, hints = (
            [notices.NO_REMINDERS(language)],
            [notices.HOW_TO_ASK] * (plus and Ability.REMINDERS in chat.bot.tools),
        )
    if with_the_same_readers(chat).filter(opted_out=True).exists():
        hints.append(notices.OPTED_OUT)
    elif chat.channel_type.gets_broadcasts and Schedule.objects.filter(bot=chat.bot, chat=None).exists():
        hints.append(notices.HOW_TO_OPT_OUT)
    return "\n".join([*lines, "", *(hint(language) for hint in hints)]).strip(), buttons


def _when(timer: Timer, chat: Chat) -> str:
    assert timer.due_at
    words = timing_in_words(timer.schedule.timing, chat.zone)
    is_unclear = timer.schedule.minutes or timer.schedule.since > timezone.now()
    return f"{words} ({moment_in_words(timer.due_at, chat.zone)})" if is_unclear else words
