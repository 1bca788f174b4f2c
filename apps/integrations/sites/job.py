"""The crawl. Each run of its job takes one short step, and the site's row holds all that the next one needs."""

from contextlib import suppress

from django.http import Http404
from django.utils import timezone

from apps.billing.entitlements import entitlements_of
from apps.bots.models import Bot
from apps.bots.pausing import paused_bots
from apps.core import standby
from apps.core.files import FileIsGone, StorageIsDown
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.isolation import isolated
from apps.core.jobs.leases import Lease, RetryLater, backoff
from apps.integrations.models.sites import Site
from apps.integrations.sites import CRAWL, ending, pages
from apps.integrations.sites.downloads import read_download
from apps.integrations.sites.locking import changing, crawl_step
from apps.integrations.sites.visits import make_request


def begin(site: Site) -> None:
    """For a site that is being changed. A crawl that is under way goes on."""
    if not site.is_reading:
        site.is_reading, site.start, site.next_at = True, site.url, None
        pages.pages_of(site).filter(known=False, excluded=False).delete()
        pages.pages_of(site).update(position=None)
        pages.queue(site, [site.url], 0)
    enqueue(CRAWL, site.id, site.workspace_id)


def crawl(lease: Lease) -> bool:
    sites = Site.objects.filter(id=lease.subject, is_reading=True, bot__deleted=False)
    if (site := sites.select_related("bot__workspace", "download").first()) is None:
        return False
    standby.require_live()
    try:
        _step(site, lease)
    except Http404:  # The site or its bot was deleted meanwhile.
        return False
    except FileIsGone:
        sites.update(download=None)
    except StorageIsDown:
        raise RetryLater(backoff(lease.retries)) from None
    return site.is_reading


@standby.only_when_live
def refresh_due() -> None:
    due = Site.objects.filter(next_at__lte=timezone.now(), bot__deleted=False)
    for site in due.select_related("bot__workspace"):
        with isolated(site.id), suppress(Http404):
            if may_crawl(site.bot):
                with changing(site):
                    if site.next_at and site.next_at <= timezone.now():
                        begin(site)


def may_crawl(bot: Bot) -> bool:
    allowed = entitlements_of(bot.workspace)
    return allowed.memory and not allowed.suspended and bot.id not in paused_bots(bot.workspace_id, allowed)


def _step(site: Site, lease: Lease) -> None:
    if site.download:
        read_download(site, lease)
    elif site.visit:
        make_request(site, lease)
    elif not _plan(site, lease):
        raise RetryLater(backoff(lease.retries))


def _plan(site: Site, lease: Lease) -> bool:
    """Chooses the next visit, or ends the crawl. False if it has to wait for its documents first."""
    with crawl_step(site, lease):
        if not may_crawl(site.bot):
            ending.stop(site, "site_paused")
            site.next_at = timezone.now()  # It begins again as soon as it may.
        elif first := ending.first_page_if_down(site):
            ending.stop(site, first.cause, first.detail, soon=True)
        elif not pages.choose_visit(site):
            if ending.is_being_indexed(site):  # A page that has moved is not forgotten before its new copy is ready.
                return False
            ending.finish(site)
    return True
