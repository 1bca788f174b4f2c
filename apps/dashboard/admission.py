"""Who may write to a bot: its mode, its admins, invite links and blocks."""

from copy import copy
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django_htmx.http import HttpResponseClientRefresh

from apps.bots import links
from apps.bots.access import accesses_to_review, ended_accesses_of, revise, settle_review, user_accesses_of
from apps.bots.models import Bot, Link, UserAccess
from apps.chats.audience import admits, invite_everyone_who_wrote, people_to_invite, why_shut_out
from apps.chats.models import Person
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, action, form_page, is_htmx
from apps.dashboard.bot_form import ACCESS, BotForm
from apps.dashboard.forms import posted, show_refusal
from apps.dashboard.frames import bot_page, page_of
from apps.dashboard.merging import MergingForm
from apps.dashboard.settings import try_saving
from apps.webchat.editing import address_of, web_chat_of

PER_PAGE = 50

# By what a button ends: the change that it makes, and what is said afterwards.
_BUTTONS: dict[str, tuple[dict[str, Any], Any]] = {
    "admin": ({"admin": False}, _("The account is unlinked.")),
    "blocked": ({"blocked": False}, _("The block is lifted.")),
    "both": ({"blocked": False, "invited": True}, _("The block is lifted, and this person is invited.")),
    "invited": ({"invited": False}, _("Access is taken away. No existing link lets this person in again.")),
    "exclusion": ({"invited": True}, _("This person is invited again.")),
    "review": ({"needs_review": False}, _("Saved.")),
}


class LastDayForm(forms.Form):
    expires_at = forms.DateField(
        label=_("Last day"), required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d")
    )


class LinkForm(LastDayForm):
    name = forms.CharField(label=_("Who is it for?"), max_length=100)
    max_uses = forms.IntegerField(
        label=_("Number of people"),
        required=False,
        min_value=1,
        max_value=links.MOST_USES,
        widget=forms.NumberInput({"placeholder": _("No limit")}),
    )


class EndDateForm(MergingForm, LastDayForm):
    def __init__(self, data: QueryDict | None, bot: Bot, user_access: UserAccess) -> None:
        end = user_access.last_moment
        initial = {"expires_at": end and end.astimezone(bot.zone).date()}
        super().__init__(data, initial=initial, prefix=str(user_access.id))


@form_page()
def bot_access(request: MemberRequest, bot: Bot) -> HttpResponse:
    if is_htmx(request):  # The page is waiting for its admin link to be used.
        return HttpResponse(status=204) if links.admin_link_of(bot, request.member) else HttpResponseClientRefresh()
    form, keep_people = BotForm(posted(request), bot, ACCESS), "keep_people" in request.POST
    if not form.is_bound:
        return _page(request, bot)
    with transaction.atomic():
        saved = try_saving(request, form, bot)[0]
        # The box is ticked from the start, so it counts only in the save that closes the bot.
        if saved and keep_people and bot.access == Bot.Access.LISTED and "access" in form.changed_data:
            invite_everyone_who_wrote(bot=bot, by=request.member)
    if not saved:
        return _page(request, bot, form=form, keep_people=keep_people)
    if form.was_outdated("access") and "access" not in form.changed_data:
        messages.warning(request, _("Who may write was changed while this page was open. That change stays."))
    messages.success(request, _("Saved."))
    return redirect("bot-access", bot.id)


@action()
def new_invite_link(request: MemberRequest, bot: Bot) -> HttpResponse:
    form = LinkForm(posted(request))
    try:
        if form.is_valid():
            links.create_invite_link(bot=bot, by=request.member, **form.cleaned_data)
            return redirect("bot-access", bot.id)
    except Refusal as refusal:
        show_refusal(form, refusal)
    return _page(request, bot, link_form=form)


@action()
def new_admin_link(request: MemberRequest, bot: Bot) -> HttpResponse:
    links.create_admin_link(bot=bot, member=request.member)
    return redirect("bot-access", bot.id)


