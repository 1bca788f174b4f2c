"""A bot's settings, its Telegram token, and deleting it."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from apps.accounts.roles import require
from apps.bots.deletion import delete_bot
from apps.bots.editing import save_bot
from apps.bots.models import Bot
from apps.chats.models import Chat
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, Role, action, form_page
from apps.dashboard.bot_form import SETTINGS, BotForm
from apps.dashboard.forms import posted, show_refusal
from apps.dashboard.frames import bot_page
from apps.telegram.setup import TokenChange
from apps.telegram.tokens import ForeignWebhook


def try_saving(request: MemberRequest, form: BotForm, bot: Bot | None, **more: Any) -> tuple[Bot | None, str]:
    """Return (bot, "") if saved. Otherwise (None, host) if another service uses the token, or (None, "") on errors."""
    try:
        if form.is_valid():
            more |= {"values": form.values, "seen_values": form.seen_values, "connection": form.token_change}
            return save_bot(by=request.member, bot=bot, **more), ""
    except ForeignWebhook as foreign:
        return None, foreign.host
    except Refusal as refusal:
        show_refusal(form, refusal)
    return None, ""


@form_page()
def bot_settings(request: MemberRequest, bot: Bot) -> HttpResponse:
    form = BotForm(posted(request), bot, SETTINGS)
    form.offer_models(request.entitlements)
    saved, foreign_host = try_saving(request, form, bot)
    if saved:
        messages.success(request, _("Saved."))
        return redirect("bot-settings", bot.id)
    return bot_page(request, "settings", bot, "bot-settings", form=form, foreign_host=foreign_host)


@action()
def disconnect(request: MemberRequest, bot: Bot) -> HttpResponse:
    save_bot(by=request.member, bot=bot, values={}, connection=TokenChange(""))
    messages.success(request, _("Telegram is disconnected. The chats and their memory are kept."))
    return redirect("bot-settings", bot.id)


@form_page(Role.OWNER)
def confirm_deletion(request: MemberRequest, bot: Bot) -> HttpResponse:
    if request.method != "POST":
        require(request.member, Role.OWNER)
        return bot_page(request, "delete", bot, "bot-settings", chats=Chat.objects.filter(bot=bot).count())
    delete_bot(bot=bot, by=request.member)
    messages.success(request, _("%(name)s is deleted.") % {"name": bot.name})
    return redirect("home")
