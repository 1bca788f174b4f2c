"""The settings of a bot's hand-off and of its digest."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.dates import WEEKDAYS as DAY_NAMES
from django.utils.translation import gettext_lazy as _

from apps.attention.digests import MOST_SILENT_DAYS, digest_of, figures_of, set_digest, start_of_the_next
from apps.attention.models import Digest
from apps.bots.editing import save_bot
from apps.bots.models import Bot
from apps.dashboard.access import MemberRequest, form_page
from apps.dashboard.forms import posted
from apps.dashboard.frames import attention_page
from apps.dashboard.merging import MergingForm
from apps.schedules.timing import WEEKDAYS

_PERIODS = {
    15: _("15 minutes"),
    60: _("An hour"),
    4 * 60: _("4 hours"),
    24 * 60: _("A day"),
    3 * 24 * 60: _("3 days"),
    7 * 24 * 60: _("A week"),
}


class HandoffForm(MergingForm, forms.Form):
    handoff = forms.BooleanField(label=_("Let the bot call for a person"), required=False)
    hand_back_minutes = forms.TypedChoiceField(
        label=_("Hand a chat back to the bot if nobody has answered for"),
        coerce=int,
        empty_value=None,
        required=False,
        help_text=_("You are reminded halfway through."),
    )


class DigestForm(MergingForm, forms.Form):
    repeat = forms.ChoiceField(label=_("Send it"), choices=Digest.Repeat.choices)
    weekday = forms.ChoiceField(
        label=_("Day of a weekly one"), choices=list(zip(WEEKDAYS, DAY_NAMES.values(), strict=True))
    )
    time = forms.TimeField(label=_("Time"), widget=forms.TimeInput({"type": "time"}, format="%H:%M"))
    via = forms.ChoiceField(label=_("By"), choices=Digest.Via.choices)
    silent_days = forms.IntegerField(
        label=_("A person has fallen silent after, days"), min_value=1, max_value=MOST_SILENT_DAYS
    )


@form_page()
def handoff(request: MemberRequest, bot: Bot) -> HttpResponse:
    minutes = bot.hand_back_minutes
    form = HandoffForm(posted(request), initial={"handoff": bot.handoff, "hand_back_minutes": minutes})
    periods = ({minutes: _("%(minutes)s min") % {"minutes": minutes}} if minutes else {}) | _PERIODS
    form.fields["hand_back_minutes"].choices = [*sorted(periods.items()), ("", _("Never"))]  # type: ignore[attr-defined]
    if form.is_valid():
        save_bot(by=request.member, bot=bot, values=form.cleaned_data)
        messages.success(request, _("Saved."))
        return redirect("handoff", bot.id)
    return attention_page(request, "handoff", bot, form=form)


@form_page()
def digest(request: MemberRequest, bot: Bot) -> HttpResponse:
    stored = digest_of(bot)
    form = DigestForm(
        posted(request), initial={name: getattr(stored, name) for name in DigestForm.base_fields if name != "seen"}
    )
    if form.is_valid():
        set_digest(bot=bot, values=form.cleaned_data)
        messages.success(request, _("Saved."))
        return redirect("digest", bot.id)
    figures = figures_of(bot, start_of_the_next(stored), timezone.now())
    return attention_page(request, "digest", bot, form=form, digest=stored, figures=figures)
