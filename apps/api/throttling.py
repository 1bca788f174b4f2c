"""The API's rate limits. While Redis is down there are none."""

import logging
import time
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest
from redis import RedisError
from rest_framework.exceptions import Throttled

from apps.core.throttling import seconds_to_wait
from apps.core.web.clients import network_of

logger = logging.getLogger(__name__)

REDIS_RETRY_SECONDS = 10
UNKNOWN_KEYS_PER_MINUTE = 30

# By Redis URL: when to try again after an error, so that a hung Redis does not delay every request.
_skip_redis_until: dict[str, float] = {}


def count_request(workspace_id: UUID) -> None:
    """Raises Throttled past API_REQUESTS_PER_MINUTE. It counts by workspace, since anyone can make more keys."""
    most = settings.API_REQUESTS_PER_MINUTE
    if wait := _count(f"api:{workspace_id}", most):
        raise Throttled(wait, f"This workspace is over the limit of {most} API requests a minute.")


def count_unknown_key(request: HttpRequest) -> None:
    """Call it only once the key has been looked up, so that a valid key at the same address is never refused."""
    if wait := _count(f"unknown-key:{network_of(request.META)}", UNKNOWN_KEYS_PER_MINUTE):
        raise Throttled(wait, "This API key is not known, and too many such keys have come from this address.")


def _count(key: str, most: int) -> int:
    if time.monotonic() < _skip_redis_until.get(settings.REDIS_URL, 0):
        return 0
    try:
        return seconds_to_wait(key, most=most, seconds=60)
    except RedisError as error:
        _skip_redis_until[settings.REDIS_URL] = time.monotonic() + REDIS_RETRY_SECONDS
        logger.warning("API requests are not limited while Redis does not answer: %s", type(error).__name__)
        return 0
