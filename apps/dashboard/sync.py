"""Signing a Telegram account in, and choosing the chats that are synced from it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters
from django_htmx.http import HttpResponseClientRefresh

from apps.bots.models import Bot
from apps.core.errors import Refusal
from apps.core.jobs.enqueue import is_pending
from apps.dashboard.access import MemberRequest, Role, action, form_page, go_back, is_htmx
from apps.dashboard.forms import cleaned, numbers_from, posted, show_refusal
from apps.dashboard.frames import cards_page, page_of
from apps.imports.apps import SYNC
from apps.imports.models import Account
from apps.imports.sync import accounts

PER_PAGE = 50


class SignInForm(forms.Form):
    """The Telegram sign-in form. It shows only the current step's field."""

    phone = forms.CharField(
        label=_("Phone number"), max_length=40, widget=forms.TelInput({"placeholder": "+44 7700 900123"})
    )
    code = forms.CharField(label=_("Code"), max_length=40, widget=forms.TextInput({"autocomplete": "one-time-code"}))
    password = forms.CharField(
        label=_("Two-step password"), max_length=1000, strip=False, widget=forms.PasswordInput({"autocomplete": "off"})
    )

    def __init__(self, data: Any, step: str) -> None:
        super().__init__(data)
        self.fields = {step: self.fields[step]}


@sensitive_post_parameters()
@form_page(Role.OWNER)
def sync(request: MemberRequest, bot: Bot) -> HttpResponse:
    account, working = accounts.account_of(bot), is_pending(SYNC, bot.id)
    if is_htmx(request):
        return HttpResponse(status=204) if working else HttpResponseClientRefresh()
    step = account.state if account and account.state in accounts.STEPS else "phone"
    step = next((name for name in accounts.STEPS if name in request.POST), "phone" if "again" in request.GET else step)
    form = SignInForm(posted(request), step)
    if form.is_valid():
        try:
            accounts.STEPS[step](bot, form.cleaned_data[step], request.member)
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            return redirect("sync", bot.id)
    context: dict[str, Any] = {"account": account, "form": form, "step": step, "working": working}
    context |= _dialogs(request, account) if account else {}
    return cards_page(request, "sync", bot, "sync", available=accounts.sync_is_on(), **context)


@action(Role.OWNER)
def choose(request: MemberRequest, bot: Bot) -> HttpResponseBase:
    if peers := numbers_from(request.POST, "stop"):
        accounts.stop_syncing(bot=bot, peers=peers, by=request.member)
    elif not (peers := numbers_from(request.POST, "chats")):
        messages.error(request, _("Choose at least one chat."))
    elif "consent" not in request.POST:
        messages.error(request, _("Confirm that the people in these chats have agreed."))
    else:
        accounts.choose_dialogs(bot=bot, peers=peers, earlier="earlier" in request.POST, by=request.member)
    return go_back(request)


@action(Role.OWNER)
def sync_now(request: MemberRequest, bot: Bot) -> HttpResponse:
    accounts.sync_now(bot=bot, by=request.member)
    return redirect("sync", bot.id)


@action(Role.VIEWER)
def sign_out(request: MemberRequest, bot: Bot) -> HttpResponse:
    accounts.sign_out(bot=bot, by=request.member)
    messages.success(request, _("The account is signed out. What was fetched stays under Imports."))
    return redirect("sync", bot.id)


def _dialogs(request: MemberRequest, account: Account) -> dict[str, Any]:
    words, synced = cleaned(request.GET).get("q", "").strip(), Q(chosen=True, part__isnull=False)
    dialogs = accounts.dialogs_of(account, request.member).order_by("position", "id")
    others = page_of(request, dialogs.exclude(synced).filter(title__icontains=words), PER_PAGE)
    return {
        "synced": dialogs.filter(synced),
        "page": others,
        "words": words,
        "is_mine": account.member == request.member,
    }
