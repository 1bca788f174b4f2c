"""Schedules in words, for the web admin, a chat and a model alike."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

from django.utils import dateformat, timezone, translation
from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.chats.models import Person
from apps.schedules.timing import LEAP_YEAR, WEEKDAYS, Repeat, Timing


def moment_in_words(moment: datetime, zone: ZoneInfo) -> str:
    local = moment.astimezone(zone)
    return dateformat.format(local, "D, j E, H:i" if local.year == timezone.now().year else "D, j E Y, H:i")


def timing_in_words(timing: Timing, zone: ZoneInfo) -> str:
    """Describes the timing in the active language."""
    if timing.repeat == Repeat.ONCE:
        assert timing.at
        return moment_in_words(timing.at, zone)
    if timing.minutes:
        return _gap_in_words(timing.minutes)
    days = ", ".join(str(WEEKDAYS_ABBR[WEEKDAYS.index(day)]) for day in timing.weekdays)
    forms: dict[str, str] = {
        Repeat.DAILY: _("Every day at %(time)s"),
        Repeat.WEEKLY: _("Every %(days)s at %(time)s"),
        Repeat.MONTHLY: _("Monthly on day %(day)s at %(time)s"),
        Repeat.YEARLY: _("Every year on %(day)s at %(time)s"),
    }
    day = dateformat.format(date(LEAP_YEAR, timing.month, timing.day or 1), "j E") if timing.month else timing.day
    return forms[timing.repeat] % {"time": f"{timing.time:%H:%M}", "days": days, "day": day}


def _gap_in_words(minutes: int) -> str:
    hours, days = minutes // 60, minutes // (24 * 60)
    if minutes % 60:
        return ngettext("Every %(n)d minute", "Every %(n)d minutes", minutes) % {"n": minutes}
    if hours == 1:
        return _("Every hour")
    if hours % 24 or days == 1:
        return ngettext("Every %(n)d hour", "Every %(n)d hours", hours) % {"n": hours}
    return ngettext("Every %(n)d day", "Every %(n)d days", days) % {"n": days}


def reminder(text: str, for_whom: Person | None) -> str:
    if for_whom is None:
        return f"⏰ {text}"
    return f"⏰ {f'@{for_whom.username}' if for_whom.username else for_whom.name}: {text}"


def was_due(local: datetime, language: str) -> str:
    with translation.override(language):
        return _("This was due on %(at)s.") % {"at": dateformat.format(local, "j E, H:i")}


def opt_out_label(language: str) -> str:
    with translation.override(language):
        return _("Stop messages like this")
