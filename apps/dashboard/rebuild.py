"""Rebuilding every chat's memory: the estimate, the progress, and cancelling."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRefresh

from apps.billing.allowance import gauges_of
from apps.bots.models import Bot
from apps.dashboard.access import MemberRequest, action, form_page, is_htmx
from apps.dashboard.frames import bot_page, in_zone
from apps.llm.models import Duty
from apps.llm.routes import assignments
from apps.memory.models import Replay
from apps.memory.replay.rebuild import drafts_with_errors, estimate_rebuild, rebuilds_of, start_rebuild, tally_of
from apps.memory.replay.schedule import cancel

SHOWN_TROUBLES = 20


@form_page()
def rebuild(request: MemberRequest, bot: Bot) -> HttpResponse:
    if request.method == "POST":
        start_rebuild(bot=bot, by=request.member)
        return redirect("rebuild", bot.id)
    replay = rebuilds_of(bot).first()
    running = bool(replay and replay.status == Replay.Status.RUNNING)
    if is_htmx(request) and not running:
        return HttpResponseClientRefresh()
    progress: dict[str, Any] = (
        {"tally": tally_of(replay), "troubled": drafts_with_errors(replay)[:SHOWN_TROUBLES]} if replay else {}
    )
    if is_htmx(request):
        return in_zone(request, "prompts/_progress", bot, replay=replay, **progress)
    estimate = None if running else estimate_rebuild(bot)
    tokens = None if Duty.BACKGROUND in assignments() else gauges_of(request.entitlements)[1]
    context = {"section": "rebuild", "replay": replay, "estimate": estimate, "allowance": tokens}
    return bot_page(request, "prompts/rebuild", bot, "prompts", **context, **progress)


@action()
def cancel_rebuild(request: MemberRequest, replay: Replay) -> HttpResponse:
    cancel(replay=replay)
    return redirect("rebuild", replay.bot_id)
