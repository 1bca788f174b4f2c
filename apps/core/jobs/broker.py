"""Sending Celery tasks through Redis. A failure is only logged, because the sweeper sends every job again."""

import logging
import time

from django.conf import settings
from kombu.exceptions import OperationalError
from redis import RedisError

from apps.core.redis_client import shared_redis
from config.celery import app

logger = logging.getLogger(__name__)

ROUTINES = "routines"  # A queue of their own, so that they never stand behind jobs.
BACKLOG = 10  # With this many messages in a queue, its workers are busy or down.
SECONDS_AFTER_A_FAILURE = 5

_paused_until = 0.0


def publish(task: str, *arguments: object, queue: str, countdown: float | None = None) -> None:
    """After a failure nothing is sent for a few seconds, or a Redis that hangs would hold up every webhook.

    A countdown only makes a job more punctual than the sweeper would, so none is added to a backlog.
    """
    global _paused_until
    if not settings.REDIS_URL or time.monotonic() < _paused_until:
        return
    try:
        if countdown is None or queue_length(queue) < BACKLOG:
            app.send_task(task, arguments, queue=queue, countdown=countdown, ignore_result=True)
    except (OperationalError, RedisError, OSError) as error:
        _paused_until = time.monotonic() + SECONDS_AFTER_A_FAILURE
        logger.warning("Redis is not answering (%s). Jobs wait in Postgres until it is back.", error)


def queue_length(queue: str) -> int:
    """How many messages no worker has taken yet. Raises RedisError."""
    return shared_redis().llen(queue)
