"""Enforces API_REQUESTS_PER_MINUTE. It counts by workspace, since anyone can make more keys."""

import logging
import time
from uuid import UUID

from django.conf import settings
from redis import RedisError
from rest_framework.exceptions import Throttled

from apps.core.throttling import seconds_to_wait

logger = logging.getLogger(__name__)

REDIS_RETRY_SECONDS = 10

# By Redis URL: when to try again after an error, so that a hung Redis does not delay every request.
_skip_redis_until: dict[str, float] = {}


def count_request(workspace_id: UUID) -> None:
    """Count a request, and raise Throttled if it is over the limit. While Redis is down there is no limit."""
    if time.monotonic() < _skip_redis_until.get(settings.REDIS_URL, 0):
        return
    most = settings.API_REQUESTS_PER_MINUTE
    try:
        wait = seconds_to_wait(f"api:{workspace_id}", most=most, seconds=60)
    except RedisError as error:
        _skip_redis_until[settings.REDIS_URL] = time.monotonic() + REDIS_RETRY_SECONDS
        logger.warning("API requests are not limited while Redis does not answer: %s", type(error).__name__)
        return
    if wait:
        raise Throttled(wait, f"This workspace is over the limit of {most} API requests a minute.")
