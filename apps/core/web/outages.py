"""A clear answer in place of a 500, when a server is down or a workspace has used up its share."""

import logging
import sys

from django.http import HttpRequest, HttpResponse, UnreadablePostError
from django.utils.deprecation import MiddlewareMixin
from django.views import defaults
from redis import RedisError

from apps.core.database import outage_behind
from apps.core.shares import ShareUsedUp
from apps.core.web.refusals import BODY_CUT_OFF, DATABASE_IS_DOWN, PART_IS_DOWN, TOO_MANY_AT_ONCE, refusal

logger = logging.getLogger(__name__)


class Outages(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return refusal_for(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's handler500. It gets what a middleware raises, such as the one that saves the session."""
    return refusal_for(request, sys.exception()) or defaults.server_error(request)


def refusal_for(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    if outage := outage_behind(error):
        logger.warning("A request was refused. %s", outage)
        return refusal(request.path, 503, "unavailable", DATABASE_IS_DOWN)
    # Login attempts are rate-limited in Redis. While Redis is down they are refused, rather than left unlimited.
    if isinstance(error, RedisError):
        return refusal(request.path, 503, "unavailable", PART_IS_DOWN)
    if isinstance(error, ShareUsedUp):
        return refusal(request.path, 429, "throttled", TOO_MANY_AT_ONCE)
    if isinstance(error, UnreadablePostError):
        return refusal(request.path, 408, "request_timeout", BODY_CUT_OFF)
    return None
