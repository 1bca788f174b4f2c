"""Questions about everyone, and their answers."""

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django_htmx.http import HttpResponseClientRefresh

from apps.asking.answers import answer_to, answers_to
from apps.asking.inquiries import ask, delete_inquiry, inquiries
from apps.asking.models import LONGEST_QUESTION, Inquiry
from apps.bots.models import Bot
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, action, form_page, is_htmx, page
from apps.dashboard.forms import posted, show_refusal
from apps.dashboard.frames import attention_page, in_zone, page_of

QUESTIONS_PER_PAGE = 20
PEOPLE_PER_PAGE = 50


class QuestionForm(forms.Form):
    question = forms.CharField(
        label=_("Your question"),
        max_length=LONGEST_QUESTION,
        widget=forms.TextInput({"placeholder": _("Who mentioned knee pain this month?"), "autocomplete": "off"}),
    )
    all_time = forms.BooleanField(required=False, widget=forms.HiddenInput)


@form_page()
def questions(request: MemberRequest, bot: Bot) -> HttpResponse:
    form = QuestionForm(posted(request))
    if form.is_valid():
        try:
            return redirect(ask(bot=bot, by=request.member, **form.cleaned_data))
        except Refusal as refusal:
            show_refusal(form, refusal)
    listed = page_of(request, inquiries().filter(bot=bot).order_by("-created_at"), QUESTIONS_PER_PAGE)
    answers = answers_to(list(listed))
    if is_htmx(request):
        return in_zone(request, "attention/asking/_questions", bot, page=listed, answers=answers)
    return attention_page(request, "asking/questions", bot, "questions", form=form, page=listed, answers=answers)


@page
def answer(request: MemberRequest, inquiry: Inquiry) -> HttpResponse:
    if is_htmx(request):
        if inquiry.finished_at or not inquiry.question:
            return HttpResponseClientRefresh()
        return in_zone(request, "attention/asking/_progress", inquiry.bot, inquiry=inquiry)
    if not inquiry.question:
        raise Http404
    found = answer_to(inquiry)
    listed = page_of(request, found.people if inquiry.finished_at else [], PEOPLE_PER_PAGE)
    return attention_page(
        request, "asking/answer", inquiry.bot, "questions", inquiry=inquiry, answer=found, page=listed
    )


@action()
def delete(request: MemberRequest, inquiry: Inquiry) -> HttpResponse:
    delete_inquiry(inquiry=inquiry, by=request.member)
    messages.success(request, _("The question is deleted."))
    return redirect("questions", inquiry.bot_id)
