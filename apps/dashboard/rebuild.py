"""Rebuilding every chat's memory, or filling some of its fields: the estimate, the progress, and cancelling."""

from collections.abc import Callable
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRefresh

from apps.billing.allowance import gauges_of
from apps.bots.models import Bot
from apps.dashboard.access import MemberRequest, action, form_page, is_htmx
from apps.dashboard.forms import ids_from
from apps.dashboard.frames import bot_page, in_zone
from apps.llm.models import Duty
from apps.llm.routes import assignments
from apps.memory.fields import fields_of
from apps.memory.models import Replay
from apps.memory.replay.cost import Estimate
from apps.memory.replay.every_chat import drafts_with_errors, replays_of, tally_of
from apps.memory.replay.fill import estimate_fill, start_fill
from apps.memory.replay.rebuild import estimate_rebuild, start_rebuild
from apps.memory.replay.schedule import cancel

SHOWN_TROUBLES = 20

Context = dict[str, Any]


@form_page()
def rebuild(request: MemberRequest, bot: Bot) -> HttpResponse:
    if request.method == "POST":
        start_rebuild(bot=bot, by=request.member)
        return redirect("rebuild", bot.id)
    return _progress_and_offer(request, bot, Replay.Kind.REBUILD, lambda: _cost(request, estimate_rebuild(bot)))


@form_page()
def fill(request: MemberRequest, bot: Bot) -> HttpResponse:
    """`?field=ID`, once or more, ticks those fields."""
    if request.method == "POST":
        start_fill(bot=bot, by=request.member, field_ids=ids_from(request.POST, "field"))
        return redirect("fill", bot.id)
    if request.headers.get("HX-Target") == "cost":
        return in_zone(request, "prompts/_fill_cost", bot, **_fill_offer(request, bot))
    return _progress_and_offer(request, bot, Replay.Kind.FILL, lambda: _fill_offer(request, bot))


@action()
def cancel_rebuild(request: MemberRequest, replay: Replay) -> HttpResponse:
    cancel(replay=replay)
    return redirect("fill" if replay.kind == Replay.Kind.FILL else "rebuild", replay.bot_id)


def _progress_and_offer(
    request: MemberRequest, bot: Bot, kind: Replay.Kind, offer: Callable[[], Context]
) -> HttpResponse:
    replay = replays_of(bot, kind).first()
    running = bool(replay and replay.status == Replay.Status.RUNNING)
    if is_htmx(request) and not running:
        return HttpResponseClientRefresh()
    context: Context = {"replay": replay, "running": running}
    if replay:
        context |= {"tally": tally_of(replay), "troubled": drafts_with_errors(replay)[:SHOWN_TROUBLES]}
        context["labels"] = [field["label"] for field in replay.fields]
    if is_htmx(request):
        return in_zone(request, "prompts/_progress", bot, **context)
    context |= {} if running else offer()
    return bot_page(request, f"prompts/{kind}", bot, kind, **context)


def _fill_offer(request: MemberRequest, bot: Bot) -> Context:
    fields, ticked = list(fields_of(bot)), ids_from(request.GET, "field")
    chosen = [field.id for field in fields if field.id in ticked]
    return {"fields": fields, "chosen": chosen} | (_cost(request, estimate_fill(bot, chosen)) if chosen else {})


def _cost(request: MemberRequest, estimate: Estimate) -> Context:
    allowance = None if Duty.BACKGROUND in assignments() else gauges_of(request.entitlements)[1]
    return {"estimate": estimate, "allowance": allowance}