@action()
def revoke_link(request: MemberRequest, link: Link) -> HttpResponse:
    link.delete()
    messages.success(request, _("The link is revoked. People who have already used it keep their access."))
    return redirect("bot-access", link.bot_id)


@action()
def change_user_access(request: MemberRequest, user_access: UserAccess) -> HttpResponse:
    if button := _BUTTONS.get(request.POST.get("end", "")):
        revise(user_access=user_access, by=request.member, changes=button[0])
        if button[0].get("invited") is False:
            messages.success(request, button[1])
        else:
            tell_outcome(request, user_access, button[1])
        return redirect("bot-access", user_access.bot_id)
    form = EndDateForm(posted(request), user_access.bot, user_access)
    if form["expires_at"].html_name not in request.POST:  # Read as an emptied date, it would let the person in.
        return redirect("bot-access", user_access.bot_id)
    try:
        if form.is_valid():
            revise(user_access=user_access, by=request.member, changes=form.cleaned_data if form.has_changed() else {})
            tell_outcome(request, user_access, _("Saved."))
            return redirect("bot-access", user_access.bot_id)
    except Refusal as refusal:
        show_refusal(form, refusal)
    return _page(request, user_access.bot, end_form=form)


@action()
def review_access(request: MemberRequest, bot: Bot) -> HttpResponse:
    settle_review(bot=bot, keep=request.POST.get("keep") != "no", by=request.member)
    messages.success(request, _("Saved."))
    return redirect("bot-access", bot.id)


def tell_outcome(request: MemberRequest, user_access: UserAccess, done: object) -> None:
    """Lifting one barrier can leave another, which the owner would not see once the person's row is gone."""
    if obstacle := why_shut_out(user_access.bot, user_access):
        messages.warning(request, f"{done} {obstacle}")
    else:
        messages.success(request, str(done))


def _page(request: MemberRequest, bot: Bot, end_form: EndDateForm | None = None, **given: Any) -> HttpResponse:
    listed = page_of(request, user_accesses_of(bot).order_by("-needs_review", "-created_at", "id"), PER_PAGE)
    channels = {user_access.channel for user_access in listed}
    people = Person.objects.filter(bot=bot, channel__in=channels, external_id__in=[s.external_id for s in listed])
    names = {(person.channel, person.external_id): person.label for person in people}
    rows = [
        (
            one,
            names.get((one.channel, one.external_id), f"id {one.external_id}"),
            one.is_listed_by(bot),
            _needs_an_invitation(bot, one),
            end_form if end_form and end_form.prefix == str(one.id) else EndDateForm(None, bot, one),
        )
        for one in listed
    ]
    mine = user_accesses_of(bot).filter(member=request.member)
    context = {
        "form": BotForm(None, bot, ACCESS),
        "keep_people": bot.access == Bot.Access.EVERYONE,
        "link_form": LinkForm(),
        "page": listed,
        "user_accesses": rows,
        # Hidden from viewers, who could use a link to give themselves access.
        "links": links.invite_links(bot) if request.member.can_edit else [],
        "web_address": address_of(bot, request) if web_chat_of(bot).enabled else "",
        "known_people": people_to_invite(bot).count(),
        "ended": ended_accesses_of(bot).count(),
        "to_review": accesses_to_review(bot).count(),
        "linked": mine.exists(),
        "linked_is_blocked": mine.filter(blocked=True).exists(),
        "admin_link": links.admin_link_of(bot, request.member),
    }
    return bot_page(request, "access", bot, "bot-access", **context | given)


def _needs_an_invitation(bot: Bot, user_access: UserAccess) -> bool:
    """Whether inviting would let in somebody whom unblocking alone would not."""
    unblocked = copy(user_access)
    unblocked.blocked = False
    return bot.access != Bot.Access.ADMINS and not admits(bot, unblocked)
