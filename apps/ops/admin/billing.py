"""Django admin for plans, prices, providers and public pages, and lists of model usage and Stripe records."""

from typing import Any

from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest, HttpResponse

from apps.billing.models import Grant, ListedModel, SitePage, StripeEvent, Subscription, Usage
from apps.billing.reports import price_earlier_calls
from apps.core.jobs.enqueue import run_waiting_jobs_now
from apps.llm.models import Provider
from apps.ops.admin.site import Listing, ModelAdmin, site


@admin.register(Grant, site=site)
class Grants(ModelAdmin):
    list_display = ("workspace", "plan", "until")
    autocomplete_fields = ("workspace",)
    search_fields = ("workspace__name",)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        return super().formfield_for_dbfield(db_field, request, required=db_field.name != "until", **options)

    def save_model(self, request: HttpRequest, obj: Grant, form: Any, change: bool) -> None:
        obj.save()
        run_waiting_jobs_now(obj.workspace_id)


@admin.register(ListedModel, site=site)
class Prices(ModelAdmin):
    list_display = ("name", "input_price", "cached_price", "cache_write_price", "output_price", "free", "plus")
    list_editable = list_display[1:]
    ordering = ("name",)

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        title = f"US dollars for a million tokens. {settings.REPLY_MODEL}, the default, is allowed on every plan."
        return super().changelist_view(request, {"title": title})

    def save_model(self, request: HttpRequest, obj: ListedModel, form: Any, change: bool) -> None:
        obj.save()
        if "name" in form.changed_data:
            price_earlier_calls(obj)


@admin.register(Provider, site=site)
class Providers(ModelAdmin):
    list_display = ("name", "slug", "base_url", "model", "embedding_model", "transcription_model", "offered")


@admin.register(SitePage, site=site)
class SitePages(ModelAdmin):
    list_display = ("name", "language", "updated_at")
    ordering = ("name", "language")


@admin.register(Usage, site=site)
class Usages(Listing):
    list_display = (
        *("at", "workspace", "bot_id", "chat_id", "purpose", "model", "own_key", "input_tokens", "output_tokens"),
        *("cached_tokens", "cache_write_tokens", "cost", "milliseconds", "failure"),
    )
    list_filter = ("purpose", "own_key")
    search_fields = ("workspace__name",)


@admin.register(Subscription, site=site)
class Subscriptions(Listing):
    list_display = ("workspace", "customer_id", "payer", "status", "renews_at", "ends_at", "fetched_at")
    list_select_related = ("workspace", "payer")
    list_filter = ("status",)
    search_fields = ("workspace__name", "customer_id")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Deleting is allowed for a move to another Stripe account, where none of these customers exist."""
        return True


@admin.register(StripeEvent, site=site)
class StripeEvents(Listing):
    list_display = ("id", "kind", "customer_id", "received_at")
    search_fields = ("id", "customer_id")
    ordering = ("-received_at",)
