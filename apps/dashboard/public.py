"""Pages that anyone may read: the plans, and what the operator has written."""

import re
from typing import Any

import pyromark
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import get_language
from django.views.decorators.http import require_safe

from apps.billing.entitlements import limits_of
from apps.billing.models import Plan, SitePage
from apps.billing.payments.offer import known_offer, plus_is_for_sale
from apps.dashboard.access import page

_BARE_LINK = re.compile(r"(?<!\S)(?:https?://[!-;=?-~]*[A-Za-z0-9/]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+)", re.ASCII)
_NOT_AN_AUTOLINK = re.compile(r"<(?!https?://[!-;=?-~]+>|[\w.+-]+@[\w.-]+>)")
_OTHER_LINK = re.compile(r'href="(?!https?://|mailto:|tel:|tg:|/|#)[^"]*"', re.IGNORECASE)


def plan_limits() -> dict[str, Any]:
    return {plan.value: limits_of(plan) for plan in Plan} | {"for_sale": plus_is_for_sale()}


def plans() -> dict[str, Any]:
    return plan_limits() | {"offer": known_offer()}


@require_safe
def pricing(request: HttpRequest) -> HttpResponseBase:
    return show(request, "pricing", plans())


@require_safe
def site_page(request: HttpRequest, name: SitePage.Name) -> HttpResponseBase:
    """Show a page in the visitor's language, or else in the language that it was written in."""
    written = {one.language: one for one in SitePage.objects.filter(name=name)}
    shown = written.get(get_language() or "") or next(iter(written.values()), None)
    return show(request, "site_page", {"name": name, "written": shown, "html": shown and _html(shown.text)})


def show(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponseBase:
    def view(request: HttpRequest) -> HttpResponse:
        return render(request, f"dashboard/{template}.html", context)

    return page(view)(request) if request.user.is_authenticated else view(request)


def _html(markdown: str) -> SafeString:
    markdown = _NOT_AN_AUTOLINK.sub("&lt;", _BARE_LINK.sub(r"<\g<0>>", markdown))
    html = pyromark.html(markdown, options=pyromark.Options.ENABLE_TABLES)
    return mark_safe(_OTHER_LINK.sub("", html))
