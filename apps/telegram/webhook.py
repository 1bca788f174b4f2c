import hmac
import json
from uuid import UUID

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from django_scopes import scopes_disabled

from apps.core.database import on_behalf_of
from apps.core.web import shares
from apps.telegram.inbound import take_update
from apps.telegram.models import Connection


@csrf_exempt
@require_POST
def webhook_view(request: HttpRequest, connection_id: UUID) -> HttpResponse:
    unused = ("token", "bot__system_prompt", "bot__memory_prompt", "bot__greeting")
    with scopes_disabled():
        connection = Connection.objects.select_related("bot").defer(*unused).filter(id=connection_id).first()
    if connection is None:
        return _plain("No bot is connected here.", 404)
    secret = request.META.get("HTTP_X_TELEGRAM_BOT_API_SECRET_TOKEN", "")
    if not hmac.compare_digest(secret.encode(), connection.secret.encode()):
        return _plain("Wrong secret token.", 403)
    try:
        payload = json.loads(request.body)
    except RequestDataTooBig:
        return _plain("The body is over the limit of 1 MB.", 413)
    except (ValueError, RecursionError):
        return _plain("The body is not JSON.", 400)
    shares.webhook_owners[request.path_info] = connection.workspace_id
    with on_behalf_of(connection.workspace_id, urgent=True):
        take_update(connection, payload)
    return _plain("", 200)


def _plain(text: str, status: int) -> HttpResponse:
    return HttpResponse(text, status=status, content_type="text/plain")
