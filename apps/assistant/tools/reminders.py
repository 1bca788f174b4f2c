import datetime as dt
from typing import Annotated, Any, Literal

from django.utils import timezone
from pydantic import Field, WithJsonSchema, field_validator

from apps.assistant.tools.base import Code, Tool, Turn
from apps.chats.zones import find_zone, zone_label
from apps.core.errors import Refusal
from apps.core.text import one_line, shorten
from apps.schedules.checking import MOST_MINUTES, PARTS_OF, read_moment
from apps.schedules.models import LONGEST_TEXT, Timer
from apps.schedules.planning import add_schedule, delete_schedule, timers_in
from apps.schedules.timers import set_zone
from apps.schedules.wording import timing_in_words

LONGEST_LINE = 120

# JSON Schema's own "time" format has an offset, which a model would then supply.
TimeOfDay = Annotated[dt.time, WithJsonSchema({"type": "string"})]


class SetReminder(Tool):
    """Schedule a message to this chat, once or repeatedly. Times are the user's local ones. To change a reminder,
    cancel it and set a new one."""

    name, writes, for_schedules = "set_reminder", True, False

    text: str = Field(max_length=LONGEST_TEXT, description="In the user's language: the reminder, or your task.")
    kind: Literal["text", "task"] = Field(
        "text",
        description="text: sent word for word. task: you carry it out then, with memory and tools, "
        "such as 'Send my plan and the weather'.",
    )
    repeat: Literal["once", "daily", "weekly", "monthly", "interval"] = "once"
    at: str | None = Field(None, description="For once: YYYY-MM-DDTHH:MM.")
    minutes: int | None = Field(
        None, le=MOST_MINUTES, description="For once: from now, in place of `at`. For interval: the gap."
    )
    time: TimeOfDay | None = Field(None, description="For daily, weekly and monthly: HH:MM.")
    weekdays: list[Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]] = Field([], description="For weekly.")
    day: int | None = Field(None, description="For monthly: 1 to 31.")

    @field_validator("time", mode="before")
    @classmethod
    def _with_a_leading_zero(cls, value: Any) -> Any:
        if not isinstance(value, str):  # A bare 8 would be read as seconds.
            raise ValueError("write it as HH:MM")
        return f"0{value}" if value[1:2] == ":" else value

    def run(self, turn: Turn) -> str:
        chat = turn.chat
        values: dict[str, Any] = {name: value for name, value in vars(self).items() if value != 0} | {
            "is_prompt": self.kind == "task"
        }
        if self.at:
            values["at"] = read_moment(self.at)
        by_the_clock = "time" in PARTS_OF[self.repeat] or (self.at and values["at"].tzinfo is None)
        if by_the_clock and not chat.time_zone:
            raise Refusal(
                "Nothing is set yet, because the user's time zone is unknown. Unless they have said where they are, "
                "ask. Then call set_time_zone, and this again."
            )
        if self.repeat == "once" and self.minutes and not self.at:
            values["at"] = timezone.now() + dt.timedelta(minutes=max(values.pop("minutes"), -MOST_MINUTES))
        schedule = add_schedule(chat.bot, chat, values, turn.source)
        return f"Set. {_line(turn, Timer.objects.get(schedule=schedule))} The user can cancel it with /reminders."


class ListReminders(Tool):
    """List this chat's reminders."""

    name = "list_reminders"

    def run(self, turn: Turn) -> str:
        return "\n".join(_line(turn, timer) for timer in timers_in(turn.chat).filter(broadcast=False)) or "None."


class CancelReminder(Tool):
    """Cancel one of this chat's reminders."""

    name, writes, asks_who_is_in_charge, for_schedules = "cancel_reminder", True, True, False

    id: Code = Field(description="From list_reminders.")

    def run(self, turn: Turn) -> str:
        for timer in timers_in(turn.chat).filter(broadcast=False):
            if timer.schedule.code == self.id:
                if not turn.may_remove(timer.schedule.source):
                    raise Refusal("Only its author or an admin can cancel that reminder.")
                delete_schedule(schedule=timer.schedule)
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
