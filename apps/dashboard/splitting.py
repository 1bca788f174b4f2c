"""Splitting a long system prompt into rules: the offer, the model's proposal, and applying it."""

import re
import secrets

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.html import escape
from django.utils.translation import gettext as _

from apps.bots.editing import save_bot
from apps.bots.models import Bot
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, form_page, is_htmx
from apps.dashboard.forms import number_from, posted
from apps.dashboard.frames import bot_page
from apps.knowledge.prompt_split import Part, Pick, parts_of, prompt_without, propose_split
from apps.knowledge.rules import create_rule

PROPOSAL = "prompt_split"


@form_page()
def split_prompt(request: MemberRequest, bot: Bot) -> HttpResponse:
    data = posted(request)
    if data is None:
        parts = _proposed(request, bot)
        left = prompt_without(bot.system_prompt, parts or [])
        return bot_page(request, "prompts/split", bot, "split-prompt", parts=parts, left=left)
    if "version" not in data:
        return _propose(request, bot)
    chosen = _chosen(data, bot)
    if is_htmx(request):
        return HttpResponse(escape(prompt_without(bot.system_prompt, chosen)))
    if not chosen:
        raise Refusal(_("Tick at least one part to move."))
    _apply(request, bot, chosen, number_from(data, "version"))
    return redirect("rules", bot.id)


def _propose(request: MemberRequest, bot: Bot) -> HttpResponse:
    """The proposal waits in the session, so that a refresh neither pays for another nor shows a different one."""
    picks, name = [{"title": part.title, "lines": part.lines} for part in propose_split(bot=bot)], secrets.token_hex(4)
    request.session[PROPOSAL] = {"for": [name, str(bot.id), bot.prompt_version], "picks": picks}
    return redirect(f"{request.path}?proposal={name}")


def _proposed(request: MemberRequest, bot: Bot) -> list[Part] | None:
    kept = request.session.get(PROPOSAL, {})
    if kept.get("for") != [request.GET.get("proposal"), str(bot.id), bot.prompt_version]:
        return None
    return parts_of(bot.system_prompt, [Pick(**pick) for pick in kept["picks"]])


def _chosen(data: QueryDict, bot: Bot) -> list[Part]:
    """The parts that were ticked. A box's value lists its line numbers, and also names its title's input."""
    picks = [
        Pick(title=data.get(f"title-{lines}", ""), lines=[*map(int, re.findall("[0-9]{1,6}", lines))])
        for lines in data.getlist("part")
    ]
    return parts_of(bot.system_prompt, picks)


@transaction.atomic
def _apply(request: MemberRequest, bot: Bot, parts: list[Part], seen_version: int | None) -> None:
    values = {"system_prompt": prompt_without(bot.system_prompt, parts)}
    save_bot(by=request.member, bot=bot, values=values, seen_version=seen_version or 0)
    for part in parts:
        create_rule(bot=bot, values={"title": part.title, "text": part.text}, by=request.member)
    done = _("Rules added: %(count)d. The longer prompt is kept among the versions.")
    messages.success(request, done % {"count": len(parts)})
