"""A workspace's own provider keys, and which model does what."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from apps.billing.entitlements import models_for
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, Role, action, form_page
from apps.dashboard.bot_form import TokenInput
from apps.dashboard.forms import posted, show_refusal
from apps.dashboard.merging import MergingForm
from apps.llm import own_keys
from apps.llm.models import Duty, OwnKey
from apps.llm.own_keys import LONGEST_KEY, LONGEST_MODEL, ModelChoice
from apps.llm.routes import assignments, operators_model


class KeyForm(forms.Form):
    provider = forms.ModelChoiceField(
        own_keys.offered_providers(), label=_("Provider"), empty_label=None, to_field_name="slug"
    )
    key = forms.CharField(
        label=_("API key"), max_length=LONGEST_KEY, widget=TokenInput({"autocomplete": "off", "spellcheck": "false"})
    )
    model = forms.CharField(
        label=_("Model"),
        max_length=LONGEST_MODEL,
        required=False,
        help_text=_("Leave empty for the provider's usual one."),
    )


class DutiesForm(MergingForm, forms.Form):
    def __init__(self, data: QueryDict | None) -> None:
        super().__init__(data)
        providers = own_keys.offered_providers().filter(id__in=OwnKey.objects.values("provider"))
        assigned = assignments()
        for duty in Duty:
            row, ours = assigned.get(duty), _("This service (%(model)s)") % {"model": operators_model(duty)}
            self.fields[duty] = forms.ModelChoiceField(
                providers, label=duty.label, required=False, empty_label=ours, to_field_name="slug"
            )
            self.fields[f"{duty}_model"] = forms.CharField(label=_("Model"), max_length=LONGEST_MODEL, required=False)
            self.initial |= {duty: row.key.provider, f"{duty}_model": row.model} if row else {}  # type: ignore[operator]

    @property
    def pairs(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        return [(self[duty], self[f"{duty}_model"]) for duty in Duty]

    @property
    def model_choices(self) -> dict[Duty, ModelChoice | None]:
        """The choice for each duty. A model name left unchanged is dropped when its provider is changed."""
        choices, changed = {}, self.changed_data
        for duty in Duty:
            provider, stale = self.cleaned_data[duty], duty in changed and f"{duty}_model" not in changed
            choices[duty] = provider and ModelChoice(provider, "" if stale else self.cleaned_data[f"{duty}_model"])
        return choices


@form_page(Role.OWNER)
def models(request: MemberRequest) -> HttpResponse:
    form = KeyForm(posted(request))
    try:
        if form.is_valid():
            key = own_keys.save_key(by=request.member, **form.cleaned_data)
            messages.success(request, _("%(provider)s accepted the key. It is saved.") % {"provider": key.provider})
            return _back(request)
    except Refusal as refusal:
        show_refusal(form, refusal)
    return _page(request, form=form)


@action(Role.OWNER)
def assign_duties(request: MemberRequest) -> HttpResponse:
    form = DutiesForm(posted(request))
    try:
        if form.is_valid():
            own_keys.assign(by=request.member, choices=form.model_choices)
            messages.success(request, _("Saved."))
            return _back(request)
    except Refusal as refusal:
        show_refusal(form, refusal)
    return _page(request, duties=form)


@action(Role.OWNER)
def recheck_key(request: MemberRequest, ownkey: OwnKey) -> HttpResponse:
    own_keys.recheck_key(by=request.member, key=ownkey)
    messages.success(request, _("The key works again."))
    return _back(request)


@action(Role.OWNER)
def remove_key(request: MemberRequest, ownkey: OwnKey) -> HttpResponse:
    own_keys.remove_key(by=request.member, key=ownkey)
    messages.success(request, _("The key is removed."))
    return _back(request)


def _back(request: MemberRequest) -> HttpResponse:
    return redirect("models", request.member.workspace_id)


def _page(request: MemberRequest, **context: Any) -> HttpResponse:
    lists = {
        "keys": own_keys.own_keys().defer("secret"),
        "providers": own_keys.offered_providers(),
        "plan_models": models_for(request.entitlements),
    }
    blank = {"tab": "models", "form": KeyForm(), "duties": DutiesForm(None)}
    return render(request, "dashboard/workspace/models.html", blank | lists | context)
