"""Django's own admin, for whoever runs the service. It shows accounts, plans and work, and nobody's messages."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from allauth.account.decorators import secure_admin_login
from django.contrib import admin
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _
from django_scopes import scopes_disabled

from apps.accounts.models import Member, User, Workspace
from apps.billing.models import Grant, Usage
from apps.bots.models import Bot, Problem
from apps.core.models import Job

if TYPE_CHECKING:
    _ModelAdmin = admin.ModelAdmin[Any]
else:
    _ModelAdmin = admin.ModelAdmin


class OperatorSite(admin.AdminSite):
    site_header = site_title = "Remembot"

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        """An operator sees every workspace. Rendering runs queries too, so it happens inside."""
        guarded: Callable[..., HttpResponse] = super().admin_view(view, cacheable)

        def unscoped(request: HttpRequest, *arguments: Any, **named: Any) -> HttpResponse:
            with scopes_disabled():
                response = guarded(request, *arguments, **named)
                return response.render() if isinstance(response, TemplateResponse) else response

        return unscoped

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        """Signing in goes through the service's own page, with its limits on attempts."""
        response: HttpResponse = secure_admin_login(super().login)(request, extra_context)
        return response


site = OperatorSite()


class Listing(_ModelAdmin):
    """Rows that only the service makes and deletes: a cascade here would skip Telegram and the rules about owners."""

    editable: tuple[str, ...] = ()
    show_full_result_count = False

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.list_display

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [name for name in self.list_display if name not in self.editable]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return bool(self.editable)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(User, site=site)
class Users(Listing):
    list_display = ("email", "is_active", "is_superuser", "created_at", "last_login")
    editable = list_filter = ("is_active", "is_superuser")
    search_fields = ordering = ("email",)


@admin.register(Workspace, site=site)
class Workspaces(Listing):
    list_display = ("name", "id", "founding", "created_at")
    editable = search_fields = ordering = ("name",)


@admin.register(Member, site=site)
class Members(Listing):
    list_display = ("user", "workspace", "role", "created_at")
    search_fields = ("user__email", "workspace__name")


@admin.register(Grant, site=site)
class Grants(_ModelAdmin):
    list_display = ("workspace", "plan", "until")
    autocomplete_fields = ("workspace",)
    search_fields = ("workspace__name",)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        return super().formfield_for_dbfield(db_field, request, required=db_field.name != "until", **options)


@admin.register(Bot, site=site)
class Bots(Listing):
    list_display = ("name", "id", "workspace", "model", "access", "created_at")
    search_fields = ("name", "workspace__name")


@admin.register(Problem, site=site)
class Problems(Listing):
    list_display = ("bot", "workspace", "area", "cause", "at")
    list_filter = ("area", "cause")
    ordering = ("-at",)


@admin.register(Usage, site=site)
class Usages(Listing):
    list_display = ("at", "workspace", "purpose", "model", "input_tokens", "output_tokens", "milliseconds", "failure")
    list_filter = ("purpose",)
    search_fields = ("workspace__name",)


@admin.register(Job, site=site)
class Jobs(Listing):
    list_display = ("kind", "subject", "queue", "run_at", "retries", "crashes", "parked")
    list_filter = ("kind", "parked")
    actions = ("run_again",)

    @admin.action(description=_("Run again now"))
    def run_again(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        jobs.update(parked=False, crashes=0, run_at=Now())
