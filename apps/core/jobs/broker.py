"""Sending Celery tasks through Redis. A failure is only logged, because the sweeper sends every job again."""

import logging
import time
import uuid

from django.conf import settings
from kombu.exceptions import OperationalError
from redis import RedisError

from apps.core.redis_client import shared_redis
from config.celery import app

logger = logging.getLogger(__name__)

ROUTINES = "routines"  # A queue of their own, so that they never stand behind jobs.
BACKLOG = 10  # With this many messages in a queue, its workers are busy or down.
SECONDS_AFTER_A_FAILURE = 5
WORKER_LIFE = 15  # Seconds without a heartbeat after which a worker's threads no longer count.
SECONDS_BETWEEN_COUNTS = 5

_paused_until = 0.0
_this_worker, _started_at = uuid.uuid4().hex, time.monotonic()
_worker_counts: dict[str, tuple[int, float]] = {}  # For each queue, the count and when it was taken.


def publish(task: str, *arguments: object, queue: str, countdown: float | None = None) -> None:
    """After a failure nothing is sent for a few seconds, or a Redis that hangs would hold up every webhook.

    A countdown only makes a job more punctual than the sweeper would, so none is added to a backlog.
    """
    if not settings.REDIS_URL or time.monotonic() < _paused_until:
        return
    try:
        if countdown is None or queue_length(queue) < BACKLOG:
            app.send_task(task, arguments, queue=queue, countdown=countdown, ignore_result=True)
    except (OperationalError, RedisError, OSError) as error:
        _pause(error)


def queue_length(queue: str) -> int:
    """How many messages no worker has taken yet. Raises RedisError."""
    return shared_redis().llen(queue)


def note_worker(queue: str) -> None:
    """Records that this process serves the queue, once any worker that it replaces has expired. Raises RedisError."""
    seconds, _ = shared_redis().time()  # Redis's clock, since those of the machines may differ.
    shared_redis().zremrangebyscore(f"workers:{queue}", 0, seconds - WORKER_LIFE)
    if time.monotonic() > _started_at + WORKER_LIFE:
        shared_redis().zadd(f"workers:{queue}", {_this_worker: seconds})


def workers_of(queue: str) -> int:
    """How many workers served the queue a few seconds ago, and at least one."""
    count, counted_at = _worker_counts.get(queue, (1, -SECONDS_BETWEEN_COUNTS))
    if settings.REDIS_URL and time.monotonic() >= max(counted_at + SECONDS_BETWEEN_COUNTS, _paused_until):
        try:
            count = max(shared_redis().zcard(f"workers:{queue}"), 1)
        except RedisError as error:
            _pause(error)
        _worker_counts[queue] = count, time.monotonic()
    return count


def _pause(error: Exception) -> None:
    global _paused_until
    _paused_until = time.monotonic() + SECONDS_AFTER_A_FAILURE
    logger.warning("Redis is not answering (%s). Jobs wait in Postgres until it is back.", error)
