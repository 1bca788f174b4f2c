"""Which workspaces share a Free allowance, and how much of it each side has used."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django_scopes import scopes_disabled

from apps.accounts.models import Member, Workspace
from apps.accounts.roles import owners, require
from apps.billing.allowance import meter_of, this_month
from apps.billing.apps import HAND_OVER
from apps.billing.entitlements import Entitlements, entitlements_of
from apps.billing.models import MeterPart
from apps.core.jobs.enqueue import enqueue, run_waiting_jobs_now


@dataclass(frozen=True)
class Amount:
    replies: int
    tokens: int

    def __bool__(self) -> bool:
        return bool(self.replies or self.tokens)


@dataclass(frozen=True)
class Split:
    """`here` and `others` add up to `total`, the meter. `here` and `apart` add up to the workspace's month."""

    holder: Member | None  # None on Plus, where the allowance is the workspace's own.
    is_shared: bool
    total: Amount
    here: Amount
    others: Amount
    apart: Amount  # Counted on another plan, or on an earlier owner's allowance.


def others_on_the_allowance(workspace: Workspace, allowed: Entitlements) -> Iterator[tuple[Workspace, Entitlements]]:
    with scopes_disabled():
        owned = list(owners().filter(user=allowed.holder).exclude(workspace=workspace).select_related("workspace"))
    for member in owned:
        if (its := entitlements_of(member.workspace)).holder == allowed.holder:
            yield member.workspace, its


def split_of(workspace: Workspace, allowed: Entitlements) -> Split:
    # The meter is read last, so that a call which ends meanwhile cannot make a part larger than the whole.
    parts = {part.holder: part for part in MeterPart.objects.filter(month=this_month())}
    ours, meter = parts.pop(allowed.holder, MeterPart(replies=0, tokens=0)), meter_of(allowed)
    here = Amount(min(ours.replies, meter.replies), min(ours.tokens, meter.tokens))
    others = Amount(meter.replies - here.replies, meter.tokens - here.tokens)
    holder = owners().filter(user=allowed.holder).first()
    return Split(
        holder=holder,
        is_shared=bool(holder and (others or any(others_on_the_allowance(workspace, allowed)))),
        total=Amount(meter.replies, meter.tokens),
        here=here,
        others=others,
        apart=Amount(sum(part.replies for part in parts.values()), sum(part.tokens for part in parts.values())),
    )


def lenders() -> QuerySet[Member]:
    """On Free, the workspace uses the allowance of the first of these."""
    return owners().filter(lends_allowance=True)


@transaction.atomic
def lend_allowance(*, by: Member, lends: bool) -> None:
    """Only an owner themselves decides whether the workspace may use their Free allowance."""
    require(by, Member.Role.OWNER)
    owners().filter(id=by.id).update(lends_allowance=lends)
    if lends:
        run_waiting_jobs_now(by.workspace_id)
    else:
        hand_over(by)


def hand_over(member: Member, was: Member.Role | None = None) -> None:
    """If the workspace was on this member's allowance, the next lender is told, and work that waited may go on."""
    was_lending = (was or member.role) == Member.Role.OWNER and member.lends_allowance
    if was_lending and not lenders().filter(created_at__lt=member.created_at).exists():
        enqueue(HAND_OVER, member.workspace_id, member.workspace_id)
        run_waiting_jobs_now(member.workspace_id)
