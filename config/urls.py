from django.urls import include, path

from apps.billing.payments.webhook import stripe_webhook_view
from apps.ops.admin import site
from apps.ops.health import healthz
from apps.ops.metrics import metrics
from apps.telegram.urls import urlpatterns as telegram

handler500 = "apps.core.web.outages.server_error"

urlpatterns = [
    *telegram,
    path("webhooks/stripe/", stripe_webhook_view, name="stripe-webhook"),
    path("healthz", healthz),
    path("metrics", metrics),
    path("api/v1/", include("apps.api.urls")),
    path("openai/", include("apps.api.openai.urls")),
    path("chat/<uuid:bot_id>/", include("apps.webchat.urls")),
    path("accounts/", include("allauth.account.urls")),
    path("admin/", site.urls),
    path("", include("apps.dashboard.urls")),
]
