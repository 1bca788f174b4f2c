"""A bot's HTTP actions."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from apps.accounts.roles import require
from apps.bots.models import Bot
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, Role, action, form_page, page
from apps.dashboard.action_form import ActionForm, TrialForm
from apps.dashboard.forms import posted, show_refusal
from apps.dashboard.frames import bot_page
from apps.dashboard.repeats import mark_done
from apps.integrations.actions.editing import actions_of, create_action, delete_action, edit_action, try_action
from apps.integrations.models import Action


@page
def actions(request: MemberRequest, bot: Bot) -> HttpResponse:
    return bot_page(request, "connections/actions", bot, "actions", actions=list(actions_of(bot)))


@form_page()
def new_action(request: MemberRequest, bot: Bot) -> HttpResponse:
    require(request.member, Role.EDITOR)
    form = ActionForm(posted(request))
    if form.is_valid():
        try:
            made = create_action(bot=bot, values=form.values)
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            messages.success(request, _("The action is added. Now try it."))
            return redirect(made)
    return bot_page(request, "connections/action", bot, "actions", form=form)


@form_page()
def action_page(request: MemberRequest, http_action: Action) -> HttpResponse:
    require(request.member, Role.EDITOR)  # Its address may hold a key.
    tries, outcome = "try" in request.POST, None
    form = ActionForm(None if tries else posted(request), http_action)
    trial = TrialForm(posted(request) if tries else None, http_action)
    try:
        if trial.is_valid():
            outcome = try_action(action=http_action, **trial.values)
            if http_action.writes:
                mark_done(request)
        elif form.is_valid():
            edit_action(action=http_action, values=form.values)
            messages.success(request, _("Saved."))
            return redirect(http_action)
    except Refusal as refusal:
        show_refusal(trial if tries else form, refusal)
    context = {"saved": http_action, "form": form, "trial": trial, "outcome": outcome}
    return bot_page(request, "connections/action", http_action.bot, "actions", **context)


@action()
def delete(request: MemberRequest, http_action: Action) -> HttpResponse:
    delete_action(action=http_action)
    messages.success(request, _("The action is deleted."))
    return redirect("actions", http_action.bot_id)
