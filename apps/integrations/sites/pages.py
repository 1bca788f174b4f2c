"""A crawl's queue of pages, and what becomes of each. Whatever writes here is called with the site locked."""

from collections.abc import Iterable
from datetime import timedelta
from urllib.parse import urlsplit

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from apps.integrations.models.sites import Page, Site
from apps.integrations.sites import links
from apps.knowledge.documents import has_room
from apps.knowledge.names import refusal_by_name
from apps.knowledge.web_pages import forget_address

State = Page.State

MOST_LISTED = 1000
MOST_SITEMAPS = 20
PATIENCE = timedelta(days=3)  # What looks like an outage is believed once it has lasted this long.

# No request was made for these.
_UNASKED = ("page_limit", "page_trap", "page_robots", "page_enough", "file_no_room", "file_kind", "file_old_word")


def pages_of(site: Site) -> QuerySet[Page]:
    return Page.objects.filter(site=site)


def visited(site: Site) -> QuerySet[Page]:
    return pages_of(site).exclude(position=None).exclude(state=State.WAITING)


def queue(site: Site, addresses: Iterable[str], depth: int) -> None:
    """Adds those that this crawl has not met yet."""
    listed = dict(pages_of(site).values_list("url", "position"))
    position, new = pages_of(site).aggregate(last=Max("position", default=0))["last"], list[Page]()
    for url in dict.fromkeys(addresses):
        if listed.get(url) is not None:
            continue
        values = {"position": (position := position + 1), "depth": depth, "state": State.WAITING, "cause": ""}
        if url in listed:
            pages_of(site).filter(url=url).update(**values, detail="")
        elif len(listed) + len(new) < MOST_LISTED or url == site.start:
            new.append(Page(workspace_id=site.workspace_id, bot_id=site.bot_id, site=site, url=url, **values))
    Page.objects.bulk_create(new)


def queue_links(site: Site, addresses: Iterable[str], depth: int) -> None:
    if site.most_pages > 1:
        inside = (links.within(site.scope, one) for one in addresses if links.may_hold_text(one))
        queue(site, filter(None, inside), depth)


def add_sitemaps(site: Site, addresses: Iterable[str]) -> None:
    for address in filter(None, map(links.absolute, addresses)):
        if len(site.sitemaps) < MOST_SITEMAPS and (ours := links.within(f"{links.origin_of(site.scope)}/", address)):
            site.sitemaps.setdefault(ours, False)


def choose_visit(site: Site) -> bool:
    """Sets the site's next visit. False if none is left.

    Links come first, then sitemaps, then links with a query, which are often endless, and last the known pages that
    nothing has led to.
    """
    waiting = pages_of(site).filter(state=State.WAITING).exclude(position=None).order_by("position")
    no_room = lack_of_room(site) or ("page_enough" if _has_asked_enough(site) else "")
    if no_room:
        waiting.filter(known=False).exclude(url=site.start).update(state=State.LEFT_OUT, cause=no_room)
    page = _first_worth_asking(site, waiting.filter(~Q(url__contains="?") | Q(url=site.start)))
    sitemap = next((address for address, asked in site.sitemaps.items() if not asked), None)
    if page is None and sitemap and not no_room:
        site.sitemaps[sitemap], site.visit = True, {"url": sitemap}
        return True
    if (page := page or _first_worth_asking(site, waiting)) is None:
        queue(site, pages_of(site).filter(known=True, position=None).order_by("url").values_list("url", flat=True), 1)
        page = _first_worth_asking(site, waiting)
    site.visit = page and {"url": page.url, "page": str(page.id)}
    return page is not None


def lack_of_room(site: Site) -> str:
    """Why no further page can be kept, or "" if one can."""
    staying = pages_of(site).filter(known=True).exclude(state=State.LEFT_OUT).values_list("url", flat=True)
    if sum(_belongs(site, url) for url in staying) >= site.most_pages:
        return "page_limit"
    return "" if has_room(site.bot) else "file_no_room"


def leave_out(page: Page, cause: str, detail: str = "") -> None:
    """If the bot knows the page, the end of the crawl decides whether it forgets it."""
    if page.known:
        page.doubted_at = page.doubted_at or timezone.now()
    _settle(page, State.LEFT_OUT, cause, detail)


def fail(page: Page, cause: str, detail: str = "") -> None:
    """The bot keeps what it knows of the page."""
    _settle(page, State.FAILED, cause, detail)


def forget(page: Page) -> None:
    if page.known:
        forget_address(page.bot_id, page.url)
    page.known, page.doubted_at, page.menus = False, None, []
    page.save()


def _settle(page: Page, state: State, cause: str, detail: str) -> None:
    page.state, page.cause, page.detail = (
        (State.LEFT_OUT, "page_excluded", "") if page.excluded else (state, cause, detail)
    )
    page.save()
    if not page.known and not page.excluded:  # Those that named it as their original have to stand for themselves.
        copies = Page.objects.filter(site=page.site_id, cause="page_copy", detail=page.url).exclude(position=None)
        copies.update(state=State.WAITING, cause="", detail="")


def _first_worth_asking(site: Site, waiting: QuerySet[Page]) -> Page | None:
    for page in waiting.all().defer("menus"):
        if not _belongs(site, page.url):
            leave_out(page, "page_elsewhere")
        elif cause := refusal_by_name(urlsplit(page.url).path):
            leave_out(page, cause)
        elif page.url != site.start and links.is_trap(page.url, 0 if page.known else page.depth):
            leave_out(page, "page_trap")
        else:
            return page
    return None


def _belongs(site: Site, url: str) -> bool:
    return url == site.start or (site.most_pages > 1 and links.within(site.scope, url) == url)


def _has_asked_enough(site: Site) -> bool:
    return visited(site).exclude(cause__in=_UNASKED).count() >= 3 * site.most_pages + 20
