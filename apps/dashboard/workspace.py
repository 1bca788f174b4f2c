"""A workspace's members and invitations."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from apps.accounts import invitations, roles
from apps.accounts.deletion import remove_member
from apps.accounts.models import Invitation, Member, User, Workspace
from apps.accounts.workspaces import rename_workspace
from apps.billing.sharing import lend_allowance
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, Role, action, form_page, go_back, page
from apps.dashboard.endings import Endings
from apps.dashboard.forms import posted, show_refusal
from apps.dashboard.merging import MergingForm
from apps.dashboard.repeats import acts_once, mark_done

REMOVING = _("Remove this member? Their API keys will stop working.")
LEAVING = _("Leave this workspace? Your API keys will stop working, and you will need a new invitation to return.")


class NameForm(MergingForm, forms.Form):
    name = forms.CharField(label=_("Workspace's name"), max_length=254)

    def __init__(self, data: QueryDict | None, workspace: Workspace) -> None:
        super().__init__(data, initial={"name": workspace.name})


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(label=_("Role"), choices=Role.choices, coerce=Role, initial=Role.EDITOR)


class MemberForm(MergingForm, RoleForm):
    def __init__(self, data: QueryDict | None, member: Member) -> None:
        super().__init__(data, initial={"role": member.role})
        self.member = member


class InviteForm(RoleForm):
    email = forms.EmailField(label=_("Email"), max_length=254)


@page
def open_workspace(request: MemberRequest) -> HttpResponse:
    """Redirect home. The `page` decorator has already switched to the workspace in the URL."""
    return redirect("home")


@form_page(Role.OWNER)
def members(request: MemberRequest) -> HttpResponse:
    form = InviteForm(posted(request))
    if form.is_valid():
        try:
            invited = invitations.invite(by=request.member, site=request.build_absolute_uri("/"), **form.cleaned_data)
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            mark_done(request)
            return _page(request, invited=invited)
    return _page(request, form=form)


@action(Role.OWNER)
def rename(request: MemberRequest) -> HttpResponse:
    if not (form := NameForm(posted(request), request.member.workspace)).is_valid():
        return _page(request, name_form=form)
    rename_workspace(workspace=request.member.workspace, name=form.cleaned_data["name"])
    messages.success(request, _("Saved."))
    return _back(request)


@action(Role.OWNER)
def change_role(request: MemberRequest, member: Member) -> HttpResponse:
    if not (form := MemberForm(posted(request), member)).is_valid():
        return _page(request, refused=form)
    if form.has_changed():
        roles.change_role(member=member, role=form.cleaned_data["role"], by=request.member)
    messages.success(request, _("Saved."))
    return _back(request)


@action(Role.OWNER)
def lend(request: MemberRequest) -> HttpResponseBase:
    lend_allowance(by=request.member, lends=request.POST.get("lends") == "yes")
    messages.success(request, _("Saved."))
    return go_back(request)


@action(Role.VIEWER)
def remove(request: MemberRequest, member: Member) -> HttpResponse:
    leaving = member == request.member
    remove_member(member=member, by=request.member)
    messages.success(request, _("You have left the workspace.") if leaving else _("The member is removed."))
    return redirect("home") if leaving else _back(request)


@action(Role.OWNER)
def revoke_invitation(request: MemberRequest, invitation: Invitation) -> HttpResponse:
    invitation.delete()
    messages.success(request, _("The invitation is revoked."))
    return _back(request)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@acts_once
def join(request: HttpRequest, secret: str) -> HttpResponse:
    invitation, error = invitations.invitation_with(secret), ""
    if invitation and request.method == "POST" and isinstance(request.user, User):
        try:
            invitations.accept(invitation=invitation, user=request.user, lends_allowance="keeps" not in request.POST)
        except Refusal as refusal:
            error = refusal.detail
        else:
            messages.success(request, _("You have joined “%(name)s”.") % {"name": invitation.workspace.name})
            return redirect("home")
    context = {"invitation": invitation, "error": error}
    return render(request, "dashboard/workspace/join.html", context, status=200 if invitation else 404)


def _back(request: MemberRequest) -> HttpResponse:
    return redirect("members", request.member.workspace_id)


def _page(request: MemberRequest, refused: MemberForm | None = None, **context: Any) -> HttpResponse:
    blank = {"form": InviteForm(), "name_form": NameForm(None, request.member.workspace)}
    endings = Endings(request.entitlements)

    def row(member: Member) -> dict[str, Any]:
        """With what a change would end, which is confirmed first."""
        question = LEAVING if member == request.member else REMOVING
        return {
            "member": member,
            "pays": member.user_id == endings.payer,
            "form": refused if refused and refused.member == member else MemberForm(None, member),
            "roles": [(role, " ".join(endings.of_role(member, role))) for role in Role],
            "removal": " ".join([str(question), *endings.of_removal(member)]),
        }

    lists = {
        "members": [row(member) for member in roles.members()],
        "invitations": invitations.open_invitations(),
        "without_my_allowance": " ".join(endings.of_allowance(request.member)),
    }
    return render(request, "dashboard/workspace/members.html", {"tab": "members"} | blank | lists | context)
