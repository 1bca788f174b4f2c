"""/reminders and /timezone. They work on every plan, whichever tools are on."""

from django.utils import timezone, translation

from apps.assistant import schedule_notices as notices
from apps.assistant.numbering import LONGEST_LABEL, LONGEST_LINE, is_a_number, numbers_last_shown
from apps.assistant.standing import runs_the_chat
from apps.billing.entitlements import entitlements_of
from apps.bots.models import Ability
from apps.chats.channels import Channel
from apps.chats.locking import committing
from apps.chats.models import ChannelName, Chat, Message
from apps.chats.outbox import store_reply
from apps.chats.zones import find_zone, zone_label
from apps.core.jobs.leases import Lease
from apps.core.text import one_line, shorten
from apps.schedules.firing import OPT_OUT
from apps.schedules.models import Schedule, Timer
from apps.schedules.planning import broadcasts_go_to, delete_schedule, set_opted_out, timers_in
from apps.schedules.timers import set_zone
from apps.schedules.timing import Repeat
from apps.schedules.wording import timing_in_words

LISTED = 40

_BUTTON = "/reminders cancel "
_CANCEL = ("cancel", "delete", "del", "remove", "отменить", "отмени", "отмена", "удалить", "удали")
_ALL = ("all", "все", "всё")
_OPTING_OUT = {"off": True, "stop": True, "выкл": True, "стоп": True, "on": False, "вкл": False}


def run_reminders(chat: Chat, message: Message, argument: str, channel: Channel | None, lease: Lease) -> Message:
    verb, *names = argument.casefold().replace(",", " ").split() or [""]
    in_charge = verb in (*_CANCEL, *_OPTING_OUT) and runs_the_chat(chat, message.person, channel)
    language, buttons = chat.bot.language, None
    with committing(chat, lease), translation.override(language):
        timers, numbers = list(timers_in(chat).filter(broadcast=False)), numbers_last_shown(chat, _BUTTON)
        if verb in _OPTING_OUT:
            text = _opt(chat, out=_OPTING_OUT[verb]) if in_charge else notices.ADMIN_DECIDES(language)
        elif verb in _CANCEL and names and (numbers or not is_a_number(names[0])):
            named = {timer.schedule.code: timer.schedule for timer in timers}
            found = dict.fromkeys(named.get(numbers.get(name, name)) for name in (named if names[0] in _ALL else names))
            lines = [_cancel(schedule, message, language, in_charge=in_charge) for schedule in found]
            text = "\n".join(lines) or notices.NO_REMINDERS(language)
        else:
            text, buttons = _listing(chat, timers)
        return store_reply(chat, text, answers=message, kind=Message.Kind.LISTING, buttons=buttons or None)


def run_timezone(chat: Chat, message: Message, argument: str, channel: Channel | None, lease: Lease) -> Message:
    """In a group anyone may name the zone, but only an admin may change it."""
    zone, language = find_zone(argument) if argument else None, chat.bot.language
    may = chat.time_zone in ("", zone) or (zone and runs_the_chat(chat, message.person, channel))
    with committing(chat, lease):
        if zone and may:
            set_zone(chat=chat, name=zone)
            parts = [notices.ZONE_IS]
        elif argument:
            parts = [notices.ADMIN_DECIDES] if zone else [notices.UNKNOWN_ZONE, notices.HOW_TO_SET_ZONE]
        else:
            parts = [notices.ZONE_IS if chat.time_zone else notices.ZONE_IS_THE_BOTS, notices.HOW_TO_SET_ZONE]
        now = {"zone": zone_label(chat.zone), "time": f"{timezone.localtime(timezone=chat.zone):%H:%M}"}
        text = "\n".join(part(language, **now) for part in parts)
        return store_reply(chat, text, answers=message, kind=Message.Kind.LISTING)


def _opt(chat: Chat, *, out: bool) -> str:
    set_opted_out(chat=chat, opted_out=out)
    return (notices.OPTED_OUT if out else notices.OPTED_IN)(chat.bot.language)


def _cancel(schedule: Schedule | None, message: Message, language: str, *, in_charge: bool) -> str:
    if schedule is None:
        return notices.NO_SUCH_REMINDER(language)
    if not (in_charge or (schedule.source and schedule.source.person_id == message.person_id)):
        return notices.NOT_YOUR_REMINDER(language)
    delete_schedule(schedule=schedule)
    return notices.CANCELLED(language, text=shorten(one_line(schedule.shown_to_users), LONGEST_LINE))


def _listing(chat: Chat, timers: list[Timer]) -> tuple[str, list[list[str]]]:
    language, plus = chat.bot.language, entitlements_of(chat.workspace).tools
    shown = [(number, timer.schedule) for number, timer in enumerate(timers[:LISTED], 1)]
    buttons = [
        [shorten(f"🗑 {n}. {one_line(one.shown_to_users)}", LONGEST_LABEL), _BUTTON + one.code] for n, one in shown
    ]
    if shown:
        lines = [notices.REMINDERS(language, zone=zone_label(chat.zone))]
        lines += [f"{number}. {_line(chat, schedule, schedule.shown_to_users)}" for number, schedule in shown]
        lines += [notices.MORE(language, count=len(timers) - LISTED)] * (len(timers) > LISTED)
        parts = ["\n".join(lines), (notices.HOW_TO_CANCEL if plus else notices.SCHEDULES_OFF)(language)]
    else:
        can_ask = plus and Ability.REMINDERS in chat.bot.tools
        parts = [" ".join([notices.NO_REMINDERS(language), *[notices.HOW_TO_ASK(language)] * can_ask])]
    if broadcasts_go_to(chat).opted_out:
        parts.append(notices.OPTED_OUT(language))
    elif plus and (broadcasts := _broadcasts(chat)):
        # A one-off is not given away before its time.
        regular = [f"• {_line(chat, one, one.title)}" for one in broadcasts if one.repeat != Repeat.ONCE]
        parts.append(
            "\n".join([*[notices.BROADCASTS(language)] * bool(regular), *regular, notices.HOW_TO_OPT_OUT(language)])
        )
        buttons.append([notices.OPT_OUT(language), OPT_OUT])
    return "\n\n".join(parts), buttons


def _broadcasts(chat: Chat) -> list[Schedule]:
    found = Schedule.objects.filter(bot=chat.bot, chat=None, active=True).order_by("time", "created_at")
    wanted = chat.channel == ChannelName.TELEGRAM
    return list(found.exclude(private_only=True) if chat.is_group else found) if wanted else []


def _line(chat: Chat, schedule: Schedule, words: str) -> str:
    return shorten(
        one_line(f"{timing_in_words(schedule.timing, chat.zone)} — {words}").removesuffix(" —"), LONGEST_LINE
    )
