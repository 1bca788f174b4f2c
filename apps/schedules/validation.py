"""Validating a schedule's input and turning it into a Timing."""

import calendar
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _

from apps.core.errors import Refusal
from apps.schedules.timing import LEAP_YEAR, SHORTEST_GAP, WEEKDAYS, Repeat, Timing, exists_in

GRACE = timedelta(minutes=1)  # A moment that has only just passed means now.
MOST_YEARS = 10
MOST_MINUTES = 366 * 24 * 60

PARTS_OF: dict[str, tuple[str, ...]] = {
    Repeat.ONCE: ("at",),
    Repeat.DAILY: ("time",),
    Repeat.WEEKLY: ("time", "weekdays"),
    Repeat.MONTHLY: ("time", "day"),
    Repeat.YEARLY: ("time", "month", "day"),
    Repeat.INTERVAL: ("minutes", "at"),
}
PARTS = ("at", "time", "weekdays", "day", "month", "minutes")

_HIGHEST = {"day": 31, "month": 12}


def read_moment(text: str) -> datetime:
    """Parses an ISO 8601 date and time. Without an offset, the result is naive."""
    if not re.match(r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}[Tt ][0-9]{2}", text := text.strip()):
        raise Refusal(_("Give a date and a time, such as 2030-05-17T09:00."), field="at")
    try:
        return datetime.fromisoformat(text.upper())
    except ValueError:
        raise Refusal(_("There is no such date or time: %(text)s.") % {"text": text[:40]}, field="at") from None


def timing_from(values: Mapping[str, Any], zone: ZoneInfo, now: datetime, *, was: Timing | None = None) -> Timing:
    """Validates `values` into a Timing. A naive `at` is in `zone`. A past `at` is allowed if unchanged from `was`."""
    repeat = values.get("repeat") or Repeat.ONCE
    given = {name: values[name] for name in PARTS if values.get(name) not in (None, [], ())}
    for name in sorted(given.keys() - PARTS_OF[repeat]):
        detail = _("“%(name)s” does not go with the repeat “%(repeat)s”.") % {"name": name, "repeat": repeat}
        raise Refusal(detail, field=name)
    if repeat == Repeat.INTERVAL:
        _check_minutes(given.get("minutes"))
        given.setdefault("at", (now + timedelta(minutes=given["minutes"])).replace(microsecond=0))
    _check_parts(repeat, given)
    if "at" in given:
        given["at"] = in_utc(given["at"], zone, now)
        if repeat == Repeat.ONCE and given["at"] < now - GRACE and not (was and was == Timing(at=given["at"])):
            raise Refusal(_("That time has already passed."), field="at")
    if "time" in given:
        if given["time"].tzinfo:
            raise Refusal(_("Give the time of day without an offset: it is the chat's own."), field="time")
        given["time"] = given["time"].replace(microsecond=0)
    given["weekdays"] = tuple(day for day in WEEKDAYS if day in given.get("weekdays", ()))
    return Timing(str(repeat), **given)


def _check_parts(repeat: str, given: Mapping[str, Any]) -> None:
    missing = {
        "at": _("Give the date and time."),
        "time": _("Give the time of day."),
        "weekdays": _("Choose at least one weekday."),
        "day": _("Give the day of the month, from 1 to 31."),
        "month": _("Give the month, from 1 to 12."),
    }
    for name in PARTS_OF[repeat]:
        if name not in given or (name in _HIGHEST and not 1 <= given[name] <= _HIGHEST[name]):
            raise Refusal(missing[name], field=name)
    if "month" in given and given["day"] > calendar.monthrange(LEAP_YEAR, given["month"])[1]:
        raise Refusal(_("That month has no such day."), field="day")


def _check_minutes(minutes: int | None) -> None:
    if minutes is None:
        raise Refusal(_("Give the number of minutes."), field="minutes")
    if minutes > MOST_MINUTES:
        raise Refusal(_("The interval can be a year at most."), field="minutes")
    if minutes < SHORTEST_GAP / timedelta(minutes=1):
        raise Refusal(_("A schedule cannot repeat more often than every 15 minutes."), field="minutes")


def in_utc(at: datetime, zone: ZoneInfo, now: datetime) -> datetime:
    if abs(at.year - now.year) > MOST_YEARS:
        raise Refusal(_("The date must be within %(years)d years of today.") % {"years": MOST_YEARS}, field="at")
    if at.tzinfo is None and not exists_in(at, zone):
        detail = _("There is no %(time)s on that day in %(zone)s: the clocks go forward.")
        raise Refusal(detail % {"time": f"{at:%H:%M}", "zone": zone}, field="at")
    return at.replace(tzinfo=at.tzinfo or zone).astimezone(UTC)
