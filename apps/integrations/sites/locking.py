from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import transaction
from django.http import Http404

from apps.bots.models import Bot
from apps.core.jobs.leases import Lease
from apps.integrations.models.sites import Site


@contextmanager
def locked_bot(bot_id: UUID) -> Iterator[None]:
    """Whoever changes a site locks its bot, since all of a bot's sites share its room for documents."""
    with transaction.atomic():
        if not Bot.objects.filter(id=bot_id).select_for_update(no_key=True).values_list("id"):
            raise Http404
        yield


@contextmanager
def changing(site: Site) -> Iterator[None]:
    """Reloads the site under the lock, and saves it after the block. Raises Http404 if it has been deleted."""
    with locked_bot(site.bot_id):
        try:
            site.refresh_from_db(from_queryset=Site.objects.all())
        except Site.DoesNotExist:
            raise Http404 from None
        yield
        site.save()


@contextmanager
def crawl_step(site: Site, lease: Lease) -> Iterator[None]:
    with changing(site):
        lease.keep()
        yield
