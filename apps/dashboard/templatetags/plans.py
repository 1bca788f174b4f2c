"""What any page says about its workspace's plan."""

from typing import Any

from django import template
from django.template.context import RequestContext
from django.urls import reverse

from apps.billing.allowance import gauges_of
from apps.billing.money import money
from apps.billing.payments.cancelling import is_still_charged
from apps.bots.pausing import paused_bots
from apps.core import standby
from apps.llm.routes import metered_gauges

register = template.Library()
register.filter(money)


@register.inclusion_tag("dashboard/parts/banners.html", takes_context=True)
def banners(context: RequestContext) -> dict[str, Any]:
    request: Any = context.request
    allowed, paused = request.entitlements, paused_bots(request.member.workspace_id, request.entitlements)
    low = metered_gauges([gauge for gauge in gauges_of(allowed) if gauge.is_low])
    return {
        "on_standby": standby.is_on(),
        "allowed": allowed,
        "pays_in_vain": allowed.suspended and is_still_charged(request.member.workspace),
        "workspace_id": request.member.workspace_id,
        "tab": context.get("tab"),
        "low": min(low, key=lambda gauge: -gauge.percent, default=None),
        "paused": len(paused),
        "this_one": getattr(context.get("bot"), "id", None) in paused,
    }


@register.inclusion_tag("dashboard/parts/needs_plus.html", takes_context=True)
def needs_plus(context: RequestContext, what_it_does: str) -> dict[str, Any]:
    """On Free, says what a feature would do and links to the upgrade, which leads back here after paying."""
    request: Any = context.request
    address = reverse("billing", args=[request.member.workspace_id], query={"next": request.path})
    return {"locked": not request.entitlements.memory, "text": what_it_does, "address": address}
