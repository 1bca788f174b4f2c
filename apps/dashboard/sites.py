"""A bot's sites: adding an address, and seeing what became of each of its pages."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from apps.bots.models import Bot
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, action, form_page, go_back, is_htmx
from apps.dashboard.forms import posted, show_refusal
from apps.dashboard.frames import bot_page, in_zone, page_of
from apps.dashboard.merging import MergingForm
from apps.integrations.models.sites import USUAL_PAGES, Page, Site
from apps.integrations.sites import editing
from apps.integrations.sites.links import LONGEST
from apps.integrations.sites.pages import pages_of

PER_PAGE = 50


class SiteForm(MergingForm, forms.Form):
    most_pages = forms.IntegerField(
        label=_("Most pages to read"),
        min_value=1,
        max_value=editing.MOST_PAGES,
        initial=USUAL_PAGES,
        help_text=_("With 1, only the address itself is read. Each page counts as one of the bot's 200 documents."),
    )
    refresh = forms.ChoiceField(label=_("Look for changes"), choices=Site.Refresh.choices, initial=Site.Refresh.WEEKLY)


class NewSiteForm(SiteForm):
    url = forms.CharField(
        label=_("Address of a site or page"),
        max_length=LONGEST,
        widget=forms.TextInput({"placeholder": "example.com/help", "inputmode": "url", "autocapitalize": "none"}),
        help_text=_("Pages whose addresses begin with this one are read too."),
    )


@form_page()
def sites(request: MemberRequest, bot: Bot) -> HttpResponse:
    form = NewSiteForm(posted(request))
    if form.is_valid():
        try:
            return redirect(editing.add_site(bot=bot, **form.cleaned_data))
        except Refusal as refusal:
            show_refusal(form, refusal)
    listed = list(editing.sites_of(bot))
    context: dict[str, Any] = {"sites": listed, "reading": any(site.is_reading for site in listed)}
    if is_htmx(request):
        return in_zone(request, "knowledge/_sites", bot, **context)
    return bot_page(request, "knowledge/sites", bot, "sites", form=form, **context)


@form_page()
def site_page(request: MemberRequest, site: Site) -> HttpResponse:
    form = SiteForm(posted(request), initial={"most_pages": site.most_pages, "refresh": site.refresh})
    if form.is_valid():
        editing.change_site(site=site, **form.cleaned_data)
        messages.success(request, _("Saved."))
        return redirect(site)
    counts = dict(pages_of(site).values_list("state").annotate(Count("id")))
    shown, listed = request.GET.get("show", ""), editing.listed_pages(site).order_by("-known", "position", "url")
    context: dict[str, Any] = {
        "site": get_object_or_404(editing.sites_of(site.bot), id=site.id),
        "states": [(state, label, counts[state]) for state, label in Page.State.choices if state in counts],
        "shown": shown if shown in counts else "",
        "page": page_of(request, listed.filter(state=shown) if shown in counts else listed, PER_PAGE),
    }
    if is_htmx(request):
        return in_zone(request, "knowledge/_site", site.bot, **context)
    return bot_page(request, "knowledge/site", site.bot, "sites", form=form, **context)


@action()
def refresh(request: MemberRequest, site: Site) -> HttpResponse:
    editing.refresh_site(site=site)
    return redirect(site)


@action()
def delete(request: MemberRequest, site: Site) -> HttpResponse:
    editing.delete_site(site=site)
    messages.success(request, _("The site is deleted."))
    return redirect("sites", site.bot_id)


@action()
def exclude(request: MemberRequest, sitepage: Page) -> HttpResponseBase:
    editing.exclude_page(page=sitepage, excluded=request.POST.get("excluded") == "yes")
    return go_back(request)
