"""The hours in which a broadcast waits. Pure arithmetic: nothing here reads a clock or the database."""

from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _

from apps.core.errors import Refusal
from apps.schedules.timing import DAY


def check_quiet_hours(start: time | None, end: time | None) -> None:
    for name, one in (("quiet_from", start), ("quiet_until", end)):
        if one is None and (start or end):
            raise Refusal(_("Give both ends of the quiet hours, or neither."), field=name)
        if one and one.tzinfo:
            raise Refusal(_("Give the time of day without an offset: it is the chat's own."), field=name)
    if start and start == end:
        raise Refusal(_("Quiet hours cannot end when they begin."), field="quiet_until")


def end_of_quiet_hours(start: time | None, end: time | None, now: datetime, zone: ZoneInfo) -> datetime | None:
    """None if `now` is outside them. They may span midnight."""
    if start is None or end is None:
        return None
    local = now.astimezone(zone)
    has_begun, is_not_over = start <= local.time(), local.time() < end
    if not ((has_begun and is_not_over) if start < end else (has_begun or is_not_over)):
        return None
    day = local.date() + DAY * (local.time() >= end)
    # An end that the clocks repeat has two moments, of which the first may have passed.
    moments = (datetime.combine(day, end.replace(fold=fold), zone).astimezone(UTC) for fold in (0, 1))
    return next(moment for moment in moments if moment > now)
