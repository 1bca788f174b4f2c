"""Whether a customer's subscriptions give Plus, and until when. Pure functions of Stripe's state and the time."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from apps.billing.models import IN_GOOD_STANDING
from apps.billing.payments.objects import OVER, Invoice, StripeSubscription

GRACE = timedelta(days=7)
_NEVER = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Terms:
    status: str = ""
    plus: bool = False
    ends_at: datetime | None = None
    renews_at: datetime | None = None

    def gives_plus_at(self, moment: datetime) -> bool:
        return self.plus and moment < (self.ends_at or _NEVER)


def best_terms(
    subscriptions: Sequence[StripeSubscription],
    invoices: Sequence[Invoice],
    now: datetime,
    prepaid_until: datetime | None,
) -> Terms:
    """Merges subscriptions: the status comes from one that can still charge, if any, and Plus from the longest."""
    found = [_terms(one, invoices, now) for one in sorted(subscriptions, key=lambda one: one.created, reverse=True)]
    found += [Terms("canceled", True, prepaid_until)] if prepaid_until else []
    longest = max(found, key=lambda terms: (terms.gives_plus_at(now), terms.ends_at or _NEVER), default=Terms())
    running = [terms for terms in found if terms.status not in OVER]
    shown = longest if longest in running or not running else running[0]
    return Terms(shown.status, longest.plus, longest.ends_at, shown.renews_at)


def _terms(subscription: StripeSubscription, invoices: Sequence[Invoice], now: datetime) -> Terms:
    # The portal sets only `cancel_at` in flexible billing mode, and `cancel_at_period_end` in classic mode.
    ends_at = subscription.cancel_at or (subscription.period_end if subscription.cancel_at_period_end else None)
    issued = [one for one in invoices if one.subscription == subscription.id]
    issued.sort(key=lambda one: one.created, reverse=True)
    match subscription.status:
        case status if status in IN_GOOD_STANDING:
            renews = ends_at is None or ends_at > subscription.period_end
            return Terms(subscription.status, True, ends_at, subscription.period_end if renews else None)
        case "past_due":
            return Terms(
                subscription.status, True, min(_overdue_since(subscription, issued, now) + GRACE, ends_at or _NEVER)
            )
        case "canceled" if subscription.reason == "cancellation_requested" and issued and issued[0].status == "paid":
            return Terms(subscription.status, True, min(subscription.period_end, ends_at or _NEVER))
    return Terms(subscription.status, ends_at=subscription.ended_at)


def _overdue_since(subscription: StripeSubscription, newest_first: list[Invoice], now: datetime) -> datetime:
    """When the oldest unpaid invoice fell due. Counting from the period's start would renew the grace each month."""
    unpaid = itertools.takewhile(lambda invoice: invoice.status in ("open", "draft"), newest_first)
    renewed_at = subscription.period_end if subscription.period_end <= now else subscription.period_start
    return min((one.due_date or one.created for one in unpaid if one.status == "open"), default=renewed_at)
