"""A month's model calls, added up, and what they cost."""

import operator
from collections import defaultdict
from dataclasses import astuple, dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from django.db.models import F, Q, QuerySet, Sum

from apps.billing.allowance import month_after, start_of
from apps.billing.models import IN_FLIGHT, ClosedTotal, DailyUsage, ListedModel, Payment, Usage

TOKENS = F("input_tokens") + F("output_tokens")
UNPRICED = Q(cost=None)


@dataclass(frozen=True)
class Total:
    key: Any = None  # The value that the calls are grouped by.
    calls: int = 0
    tokens: int = 0
    cost: Decimal = Decimal(0)  # US dollars, for the tokens that have a price.
    unpriced_tokens: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0

    def __add__(self, other: "Total") -> "Total":
        return Total(None, *map(operator.add, astuple(self)[1:], astuple(other)[1:]))

    @property
    def cached_percent(self) -> int:
        """How much of the prompts the providers read from their caches."""
        return round(100 * self.cached_tokens / (self.input_tokens or 1))

    @property
    def has_cost(self) -> bool:
        return self.unpriced_tokens < self.tokens or not self.tokens


def month_from(text: str) -> date | None:
    """For text such as "2027-01"."""
    try:
        month = date.fromisoformat(f"{text}-01")
    except ValueError:
        return None
    return month if 2000 <= month.year < 3000 and month.day == 1 else None


def usage_in(month: date) -> QuerySet[DailyUsage]:
    return DailyUsage.objects.filter(day__gte=month, day__lt=month_after(month))


def calls_in(month: date) -> QuerySet[Usage]:
    return Usage.objects.filter(at__gte=start_of(month), at__lt=start_of(month_after(month))).exclude(failure=IN_FLIGHT)


def payments_in(month: date) -> QuerySet[Payment]:
    return Payment.objects.filter(paid_at__gte=start_of(month), paid_at__lt=start_of(month_after(month)))


def totals_by(column: str, usage: QuerySet[DailyUsage]) -> list[Total]:
    """Usage totals grouped by `column`, those with the most tokens first."""
    rows = usage.values_list(column).annotate(
        made=Sum("calls"),
        used=Sum(TOKENS),
        paid=Sum("cost", default=0),
        rest=Sum(TOKENS, filter=UNPRICED, default=0),
        read=Sum("input_tokens"),
        cached=Sum("cached_tokens"),
    )
    return [
        Total(key, int(made), int(used), paid, *map(int, parts))
        for key, made, used, paid, *parts in rows.order_by("-used")
    ]


def models_without_cache_prices(usage: QuerySet[DailyUsage]) -> list[str]:
    """The listed models whose provider has reported a use of its cache that has no price."""
    read = Q(cached_price=None, name__in=usage.filter(cached_tokens__gt=0).values("model"))
    written = Q(cache_write_price=None, name__in=usage.filter(cache_write_tokens__gt=0).values("model"))
    return list(ListedModel.objects.filter(read | written).order_by("name").values_list("name", flat=True))


def tokens_by_purpose_and_day(usage: QuerySet[DailyUsage]) -> dict[tuple[str, date], int]:
    rows = usage.values_list("purpose", "day").annotate(used=Sum(TOKENS))
    return {(purpose, day): int(used) for purpose, day, used in rows}


def service_totals(month: date) -> tuple[Decimal, dict[str, Decimal]]:
    """The month's cost, and revenue by currency, of all workspaces, deleted ones too. Call with scopes disabled."""
    closed, revenue = ClosedTotal.objects.filter(month=month), defaultdict[str, Decimal](Decimal)
    for rows, column in ((payments_in(month), "amount"), (closed.exclude(currency=""), "revenue")):
        for currency, amount in rows.values_list("currency").annotate(all=Sum(column)):
            revenue[currency] += amount
    costs = (
        rows.aggregate(all=Sum("cost", default=0))["all"] for rows in (usage_in(month).filter(own_key=False), closed)
    )
    return sum(costs, Decimal(0)), revenue


def price_earlier_calls(listed: ListedModel) -> None:
    """Applies the model's price to earlier calls that have no cost. Calls that were already priced keep theirs."""
    cost = listed.cost_of(F("input_tokens"), F("output_tokens"), F("cached_tokens"), F("cache_write_tokens"))
    Usage.objects.filter(UNPRICED, model=listed.name).exclude(failure=IN_FLIGHT).update(cost=cost)
    DailyUsage.objects.filter(UNPRICED, model=listed.name).update(cost=cost)
