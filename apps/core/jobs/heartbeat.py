"""One thread per worker process keeps its leases alive and tells /healthz that its queues are served."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from django import db
from django.conf import settings
from django.core.cache import cache
from redis import RedisError

from apps.core.database import fetch
from apps.core.db_backend.watchdog import watchdog
from apps.core.jobs.broker import note_worker
from apps.core.jobs.leases import LEASE, Lease, renew

logger = logging.getLogger(__name__)

BEAT_SECONDS = 5
OUTAGE = timedelta(seconds=15)  # A shorter one cannot outlast a lease that was being renewed.

_deadlines: dict[Lease, float] = {}


@contextmanager
def kept_alive(lease: Lease, seconds: float) -> Iterator[None]:
    _deadlines[lease] = time.monotonic() + seconds
    try:
        yield
    finally:
        del _deadlines[lease]


def beat(*queues: str) -> None:
    now = time.monotonic()
    try:
        if leases := [lease for lease, deadline in _deadlines.copy().items() if now < deadline]:
            renew(leases)
    except db.Error as error:
        logger.warning("Leases were not renewed: %s", error)
    finally:
        db.connection.close()
    with suppress(RedisError):
        for queue in queues:
            cache.set(f"worker:{queue}", True, timeout=3 * BEAT_SECONDS)
            note_worker(queue)


def start(*queues: str) -> None:
    def beat_forever() -> None:
        while True:
            beat(*queues)
            time.sleep(BEAT_SECONDS)

    watchdog.start()
    threading.Thread(target=beat_forever, name="heartbeat", daemon=True).start()


@contextmanager
def lease_cutoff() -> Iterator[datetime]:
    """For the sweeper: a lease that ended before this time is a dead worker's.

    While Postgres is out of order no lease can be renewed, and no sweep ends. So after a gap between sweeps, the
    workers get the length of a lease to renew theirs, and to record what they have sent.
    """
    [(now,)] = fetch("SELECT now()", {})
    if (swept_at := cache.get("swept_at")) and now - swept_at > OUTAGE:
        cache.set("outage_began_at", swept_at, timeout=LEASE.total_seconds())
    yield cache.get("outage_began_at") or now
    cache.set("swept_at", now, timeout=None)


def unserved_queues() -> list[str]:
    return [queue for queue in settings.QUEUE_THREADS if not cache.get(f"worker:{queue}")]


def note_routine() -> None:
    with suppress(RedisError):
        cache.set("routines", True, timeout=30)


def routines_run() -> bool:
    """Whether a routine ran lately. Without beat none does, and nothing takes over from a dead worker."""
    return bool(cache.get("routines"))
