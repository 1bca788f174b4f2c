from typing import Literal

from django.utils import timezone
from pydantic import Field

from apps.assistant.tools.base import Code, Tool, Turn
from apps.assistant.tools.reminder_times import When
from apps.chats.zones import find_zone, zone_label
from apps.core.errors import Refusal
from apps.core.text import one_line, shorten
from apps.schedules.cancelling import cancel, timers_in
from apps.schedules.editing import add_schedule
from apps.schedules.models import LONGEST_TEXT, Timer
from apps.schedules.timers import set_zone
from apps.schedules.wording import timing_in_words

LONGEST_LINE = 120


class SetReminder(Tool, When):
    """Schedule a message to this chat, once or repeatedly. Times are the user's local ones. To change a reminder,
    set the new one and then cancel the old."""

    name, writes, for_schedules, undone_by = "set_reminder", True, False, "cancel_reminder"

    text: str = Field(max_length=LONGEST_TEXT, description="In the user's language: the reminder, or your task.")
    kind: Literal["text", "task"] = Field(
        "text",
        description="text: sent word for word. task: you carry it out then, with memory and tools, "
        "such as 'Send my plan and the weather'.",
    )

    def run(self, turn: Turn) -> str:
        values = {"text": self.text, "is_prompt": self.kind == "task", **self.timing_in(turn.chat)}
        schedule = add_schedule(turn.chat.bot, turn.chat, values, turn.source)
        return f"Set. {_line(turn, Timer.objects.get(schedule=schedule))} The user can cancel it with /reminders."


class ListReminders(Tool):
    """List this chat's reminders and regular messages."""

    name = "list_reminders"

    def run(self, turn: Turn) -> str:
        return "\n".join(_line(turn, timer) for timer in timers_in(turn.chat)) or "None."


class CancelReminder(Tool):
    """Cancel one of this chat's reminders."""

    name, writes, asks_who_is_in_charge, for_schedules = "cancel_reminder", True, True, False

    id: Code = Field(description="From list_reminders.")

    def run(self, turn: Turn) -> str:
        for timer in timers_in(turn.chat):
            if timer.schedule.code == self.id:
                if not turn.may_remove(timer.schedule.source):
                    raise Refusal("Only its author or an admin can cancel that reminder.")
                cancel(turn.locked_chat, timer)
                return "Cancelled."
        raise Refusal("This chat has no such reminder.")


class SetTimeZone(Tool):
    """Set this chat's time zone, once the user has said where they are or what time it is there. Never guess."""

    name, writes, asks_who_is_in_charge, for_schedules = "set_time_zone", True, True, False

    zone: str = Field(max_length=100, description="An IANA name such as Europe/Berlin, or an offset such as UTC+3.")

    def run(self, turn: Turn) -> str:
        if (zone := find_zone(self.zone)) is None:
            raise Refusal("This is not a known time zone. Use a name such as Europe/Moscow, or UTC+3.")
        if turn.chat.time_zone not in ("", zone) and not turn.in_charge:
            raise Refusal("Only an admin can change this group's time zone.")
        set_zone(chat=turn.chat, name=zone)
        return (
            f"The zone is {zone_label(zone)}. It is {timezone.localtime(timezone=turn.chat.zone):%A, %Y-%m-%d %H:%M}."
        )


def _line(turn: Turn, timer: Timer) -> str:
    schedule, zone = timer.schedule, turn.chat.zone
    assert timer.due_at
    if turn.chat.time_zone:
        first = f"{timer.due_at.astimezone(zone):%a %Y-%m-%d %H:%M} ({zone_label(zone)})"
    else:
        first = f"in {max(round((timer.due_at - timezone.now()).total_seconds() / 60), 0)} min"
    repeats = "once" if schedule.repeat == "once" else timing_in_words(schedule.timing, zone)
    return f"id {schedule.code}, {repeats}, next {first}: “{shorten(one_line(schedule.shown_to_users), LONGEST_LINE)}”."


TOOLS = [SetReminder, ListReminders, CancelReminder, SetTimeZone]
