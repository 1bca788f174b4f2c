"""Whether Plus is for sale, and at what price."""

import time
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from django.conf import settings
from django.core.cache import cache
from django.utils.translation import ngettext, pgettext
from redis import RedisError

from apps.billing.money import from_minor_units, money
from apps.billing.payments import client

FRESH_SECONDS = 3600
SECONDS_AFTER_FAILURE = 60


@dataclass(frozen=True)
class Offer:
    amount: Decimal
    currency: str
    interval: str
    intervals: int

    @property
    def price(self) -> str:
        return money(self.amount, self.currency)

    @property
    def period(self) -> str:
        count = self.intervals
        if count == 1 and self.interval in ("month", "year"):
            return pgettext("a price", "a month") if self.interval == "month" else pgettext("a price", "a year")
        return {
            "day": ngettext("every %(count)d day", "every %(count)d days", count),
            "week": ngettext("every %(count)d week", "every %(count)d weeks", count),
            "month": ngettext("every %(count)d month", "every %(count)d months", count),
            "year": ngettext("every %(count)d year", "every %(count)d years", count),
        }.get(self.interval, "") % {"count": count}


def plus_is_for_sale() -> bool:
    return bool(settings.STRIPE_SECRET_KEY and settings.STRIPE_PLUS_PRICE_ID)


def fetch_offer() -> Offer:
    """Raises StripeIsDown."""
    price = client.plus_price()
    offer = Offer(from_minor_units(price.unit_amount, price.currency), price.currency, price.interval, price.intervals)
    _cache_offer(offer, FRESH_SECONDS)
    return offer


def known_offer(*, ask: bool = True) -> Offer | None:
    """The cached price, for public pages. It is refreshed hourly, and the last one is kept while Stripe is down."""
    if not plus_is_for_sale():
        return None
    with suppress(RedisError):
        fresh_until, values = cache.get(_key(), (0, None))
        offer = Offer(**values) if values else None
        if ask and time.time() >= fresh_until:
            # Cached before the call, so that concurrent visitors do not call Stripe too.
            _cache_offer(offer, SECONDS_AFTER_FAILURE)
            with suppress(client.StripeIsDown):
                return fetch_offer()
        return offer
    return None


def _cache_offer(offer: Offer | None, seconds: int) -> None:
    with suppress(RedisError):
        cache.set(_key(), (time.time() + seconds, offer and vars(offer)), timeout=None)


def _key() -> str:
    return f"offer:{settings.STRIPE_PLUS_PRICE_ID}"
