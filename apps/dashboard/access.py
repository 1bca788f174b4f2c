"""View decorators that check a member's role and load the objects named in the URL."""

import functools
from collections.abc import Callable, Collection
from typing import Any, Concatenate
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponseBase, HttpResponseNotAllowed
from django.shortcuts import get_object_or_404, redirect, render, resolve_url
from django.utils.cache import add_never_cache_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh
from django_scopes import scope, scopes_disabled

from apps.accounts.models import ApiKey, Invitation, Member, User
from apps.accounts.roles import require
from apps.accounts.workspaces import memberships_of, note_language, switch_to
from apps.asking.models import Inquiry
from apps.attention.models import Alert, Item
from apps.billing.entitlements import Entitlements, entitlements_of
from apps.bots.models import Bot, Link, UserAccess, of_a_deleted_bot
from apps.cards.models import Card, Claim, Match
from apps.chats.locking import Outdated
from apps.chats.models import Chat, Message, Person, PrivateNote
from apps.core.errors import Forbidden, Refusal
from apps.core.web.shares import workspace_share
from apps.dashboard.repeats import acts_once
from apps.imports.models import Import
from apps.integrations.models import Action, McpServer, McpTool, Page, Site, Webhook
from apps.knowledge.models import Document, Rule
from apps.llm.models import OwnKey
from apps.memory.models import Entry, Replay, Trait
from apps.notebook.models import FailureLogEntry, Note
from apps.schedules.models import Schedule

Role = Member.Role
View = Callable[Concatenate["MemberRequest", ...], HttpResponseBase]

# URL parameter -> (model, select_related). A view with `<uuid:chat>` in its URL receives the Chat itself.
_NAMED: dict[str, tuple[Any, str]] = {
    "alert": (Alert, "bot"),
    "bot": (Bot, "workspace"),
    "card": (Card, "bot"),
    "chat": (Chat, "bot"),
    "claim": (Claim, "bot"),
    "document": (Document, "bot"),
    "entry": (Entry, "chat__bot"),
    "http_action": (Action, "bot"),
    "inquiry": (Inquiry, "bot"),
    "invitation": (Invitation, "workspace"),
    "item": (Item, "bot"),
    "key": (ApiKey, "workspace"),
    "link": (Link, "bot"),
    "match": (Match, "bot"),
    "mcpserver": (McpServer, "bot"),
    "mcptool": (McpTool, "bot"),
    "member": (Member, "user"),
    "message": (Message, "chat__bot"),
    "note": (Note, "bot"),
    "person": (Person, "bot"),
    "ownkey": (OwnKey, "provider"),
    "privatenote": (PrivateNote, "chat"),
    "replay": (Replay, "bot"),
    "rule": (Rule, "bot"),
    "schedule": (Schedule, "bot"),
    "site": (Site, "bot"),
    "sitepage": (Page, "bot"),
    "failure": (FailureLogEntry, "bot"),
    "trait": (Trait, "person"),
    "user_access": (UserAccess, "bot"),
    "upload": (Import, "bot"),
    "webhook": (Webhook, "workspace"),
}


class MemberRequest(HttpRequest):
    member: Member
    memberships: list[Member]
    entitlements: Entitlements


def is_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def page(view: View) -> Callable[..., HttpResponseBase]:
    """Decorate a read-only view that any member may open."""
    return _member_view(view, ("GET", "HEAD"), Role.VIEWER)


def form_page(posts: Role = Role.EDITOR) -> Callable[[View], Callable[..., HttpResponseBase]]:
    """Decorate a view that any member may open, and that members with the `posts` role may post to."""
    return lambda view: _member_view(view, ("GET", "HEAD", "POST"), posts)


def action(posts: Role = Role.EDITOR) -> Callable[[View], Callable[..., HttpResponseBase]]:
    return lambda view: _member_view(view, ("POST",), posts)


def is_ours(request: HttpRequest, address: str) -> bool:
    return "/" in address and url_has_allowed_host_and_scheme(address, request.get_host())


def go_back(request: HttpRequest, address: str = "") -> HttpResponseBase:
    address = address or request.META.get("HTTP_REFERER", "")
    return redirect(address if is_ours(request, address) else "/")


def _member_view(view: View, methods: Collection[str], posts: Role) -> Callable[..., HttpResponseBase]:
    @functools.wraps(view)
    def entry(request: Any, **arguments: Any) -> HttpResponseBase:
        if not isinstance(request.user, User):
            if is_htmx(request):  # A plain redirect would make htmx load the sign-in page into a panel.
                return HttpResponseClientRedirect(resolve_url("account_login"))
            return redirect_to_login(request.get_full_path() if request.method == "GET" else "/")
        if request.method not in methods:
            return HttpResponseNotAllowed(methods)
        note_language(request.user, request.LANGUAGE_CODE)
        request.memberships = memberships_of(request.user)
        request.member = _resolve(request, arguments)
        with scope(workspace=request.member.workspace_id), workspace_share(request, request.member.workspace_id):
            if request.member != request.memberships[0] and not is_htmx(request):
                switch_to(request.member)
            request.entitlements = entitlements_of(request.member.workspace)
            response = _run(view, request, arguments, posts if request.method == "POST" else Role.VIEWER)
        add_never_cache_headers(response)
        return response

    # Outermost, since the object that a repeated deletion names is gone.
    return acts_once(entry)


def _resolve(request: MemberRequest, arguments: dict[str, Any]) -> Member:
    """Replace ids with objects and return the user's membership in their workspace. Other workspaces give 404."""
    members = {str(member.workspace_id): member for member in request.memberships}
    # A form with no object in its URL posts its workspace, because another tab may have switched workspaces.
    wanted: UUID | str | None = arguments.pop("workspace", None) or request.POST.get("workspace")
    for name in arguments.keys() & _NAMED.keys():
        model, related = _NAMED[name]
        with scopes_disabled():
            rows = model.objects.select_related(related).filter(workspace__in=list(members))
            arguments[name] = get_object_or_404(rows.exclude(of_a_deleted_bot(model)), id=arguments[name])
        wanted = arguments[name].workspace_id
    if wanted and str(wanted) not in members:
        raise Http404
    return members[str(wanted)] if wanted else request.memberships[0]


def _run(view: View, request: MemberRequest, arguments: dict[str, Any], role: Role) -> HttpResponseBase:
    """Check the role and run the view. A refusal that the view does not handle becomes a flash message or a 403."""
    try:
        require(request.member, role)
        return view(request, **arguments)
    except Outdated:
        raise Http404 from None
    except Forbidden as refusal:
        return render(request, "403.html", {"detail": refusal.detail}, status=403)
    except Refusal as refusal:
        messages.error(request, refusal.detail)
        if is_htmx(request):
            return HttpResponseClientRefresh()
        return go_back(request) if request.method == "POST" else redirect("home")
