"""Listing, creating, editing and deleting bots."""

import copy
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db.models import Count, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.models import User
from apps.bots.editing import check_room_for_a_bot
from apps.bots.models import Bot
from apps.bots.problems import dismiss, recent_problems
from apps.bots.starters import starters
from apps.chats.models import ChannelName, Chat
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, member_view
from apps.dashboard.field_switches import Switches, posted_switches, switches_for
from apps.dashboard.forms import BotForm, cleaned
from apps.llm.setup import is_configured
from apps.memory.fields import fields_of
from apps.telegram.models import Connection
from apps.telegram.setup import connection_of, delete_bot, save_bot
from apps.telegram.tokens import ForeignWebhook


def bot_page(request: HttpRequest, template: str, bot: Bot, **context: Any) -> HttpResponse:
    """A page under a bot's heading, with its state and problems."""
    frame = {"bot": bot, "connection": connection_of(bot), "problems": recent_problems(bot)}
    return render(request, f"dashboard/{template}.html", frame | {"model_is_set": is_configured()} | context)


def home(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:
        return bot_list(request)
    return redirect("account_login" if User.objects.exists() else "account_signup")


@member_view
def bot_list(request: MemberRequest) -> HttpResponse:
    chats = Chat.objects.filter(bot=OuterRef("id")).exclude(channel=ChannelName.PLAYGROUND).values("bot")
    bots = Bot.objects.order_by("created_at").annotate(
        username=Subquery(Connection.objects.filter(bot=OuterRef("id")).values("username")),
        chats=Subquery(chats.annotate(count=Count("id")).values("count")),
    )
    return render(request, "dashboard/bots.html", {"bots": bots, "starters": starters().values()})


@member_view
def new_bot(request: MemberRequest) -> HttpResponse:
    if request.method == "POST":
        return _save(request, None)
    try:
        check_room_for_a_bot(request.member.workspace)
    except Refusal as refusal:
        messages.error(request, refusal.detail)
        return redirect("home")
    starter = starters().get(request.GET.get("starter", ""))
    values, daily = (starter.values, starter.daily_fields) if starter else ({}, [])
    return _form_page(request, None, BotForm(initial=values), switches_for(values.get("memory_prompt", ""), daily))


@member_view
def bot_settings(request: MemberRequest, bot_id: UUID) -> HttpResponse:
    bot = get_object_or_404(Bot, id=bot_id)
    if request.method == "POST":
        return _save(request, bot)
    switches = switches_for(bot.memory_prompt, [field.label for field in fields_of(bot) if field.daily])
    return _form_page(request, bot, BotForm(instance=bot), switches)


@require_POST
@member_view
def preview_fields(request: MemberRequest, bot_id: UUID | None = None) -> HttpResponse:
    bot = get_object_or_404(Bot, id=bot_id) if bot_id else None
    return render(request, "dashboard/_switches.html", {"switches": posted_switches(cleaned(request.POST), bot)})


@require_POST
@member_view
def disconnect(request: MemberRequest, bot_id: UUID) -> HttpResponse:
    save_bot(workspace=request.member.workspace, bot=get_object_or_404(Bot, id=bot_id), values={}, token="")
    messages.success(request, "Telegram is disconnected. The chats and their memory are kept.")
    return redirect("bot-settings", bot_id)


@require_POST
@member_view
def dismiss_problems(request: MemberRequest, bot_id: UUID) -> HttpResponse:
    bot = get_object_or_404(Bot, id=bot_id)
    dismiss(bot)
    return redirect(bot)


@member_view
def confirm_deletion(request: MemberRequest, bot_id: UUID) -> HttpResponse:
    bot = get_object_or_404(Bot, id=bot_id)
    if request.method != "POST":
        return bot_page(request, "delete", bot, tab="settings", chats=Chat.objects.filter(bot=bot).count())
    delete_bot(bot=bot)
    messages.success(request, f"{bot.name} is deleted.")
    return redirect("home")


def _save(request: MemberRequest, bot: Bot | None) -> HttpResponse:
    posted = cleaned(request.POST)
    form, switches = BotForm(posted, instance=copy.copy(bot)), posted_switches(posted, bot)
    if not form.is_valid():
        return _form_page(request, bot, form, switches)
    choice = posted.get("webhook")
    token = None if choice == "keep" else form.token or None
    try:
        saved = save_bot(
            workspace=request.member.workspace,
            bot=bot,
            values=form.values,
            daily_fields=switches.daily,
            token=token,
            replace_webhook=choice == "replace" and not posted.get("telegram_token"),  # Not one pasted since we asked.
        )
    except ForeignWebhook as foreign:
        return _form_page(request, bot, form, switches, foreign_host=foreign.host)
    except Refusal as refusal:
        form.add_error(refusal.field if refusal.field in form.fields else None, refusal.detail)
        return _form_page(request, bot, form, switches)
    messages.success(request, "Saved." if bot else f"{saved.name} is ready. Try it here.")
    return redirect("bot-settings", saved.id) if bot else redirect(saved)


def _form_page(request: HttpRequest, bot: Bot | None, form: BotForm, switches: Switches, **more: Any) -> HttpResponse:
    if bot:
        return bot_page(request, "settings", bot, tab="settings", form=form, switches=switches, **more)
    return render(request, "dashboard/new.html", {"form": form, "switches": switches, **more})
