from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Plain, WorkspaceView, route
from apps.bots.models import Bot
from apps.core.errors import Refusal
from apps.integrations.models.sites import Page, Site
from apps.integrations.sites import editing
from apps.integrations.sites.links import LONGEST


class SiteChangeSerializer(Plain):
    most_pages = serializers.IntegerField(
        min_value=1, max_value=editing.MOST_PAGES, required=False, help_text="50 at first. 1 reads only the address."
    )
    refresh = serializers.ChoiceField(Site.Refresh.choices, required=False, help_text="Weekly at first.")


class NewSiteSerializer(SiteChangeSerializer):
    url = serializers.CharField(max_length=LONGEST, help_text="Pages whose addresses begin with it are read too.")


class SiteSerializer(serializers.ModelSerializer[Site]):
    pages_known = serializers.IntegerField()
    error = serializers.CharField(source="explanation", help_text="Empty unless something failed in the last crawl.")
    code = serializers.CharField(source="cause", help_text="Of the error.")

    class Meta:
        model = Site
        fields = [
            *("id", "url", "most_pages", "refresh", "is_reading", "pages_known", "error", "code"),
            *("checked_at", "next_at", "created_at"),
        ]


class CrawledPageChangeSerializer(Plain):
    excluded = serializers.BooleanField(help_text="The bot forgets the page, and no refresh brings it back.")


class CrawledPageSerializer(serializers.ModelSerializer[Page]):
    reason = serializers.CharField(source="explanation", help_text="Why it was left out, or failed.")
    code = serializers.CharField(source="cause", help_text="Of the reason.")
    document_id = serializers.UUIDField(allow_null=True, help_text="What the bot knows of it, even after a failure.")

    class Meta:
        model = Page
        fields = ["id", "url", "title", "state", "reason", "code", "detail", "excluded", "document_id"]


def _shown(site: Site) -> Any:
    return SiteSerializer(get_object_or_404(editing.sites_of(site.bot), id=site.id)).data


class BotSites(WorkspaceView):
    @route("List a bot's sites", lists=SiteSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        return self.page(editing.sites_of(get_object_or_404(Bot, id=bot_id)), SiteSerializer, by="created_at")

    @route("Have a bot read a page or a site", takes=NewSiteSerializer, gives=SiteSerializer, status=201)
    def post(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        return Response(_shown(editing.add_site(bot=bot, **self.valid(NewSiteSerializer))), 201)


class OneSite(WorkspaceView):
    @route("See how far a site has been read", gives=SiteSerializer)
    def get(self, request: Request, site_id: UUID) -> Response:
        return Response(_shown(get_object_or_404(Site, id=site_id)))

    @route("Change a site's limit or schedule", takes=SiteChangeSerializer, gives=SiteSerializer)
    def patch(self, request: Request, site_id: UUID) -> Response:
        site, values = get_object_or_404(Site, id=site_id), self.valid(SiteChangeSerializer)
        if self.sent.get("url", site.url) != site.url:
            raise Refusal("A site's address cannot be changed. Add the new one, and delete this.", field="url")
        editing.change_site(site=site, **values)
        return Response(_shown(site))

    @route("Delete a site with its documents")
    def delete(self, request: Request, site_id: UUID) -> Response:
        editing.delete_site(site=get_object_or_404(Site, id=site_id))
        return Response(status=204)


class SiteRefresh(WorkspaceView):
    @route("Read a site again now", gives=SiteSerializer, status=202)
    def post(self, request: Request, site_id: UUID) -> Response:
        editing.refresh_site(site=(site := get_object_or_404(Site, id=site_id)))
        return Response(_shown(site), 202)


class CrawledPages(WorkspaceView):
    @route("List a site's pages, also those left out", lists=CrawledPageSerializer)
    def get(self, request: Request, site_id: UUID) -> Response:
        return self.page(editing.listed_pages(get_object_or_404(Site, id=site_id)), CrawledPageSerializer, by="url")


class OneCrawledPage(WorkspaceView):
    @route("Leave a page out, or take it back", takes=CrawledPageChangeSerializer, gives=CrawledPageSerializer)
    def patch(self, request: Request, sitepage_id: UUID) -> Response:
        page = get_object_or_404(Page, id=sitepage_id)
        editing.exclude_page(page=page, **self.valid(CrawledPageChangeSerializer))
        return Response(CrawledPageSerializer(get_object_or_404(editing.listed_pages(page.site), id=page.id)).data)
