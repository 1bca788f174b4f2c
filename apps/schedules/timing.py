"""When a schedule is due. Pure arithmetic: nothing here reads a clock or the database."""

import calendar
import itertools
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.db import models
from django.utils.translation import gettext_lazy as _

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
SHORTEST_GAP = timedelta(minutes=15)
DAY = timedelta(days=1)
LEAP_YEAR = 2000


class Repeat(models.TextChoices):
    ONCE = "once", _("Once")
    DAILY = "daily", _("Every day")
    WEEKLY = "weekly", _("Every week")
    MONTHLY = "monthly", _("Every month")
    YEARLY = "yearly", _("Every year")
    INTERVAL = "interval", _("Every so many minutes")


@dataclass(frozen=True)
class Timing:
    """A one-off and an interval count from the moment `at`. The other repeats follow the chat's local time."""

    repeat: str = Repeat.ONCE
    at: datetime | None = None
    time: "time | None" = None
    weekdays: tuple[str, ...] = ()
    day: int | None = None  # In a month that lacks this day, its last day is used.
    minutes: int | None = None
    month: int | None = None

    @property
    def follows_the_clock(self) -> bool:
        return self.repeat not in (Repeat.ONCE, Repeat.INTERVAL)

    @property
    def runs_a_day(self) -> float:
        """The most times that the schedule can run in a day."""
        return DAY / timedelta(minutes=self.minutes) if self.minutes else 1

    def next_after(self, moment: datetime, zone: ZoneInfo, *, done: date | None = None) -> datetime | None:
        """The first occurrence after `moment`. Local days up to `done` are skipped, even after a change of zone."""
        moment = moment.astimezone(UTC)
        if self.follows_the_clock:
            # Starts a day early, because a daylight saving jump may have pushed that day's time past midnight.
            first = max(moment.astimezone(zone).date() - DAY, done + DAY if done else date.min)
            days = filter(self._falls_on, (first + DAY * ahead for ahead in itertools.count()))
            return next(at for day in days if (at := self.on(day, zone)) > moment)
        assert self.at
        if (start := self.at.astimezone(UTC)) > moment:
            return start
        if not self.minutes:
            return None
        step = timedelta(minutes=self.minutes)
        return start + step * ((moment - start) // step + 1)

    def last_due(self, first: datetime, now: datetime, zone: ZoneInfo) -> datetime:
        """The latest of the occurrences from `first` to `now`."""
        while (later := self.next_after(first, zone)) and later <= now:
            first = later
        return first

    def day_of(self, occurrence: datetime, zone: ZoneInfo) -> date:
        """The local day that an occurrence belongs to, even if daylight saving pushed it past midnight."""
        day = occurrence.astimezone(zone).date()
        return day - DAY if self.follows_the_clock and self.on(day, zone) > occurrence else day

    def _falls_on(self, day: date) -> bool:
        if self.repeat == Repeat.WEEKLY:
            return WEEKDAYS[day.weekday()] in self.weekdays
        if self.month and day.month != self.month:
            return False
        return not self.day or day.day == min(self.day, calendar.monthrange(day.year, day.month)[1])

    def on(self, day: date, zone: ZoneInfo) -> datetime:
        """The moment on `day`. A time that daylight saving skips is shifted forward; a repeated one is the first."""
        assert self.time is not None
        return datetime.combine(day, self.time, zone).astimezone(UTC)


def exists_in(local: datetime, zone: ZoneInfo) -> bool:
    return local.replace(tzinfo=zone).astimezone(UTC).astimezone(zone).replace(tzinfo=None) == local
