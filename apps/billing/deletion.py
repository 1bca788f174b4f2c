from django.db.models import DateField, Sum
from django.db.models.functions import TruncMonth

from apps.accounts.models import User, Workspace
from apps.billing.models import ClosedTotal, DailyUsage, Meter, MeterPart, Payment
from apps.core.database import requires_transaction


@requires_transaction
def delete_workspace(workspace: Workspace) -> None:
    """Deletes a workspace that has neither members nor bots, keeping only its monthly cost and revenue."""
    spent = DailyUsage._base_manager.filter(workspace=workspace, own_key=False).values(month=TruncMonth("day"))
    paid = Payment._base_manager.filter(workspace=workspace).values(
        "currency", month=TruncMonth("paid_at", DateField())
    )
    ClosedTotal.objects.bulk_create(
        [ClosedTotal(month=row["month"], cost=row["all"]) for row in spent.annotate(all=Sum("cost", default=0))]
        + [ClosedTotal(**row) for row in paid.annotate(revenue=Sum("amount"))]
    )
    drawn_on = MeterPart._base_manager.filter(workspace=workspace).values_list("holder", flat=True)
    holders = {workspace.id, workspace.made_by, *drawn_on}
    workspace.delete()  # Lock order is usage, then meter, as in `metering.settle`.
    Meter.objects.filter(holder__in=holders).exclude(holder__in=User.objects.values("id")).delete()
