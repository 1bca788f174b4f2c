"""A user's own account."""

from django import forms
from django.contrib import messages
from django.contrib.auth import logout
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django_scopes import scope

from apps.accounts.deletion import delete_account, workspaces_that_go_with
from apps.accounts.models import Member
from apps.billing.entitlements import entitlements_of
from apps.billing.payments.cancelling import subscriptions_that_go_with
from apps.billing.payments.objects import OVER
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, Role, form_page, page
from apps.dashboard.endings import Endings
from apps.dashboard.forms import posted, show_refusal


class PasswordForm(forms.Form):
    password = forms.CharField(
        label=_("Your password"), strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )


@page
def account(request: MemberRequest) -> HttpResponse:
    return render(request, "dashboard/workspace/account.html", {"tab": "account"})


@form_page(Role.VIEWER)
def confirm_deletion(request: MemberRequest) -> HttpResponse:
    user, form = request.member.user, PasswordForm(posted(request))
    try:
        going = workspaces_that_go_with(user)
    except Refusal as refusal:
        return render(request, "dashboard/workspace/delete.html", {"tab": "account", "obstacle": refusal.detail})
    if form.is_valid():
        try:
            delete_account(user=user, **form.cleaned_data)
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            logout(request)
            messages.success(request, _("Your account is deleted."))
            return redirect("home")
    paid = subscriptions_that_go_with(user, [member.workspace_id for member in going]).exclude(status__in=OVER)
    shared = [(member.workspace, _what_ends_with(member)) for member in request.memberships if member not in going]
    context = {"tab": "account", "going": going, "shared": shared, "form": form, "subscriptions": paid}
    return render(request, "dashboard/workspace/delete.html", context)


def _what_ends_with(member: Member) -> str:
    with scope(workspace=member.workspace_id):
        return " ".join(Endings(entitlements_of(member.workspace)).of_removal(member))
