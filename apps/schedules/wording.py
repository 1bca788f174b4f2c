"""Schedules in words, for the web admin, a chat and a model alike."""

from datetime import datetime
from zoneinfo import ZoneInfo

from django.utils import dateformat, timezone, translation
from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext as _

from apps.schedules.timing import WEEKDAYS, Repeat, Timing


def moment_in_words(moment: datetime, zone: ZoneInfo) -> str:
    local = moment.astimezone(zone)
    return dateformat.format(local, "D, j E, H:i" if local.year == timezone.now().year else "D, j E Y, H:i")


def timing_in_words(timing: Timing, zone: ZoneInfo) -> str:
    """In the active language."""
    if timing.repeat == Repeat.ONCE:
        assert timing.at
        return moment_in_words(timing.at, zone)
    if timing.minutes:
        hours, minutes = divmod(timing.minutes, 60)
        return _("Every %(n)d min") % {"n": timing.minutes} if minutes else _("Every %(n)d h") % {"n": hours}
    days = ", ".join(str(WEEKDAYS_ABBR[WEEKDAYS.index(day)]) for day in timing.weekdays)
    forms: dict[str, str] = {
        Repeat.DAILY: _("Every day at %(time)s"),
        Repeat.WEEKLY: _("Every %(days)s at %(time)s"),
        Repeat.MONTHLY: _("Monthly on day %(day)s at %(time)s"),
    }
    return forms[timing.repeat] % {"time": f"{timing.time:%H:%M}", "days": days, "day": timing.day}


def reminder(text: str, missed: datetime | None, language: str) -> str:
    """A reminder that a user asked for. `missed` is its local time, if it comes late."""
    if missed is None:
        return f"⏰ {text}"
    with translation.override(language):
        return f"⏰ {text}\n\n" + _("This was due on %(at)s.") % {"at": dateformat.format(missed, "j E, H:i")}


def opt_out_label(language: str) -> str:
    with translation.override(language):
        return _("Stop messages like this")
