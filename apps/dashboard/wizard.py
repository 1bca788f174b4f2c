"""Making a bot: pick a template, then paste a token."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from apps.accounts.roles import require
from apps.attention.alerts import add_starter_alerts
from apps.bots.editing import check_room_for_a_bot
from apps.bots.models import Language
from apps.bots.starters import starters
from apps.dashboard.access import MemberRequest, Role, form_page
from apps.dashboard.bot_form import PROMPTS, SETTINGS, BotForm
from apps.dashboard.field_switches import posted_switches, switches_for
from apps.dashboard.forms import posted
from apps.dashboard.settings import try_saving
from apps.schedules.editing import add_schedule


def offered_starters(request: HttpRequest) -> dict[str, Any]:
    language = asked if (asked := request.GET.get("in")) in Language.values else get_language()
    return {
        "starters": [starter for starter in starters().values() if starter.values["language"] == language],
        "starter_language": language,
    }


@form_page()
def new_bot(request: MemberRequest) -> HttpResponse:
    require(request.member, Role.EDITOR)
    data, starter = posted(request), starters().get(request.GET.get("starter", ""))
    if data is None:
        check_room_for_a_bot(request.member.workspace)
        if "starter" not in request.GET:
            return render(request, "dashboard/wizard/templates.html", offered_starters(request))
    values: dict[str, Any] = starter.values if starter else {"language": get_language()}
    form = BotForm(data, None, (*PROMPTS, *SETTINGS, "access"), initial=values)
    form.preset = {name: values[name] for name in ("tools", "starter_buttons", "answer_buttons") if name in values}
    form.offer_models(request.entitlements)
    switches = posted_switches(data, None) if data else switches_for(values.get("memory_prompt", ""), None)
    with_schedules = data is None or "schedules" in data
    bot, foreign_host = try_saving(request, form, None, choices=switches.choices)
    if bot:
        for schedule in starter.schedules if starter and with_schedules else ():
            add_schedule(bot, None, schedule)
        add_starter_alerts(bot, starter.alerts if starter else ())
        messages.success(request, _("%(name)s is ready. Try it here.") % {"name": bot.name})
        return redirect(bot)
    context: dict[str, Any] = {"form": form, "switches": switches, "starter": starter, "foreign_host": foreign_host}
    context["with_schedules"] = with_schedules
    return render(request, "dashboard/wizard/token.html", context)
