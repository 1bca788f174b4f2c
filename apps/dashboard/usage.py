"""What a workspace's bots spend, and on what."""

from datetime import date, timedelta

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from apps.billing.allowance import gauges_of, month_after, this_month
from apps.billing.entitlements import limits_of
from apps.billing.models import DailyUsage, Plan, Purpose
from apps.billing.reports import Total, month_from, tokens_by_purpose_and_day, totals_by, usage_in
from apps.billing.sharing import split_of
from apps.bots.models import Bot
from apps.dashboard.access import MemberRequest, page
from apps.dashboard.charts import Chart, bar_chart
from apps.llm.routes import metered_gauges, purposes_left_to_the_service


@page
def usage(request: MemberRequest) -> HttpResponse:
    month = min(month_from(request.GET.get("month", "")) or this_month(), this_month())
    rows, current = usage_in(month), month == this_month()
    by_purpose, by_key = totals_by("purpose", rows), {total.key: total for total in totals_by("own_key", rows)}
    names = dict(Bot.objects.values_list("id", "name")) | {None: _("No bot")}
    gauges = gauges_of(request.entitlements) if current and request.entitlements.has_allowance else ()
    context = {
        "tab": "usage",
        "month": month,
        "earlier": month - timedelta(days=1) if DailyUsage.objects.filter(day__lt=month).exists() else None,
        "later": None if current else month_after(month),
        "plus": limits_of(Plan.PLUS),
        "gauges": gauges,
        "metered": metered_gauges(gauges),
        "still_metered": purposes_left_to_the_service(request.member.workspace_id),
        "split": split_of(request.member.workspace, request.entitlements) if current else None,
        "total": sum(by_purpose, Total()),
        "own": by_key.get(True),
        "memory": next((total for total in by_purpose if total.key == Purpose.MEMORY), Total()),
        "charts": _charts(month, rows, [Purpose(total.key) for total in by_purpose if total.key != Purpose.CHECK]),
        "tables": [
            (_("Purpose"), [(Purpose(total.key).label, total) for total in by_purpose]),
            (_("Bot"), [(names.get(total.key, _("A deleted bot")), total) for total in totals_by("bot_id", rows)]),
            (_("Model"), [(total.key, total) for total in totals_by("model", rows)]),
        ],
    }
    return render(request, "dashboard/workspace/usage.html", context)


def _charts(month: date, rows: QuerySet[DailyUsage], purposes: list[Purpose]) -> list[Chart]:
    days = [month + timedelta(days=number) for number in range((month_after(month) - month).days)]
    tokens, costs = tokens_by_purpose_and_day(rows), {total.key: float(total.cost) for total in totals_by("day", rows)}
    charts = [
        bar_chart(_("%(purpose)s, tokens") % {"purpose": one.label}, days, [tokens.get((one, day)) for day in days])
        for one in purposes
    ]
    cost = bar_chart(_("Cost"), days, [costs.get(day) for day in days], dollars=True)
    return [*charts, cost] if cost.marks else charts
