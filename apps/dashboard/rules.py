"""A bot's rules: the list, one rule, and trying a message against them."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.bots.models import Bot
from apps.bots.validators import at_most, holds_no_token
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, action, form_page, page
from apps.dashboard.forms import cleaned, ids_from, posted, show_refusal
from apps.dashboard.frames import bot_page, chat_in, in_zone, page_of
from apps.dashboard.merging import MergingForm
from apps.knowledge.models import LONGEST_RULE, LONGEST_TITLE, Rule
from apps.knowledge.prompt_split import LONG_PROMPT
from apps.knowledge.restoring import restore_rule, rivals_of, rules_suspending
from apps.knowledge.rules import (
    FETCHED,
    create_rule,
    delete_rule,
    edit_rule,
    share_rule,
    try_message,
    versions_of,
)

PER_PAGE = 30
SHOWN_VERSIONS = 10
SHOWN_CHATS = 10

_SHOWN = {
    "": Q(chat=None, replaced_at=None),
    "chats": Q(chat__isnull=False, replaced_at=None),
    "replaced": Q(replaced_at__isnull=False),
}


class RuleForm(forms.Form):
    title = forms.CharField(label=gettext_lazy("Title"), max_length=LONGEST_TITLE, validators=[holds_no_token])
    text = forms.CharField(
        label=gettext_lazy("When it applies, and what to do"),
        widget=forms.Textarea({"rows": 4}),
        validators=[at_most(LONGEST_RULE), holds_no_token],
    )
    always = forms.BooleanField(
        label=gettext_lazy("Applies always"),
        required=False,
        help_text=gettext_lazy("It goes into every reply, whatever the message is about."),
    )


class RuleEditForm(MergingForm, RuleForm):
    pass


@form_page()
def rules(request: MemberRequest, bot: Bot) -> HttpResponse:
    form, query = RuleForm(posted(request)), cleaned(request.GET)
    if form.is_valid():
        try:
            create_rule(bot=bot, values=form.cleaned_data, by=request.member)
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            messages.success(request, _("The rule is added."))
            return redirect("rules", bot.id)
    chat, words = chat_in(request, bot), query.get("q", "").strip()
    shown = shown if (shown := query.get("show", "")) in _SHOWN else ""
    found = Rule.objects.filter(Q(chat=chat) if chat else _SHOWN[shown], bot=bot)
    found = found.filter(Q(title__icontains=words) | Q(text__icontains=words)) if words else found
    context = {
        "page": page_of(request, found.select_related("chat").order_by("-replaced_at", "-created_at"), PER_PAGE),
        "long_prompt": len(bot.system_prompt) > LONG_PROMPT,
        "most_fetched": FETCHED,
    }
    context |= {"form": form, "shown": shown, "words": words, "of_chat": chat}
    return bot_page(request, "knowledge/rules", bot, "rules", **context)


@page
def fetched_rules(request: MemberRequest, bot: Bot) -> HttpResponse:
    text = cleaned(request.GET).get("message", "")
    found, words_only = try_message(bot, chat_in(request, bot), text)
    return in_zone(request, "knowledge/_fetched", bot, rules=found, words_only=words_only)


@form_page()
def rule_page(request: MemberRequest, rule: Rule) -> HttpResponse:
    form = RuleEditForm(posted(request), initial={name: getattr(rule, name) for name in RuleForm.base_fields})
    if form.is_valid():
        try:
            edit_rule(rule=rule, values=form.cleaned_data, by=request.member)
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            messages.success(request, _("Saved."))
            return redirect(rule)
    context: dict[str, Any] = {
        "wordings": versions_of(rule)[:SHOWN_VERSIONS],
        "replaced": Rule.objects.filter(successor=rule),
        "rivals": rivals_of(rule),
        "suspending": Paginator(rules_suspending(rule), SHOWN_CHATS).page(1),
    }
    return bot_page(request, "knowledge/rule", rule.bot, "rules", rule=rule, form=form, **context)


@action()
def share(request: MemberRequest, rule: Rule) -> HttpResponse:
    share_rule(rule=rule, by=request.member)
    messages.success(request, _("The rule now applies in every chat."))
    return redirect(rule)


@action()
def restore(request: MemberRequest, rule: Rule) -> HttpResponse:
    restore_rule(rule=rule, keep_both="keep_both" in request.POST, seen=ids_from(request.POST, "rival"))
    messages.success(request, _("The rule is in force again."))
    return redirect(rule)


@action()
def delete(request: MemberRequest, rule: Rule) -> HttpResponse:
    delete_rule(rule=rule)
    messages.success(request, _("The rule is deleted."))
    return redirect("rules", rule.bot_id)
