"""View decorators for the public routes. They read no cookie, so they act for nobody who is signed in to the admin."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Concatenate
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponseBase, HttpResponseNotAllowed
from django.utils import translation
from django.utils.cache import add_never_cache_headers
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from django_scopes import scope, scopes_disabled
from redis import RedisError

from apps.bots.models import Language
from apps.bots.problems import first_with_problems
from apps.chats.buttons import DeadButton
from apps.core.errors import Forbidden, Refusal
from apps.core.throttling import too_often
from apps.core.web import shares
from apps.core.web.clients import network_of
from apps.core.web.refusals import TOO_MANY_AT_ONCE, json_refusal
from apps.webchat.caps import CapReached
from apps.webchat.models import WebChat
from apps.webchat.tokens import NotIdentified, visitor_behind
from apps.webchat.visitors import Visitor

READS_A_MINUTE = 1200  # For an address. A page asks three times a second while a reply is being written.
WRITES_A_MINUTE = 120

View = Callable[Concatenate["VisitorRequest", ...], HttpResponseBase]

_STATUSES = {NotIdentified: 401, Forbidden: 403, DeadButton: 409, CapReached: 403}


class VisitorRequest(HttpRequest):
    web_chat: WebChat
    network: str
    visitor: Visitor  # Set only for an endpoint.


def public(*methods: str) -> Callable[[View], Callable[..., HttpResponseBase]]:
    """Decorates a view of a web chat that is switched on."""

    def decorate(view: View) -> Callable[..., HttpResponseBase]:
        @csrf_exempt
        @functools.wraps(view)
        def entry(request: Any, bot_id: UUID, **arguments: Any) -> HttpResponseBase:
            if request.method not in methods:
                return HttpResponseNotAllowed(methods)
            request.network = network_of(request.META)
            if _is_too_often(request):
                return json_refusal(429, "throttled", _(TOO_MANY_AT_ONCE))
            request.web_chat = web_chat = _switched_on(bot_id)
            asked, workspace_id = request.GET.get("lang"), web_chat.workspace_id
            with (
                translation.override(asked if asked in Language.values else web_chat.bot.language),
                scope(workspace=workspace_id),
                shares.visitors.take(workspace_id),
                shares.workspace_share(request, workspace_id),
            ):
                response = view(request, **arguments)
            if "Cache-Control" not in response:
                add_never_cache_headers(response)
            return response

        return entry

    return decorate


def endpoint(*methods: str) -> Callable[[View], Callable[..., HttpResponseBase]]:
    """Decorates a view that the page's script calls, with its visitor's token in the header X-Visitor."""

    def decorate(view: View) -> Callable[..., HttpResponseBase]:
        @public(*methods)
        @functools.wraps(view)
        def entry(request: VisitorRequest, /, **arguments: Any) -> HttpResponseBase:
            try:
                request.visitor = visitor_behind(request.web_chat, request.headers.get("X-Visitor", ""))
                return view(request, **arguments)
            except Refusal as refusal:
                status = next((status for kind, status in _STATUSES.items() if isinstance(refusal, kind)), 400)
                return json_refusal(status, refusal.code, refusal.detail)

        return entry

    return decorate


def _switched_on(bot_id: UUID) -> WebChat:
    with scopes_disabled():
        found = WebChat.objects.select_related("bot", "workspace").filter(bot=bot_id, bot__deleted=False, enabled=True)
        if (web_chat := first_with_problems(found)) is None:
            raise Http404
    return web_chat


def _is_too_often(request: VisitorRequest) -> bool:
    """Without Redis nothing is refused here. The caps are counted in Postgres, and still hold."""
    kind, most = ("reads", READS_A_MINUTE) if request.method in ("GET", "HEAD") else ("writes", WRITES_A_MINUTE)
    with suppress(RedisError):
        return too_often(f"web chat {kind} {request.network}", most=most, seconds=60)
    return False
