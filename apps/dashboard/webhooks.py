"""The webhooks that hear of a bot: its own, and those of the whole workspace."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from apps.bots.models import Bot
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, Role, action, form_page
from apps.dashboard.forms import id_from, posted, show_refusal
from apps.dashboard.frames import bot_page, page_of
from apps.dashboard.merging import MergingForm
from apps.dashboard.repeats import mark_done
from apps.integrations.models.webhooks import CHOOSABLE, Event, Webhook
from apps.integrations.webhooks import editing, log

EVENTS_ON_A_PAGE = 30


class WebhookForm(MergingForm, forms.Form):
    url = forms.CharField(
        label=_("Address to send to"),
        help_text=_("Your CRM, n8n, Make or Zapier gives you this address."),
        widget=forms.URLInput({"placeholder": "https://"}),
    )
    events = forms.MultipleChoiceField(
        label=_("Send when"), choices=CHOOSABLE, required=False, widget=forms.CheckboxSelectMultiple
    )
    every_bot = forms.BooleanField(label=_("For every bot of this workspace"), required=False)

    def __init__(self, data: QueryDict | None, bot: Bot, webhook: Webhook | None = None) -> None:
        initial: dict[str, Any] = {"events": [Event.PERSON_CREATED, Event.MEMORY_UPDATED, Event.PERSON_ERASED]}
        if webhook:
            initial = {"url": webhook.url, "events": webhook.events, "every_bot": webhook.bot_id is None}
        super().__init__(data, initial=initial)
        self._bot = bot

    def clean(self) -> dict[str, Any]:
        bot_id = None if self.cleaned_data.pop("every_bot") else self._bot.id
        return self.cleaned_data | {"bot_id": bot_id}


@form_page(Role.OWNER)
def webhooks(request: MemberRequest, bot: Bot) -> HttpResponse:
    form, made = WebhookForm(posted(request), bot), None
    if form.is_valid():
        try:
            made = editing.create_webhook(values=form.cleaned_data, by=request.member)
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            mark_done(request)
            form = WebhookForm(None, bot)
    listed = [(one, one.url_for(request.member)) for one in editing.webhooks() if one.covers(bot.id)]
    return bot_page(
        request, "connections/webhooks", bot, "webhooks", form=form, listed=listed, secret=made and made.secret
    )


@form_page(Role.OWNER)
def webhook_page(request: MemberRequest, bot: Bot, webhook: Webhook) -> HttpResponse:
    _check_covers(webhook, bot)
    if "new_secret" in request.POST:
        webhook = editing.replace_secret(webhook=webhook, by=request.member)
        mark_done(request)
        return _page(request, bot, webhook, WebhookForm(None, bot, webhook), secret=webhook.secret)
    form = WebhookForm(posted(request), bot, webhook)
    if form.is_valid():
        try:
            editing.edit_webhook(webhook=webhook, values=form.cleaned_data, by=request.member)
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            messages.success(request, _("Saved."))
            return redirect("webhook", bot.id, webhook.id)
    return _page(request, bot, webhook, form)


@action(Role.OWNER)
def switch(request: MemberRequest, bot: Bot, webhook: Webhook) -> HttpResponse:
    _check_covers(webhook, bot)
    editing.edit_webhook(webhook=webhook, values={"enabled": request.POST.get("on") == "yes"}, by=request.member)
    return redirect("webhook", bot.id, webhook.id)


@action(Role.OWNER)
def send_test(request: MemberRequest, bot: Bot, webhook: Webhook) -> HttpResponse:
    _check_covers(webhook, bot)
    test = log.send_test(webhook=webhook, by=request.member)
    if test.cause:
        messages.error(request, f"{test.explanation} HTTP {test.status}" if test.status else test.explanation)
    else:
        messages.success(request, _("The server accepted the test."))
    return redirect("webhook", bot.id, webhook.id)


@action(Role.OWNER)
def replay(request: MemberRequest, bot: Bot, webhook: Webhook) -> HttpResponse:
    _check_covers(webhook, bot)
    is_one = "delivery" in request.POST
    delivery = get_object_or_404(log.log_of(webhook), id=id_from(request.POST, "delivery")) if is_one else None
    log.replay(webhook=webhook, delivery=delivery, by=request.member)
    messages.success(request, _("Sending has begun. Reload the page to see the result."))
    return redirect("webhook", bot.id, webhook.id)


@action(Role.OWNER)
def delete(request: MemberRequest, bot: Bot, webhook: Webhook) -> HttpResponse:
    _check_covers(webhook, bot)
    editing.delete_webhook(webhook=webhook, by=request.member)
    messages.success(request, _("The webhook is deleted."))
    return redirect("webhooks", bot.id)


def _page(request: MemberRequest, bot: Bot, webhook: Webhook, form: WebhookForm, secret: str = "") -> HttpResponse:
    undelivered = log.undelivered_of(webhook)
    only_undelivered = "undelivered" in request.GET
    return bot_page(
        request,
        "connections/webhook",
        bot,
        "webhooks",
        webhook=webhook,
        address=webhook.url_for(request.member),
        form=form,
        secret=secret,
        undelivered=undelivered.count(),
        only_undelivered=only_undelivered,
        page=page_of(request, undelivered if only_undelivered else log.log_of(webhook), EVENTS_ON_A_PAGE),
    )


def _check_covers(webhook: Webhook, bot: Bot) -> None:
    if webhook.workspace_id != bot.workspace_id or not webhook.covers(bot.id):
        raise Http404
