"""The prompt editors and their versions."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from apps.bots.editing import restore_prompts
from apps.bots.models import Bot
from apps.bots.versions import versions_of
from apps.dashboard.access import MemberRequest, action, form_page, page
from apps.dashboard.bot_form import PROMPTS, BotForm
from apps.dashboard.field_switches import daily_kinds_in, posted_switches, switches_for
from apps.dashboard.forms import cleaned, ids_from, number_from, posted
from apps.dashboard.frames import bot_page, page_of
from apps.dashboard.rehearsal import chats_to_offer
from apps.dashboard.settings import try_saving
from apps.knowledge.prompt_split import LONG_PROMPT
from apps.memory.fields import fields_of, layout_of
from apps.memory.replay.every_chat import chats_with_history
from apps.memory.sheet import Layout

VERSIONS_PER_PAGE = 30


@form_page()
def prompts(request: MemberRequest, bot: Bot) -> HttpResponse:
    data, theirs = posted(request), None
    form = BotForm(data, bot, PROMPTS)
    if data is None:
        switches = switches_for(bot.memory_prompt, bot)
    else:
        switches, seen = posted_switches(data, bot), number_from(data, "version")
        before = layout_of(bot)
        if try_saving(request, form, bot, choices=switches.choices, seen_version=seen)[0]:
            if switches.leaving:  # The form may have been submitted before its field list showed this warning.
                left = _("Left the prompt: %(labels)s. The stored values are kept, and return with the field.")
                messages.warning(request, left % {"labels": ", ".join(switches.leaving)})
            return _after_saving(request, bot, before)
        bot.refresh_from_db()
        # Somebody else saved first. Show their version before the next save overwrites it.
        if seen != bot.prompt_version:
            theirs = versions_of(bot).first()
    context = {"form": form, "switches": switches, "theirs": theirs, "offered": chats_to_offer(bot)}
    context["their_kinds"] = daily_kinds_in(theirs) if theirs else ""
    context["new_labels"] = [field.label for field in fields_of(bot).filter(id__in=ids_from(request.GET, "field"))]
    context["long_prompt"] = len(bot.system_prompt) > LONG_PROMPT
    return bot_page(request, "prompts/edit", bot, "prompts", **context)


@action()
def preview_fields(request: MemberRequest, bot: Bot | None = None) -> HttpResponse:
    return render(
        request, "dashboard/prompts/_switches.html", {"switches": posted_switches(cleaned(request.POST), bot)}
    )


@page
def prompt_versions(request: MemberRequest, bot: Bot, number: int | None = None) -> HttpResponse:
    """A version is shown against the one before it, or with `?against=current` as what restoring would change."""
    versions = versions_of(bot)
    version = get_object_or_404(versions, number=number or bot.prompt_version)
    restoring = request.GET.get("against") == "current"
    base = versions.filter(number=bot.prompt_version if restoring else version.number - 1).first()
    listed = page_of(request, versions.defer("system_prompt", "memory_prompt"), VERSIONS_PER_PAGE)
    context: dict[str, Any] = {"version": version, "base": base or version, "restoring": restoring, "page": listed}
    context |= {"base_kinds": daily_kinds_in(base or version), "kinds": daily_kinds_in(version)}
    return bot_page(request, "prompts/versions", bot, "prompt-versions", **context)


@action()
def restore_version(request: MemberRequest, bot: Bot, number: int) -> HttpResponse:
    version, seen = get_object_or_404(versions_of(bot), number=number), number_from(request.POST, "version")
    before = layout_of(bot)
    return _after_saving(request, restore_prompts(version=version, by=request.member, seen_version=seen), before)


def _after_saving(request: MemberRequest, bot: Bot, before: Layout) -> HttpResponse:
    messages.success(request, _("Saved as version %(number)d.") % {"number": bot.prompt_version})
    offer = ""
    if request.entitlements.memory and chats_with_history(bot).exists():
        new = fields_of(bot).exclude(id__in=[column.id for column in before.columns])
        if new or bot.memory_prompt != before.prompt:
            offer = "?rebuild" + "".join(f"&field={field.id}" for field in new)
    return redirect(reverse("prompts", args=[bot.id]) + offer)
