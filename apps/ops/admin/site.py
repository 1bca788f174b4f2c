from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from allauth.account.decorators import secure_admin_login
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django_scopes import scopes_disabled

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
else:
    ModelAdmin = admin.ModelAdmin


class OperatorSite(admin.AdminSite):
    site_header = site_title = "Remembot"
    enable_nav_sidebar = False  # The table of workspaces needs the width.

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        """Disables workspace scopes for admin views, and renders inside that block, as templates run queries too."""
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


class Listing(ModelAdmin):
    """An admin that cannot add or delete rows, since a cascade would skip Telegram clean-up and the owner checks."""

    editable: tuple[str, ...] = ()
    details: tuple[str, ...] = ()  # Shown only on a row's own page.
    show_full_result_count = False

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return (*self.list_display, *self.details)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [name for name in self.get_fields(request) if name not in self.editable]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return bool(self.editable)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
