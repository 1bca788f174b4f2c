"""Having the sandbox look at a download, and keeping it as a document if it is worth that."""

import io
import json
import tempfile
from contextlib import nullcontext
from typing import Any

from django.utils import timezone

from apps.core.database import release_connection
from apps.core.files import on_disk, storing
from apps.core.jobs.leases import Lease
from apps.core.jobs.semaphores import readers
from apps.core.models import StoredFile
from apps.core.sandbox import Unreadable, read_in_sandbox
from apps.core.text import clean_text
from apps.core.uploads import tidy_name
from apps.integrations.models.sites import Page, Site
from apps.integrations.sites import links, pages, robots
from apps.integrations.sites.locking import crawl_step
from apps.integrations.sites.survey import Survey
from apps.integrations.sites.visits import end_visit, follow
from apps.knowledge.web_pages import keep_page

SECONDS = 60
CRASHES_BEFORE_GIVING_UP = 3

_FAILURES = ("page_barrier", "page_scripts")


def read_download(site: Site, lease: Lease) -> None:
    try:
        if lease.crashes >= CRASHES_BEFORE_GIVING_UP:
            raise Unreadable("file_too_complex")
        (_read_page if "page" in site.visit else _read_sitemap)(site, lease)
    except Unreadable as error:
        with crawl_step(site, lease):
            if page := end_visit(site):
                (pages.leave_out if error.cause == "page_kind" else pages.fail)(page, error.cause)


def _read_sitemap(site: Site, lease: Lease) -> None:
    found, _size = _in_sandbox(site, lease, "read_sitemap", site.scope)
    with crawl_step(site, lease):
        end_visit(site)
        pages.queue_links(site, found["pages"], 1)
        pages.add_sitemaps(site, found["sitemaps"])


def _read_page(site: Site, lease: Lease) -> None:
    earlier = pages.visited(site).filter(known=True).exclude(state=Page.State.LEFT_OUT).values_list("menus", flat=True)
    with tempfile.NamedTemporaryFile("w", prefix="remembot-") as menus:  # They can be too many for an argument.
        print(*{digest for some in earlier for digest in some}, file=menus, flush=True)
        reached, headers = site.visit["url"], json.dumps(site.visit["headers"])
        found, size = _in_sandbox(site, lease, "read_page", reached, headers, menus.name)
    survey = Survey(**found)
    survey.name = tidy_name(survey.name)
    text = clean_text(survey.text).encode() if survey.text and not survey.cause else None
    stored = storing(io.BytesIO(text), site.workspace_id) if text else nullcontext(site.download)
    with stored as file, crawl_step(site, lease):
        if survey.redirect and survey.redirect != reached and survey.cause != "page_barrier":
            follow(site, survey.redirect, for_good=False)
        elif (page := end_visit(site)) and file:
            _decide(site, page, survey, reached, file, len(text) if text else size)


def _in_sandbox(site: Site, lease: Lease, reader: str, *arguments: str) -> tuple[dict[str, Any], int]:
    """The reader's record, and the download's size."""
    assert site.download
    with readers.take(lease), on_disk(site.download) as path:
        release_connection()
        [found] = read_in_sandbox(f"apps.integrations.sites.parsing.{reader}", str(path), *arguments, seconds=SECONDS)
        return found, path.stat().st_size


def _decide(site: Site, page: Page, survey: Survey, reached: str, file: StoredFile, size: int) -> None:
    if survey.cause == "page_barrier":
        return pages.fail(page, survey.cause)
    if page.known and _looks_like_a_stand_in(page, survey, reached):
        page.doubted_at = page.doubted_at or timezone.now()
        if timezone.now() - page.doubted_at < pages.PATIENCE:
            return pages.fail(page, "page_stand_in")
    if page.url == site.start and not survey.is_file:
        _begin_at(site, reached)
    pages.queue_links(site, survey.links, page.depth + 1)
    read = pages.visited(site).filter(state=Page.State.READ)
    if page.excluded:
        pages.leave_out(page, "page_excluded")
    elif survey.cause in _FAILURES:
        pages.fail(page, survey.cause)
    elif survey.cause:
        pages.leave_out(page, survey.cause)
    elif original := read.filter(digest=survey.digest).values_list("url", flat=True).first() or _original(
        site, page, survey
    ):
        pages.leave_out(page, "page_copy", original)
        pages.queue(site, [original], page.depth)
    elif Page.objects.filter(bot=site.bot_id, url=page.url, known=True).exclude(site=site).exists():
        pages.leave_out(page, "page_shared")
    elif not page.known and (cause := pages.lack_of_room(site)):
        pages.leave_out(page, cause)
    else:
        keep_page(site.bot, page.url, name=survey.name, digest=survey.own_digest, file=file, size=size)
        page.state, page.cause, page.detail, page.known, page.doubted_at = Page.State.READ, "", "", True, None
        page.title, page.digest, page.menus = survey.name, survey.digest, survey.menus
        page.reached, page.length, page.has_links = reached, survey.length, survey.has_links
        page.save()
    return None


def _looks_like_a_stand_in(page: Page, survey: Survey, reached: str) -> bool:
    """Whatever its words, a captcha or a notice has its own title, and its own address or no links into the site."""
    if survey.cause == "page_empty":  # A script that crashes often sends a blank page.
        return True
    is_bare = not survey.has_links and (page.has_links or survey.length * 5 < page.length)
    return (
        survey.cause in ("", "page_noindex")
        and survey.name != page.title
        and (is_bare or reached not in (page.url, page.reached))
    )


def _begin_at(site: Site, reached: str) -> None:
    site.scope = links.scope_of(site.url, reached)
    if site.most_pages > 1:
        origin = links.origin_of(reached)
        named = robots.sitemaps_in(site.robots.get(origin, ""))
        pages.add_sitemaps(site, named or [f"{site.scope}sitemap.xml", f"{origin}/sitemap.xml"])


def _original(site: Site, page: Page, survey: Survey) -> str | None:
    """The address that the page calls canonical, unless that has turned out to be no page of its own."""
    url = survey.canonical and links.within(site.scope, survey.canonical)
    # Many sites' templates name the home page on every page.
    if not url or url == page.url or page.url == site.start or url == f"{links.origin_of(url)}/":
        return None
    return None if pages.visited(site).filter(url=url, known=False, excluded=False).exists() else url
