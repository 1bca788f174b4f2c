"""This month's use of replies and tokens, and a forecast of it. Months are in UTC."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal

from django.utils import timezone

from apps.billing.entitlements import Entitlements
from apps.billing.models import Meter

WARN_AT_PERCENT = 80
SHORTEST_SAMPLE = timedelta(days=1)  # A forecast from one busy first hour would be far too high.


@dataclass(frozen=True)
class Gauge:
    name: Literal["replies", "tokens"]
    used: int
    limit: int
    since: datetime  # The time of the month's first model call.
    now: datetime

    @property
    def left(self) -> int:
        return max(self.limit - self.used, 0)

    @property
    def percent(self) -> int:
        return 100 * self.used // self.limit if self.left else 100

    @property
    def is_low(self) -> bool:
        return self.percent >= WARN_AT_PERCENT

    @property
    def mark(self) -> str:
        """The key of the warning that is due, which owners get once. Raising the limit changes the key."""
        return f"{self.name} {WARN_AT_PERCENT if self.left else 100}% of {self.limit}" if self.is_low else ""

    @property
    def renews_on(self) -> date:
        return month_after(self.now.date())

    @property
    def forecast(self) -> int:
        """The month's total, if the pace holds."""
        return self.used + round(self.used * ((start_of(self.renews_on) - self.now) / self._sample))

    @property
    def runs_out_on(self) -> date | None:
        if not self.left or self.forecast <= self.limit:
            return None
        return (self.now + self._sample * (self.left / self.used)).date()

    @property
    def _sample(self) -> timedelta:
        return max(self.now - self.since, SHORTEST_SAMPLE)


def this_month() -> date:
    return timezone.now().date().replace(day=1)


def month_after(day: date) -> date:
    return (day.replace(day=1) + timedelta(days=32)).replace(day=1)


def start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)


def meter_of(allowed: Entitlements) -> Meter:
    """The stored row, or an unsaved one before the month's first call."""
    stored = Meter.objects.filter(holder=allowed.holder, month=this_month()).first()
    return stored or Meter(replies=0, tokens=0, warnings=[], started_at=timezone.now())


def gauges_of(allowed: Entitlements, meter: Meter | None = None) -> tuple[Gauge, Gauge]:
    meter, now = meter or meter_of(allowed), timezone.now()
    return (
        Gauge("replies", meter.replies, allowed.limits.replies, meter.started_at, now),
        Gauge("tokens", meter.tokens, allowed.limits.tokens, meter.started_at, now),
    )


def used_up(allowed: Entitlements, *, for_a_reply: bool) -> str:
    """The cause of the limit that has been reached, or "" if some allowance is left."""
    replies, tokens = gauges_of(allowed)
    return "limit_replies" if for_a_reply and not replies.left else "" if tokens.left else "limit_tokens"


def gauges_to_warn_about(allowed: Entitlements, meter: Meter) -> list[Gauge]:
    return [gauge for gauge in gauges_of(allowed, meter) if gauge.mark and gauge.mark not in meter.warnings]
