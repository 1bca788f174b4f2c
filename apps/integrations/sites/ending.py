"""The end of a crawl: forgetting what is gone, telling the owner what failed, and setting the next one's time."""

from datetime import timedelta

from django.utils import timezone

from apps.bots.models import Problem
from apps.bots.problems import report, succeeded
from apps.core.progress import Status
from apps.integrations.models.sites import Page, Site
from apps.integrations.sites import pages
from apps.knowledge.web_pages import documents_at

State = Page.State

INTERVALS: dict[str, timedelta] = {Site.Refresh.DAILY: timedelta(days=1), Site.Refresh.WEEKLY: timedelta(days=7)}
AFTER_AN_OUTAGE = timedelta(hours=6)
FEW = 2


def first_page_if_down(site: Site) -> Page | None:
    """There is no point in asking such a site for more. A first page that needs JavaScript says nothing of others."""
    first = pages.visited(site).filter(url=site.start, state=State.FAILED).first()
    return first if first and first.cause != "page_scripts" and not first.cause.startswith("file_") else None


def is_being_indexed(site: Site) -> bool:
    known = pages.pages_of(site).filter(known=True).values("url")
    return documents_at(site.bot_id, known).exclude(status__in=(Status.DONE, Status.FAILED)).exists()


def finish(site: Site) -> None:
    """Ends the crawl, unless what it drops makes room for pages that were left out."""
    _note_unreadable(site)
    is_in_doubt = _forget_the_gone(site)
    crowded_out = pages.visited(site).filter(cause__in=("page_limit", "file_no_room"), known=False)
    if not pages.lack_of_room(site) and crowded_out.update(state=State.WAITING, cause=""):
        return
    visited = pages.visited(site).order_by("position")
    first = visited.filter(url=site.start).first()
    if is_in_doubt:
        stop(site, "site_vanished", soon=True)
    elif first and first.cause and not first.excluded and not visited.filter(state=State.READ).exists():
        stop(site, first.cause, first.detail)
    elif visited.filter(cause="file_no_room").exists():
        stop(site, "file_no_room")
    else:
        stop(site, "site_pages_failed" if visited.filter(state=State.FAILED).exists() else "")


def stop(site: Site, cause: str, detail: str = "", *, soon: bool = False) -> None:
    site.is_reading, site.checked_at = False, timezone.now()
    site.visit, site.download, site.robots, site.sitemaps = None, None, {}, {}
    interval = INTERVALS.get(site.refresh)
    site.next_at = site.checked_at + (AFTER_AN_OUTAGE if soon else interval) if interval else None
    clear_problem(site)
    site.cause = cause
    if cause:
        report(site.bot, Problem.Area.SITES, cause, f"{site.url} {detail}".strip(), about=site.id)


def clear_problem(site: Site) -> None:
    if site.cause:
        succeeded(site.bot, Problem.Area.SITES, about=[site.id])


def _note_unreadable(site: Site) -> None:
    known = pages.pages_of(site).filter(known=True)
    for document in documents_at(site.bot_id, known.values("url")).filter(status=Status.FAILED):
        document.delete()
        has_earlier = documents_at(site.bot_id, [document.address]).exists()
        known.filter(url=document.address).update(state=State.FAILED, cause=document.cause, known=has_earlier)


def _forget_the_gone(site: Site) -> bool:
    """A broken server often calls every page missing, so those of a mass loss stay a while. Returns whether any do."""
    known = pages.pages_of(site).filter(known=True)
    read = set(known.filter(state=State.READ).values_list("digest", flat=True))
    gone, total, long_ago = list(known.filter(state=State.LEFT_OUT)), known.count(), timezone.now() - pages.PATIENCE
    doubtful = [
        page
        for page in gone
        if page.digest not in read and page.cause != "page_removed" and page.doubted_at and page.doubted_at > long_ago
    ]
    is_mass_loss = not read or (len(doubtful) > FEW and len(doubtful) * 2 > total)
    for page in gone:
        if not (is_mass_loss and page in doubtful):
            pages.forget(page)
    return is_mass_loss and bool(doubtful)
