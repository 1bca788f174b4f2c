"""A bot's alerts."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from apps.attention.alerts import alerts_of, create_alert, delete_alert, edit_alert, with_headings
from apps.attention.models import Alert
from apps.bots.models import Bot
from apps.bots.validators import holds_no_token
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, action, form_page
from apps.dashboard.forms import posted, show_refusal
from apps.dashboard.frames import attention_page
from apps.dashboard.merging import MergingForm
from apps.memory.people import Test, headings_of

_OF_A_TEST = ["field", "test", "value"]


class AlertForm(MergingForm, forms.Form):
    title = forms.CharField(
        label=_("Title"),
        max_length=100,
        validators=[holds_no_token],
        widget=forms.TextInput({"placeholder": _("Pain")}),
    )
    way = forms.ChoiceField(
        label=_("Tell me when"),
        choices=[("words", _("Somebody says something")), ("field", _("A memory field passes a test"))],
        widget=forms.RadioSelect,
    )
    condition = forms.CharField(
        label=_("What to look out for"),
        required=False,
        max_length=300,
        validators=[holds_no_token],
        widget=forms.TextInput({"placeholder": _("mentions pain or an injury")}),
    )
    field = forms.ChoiceField(label=_("Field"), required=False)
    test = forms.ChoiceField(label=_("Condition"), required=False, choices=Test.choices)
    value = forms.CharField(label=_("Value"), required=False, max_length=200, validators=[holds_no_token])

    def __init__(self, data: QueryDict | None, bot: Bot, alert: Alert | None = None) -> None:
        initial = {name: getattr(alert, name) for name in self.base_fields if name != "way"} if alert else {}
        if alert and not alert.test:
            initial["test"] = Test.values[0]  # The list has no empty choice, so a browser posts its first.
        super().__init__(data, initial=initial | {"way": "field" if alert and alert.field else "words"})
        self.fields["field"].choices = [("", "—"), *((h.key, h.label) for h in headings_of(bot))]  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        needed, unused = ("field", ["condition"]) if values.pop("way", "") == "field" else ("condition", _OF_A_TEST)
        if values.get(needed) == "":
            self.add_error(needed, self.fields[needed].error_messages["required"])
        return values | dict.fromkeys(unused, "")


@form_page()
def alerts(request: MemberRequest, bot: Bot) -> HttpResponse:
    form = AlertForm(posted(request), bot)
    if form.is_valid():
        try:
            create_alert(bot=bot, values=form.cleaned_data)
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            messages.success(request, _("The alert is added."))
            return redirect("alerts", bot.id)
    return attention_page(request, "alerts", bot, form=form, alerts=with_headings(bot, alerts_of(bot)))


@form_page()
def alert_page(request: MemberRequest, alert: Alert) -> HttpResponse:
    form = AlertForm(posted(request), alert.bot, alert)
    if form.is_valid():
        try:
            edit_alert(alert=alert, values=form.cleaned_data)
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            messages.success(request, _("Saved."))
            return redirect("alerts", alert.bot_id)
    return attention_page(request, "alert", alert.bot, "alerts", form=form, alert=with_headings(alert.bot, [alert])[0])


@action()
def delete(request: MemberRequest, alert: Alert) -> HttpResponse:
    delete_alert(alert=alert)
    messages.success(request, _("The alert is deleted."))
    return redirect("alerts", alert.bot_id)
