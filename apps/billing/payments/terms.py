"""What a customer's subscriptions give. It depends on nothing but Stripe's present state and the time."""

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
    contracts: Sequence[StripeSubscription], invoices: Sequence[Invoice], now: datetime, prepaid_until: datetime | None
) -> Terms:
    """The status is that of one that can still charge, if any can. Plus lasts as long as any gives it."""
    found = [_terms(one, invoices, now) for one in sorted(contracts, key=lambda one: one.created, reverse=True)]
    found += [Terms("canceled", True, prepaid_until)] if prepaid_until else []
    longest = max(found, key=lambda terms: (terms.gives_plus_at(now), terms.ends_at or _NEVER), default=Terms())
    running = [terms for terms in found if terms.status not in OVER]
    shown = longest if longest in running or not running else running[0]
    return Terms(shown.status, longest.plus, longest.ends_at, shown.renews_at)


def _terms(contract: StripeSubscription, invoices: Sequence[Invoice], now: datetime) -> Terms:
    # In flexible billing mode the portal sets `cancel_at` alone; in classic mode, the flag.
    ends_at = contract.cancel_at or (contract.period_end if contract.cancel_at_period_end else None)
    issued = [one for one in invoices if one.subscription == contract.id]
    issued.sort(key=lambda one: one.created, reverse=True)
    match contract.status:
        case status if status in IN_GOOD_STANDING:
            renews = ends_at is None or ends_at > contract.period_end
            return Terms(contract.status, True, ends_at, contract.period_end if renews else None)
        case "past_due":
            return Terms(contract.status, True, min(_overdue_since(contract, issued, now) + GRACE, ends_at or _NEVER))
        case "canceled" if contract.reason == "cancellation_requested" and issued and issued[0].status == "paid":
            return Terms(contract.status, True, min(contract.period_end, ends_at or _NEVER))
    return Terms(contract.status, ends_at=contract.ended_at)


def _overdue_since(contract: StripeSubscription, newest_first: list[Invoice], now: datetime) -> datetime:
    """Periods go on while a subscription is past due, so the current one's start would renew the grace each month."""
    unpaid = itertools.takewhile(lambda invoice: invoice.status in ("open", "draft"), newest_first)
    renewed_at = contract.period_end if contract.period_end <= now else contract.period_start
    return min((one.due_date or one.created for one in unpaid if one.status == "open"), default=renewed_at)
