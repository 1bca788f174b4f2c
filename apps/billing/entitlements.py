"""The one place that answers "may this workspace do that?"."""

from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Workspace
from apps.billing.models import Grant, Plan
from apps.core.errors import Refusal


class NeedsPlus(Refusal):
    code = "plus_required"


@dataclass(frozen=True)
class Entitlements:
    plan: Plan

    @property
    def memory(self) -> bool:
        return self.plan == Plan.PLUS

    @property
    def bots(self) -> int:
        return int(settings.PLUS_BOTS if self.plan == Plan.PLUS else settings.FREE_BOTS)


def entitlements_of(workspace: Workspace) -> Entitlements:
    for plan, until in Grant.objects.filter(workspace=workspace).values_list("plan", "until"):
        if until is None or timezone.now() < until:
            return Entitlements(Plan(plan))
    self_hosted = workspace.founding and not settings.STRIPE_SECRET_KEY
    return Entitlements(Plan.PLUS if self_hosted else Plan.FREE)


def require_memory(workspace: Workspace) -> None:
    if not entitlements_of(workspace).memory:
        raise NeedsPlus(_("Writing to memory needs the Plus plan. Removing lines works on every plan."))


def set_plan(*, workspace: Workspace, plan: Plan, until: datetime | None = None) -> None:
    Grant.objects.update_or_create(workspace=workspace, defaults={"plan": plan, "until": until})
