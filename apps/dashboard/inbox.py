"""The inbox, of one bot or of all, and making a rule from a question."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.attention import inbox
from apps.attention.models import Item
from apps.bots.models import Bot
from apps.bots.validators import at_most, holds_no_token
from apps.chats.models import Message
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, action, form_page, go_back, page
from apps.dashboard.forms import posted, show_refusal
from apps.dashboard.frames import chat_page, page_of
from apps.knowledge.models import LONGEST_RULE, LONGEST_TITLE

PER_PAGE = 30


class LessonForm(forms.Form):
    title = forms.CharField(
        label=gettext_lazy("When somebody asks something like"),
        max_length=LONGEST_TITLE,
        validators=[holds_no_token],
        help_text=gettext_lazy("The rule applies in every chat, so take out anything personal."),
    )
    text = forms.CharField(
        label=gettext_lazy("What the bot should answer or do"),
        widget=forms.Textarea({"rows": 3}),
        validators=[at_most(LONGEST_RULE), holds_no_token],
    )


@page
def workspace_inbox(request: MemberRequest) -> HttpResponse:
    return render(request, "dashboard/attention/inbox.html", listed_items(request))


def listed_items(request: MemberRequest, **of: Bot) -> dict[str, Any]:
    done = request.GET.get("show") == "done"
    items = inbox.items(done=done).filter(**of)
    items = items.prefetch_related("bot", "chat", "message__person")  # A join would be made for the skipped rows too.
    listed = page_of(request, items.order_by("-created_at"), PER_PAGE)
    lessons = {
        item.id: LessonForm(auto_id=f"{item.id}_%s", initial={"title": inbox.title_from(item.message)})
        for item in listed
        if item.kind == Item.Kind.UNANSWERED and not (done or item.message.withheld)
    }
    return {"page": listed, "done": done, "lessons": lessons}


@action()
def mark(request: MemberRequest, item: Item) -> HttpResponseBase:
    inbox.set_done(item=item, done=request.POST.get("done") == "yes")
    return go_back(request)


@form_page()
def make_rule(request: MemberRequest, message: Message) -> HttpResponseBase:
    question = inbox.question_of(message)
    form = LessonForm(posted(request), initial={"title": inbox.title_from(question)})
    if form.is_valid():
        try:
            inbox.make_rule(message=message, by=request.member, **form.cleaned_data)
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            messages.success(request, _("The rule is added."))
            return go_back(request, back) if (back := request.POST.get("back")) else redirect(message)
    shown = {"question": question, "reply": message if message != question else None}
    return chat_page(request, "make_rule", message.chat, "", form=form, **shown)
