from django.urls import include, path

from apps.ops.admin_site import site
from apps.ops.health import healthz
from apps.telegram.webhook import webhook_view

urlpatterns = [
    path("webhooks/telegram/<uuid:connection_id>/", webhook_view, name="telegram-webhook"),
    path("healthz", healthz),
    path("api/v1/", include("apps.api.urls")),
    path("accounts/", include("allauth.account.urls")),
    path("admin/", site.urls),
    path("", include("apps.dashboard.urls")),
]
