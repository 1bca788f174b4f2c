from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from apps.accounts.keys import create_key, keys_for
from apps.accounts.models import ApiKey
from apps.dashboard.access import MemberRequest, Role, action, form_page
from apps.dashboard.forms import posted


class KeyForm(forms.Form):
    name = forms.CharField(label=_("What is it for?"), max_length=100)


@form_page(Role.VIEWER)
def api_keys(request: MemberRequest) -> HttpResponse:
    form, new_key = KeyForm(posted(request)), None
    if form.is_valid():
        form, new_key = KeyForm(), create_key(member=request.member, name=form.cleaned_data["name"])
    context = {"form": form, "keys": keys_for(request.member), "new_key": new_key, "tab": "keys"}
    return render(request, "dashboard/workspace/keys.html", context)


@action(Role.VIEWER)
def revoke_key(request: MemberRequest, key: ApiKey) -> HttpResponse:
    get_object_or_404(keys_for(request.member), id=key.id).delete()
    messages.success(request, _("The key is revoked."))
    return redirect("api-keys")
