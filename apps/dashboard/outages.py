from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin
from redis import RedisError


class RedisOutage(MiddlewareMixin):
    """Login attempts are rate-limited in Redis. While Redis is down they are refused, rather than left unlimited."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return render(request, "503.html", status=503) if isinstance(exception, RedisError) else None
