"""Each workspace's cost against its revenue, its raised limits, and suspending it."""

from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

from django.contrib import admin, messages
from django.contrib.postgres.aggregates import StringAgg
from django.db.models import DecimalField, Exists, F, OuterRef, QuerySet, Subquery, Sum, TextField
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse

from apps.accounts.models import Member, Workspace
from apps.billing.allowance import gauges_of, this_month
from apps.billing.entitlements import entitlements_of, set_suspended
from apps.billing.models import Override
from apps.billing.money import money
from apps.billing.payments.cancelling import is_still_charged
from apps.billing.reports import (
    TOKENS,
    UNPRICED,
    models_without_cache_prices,
    month_from,
    payments_in,
    service_totals,
    usage_in,
)
from apps.core.jobs.enqueue import run_waiting_jobs_now
from apps.ops.admin.site import Listing, site

if TYPE_CHECKING:
    _Inline = admin.StackedInline[Override, Workspace]
else:
    _Inline = admin.StackedInline

SHOWN_MONTHS = 12


class Month(admin.SimpleListFilter):
    """Selects the month that the columns sum up. It filters out no rows."""

    title, parameter_name = "month", "month"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        months = [this_month()]
        while len(months) <= SHOWN_MONTHS:
            months.append((months[-1] - timedelta(days=1)).replace(day=1))
        return [(f"{month:%Y-%m}", f"{month:%Y-%m}") for month in months[1:]]

    def choices(self, changelist: Any) -> Any:
        current, *earlier = super().choices(changelist)
        return [current | {"display": f"{this_month():%Y-%m}"}, *earlier]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset


class Overrides(_Inline):
    model = Override
    max_num = 1
    verbose_name = verbose_name_plural = "suspension and raised limits"


@admin.register(Workspace, site=site)
class Workspaces(Listing):
    list_display = ("name", "plan", "tokens", "cost", "revenue", "margin", "owners", "created_at")
    details = ("allowance", "id", "founding")
    editable = ("name",)
    search_fields = ("name", "owner_emails")
    list_filter = (Month,)
    show_facets = admin.ShowFacets.NEVER
    inlines = (Overrides,)
    actions = ("suspend", "resume")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Workspace]:
        month, own = _month(request), {"workspace": OuterRef("id")}
        spent, paid = usage_in(month).filter(**own, own_key=False), payments_in(month).filter(**own)
        owners = Member.objects.filter(**own, role=Member.Role.OWNER).values("workspace")
        return Workspace.objects.annotate(
            used=_sum(spent, TOKENS),
            spent=_sum(spent, F("cost")),
            unpriced=Exists(spent.filter(UNPRICED)),
            paid=_sum(paid, F("amount")),
            currency=Subquery(paid.order_by("-paid_at").values("currency")[:1]),
            balance=F("paid") - F("spent"),
            owner_emails=Subquery(owners.annotate(all=StringAgg("user__email", ", ")).values("all"), TextField()),
        ).order_by("-spent", "-used", "name")

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        month = _month(request)
        spent = usage_in(month).filter(own_key=False)
        unpriced = spent.filter(UNPRICED).values_list("model", flat=True).distinct()
        if request.method == "GET" and unpriced:
            messages.warning(request, f"Costs leave out {', '.join(sorted(unpriced))}. Add them under Model prices.")
        if request.method == "GET" and (names := ", ".join(models_without_cache_prices(spent))):
            fix = "Add their cache prices under Model prices."
            messages.warning(request, f"Cached tokens of {names} are priced as plain input. {fix}")
        cost, revenue = service_totals(month)
        paid = " + ".join(money(amount, currency) for currency, amount in revenue.items()) or money(0)
        return super().changelist_view(
            request, {"title": f"Workspaces in {month:%Y-%m}: cost {money(cost)}, revenue {paid}"}
        )

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        run_waiting_jobs_now(form.instance.id)
        _warn_if_still_charged(request, form.instance)

    def plan(self, workspace: Workspace) -> str:
        allowed = entitlements_of(workspace)
        by_hand, suspended = " (by hand)" * (allowed.basis == "hand"), ", suspended" * allowed.suspended
        charged = " but still charged" * (allowed.suspended and is_still_charged(workspace))
        return f"{allowed.plan.label}{by_hand}{suspended}{charged}"

    @admin.display(description="This month's allowance")
    def allowance(self, workspace: Workspace) -> str:
        allowed = entitlements_of(workspace)
        used = [f"{gauge.used:,} of {gauge.limit:,} {gauge.name}" for gauge in gauges_of(allowed)]
        return f"{', '.join(used)}; up to {allowed.limits.bots} bots"

    @admin.display(ordering="used")
    def tokens(self, workspace: Any) -> str:
        return f"{workspace.used:,}"

    @admin.display(ordering="spent")
    def cost(self, workspace: Any) -> str:
        return ("≥ " if workspace.unpriced else "") + money(workspace.spent)

    @admin.display(ordering="paid")
    def revenue(self, workspace: Any) -> str:
        return money(workspace.paid, workspace.currency or "usd")

    @admin.display(ordering="balance")
    def margin(self, workspace: Any) -> str | None:
        """Revenue less cost, only for revenue in dollars: costs are in dollars, and no exchange rate is known."""
        return money(workspace.balance) if workspace.currency in (None, "usd") else None

    def owners(self, workspace: Any) -> str:
        return workspace.owner_emails or ""

    @admin.action(description="Suspend")
    def suspend(self, request: HttpRequest, workspaces: QuerySet[Workspace]) -> None:
        for workspace in workspaces:
            set_suspended(workspace=workspace, suspended=True)
            _warn_if_still_charged(request, workspace)
        messages.success(request, "Suspended.")

    @admin.action(description="End the suspension")
    def resume(self, request: HttpRequest, workspaces: QuerySet[Workspace]) -> None:
        for workspace in workspaces:
            set_suspended(workspace=workspace, suspended=False)
        messages.success(request, "The suspension is ended.")


def _warn_if_still_charged(request: HttpRequest, workspace: Workspace) -> None:
    if entitlements_of(workspace).suspended and is_still_charged(workspace):
        messages.warning(request, f"Stripe goes on charging {workspace}. To stop that, cancel its subscription there.")


def _month(request: HttpRequest) -> date:
    return month_from(request.GET.get("month", "")) or this_month()


def _sum(rows: QuerySet[Any], what: Any) -> Coalesce:
    return Coalesce(
        Subquery(rows.values("workspace").annotate(all=Sum(what)).values("all")), 0, output_field=DecimalField()
    )
