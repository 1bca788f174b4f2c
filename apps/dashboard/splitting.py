"""Splitting a long system prompt into rules: the offer, the model's proposal, and applying it."""

import re

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from apps.bots.editing import save_bot
from apps.bots.models import Bot
from apps.dashboard.access import MemberRequest, form_page
from apps.dashboard.forms import number_from, posted
from apps.dashboard.frames import bot_page
from apps.dashboard.repeats import mark_done
from apps.knowledge.prompt_split import Part, Pick, parts_of, prompt_without, propose_split
from apps.knowledge.rules import create_rule


@form_page()
def split_prompt(request: MemberRequest, bot: Bot) -> HttpResponse:
    data, parts = posted(request), None
    if data is not None and "version" in data:
        if chosen := _chosen(data, bot):
            _apply(request, bot, chosen, number_from(data, "version"))
        return redirect("rules", bot.id)
    if data is not None:
        parts = propose_split(bot=bot)
        mark_done(request)
    left = prompt_without(bot.system_prompt, parts or [])
    return bot_page(request, "prompts/split", bot, "prompts", section="split", parts=parts, left=left)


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
