"""The part of the month's allowance that one person may use in a day, and whose share a model call counts against."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import date

from apps.billing.entitlements import Entitlements
from apps.billing.models import DailyMeter


@dataclass(frozen=True)
class DailyShare:
    digest: str  # Keyed, of the bot and the person.
    day: date = field(compare=False)
    percent: int
    # Asked only once the share is spent, so that an ordinary message needs no query for it.
    is_exempt: Callable[[], bool] = field(compare=False, repr=False)

    def of(self, monthly: int) -> int:
        return (monthly * self.percent + 99) // 100

    def is_used_up(self, allowed: Entitlements, *, for_a_reply: bool) -> bool:
        meter = DailyMeter.objects.filter(day=self.day, digest=self.digest).first()
        if meter is None:
            return False
        out_of_replies = for_a_reply and meter.replies >= self.of(allowed.limits.replies)
        return out_of_replies or meter.tokens >= self.of(allowed.limits.tokens)


charged_share: ContextVar[DailyShare | None] = ContextVar("charged_share", default=None)


@contextmanager
def charging(share: DailyShare | None) -> Iterator[None]:
    """Every model call in the block counts against the share, however deep in tools or searches it is made."""
    token = charged_share.set(share)
    try:
        yield
    finally:
        charged_share.reset(token)
