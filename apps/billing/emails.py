"""The jobs that tell a workspace's owners of a failed payment, a low allowance, or that theirs is used now."""

from uuid import UUID

from django.db import transaction
from django.urls import reverse
from django_scopes import scope

from apps.accounts.emails import write_to_owners
from apps.accounts.models import Workspace
from apps.accounts.roles import owners
from apps.billing.allowance import gauges_to_warn_about, this_month
from apps.billing.entitlements import entitlements_of
from apps.billing.models import Meter, Subscription
from apps.billing.sharing import lenders, others_on_the_allowance
from apps.core.jobs.leases import Lease
from apps.core.mail import public_address


@transaction.atomic
def remind_job(lease: Lease) -> bool:
    due = Subscription.objects.filter(status="past_due", reminded=False)
    if subscription := due.select_related("workspace").select_for_update(of=["self"]).first():
        workspace = subscription.workspace
        link = public_address(reverse("billing", args=[workspace.id]))
        write_to_owners(lease, "past_due", workspace=workspace, allowed=entitlements_of(workspace), link=link)
        due.update(reminded=True)
    return False


@transaction.atomic
def hand_over_job(lease: Lease) -> bool:
    if lender := lenders().select_related("workspace").first():
        others = list(owners().exclude(id=lender.id).values_list("user", flat=True))
        link = public_address(reverse("members", args=[lender.workspace_id]))
        write_to_owners(lease, "lending", but=others, workspace=lender.workspace, link=link)
    return False


@transaction.atomic
def warn_job(lease: Lease) -> bool:
    """A warning is due once for a meter, so it goes to the owners of every workspace that the same limits stop."""
    if (workspace := Workspace.objects.filter(id=lease.subject).first()) is None:
        return False
    allowed = entitlements_of(workspace)
    others = dict(others_on_the_allowance(workspace, allowed))
    # The lock keeps the job of another of those workspaces from giving the same warning.
    meter = Meter.objects.filter(holder=allowed.holder, month=this_month()).select_for_update().first()
    if meter is None or not (gauges := gauges_to_warn_about(allowed, meter)):
        return False
    facts = {"allowed": allowed, "gauges": gauges, "stopped": not all(g.left for g in gauges), "shared": bool(others)}
    told: list[UUID] = []
    for one in (workspace, *(other for other, its in others.items() if its.limits == allowed.limits)):
        with scope(workspace=one.id):
            link = public_address(reverse("usage", args=[one.id]))
            told += write_to_owners(lease, "allowance", but=told, workspace=one, link=link, **facts)
    Meter.objects.filter(id=meter.id).update(warnings=[*meter.warnings, *(gauge.mark for gauge in gauges)])
    return False
