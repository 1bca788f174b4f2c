"""One request of a crawl. Each redirect is a request of its own, so that robots.txt is heeded for it too."""

import io
from datetime import timedelta

import httpx2
from django.utils import timezone

from apps.core.files import storing
from apps.core.jobs.leases import Lease, RetryLater, backoff
from apps.core.jobs.semaphores import Slots
from apps.core.text import clean_text
from apps.integrations.models.sites import Page, Site
from apps.integrations.outbound import client
from apps.integrations.outbound.errors import OutboundError
from apps.integrations.sites import links, pages, robots
from apps.integrations.sites.locking import crawl_step
from apps.knowledge.documents import LARGEST

SECONDS = 45
MOST_REDIRECTS = 5
MOST_PAUSES = 3
USUAL_PAUSE, LONGEST_PAUSE = 60, 900

_ACCEPT = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
_KEPT_HEADERS = ("content-type", "content-disposition", "x-robots-tag")
_requests = Slots(12)  # Each may hold a thread for SECONDS, and LARGEST bytes.


def make_request(site: Site, lease: Lease) -> None:
    if site.not_before and (wait := (site.not_before - timezone.now()).total_seconds()) > 0:
        raise RetryLater(wait)
    url = site.visit["url"]
    rules = site.robots.get(origin := links.origin_of(url))
    try:
        if rules is None:
            with _requests.take(lease):
                rules = robots.fetch_robots(site.workspace_id, origin)
            with crawl_step(site, lease):
                site.robots[origin] = rules
                _pause(site, robots.delay_in(rules))
        elif robots.allows(rules, url):
            with _requests.take(lease):
                answer = client.fetch(site.workspace_id, "GET", url, headers=_ACCEPT, seconds=SECONDS, most=LARGEST)
            _take(site, lease, answer, robots.delay_in(rules))
        else:
            with crawl_step(site, lease):
                if page := end_visit(site):
                    pages.leave_out(page, "page_robots")
    except OutboundError as error:
        if error.cause == "outbound_busy":
            raise RetryLater(backoff(lease.retries)) from None
        with crawl_step(site, lease):
            _pause(site, robots.delay_in(rules or ""))
            if page := end_visit(site):
                is_too_large = rules is not None and error.cause == "server_too_large"
                pages.fail(page, "file_too_large" if is_too_large else error.cause)


def page_in_hand(site: Site) -> Page | None:
    """None if the visit is to a sitemap."""
    return pages.pages_of(site).filter(id=site.visit["page"]).first() if "page" in site.visit else None


def end_visit(site: Site) -> Page | None:
    page, site.visit, site.download = page_in_hand(site), None, None
    return page


def follow(site: Site, target: str | None, *, for_good: bool) -> None:
    """A page that has moved for good gives way to its new address. After any other redirect it keeps its own."""
    visit, page = site.visit, end_visit(site)
    hops, is_first = visit.get("hops", 0), page is not None and page.url == site.start
    if target and links.is_same_site(target, visit["url"]) and visit["url"].startswith("https:"):
        target = target.replace("http:", "https:", 1) if target.startswith("http:") else target
    new = target and links.normal(target)
    if not (target and new) or hops >= MOST_REDIRECTS:
        if page:
            pages.fail(page, "server_redirects")
        return
    new = new if is_first else links.within(site.scope, new)
    has_moved = page is not None and for_good and not hops and new != page.url
    if page and has_moved and not new:
        pages.leave_out(page, "page_elsewhere", target)
    elif page and has_moved and new and page.depth < links.DEEPEST and not _has_led_nowhere(site, new):
        pages.leave_out(page, "page_moved", new)
        site.start = new if is_first else site.start
        pages.queue(site, [new], page.depth + 1)
    elif is_first or links.is_same_site(target, site.scope):
        site.visit = visit | {"url": target, "hops": hops + 1}
    elif page:
        pages.leave_out(page, "page_elsewhere", target)


def _has_led_nowhere(site: Site, url: str) -> bool:
    return pages.visited(site).filter(url=url, cause="page_moved").exists()


def _take(site: Site, lease: Lease, answer: httpx2.Response, delay: float) -> None:
    if answer.status_code == 200:
        with storing(io.BytesIO(answer.content), site.workspace_id) as file, crawl_step(site, lease):
            headers = [(name, clean_text(text)[:500]) for name, text in answer.headers.multi_items()]
            site.download, site.visit["headers"] = file, [one for one in headers if one[0] in _KEPT_HEADERS][:20]
            _pause(site, delay)
        return
    status, asked = answer.status_code, answer.headers.get("retry-after", "")
    with crawl_step(site, lease):
        _pause(site, delay)
        if answer.has_redirect_location:
            follow(site, links.absolute(answer.headers["location"], site.visit["url"]), for_good=status in (301, 308))
        elif status == 429 and (pauses := site.visit.get("pauses", 0)) < MOST_PAUSES:
            site.visit["pauses"] = pauses + 1
            _pause(site, max(delay, min(int(asked[:9]) if asked.isdecimal() else USUAL_PAUSE, LONGEST_PAUSE)))
        elif (page := end_visit(site)) and status in (404, 410):
            pages.leave_out(page, "page_missing" if status == 404 else "page_removed")
        elif page:
            pages.fail(page, "page_refused" if status in (401, 403, 429, 451) else "page_error", f"HTTP {status}")


def _pause(site: Site, seconds: float) -> None:
    site.not_before = timezone.now() + timedelta(seconds=seconds) if seconds else None
