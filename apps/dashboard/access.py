import functools
from collections.abc import Callable
from typing import Any, Concatenate

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import resolve_url
from django_htmx.http import HttpResponseClientRedirect
from django_scopes import scope

from apps.accounts.models import Member, User
from apps.accounts.workspaces import member_for
from apps.billing.entitlements import Entitlements, entitlements_of


class MemberRequest(HttpRequest):
    member: Member
    entitlements: Entitlements


def member_view(view: Callable[Concatenate[MemberRequest, ...], HttpResponse]) -> Callable[..., HttpResponse]:
    """Runs the view for a signed-in member, in the scope of their workspace: another's object is simply not found."""

    @login_required
    def scoped(request: Any, **arguments: Any) -> HttpResponse:
        assert isinstance(request.user, User)
        request.member = member_for(request.user)
        with scope(workspace=request.member.workspace_id):
            request.entitlements = entitlements_of(request.member.workspace)
            return view(request, **arguments)

    @functools.wraps(view)
    def entry(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if "HX-Request" in request.headers and not request.user.is_authenticated:
            return HttpResponseClientRedirect(resolve_url("account_login"))  # Or the sign-in page lands in a panel.
        return scoped(request, **arguments)

    return entry
