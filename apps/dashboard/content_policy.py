"""The Content-Security-Policy: scripts and styles come from static files, and nothing else runs."""

from collections.abc import Callable
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse

POLICY = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self'",
    "img-src": "'self' data:",
    "connect-src": "'self'",
    "form-action": "'self'",
    "base-uri": "'none'",
    "frame-ancestors": "'none'",
}


def content_policy(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    stripe = urlsplit(settings.STRIPE_API_URL)
    usual, by_page = (
        _written({}),
        {
            # Browsers apply form-action to redirects too, and Stripe's pages may be on a custom domain.
            "billing": _written({"form-action": f"https: {stripe.scheme}://{stripe.netloc}"}),
            # The operator writes these pages, and may embed images.
            **dict.fromkeys(("terms", "privacy", "support"), _written({"img-src": "https:"})),
        },
    )

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        page = request.resolver_match and request.resolver_match.view_name
        response.setdefault("Content-Security-Policy", by_page.get(page or "", usual))  # The web chat sets its own.
        return response

    return middleware


def _written(more: dict[str, str]) -> str:
    return "; ".join(f"{name} {sources} {more.get(name, '')}".rstrip() for name, sources in POLICY.items())
