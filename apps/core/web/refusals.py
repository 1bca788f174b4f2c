"""Answers for requests that the service cannot take just now, in the form that their sender reads."""

from django.http import HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from apps.core.web.openai_errors import OPENAI_PATHS, openai_error

TOO_MANY_AT_ONCE = gettext_noop("Too many requests, uploads or downloads are under way at once. Try again in a moment.")
BODY_CUT_OFF = gettext_noop("The request stopped arriving before its end. Send it again.")
FORM_TOO_LARGE = gettext_noop("The form is over the limit of 1 MB.")
CANNOT_STORE = "The server has no room for what was sent. Try again later."
DATABASE_IS_DOWN = gettext_noop("The database is not working just now. Try again in a minute.")
PART_IS_DOWN = gettext_noop("A part of the service is not answering. Try again in a minute.")

_RETRY_AFTER = {429: "1", 503: "10"}


def is_for_programs(path: str) -> bool:
    return path.startswith(("/api/", "/webhooks/", OPENAI_PATHS))


def refusal(path: str, status: int, code: str, detail: str) -> HttpResponse:
    """A page for people and JSON for programs. It is made without the database, which may be what failed."""
    if is_for_programs(path):
        return json_refusal(status, code, detail, path)
    page = render_to_string("503.html", {"detail": _(detail)})
    return HttpResponse(page, status=status, headers=_headers(status))


def json_refusal(status: int, code: str, detail: str, path: str = "") -> HttpResponse:
    ours = {"code": code, "detail": detail, "fields": {}}
    body = openai_error(status, code, detail) if path.startswith(OPENAI_PATHS) else ours
    return JsonResponse(body, status=status, headers=_headers(status))


def _headers(status: int) -> dict[str, str]:
    return {"Retry-After": _RETRY_AFTER[status]} if status in _RETRY_AFTER else {}
