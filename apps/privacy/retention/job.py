"""The retention job: when it runs, and how it yields to replies."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.db.models.functions import Now
from django_scopes import scope

from apps.bots.models import Bot
from apps.bots.retention import PERIODS, RETENTION, grace_left
from apps.chats.locking import Outdated
from apps.core.database import release_connection
from apps.core.jobs.enqueue import enqueue, is_pending
from apps.core.jobs.isolation import isolated
from apps.core.jobs.leases import Lease, RetryLater
from apps.core.jobs.semaphores import Slots
from apps.core.models import Job
from apps.privacy.retention.expiring import chats_to_scan, expire_some
from apps.privacy.retention.idle import erase_if_idle, idle_chats

SPREAD_SECONDS = 540
CHATS_AT_ONCE = 1000
SECONDS_A_RUN = 60
YIELD_SECONDS = 20
LATE_REPLY = timedelta(seconds=2)

Step = Callable[[], bool]  # One transaction in one chat. It returns whether that chat needs another.

_one_at_a_time = Slots(1)


def start_everywhere() -> None:
    for bot in Bot.objects.exclude(**dict.fromkeys(PERIODS)).only("workspace", *PERIODS):
        with isolated(bot.id), scope(workspace=bot.workspace_id):
            if not is_pending(RETENTION, bot.id) and (idle_chats(bot).exists() or chats_to_scan(bot).exists()):
                enqueue(RETENTION, bot.id, bot.workspace_id, delay=bot.id.int % SPREAD_SECONDS)


def apply_retention(lease: Lease) -> bool:
    """The job that applies one bot's retention periods. Only one runs at a time in each process."""
    with _one_at_a_time.take(lease):
        bot = Bot.objects.select_related("workspace").filter(id=lease.subject).first()
        return bool(bot and _work_on(bot, lease))


def _work_on(bot: Bot, lease: Lease) -> bool:
    if wait := grace_left(bot):  # Checked after the periods were read, so that a fresh change to them cannot be missed.
        raise RetryLater(wait)
    end, steps = time.monotonic() + SECONDS_A_RUN, _steps_for(bot, lease)
    unchanged = Bot.objects.filter(id=bot.id, **{name: getattr(bot, name) for name in PERIODS})
    for step in steps:
        more = True
        while more:
            if (started := time.monotonic()) > end or not unchanged.exists():
                return True
            more = False
            with suppress(Outdated):  # The chat is gone.
                more = step()
            _yield_to_replies(time.monotonic() - started)
    return len(steps) >= CHATS_AT_ONCE


def _steps_for(bot: Bot, lease: Lease) -> list[Step]:
    """One step per chat, in random order, so that a chat that crashes the job does not always block the same ones."""
    work: list[tuple[Callable[[Bot, UUID, Lease], bool], list[UUID]]] = [
        (act, list(chats.order_by("?").values_list("id", flat=True)[:CHATS_AT_ONCE]))
        for act, chats in ((erase_if_idle, idle_chats(bot)), (expire_some, chats_to_scan(bot)))
    ]
    return [partial(act, bot, chat_id, lease) for act, ids in work for chat_id in ids]


def _yield_to_replies(worked: float) -> None:
    """Sleeps for as long as the last step took. Raises RetryLater if replies are waiting for a worker."""
    sent = Job.objects.exclude(sent_at=None)  # An unsent reply waits only for its own workspace's share.
    if sent.filter(queue="replies", parked=False, token=None, run_at__lt=Now() - LATE_REPLY).exists():
        raise RetryLater(YIELD_SECONDS)
    release_connection()
    time.sleep(worked)
