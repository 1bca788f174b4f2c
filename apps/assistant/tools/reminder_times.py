"""Parses the times that a model gives for a reminder. Any unambiguous spelling is accepted."""

import re
from datetime import datetime, time, timedelta
from typing import Annotated, Any, Literal

from django.utils import timezone
from pydantic import BaseModel, Field, WithJsonSchema, field_validator

from apps.chats.models import Chat
from apps.core.errors import Refusal
from apps.schedules.timing import WEEKDAYS, Repeat
from apps.schedules.validation import MOST_MINUTES, PARTS_OF, in_utc, read_moment, timing_from

AGREEING = timedelta(minutes=2)
WEEK_MINUTES = 7 * 24 * 60

_CLOCK = re.compile(r"([0-9]{1,2})(?:[:.]([0-9]{2})(?::[0-9]{2})?)? ?(?:([ap])\.?m\.?)?")
_NO_ZONE = (
    "Nothing is set yet, because the user's time zone is unknown. Unless they have said where they are, ask. "
    "Then call set_time_zone, and this again. For a time from now, `minutes` needs no zone."
)

# JSON Schema's own "time" format has an offset, which a model would then supply.
TimeOfDay = Annotated[time, WithJsonSchema({"type": "string"})]


class When(BaseModel):
    repeat: Literal["once", "daily", "weekly", "monthly", "yearly", "interval"] = "once"
    at: str | None = Field(None, description="YYYY-MM-DDTHH:MM, with no offset. For once; or the start of a repeat.")
    minutes: int | None = Field(None, description="For once: from now, in place of `at`. For interval: the gap.")
    time: TimeOfDay | None = Field(None, description="For daily, weekly, monthly and yearly: HH:MM.")
    weekdays: list[Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]] = Field([], description="For weekly.")
    day: int | None = Field(None, description="For monthly and yearly: 1 to 31.")
    month: int | None = Field(None, description="For yearly: 1 to 12.")

    @field_validator("repeat", mode="before")
    @classmethod
    def _repeat(cls, given: object) -> str:
        return "once" if (word := str(given).lower()) in ("none", "no", "never") else word

    @field_validator("time", mode="before")
    @classmethod
    def _time(cls, given: object) -> str:
        if not (clock := _CLOCK.fullmatch(str(given).strip().lower())):
            raise ValueError("write it as HH:MM")
        hour = int(clock[1]) % 12 + 12 * (clock[3] == "p") if clock[3] else int(clock[1])
        return f"{hour:02}:{clock[2] or '00'}"

    @field_validator("weekdays", mode="before")
    @classmethod
    def _weekdays(cls, given: object) -> list[str]:
        return [word[:3] for word in re.findall(r"\w+", str(given).lower())]

    def timing_in(self, chat: Chat) -> dict[str, Any]:
        """The values for `timing_from`. Arguments that the repeat does not use are dropped, as models fill them in."""
        repeat = "weekly" if self.repeat == "daily" and 0 < len(self.weekdays) < 7 else self.repeat
        if not chat.time_zone and (self.at or self.time is not None or "time" in PARTS_OF[repeat]):
            raise Refusal(_NO_ZONE)
        if repeat == "interval" and 0 < len(self.weekdays) < 7 and not self._is_weeks_apart():
            raise Refusal("An interval cannot keep to some weekdays. Set a weekly reminder for each time of day.")
        at = self._moment(chat)
        if "at" in PARTS_OF[repeat]:
            at = at or self._next_time(chat)
        if repeat == "once":
            return {"at": self._from_now(at, chat) if self.minutes else at}
        given: dict[str, Any] = {"at": at}
        if at:  # The first occurrence supplies defaults for the other arguments.
            given |= {"time": at.time(), "weekdays": [WEEKDAYS[at.weekday()]], "day": at.day, "month": at.month}
        given |= {name: value for name in PARTS_OF[repeat] if name != "at" and (value := getattr(self, name))}
        values = {"repeat": repeat} | {name: given.get(name) for name in PARTS_OF[repeat]}
        return values | {"since": _eve_of(at, chat)} if at and repeat != "interval" else values

    def _is_weeks_apart(self) -> bool:
        """Whether the interval is whole weeks on one weekday, as in "every other Friday"."""
        return len(self.weekdays) == 1 and not (self.minutes or 0) % WEEK_MINUTES

    def _next_time(self, chat: Chat) -> datetime | None:
        """The next moment that fits a partial date, such as "at six", "on Friday at six" or "on 17 May at six"."""
        if self.time is None:
            return None
        dated = Repeat.YEARLY if self.month else Repeat.MONTHLY
        repeat, now = Repeat.WEEKLY if self.weekdays else dated if self.day else Repeat.DAILY, timezone.now()
        parts = {name: getattr(self, name) for name in PARTS_OF[repeat]}
        timing = timing_from({"repeat": repeat, **parts}, chat.zone, now)
        found = timing.next_after(now, chat.zone)
        if found and timing.day and timing.day_of(found, chat.zone).day != timing.day:
            raise Refusal("That month has no such day. Ask the user which date they mean.")
        return found

    def _from_now(self, at: datetime | None, chat: Chat) -> datetime:
        assert self.minutes
        if abs(self.minutes) > MOST_MINUTES:
            raise Refusal("`minutes` can be a year at most. Use `at`.")
        later = timezone.now() + timedelta(minutes=self.minutes)
        if at and abs(at.replace(tzinfo=at.tzinfo or chat.zone) - later) > AGREEING:
            raise Refusal("`minutes` and the time that you gave disagree. Give only one of them.")
        return later

    def _moment(self, chat: Chat) -> datetime | None:
        """`at` as a naive local datetime."""
        if not self.at:
            return None
        text = re.sub(r"(?<=[T ])(?=[0-9]:)", "0", self.at)
        at = read_moment(f"{text}T{self.time}" if self.time is not None and len(text) <= 10 else text)
        # Models add a Z from habit, so an offset that is not the chat's cannot be trusted either way.
        if at.tzinfo and at.utcoffset() != at.replace(tzinfo=chat.zone).utcoffset():
            raise Refusal("Give `at` as the user's local time, without Z or an offset.")
        return at.replace(tzinfo=None)


def _eve_of(first: datetime, chat: Chat) -> datetime:
    """The last second before the local day of `first`, or now if that day has come, as with a date of birth."""
    now = timezone.now()
    if first.date() <= now.astimezone(chat.zone).date():
        return now
    return in_utc(datetime.combine(first.date(), time.min, chat.zone), chat.zone, now) - timedelta(seconds=1)
