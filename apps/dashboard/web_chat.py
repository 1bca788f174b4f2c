"""The settings of a bot's public page and widget."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from apps.bots.models import Bot
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, form_page
from apps.dashboard.forms import posted, show_refusal
from apps.dashboard.frames import bot_page
from apps.dashboard.merging import MergingForm
from apps.dashboard.repeats import mark_done
from apps.webchat import editing
from apps.webchat.caps import daily_caps_of
from apps.webchat.models import WebChat


def _cap(label: Any, *, required: bool = True, most: int = 1_000_000) -> forms.IntegerField:
    return forms.IntegerField(label=label, required=required, min_value=1, max_value=most)


class WebChatForm(MergingForm, forms.Form):
    enabled = forms.BooleanField(label=_("Switch the web chat on"), required=False)
    sites = forms.CharField(
        label=_("Sites that may show it"),
        required=False,
        widget=forms.Textarea({"rows": 3, "placeholder": "https://example.com\nhttps://www.example.com"}),
        help_text=_("One on each line. With and without www are two sites. No other site can show the chat."),
    )
    signed_only = forms.BooleanField(label=_("Only for users who are signed in on my site"), required=False)
    visitor_cap = _cap(_("From one visitor"))
    address_cap = _cap(_("From one network address"), required=False)
    bot_cap = _cap(_("From all visitors"), required=False)
    allowance_cap = _cap(_("Stop when this much of the month's allowance is used, %"), most=100)

    def __init__(self, data: QueryDict | None, web_chat: WebChat) -> None:
        stored = {name: getattr(web_chat, name) for name in editing.EDITABLE}
        super().__init__(data, initial=stored | {"sites": "\n".join(web_chat.sites)})
        for name, cap in daily_caps_of(web_chat).items():
            self.fields[name].widget.attrs["placeholder"] = cap

    def clean_sites(self) -> list[str]:
        return list(self.cleaned_data["sites"].replace(",", " ").split())


@form_page()
def web_chat_page(request: MemberRequest, bot: Bot) -> HttpResponse:
    form = WebChatForm(posted(request), editing.web_chat_of(bot))
    try:
        if form.is_valid():
            editing.edit_web_chat(bot=bot, changes=form.cleaned_data)
            messages.success(request, _("Saved."))
            return redirect("web-chat", bot.id)
    except Refusal as refusal:
        show_refusal(form, refusal)
    return _page(request, bot, form=form)


@form_page()
def secret(request: MemberRequest, bot: Bot) -> HttpResponse:
    """A new secret is shown in the answer itself, so that it is kept nowhere unencrypted. Reloading shows none."""
    if "first" in request.POST and editing.web_chat_of(bot).secret:
        messages.error(request, _("A secret was made meanwhile, and your site may be using it. It was not replaced."))
    elif request.method == "POST" and "remove" not in request.POST:
        new_secret = editing.replace_secret(bot=bot)
        mark_done(request)
        return _page(request, bot, new_secret=new_secret)
    elif request.method == "POST":
        editing.remove_secret(bot=bot)
        messages.success(request, _("The secret is removed."))
    return redirect("web-chat", bot.id)


def _page(request: MemberRequest, bot: Bot, form: WebChatForm | None = None, new_secret: str = "") -> HttpResponse:
    web_chat, address = editing.web_chat_of(bot), editing.address_of(bot, request)
    context = {"web_chat": web_chat, "address": address, "snippet": editing.snippet_for(address)}
    form = form or WebChatForm(None, web_chat)
    return bot_page(request, "connections/web_chat", bot, "web-chat", form=form, new_secret=new_secret, **context)
