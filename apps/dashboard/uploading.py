"""Checks an upload's sender and size before its body is read, which the CSRF check would do before any view."""

from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase, UnreadablePostError
from django.shortcuts import render
from django.urls import Resolver404, resolve
from django.utils.deprecation import MiddlewareMixin
from django_scopes import scope, scopes_disabled

from apps.accounts.models import Member, User
from apps.accounts.roles import require
from apps.billing.entitlements import require_plus
from apps.bots.models import Bot
from apps.core.errors import Forbidden, Refusal
from apps.core.shares import ShareUsedUp
from apps.core.uploads import MEGABYTE, UploadLimit, limit_of
from apps.core.web.bodies import admitting_upload, declared_length
from apps.core.web.outages import refusal_for
from apps.core.web.refusals import FORM_TOO_LARGE, is_for_programs, refusal
from apps.dashboard.access import go_back


class Uploads(MiddlewareMixin):
    """For the views of a bot that are marked with `takes_files_up_to`. No other page can read a large body."""

    def process_request(self, request: HttpRequest) -> HttpResponseBase | None:
        if declared_length(request) <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            return None
        with suppress(Resolver404):
            # The API and the webhooks name their own limits.
            if limit_of(resolve(request.path_info).func) or is_for_programs(request.path):
                return None
        return refusal(request.path, 413, "too_large", FORM_TOO_LARGE)

    def process_view(self, request: HttpRequest, view: Any, _: Any, named: dict[str, Any]) -> HttpResponseBase | None:
        limit = limit_of(view)
        if not limit or request.method != "POST" or declared_length(request) <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            return None
        if not isinstance(request.user, User):
            return redirect_to_login(request.path)
        with scopes_disabled():
            owning = Bot.objects.filter(id=named["bot"]).values("workspace")
            member = Member.objects.select_related("workspace").filter(user=request.user, workspace__in=owning).first()
        if member is None:
            # Django's own handler of Http404 would try to read the form.
            return render(request, "404.html", status=404)
        try:
            with scope(workspace=member.workspace_id):
                _receive(request, member, limit)
        except Forbidden as error:
            return render(request, "403.html", {"detail": error.detail}, status=403)
        except Refusal as error:
            messages.error(request, error.detail)
            return go_back(request, request.path)
        except (ShareUsedUp, UnreadablePostError) as error:
            return refusal_for(request, error)
        return None


def _receive(request: HttpRequest, member: Member, limit: UploadLimit) -> None:
    require(member, Member.Role.EDITOR)
    require_plus(member.workspace)
    if declared_length(request) > limit.largest * limit.files + MEGABYTE:
        raise limit.too_large()
    with admitting_upload(request, member.workspace_id):
        request.POST  # noqa: B018  # Reading it parses the body.
