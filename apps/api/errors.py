"""Every error is `{code, detail, fields}`."""

import logging
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import APIException, ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from apps.billing.entitlements import NeedsPlus
from apps.billing.payments.client import StripeIsDown
from apps.chats.locking import Outdated
from apps.core.errors import Conflict, Forbidden, Refusal
from apps.core.files import FileIsGone, StorageIsDown
from apps.core.web.outages import refusal_for
from apps.llm.own_keys import ProviderIsDown
from apps.telegram.tokens import TelegramIsDown

logger = logging.getLogger(__name__)

SERVER_ERROR = "Remembot failed on this request. The details are in its log."

_STATUSES: dict[type[Refusal], int] = {
    NeedsPlus: 403,
    Forbidden: 403,
    Conflict: 409,
    FileIsGone: 404,
    StorageIsDown: 503,
    TelegramIsDown: 503,
    StripeIsDown: 503,
    ProviderIsDown: 503,
}


def error_response(error: Exception, context: dict[str, Any]) -> HttpResponse:
    if isinstance(error, Refusal):
        fields = {error.field: [error.detail]} if error.field else {}
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
        return Response(_body(error.code, error.detail, fields), 413 if error.code == "file_too_large" else status)
    if isinstance(error, Http404 | Outdated):
        return Response(_body("not_found", "There is no such object in this workspace."), 404)
    if isinstance(error, ValidationError):
        given = error.detail if isinstance(error.detail, dict) else {"non_field_errors": error.detail}
        fields = {str(name): _sentences(problems) for name, problems in given.items()}
        detail = " ".join(f"{name}: {' '.join(problems)}" for name, problems in fields.items())
        return Response(_body("invalid", detail.removeprefix("non_field_errors: "), fields), 400)
    if isinstance(error, APIException) and (response := exception_handler(error, context)):
        response.data = _body(str(error.get_codes()), str(error.detail))
        return response
    if refused := refusal_for(context["request"], error):
        return refused
    logger.error("An API request failed.", exc_info=error)
    return Response(_body("server_error", SERVER_ERROR), 500)


@csrf_exempt
def unknown_route(request: HttpRequest) -> JsonResponse:
    return JsonResponse(
        _body("not_found", "There is no such route. Routes end with a slash; ids are UUIDs."), status=404
    )


def _body(code: str, detail: str, fields: dict[str, list[str]] | None = None) -> dict[str, Any]:
    return {"code": code, "detail": detail, "fields": fields or {}}


def _sentences(problems: Any) -> list[str]:
    if isinstance(problems, dict):
        problems = list(problems.values())
    return (
        [text for problem in problems for text in _sentences(problem)]
        if isinstance(problems, list)
        else [str(problems)]
    )
