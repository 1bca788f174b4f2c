from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from apps.accounts.keys import create_key, keys_for
from apps.accounts.models import ApiKey
from apps.bots.models import Bot
from apps.dashboard.access import MemberRequest, Role, action, form_page
from apps.dashboard.forms import posted
from apps.dashboard.repeats import mark_done


class KeyForm(forms.Form):
    name = forms.CharField(label=_("What is it for?"), max_length=100)
    bot = forms.ChoiceField(label=_("Which bot may it reach?"), required=False)
    talking_only = forms.BooleanField(
        label=_("For talking only"),
        help_text=_("It can send messages and get the replies, but cannot open chats or change settings."),
        required=False,
    )

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        bots = Bot.objects.order_by("created_at").values_list("id", "name")
        self.fields["bot"].choices = [("", _("All bots")), *bots]  # type: ignore[attr-defined]


@form_page(Role.VIEWER)
def api_keys(request: MemberRequest) -> HttpResponse:
    form, new_key = KeyForm(posted(request)), None
    if form.is_valid():
        values = form.cleaned_data
        form, new_key = KeyForm(), create_key(member=request.member, bot_id=values.pop("bot") or None, **values)
        mark_done(request)
    context = {"form": form, "keys": keys_for(request.member), "new_key": new_key, "tab": "keys"}
    context["openai_address"] = request.build_absolute_uri("/openai/v1")
    return render(request, "dashboard/workspace/keys.html", context)


@action(Role.VIEWER)
def revoke_key(request: MemberRequest, key: ApiKey) -> HttpResponse:
    get_object_or_404(keys_for(request.member), id=key.id).delete()
    messages.success(request, _("The key is revoked."))
    return redirect("api-keys")
