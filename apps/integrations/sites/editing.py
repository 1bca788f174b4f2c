"""What an owner does with a bot's sites."""

from django.db.models import Case, Count, OuterRef, QuerySet, Subquery, When
from django.db.models.functions import Coalesce
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from apps.billing.entitlements import require_plus
from apps.bots.causes import explain
from apps.bots.models import Bot
from apps.core import standby
from apps.core.errors import Refusal
from apps.core.progress import Status
from apps.integrations.models.sites import USUAL_PAGES, Page, Site
from apps.integrations.outbound.addresses import check_url
from apps.integrations.sites import ending, links, pages
from apps.integrations.sites.job import begin
from apps.integrations.sites.locking import changing, locked_bot
from apps.knowledge.documents import MOST_OF_A_BOT, has_room
from apps.knowledge.models import Document

MOST_SITES = 20
MOST_PAGES = MOST_OF_A_BOT


def sites_of(bot: Bot) -> QuerySet[Site]:
    """Each with `pages_known`."""
    known = Page.objects.filter(site=OuterRef("id"), known=True).values("site").annotate(count=Count("*"))
    sites = Site.objects.filter(bot=bot).defer("robots").order_by("created_at")
    return sites.annotate(pages_known=Coalesce(Subquery(known.values("count")), 0))


def listed_pages(site: Site) -> QuerySet[Page]:
    """Each with the `document_id` of what the bot knows of it."""
    ready = Document.objects.filter(bot=site.bot_id, chat=None, address=OuterRef("url"), status=Status.DONE)
    ours = Case(When(known=True, then=Subquery(ready.values("id")[:1])))
    return pages.pages_of(site).defer("menus").annotate(document_id=ours).order_by("url")


def add_site(*, bot: Bot, url: str, most_pages: int = USUAL_PAGES, refresh: str = Site.Refresh.WEEKLY) -> Site:
    require_plus(bot.workspace)
    standby.require_live()
    url = _checked(bot, url)
    with locked_bot(bot.id):
        if Site.objects.filter(bot=bot, url=url).exists():
            raise Refusal(_("The bot already has this address."), field="url")
        if Site.objects.filter(bot=bot).count() >= MOST_SITES:
            raise Refusal(_("A bot can have at most %(most)s sites.") % {"most": MOST_SITES}, field="url")
        if not has_room(bot):
            raise Refusal(explain("file_no_room"), field="url", code="file_no_room")
        values = {"url": url, "scope": links.scope_of(url, url), "most_pages": most_pages, "refresh": refresh}
        site = Site.objects.create(workspace_id=bot.workspace_id, bot=bot, **values)
        with changing(site):
            begin(site)
    return site


def change_site(*, site: Site, most_pages: int | None = None, refresh: str | None = None) -> None:
    """None leaves a setting as it is. A lower limit drops the pages that were found last, and a higher one crawls."""
    require_plus(site.bot.workspace)
    with changing(site):
        if refresh and refresh != site.refresh:
            site.refresh, interval = refresh, ending.INTERVALS.get(refresh)
            site.next_at = site.checked_at + interval if interval and site.checked_at and not site.is_reading else None
        before, site.most_pages = site.most_pages, most_pages or site.most_pages
        if site.most_pages > before:
            begin(site)
        elif site.most_pages < before:
            for page in pages.pages_of(site).filter(known=True).order_by("position", "url")[site.most_pages :]:
                pages.forget(page)
                pages.leave_out(page, "page_limit")


def refresh_site(*, site: Site) -> None:
    require_plus(site.bot.workspace)
    standby.require_live()
    with changing(site):
        begin(site)


def delete_site(*, site: Site) -> None:
    """Deletes a site and its documents, on any plan."""
    with locked_bot(site.bot_id):
        site = get_object_or_404(Site, id=site.id)
        for page in pages.pages_of(site).filter(known=True):
            pages.forget(page)
        ending.clear_problem(site)
        site.delete()


def exclude_page(*, page: Page, excluded: bool) -> None:
    """Leaves a page out of every crawl, on any plan, or takes it back in."""
    if not excluded:
        require_plus(page.bot.workspace)
    with changing(site := page.site):
        page = get_object_or_404(Page, id=page.id)
        was_excluded, page.excluded = page.excluded, excluded
        if excluded:
            pages.forget(page)
            pages.leave_out(page, "page_excluded")
        elif was_excluded:
            begin(site)
            pages.pages_of(site).filter(id=page.id).update(excluded=False, position=None)
            pages.queue(site, [page.url], page.depth)


def _checked(bot: Bot, typed: str) -> str:
    if (url := links.normal(links.as_meant(typed))) is None:
        raise Refusal(_("This is not a site's address. Write it like example.com/help."), field="url")
    try:
        check_url(bot.workspace_id, url)
    except Refusal as refusal:
        if refusal.code != "address_plain":
            raise
        return url.replace("http:", "https:", 1)  # Old links say "http" for sites that have long had HTTPS.
    return url
