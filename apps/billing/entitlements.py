"""The one place that answers "may this workspace do that?"."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Workspace
from apps.billing.models import IN_GOOD_STANDING, Grant, ListedModel, Override, Plan
from apps.core.database import fetch
from apps.core.errors import Refusal
from apps.core.jobs.enqueue import run_waiting_jobs_now

LARGEST_LIMIT = 2**62
NOTICE_OF_END = timedelta(days=7)
NOBODY = UUID(int=0)  # The holder where there is no allowance. It never gets a meter.

# Plain SQL, because every turn, model call and page reads these tables, and the ORM would take a query for each.
_ENTITLEMENTS = """
SELECT (SELECT user_id FROM accounts_member WHERE workspace_id = %(id)s AND role = 'owner' AND lends_allowance
        ORDER BY created_at LIMIT 1),
       hand.plan, hand.until, paid.plus AND coalesce(paid.ends_at > %(now)s, true), paid.status, paid.ends_at,
       extra.suspended, extra.more_models, extra.bots, extra.replies, extra.tokens,
       (SELECT count(*) FROM bots_bot WHERE workspace_id = %(id)s),
       EXISTS (SELECT FROM llm_assignment WHERE workspace_id = %(id)s),
       EXISTS (SELECT FROM integrations_action WHERE workspace_id = %(id)s)
           OR EXISTS (SELECT FROM integrations_mcptool WHERE workspace_id = %(id)s AND enabled)
FROM (SELECT) AS one
LEFT JOIN billing_grant AS hand ON hand.workspace_id = %(id)s AND coalesce(hand.until > %(now)s, true)
LEFT JOIN billing_subscription AS paid ON paid.workspace_id = %(id)s
LEFT JOIN billing_override AS extra ON extra.workspace_id = %(id)s
"""


class NeedsPlus(Refusal):
    code = "plus_required"


@dataclass(frozen=True)
class Limits:
    bots: int
    replies: int  # Per month.
    tokens: int


@dataclass(frozen=True)
class Entitlements:
    plan: Plan
    basis: Literal["hand", "subscription", "first_account", "default"]
    limits: Limits
    holder: UUID  # The id of the workspace or account whose meter counts the usage.
    lender: UUID | None  # The account whose allowance is used whenever the plan is Free.
    until: datetime | None  # When the grant or subscription ends, if that is known.
    status: str  # The subscription's status in Stripe.
    suspended: bool
    more_models: list[str]
    any_model: bool
    may_have_paused_bots: bool
    may_have_own_keys: bool
    may_have_outside_tools: bool

    @property
    def has_allowance(self) -> bool:
        return self.holder != NOBODY

    @property
    def memory(self) -> bool:
        return self.plan == Plan.PLUS

    @property
    def tools(self) -> bool:
        return self.plan == Plan.PLUS

    @property
    def plan_ends_soon(self) -> bool:
        followed = self.basis == "hand" and self.status in IN_GOOD_STANDING
        return self.memory and not followed and self.until is not None and self.until < timezone.now() + NOTICE_OF_END


def limits_of(plan: Plan, *raised: int | None) -> Limits:
    """The plan's limits. `raised` holds a workspace's overrides of bots, replies and tokens, which count if higher."""
    names = ("BOTS", "REPLIES_PER_MONTH", "TOKENS_PER_MONTH")
    usual = [min(getattr(settings, f"{plan.name}_{name}"), LARGEST_LIMIT) for name in names]
    return Limits(*(max(limit, own or 0) for limit, own in zip(usual, raised or usual, strict=True)))


def entitlements_of(workspace: Workspace) -> Entitlements:
    """On Free, a workspace draws on the allowance of its oldest owner who lends it, or else has none.

    So there are never more Free allowances than accounts, nobody's bots depend on somebody who has left, and whoever
    is handed a workspace can keep their allowance for their own bots.
    """
    [(lender, *facts)] = fetch(_ENTITLEMENTS, {"id": workspace.id, "now": timezone.now()})
    granted, granted_until, paid, status, paid_until, suspended, more_models, *raised, bots, own_keys, outside = facts
    self_hosted = workspace.founding and not settings.STRIPE_SECRET_KEY
    plan = Plan(granted or (Plan.PLUS if paid or self_hosted else Plan.FREE))
    limits, holder = limits_of(plan, *raised), workspace.id if plan == Plan.PLUS else lender
    return Entitlements(
        plan=plan,
        basis="hand" if granted else "subscription" if paid else "first_account" if self_hosted else "default",
        limits=limits if holder else replace(limits, replies=0, tokens=0),
        holder=holder or NOBODY,
        lender=lender,
        until=granted_until if granted else paid_until if paid else None,
        status=status or "",
        suspended=bool(suspended),
        more_models=more_models or [],
        any_model=self_hosted,  # On a self-hosted installation, the founding workspace's owner pays the model bill.
        may_have_paused_bots=bots > limits.bots,
        may_have_own_keys=own_keys,
        may_have_outside_tools=outside,
    )


def models_for(allowed: Entitlements) -> list[str]:
    """The models that a bot may use on the operator's key, the default first."""
    listed = ListedModel.objects.filter(**{allowed.plan.value: True}).order_by("name").values_list("name", flat=True)
    return list(dict.fromkeys([settings.REPLY_MODEL, *listed, *allowed.more_models]))


def may_use(allowed: Entitlements, model: str) -> bool:
    return model == settings.REPLY_MODEL or allowed.any_model or model in models_for(allowed)


def require_memory(workspace: Workspace) -> None:
    if not entitlements_of(workspace).memory:
        raise NeedsPlus(_("Writing to memory needs the Plus plan. Removing lines works on every plan."))


def require_plus(workspace: Workspace) -> None:
    if not entitlements_of(workspace).memory:
        raise NeedsPlus(_("This needs the Plus plan. Reading, exporting and deleting work on every plan."))


def set_plan(*, workspace: Workspace, plan: Plan | None, until: datetime | None = None) -> None:
    """Sets the plan by hand. With None, the workspace's subscription decides the plan again."""
    if plan:
        Grant.objects.update_or_create(workspace=workspace, defaults={"plan": plan, "until": until})
    else:
        Grant.objects.filter(workspace=workspace).delete()
    run_waiting_jobs_now(workspace.id)


def set_suspended(*, workspace: Workspace, suspended: bool) -> None:
    Override.objects.update_or_create(workspace=workspace, defaults={"suspended": suspended})
    run_waiting_jobs_now(workspace.id)
