"""Who may write to a bot: its mode, its admins, invite links and blocks."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django_htmx.http import HttpResponseClientRefresh

from apps.bots import links
from apps.bots.access import revise, user_accesses_of
from apps.bots.models import Bot, Link, UserAccess
from apps.chats.audience import invite_everyone_who_wrote, people_to_invite
from apps.chats.models import Person
from apps.dashboard.access import MemberRequest, action, form_page, is_htmx
from apps.dashboard.bot_form import ACCESS, BotForm
from apps.dashboard.forms import posted
from apps.dashboard.frames import bot_page, page_of
from apps.dashboard.settings import try_saving

PER_PAGE = 50


class LinkForm(forms.Form):
    name = forms.CharField(label=_("Who is it for?"), max_length=100)


@form_page()
def bot_access(request: MemberRequest, bot: Bot) -> HttpResponse:
    if is_htmx(request):  # The page is waiting for its admin link to be used.
        return HttpResponse(status=204) if links.admin_link_of(bot, request.member) else HttpResponseClientRefresh()
    form = BotForm(posted(request), bot, ACCESS)
    if try_saving(request, form, bot)[0]:
        if "keep_people" in request.POST and bot.access == Bot.Access.LISTED:
            invite_everyone_who_wrote(bot=bot)
        messages.success(request, _("Saved."))
        return redirect("bot-access", bot.id)
    return _page(request, bot, form, LinkForm())


@action()
def new_invite_link(request: MemberRequest, bot: Bot) -> HttpResponse:
    form = LinkForm(posted(request))
    if not form.is_valid():
        return _page(request, bot, BotForm(None, bot, ACCESS), form)
    links.create_invite_link(bot=bot, name=form.cleaned_data["name"])
    return redirect("bot-access", bot.id)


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
    revise(
        user_access=user_access,
        **{name: False for name in ("admin", "invited", "blocked") if name == request.POST.get("end")},
    )
    return redirect("bot-access", user_access.bot_id)


def _page(request: MemberRequest, bot: Bot, form: BotForm, link_form: LinkForm) -> HttpResponse:
    listed = page_of(request, user_accesses_of(bot), PER_PAGE)
    channels = {user_access.channel for user_access in listed}
    people = Person.objects.filter(bot=bot, channel__in=channels, external_id__in=[s.external_id for s in listed])
    names = {(person.channel, person.external_id): person.label for person in people}
    context = {
        "form": form,
        "link_form": link_form,
        "page": listed,
        "user_accesses": [(s, names.get((s.channel, s.external_id), f"id {s.external_id}")) for s in listed],
        # Hidden from viewers, who could use a link to give themselves access.
        "links": links.invite_links(bot) if request.member.can_edit else [],
        "known_people": people_to_invite(bot).count(),
        "linked": user_accesses_of(bot).filter(member=request.member).exists(),
        "admin_link": links.admin_link_of(bot, request.member),
    }
    return bot_page(request, "access", bot, "access", **context)
