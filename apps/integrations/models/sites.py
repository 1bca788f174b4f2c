import uuid
from urllib.parse import unquote

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.accounts.models import TenantModel
from apps.bots.causes import explain
from apps.bots.models import Bot
from apps.core.models import StoredFile

USUAL_PAGES = 50


class Site(TenantModel):
    """An address whose pages a bot knows, and how far their crawl has come."""

    class Refresh(models.TextChoices):
        NEVER = "never", _("Never")
        DAILY = "daily", _("Every day")
        WEEKLY = "weekly", _("Every week")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    url = models.TextField()
    most_pages = models.PositiveSmallIntegerField(default=USUAL_PAGES)
    refresh = models.TextField(choices=Refresh, default=Refresh.WEEKLY)
    is_reading = models.BooleanField(default=False)
    cause = models.TextField(blank=True, help_text="Of what went wrong in the last crawl.")
    checked_at = models.DateTimeField(null=True, help_text="When the last crawl ended.")
    next_at = models.DateTimeField(null=True, db_index=True, help_text="When the next one begins.")
    created_at = models.DateTimeField(auto_now_add=True)

    start = models.TextField(help_text="The first page's address, after permanent redirects.")
    scope = models.TextField(help_text="What the other pages' addresses begin with.")
    robots = models.JSONField(default=dict, help_text="The robots.txt of each origin that this crawl has met.")
    sitemaps = models.JSONField(default=dict, help_text="By address, whether this crawl has asked for it.")
    visit = models.JSONField(null=True, help_text="The request in hand.")
    download = models.ForeignKey(StoredFile, models.PROTECT, null=True, related_name="+", help_text="Its answer.")
    not_before = models.DateTimeField(null=True, help_text="The end of a pause that the site has asked for.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bot", "url"], name="site_is_added_once")]

    def get_absolute_url(self) -> str:
        return reverse("site", args=[self.id])

    @property
    def readable_url(self) -> str:
        return unquote(self.url)

    @property
    def explanation(self) -> str:
        return explain(self.cause)


class Page(TenantModel):
    """An address that a crawl has met."""

    class State(models.TextChoices):
        WAITING = "waiting", pgettext_lazy("a web page", "Waiting")
        READ = "read", pgettext_lazy("a web page", "Read")
        LEFT_OUT = "left_out", pgettext_lazy("a web page", "Left out")
        FAILED = "failed", pgettext_lazy("a web page", "Failed")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    site = models.ForeignKey(Site, models.CASCADE, related_name="+", db_index=False)
    url = models.TextField()
    title = models.TextField(blank=True)
    state = models.TextField(choices=State, default=State.WAITING)
    cause = models.TextField(blank=True)
    detail = models.TextField(blank=True, help_text="An HTTP status, or the address that is read in its place.")
    known = models.BooleanField(default=False, help_text="The bot's documents with this address are this page's.")
    excluded = models.BooleanField(default=False, help_text="The owner has left it out.")
    position = models.PositiveIntegerField(null=True, help_text="In the crawl's queue. Null until the crawl meets it.")
    depth = models.PositiveSmallIntegerField(default=0, help_text="In links from the first page.")
    doubted_at = models.DateTimeField(null=True, help_text="Since when a known page has seemed to be gone.")

    digest = models.TextField(blank=True, help_text="Of all its text, as it was last read.")
    reached = models.TextField(blank=True, help_text="Where its temporary redirects led.")
    length = models.PositiveIntegerField(default=0)
    has_links = models.BooleanField(default=False)
    menus = models.JSONField(default=list, help_text="Digests of the menus and footers that its document holds.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "url"], name="page_is_listed_once")]

    @property
    def readable_url(self) -> str:
        return unquote(self.url)

    @property
    def explanation(self) -> str:
        return explain(self.cause)
