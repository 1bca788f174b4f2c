"""When an invite link or a person's access ends."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.core.errors import Refusal

MOST_YEARS = 100


def end_from(given: date | None, zone: ZoneInfo) -> datetime | None:
    """A day lasts to its end in `zone`, and a time without an offset is in `zone` too."""
    if given is None:
        return None
    now = timezone.now()
    if abs(given.year - now.year) > MOST_YEARS:
        detail = _("The date must be within %(years)d years of today.") % {"years": MOST_YEARS}
        raise Refusal(detail, field="expires_at")
    end = given if isinstance(given, datetime) else datetime.combine(given + timedelta(days=1), time.min)
    end = end.replace(tzinfo=end.tzinfo or zone)
    if end <= now:
        raise Refusal(_("This end date has already passed."), field="expires_at")
    return end
