"""The jobs that tell a workspace's owners of a failed payment or a low allowance."""

from django.urls import reverse

from apps.accounts.emails import write_to_owners
from apps.accounts.models import Workspace
from apps.billing.allowance import gauges_to_warn_about, meter_of
from apps.billing.entitlements import entitlements_of
from apps.billing.models import Meter, Subscription
from apps.core.jobs.leases import Lease
from apps.core.mail import public_address


def remind_job(lease: Lease) -> bool:
    due = Subscription.objects.filter(status="past_due", reminded=False)
    if subscription := due.select_related("workspace").first():
        workspace = subscription.workspace
        link = public_address(reverse("billing", args=[workspace.id]))
        write_to_owners(lease, "past_due", workspace=workspace, allowed=entitlements_of(workspace), link=link)
        due.update(reminded=True)
    return False


def warn_job(lease: Lease) -> bool:
    if (workspace := Workspace.objects.filter(id=lease.subject).first()) is None:
        return False
    allowed = entitlements_of(workspace)
    meter = meter_of(allowed)
    if meter.id and (gauges := gauges_to_warn_about(allowed, meter)):
        link, stopped = public_address(reverse("usage", args=[workspace.id])), not all(g.left for g in gauges)
        write_to_owners(
            lease, "allowance", workspace=workspace, allowed=allowed, gauges=gauges, stopped=stopped, link=link
        )
        Meter.objects.filter(id=meter.id).update(warnings=[*meter.warnings, *(gauge.mark for gauge in gauges)])
    return False
