"""A reverse proxy's forwarding headers, and when they are trusted."""

import ipaddress
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from config.hosts import is_loopback

_SCHEME = "HTTP_X_FORWARDED_PROTO"
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP")


def is_from_this_machine(request: HttpRequest) -> bool:
    """A proxy or a tunnel connects from loopback too, but gives itself away by its headers."""
    is_forwarded = any(name in request.headers for name in _PROXY_HEADERS)
    return is_loopback(request.META.get("REMOTE_ADDR", "")) and not is_forwarded


def client_address(request: HttpRequest) -> str:
    """The last address in the chain that is not in TRUSTED_PROXIES. The client may have forged any earlier ones."""
    address = _parsed(request.META.get("REMOTE_ADDR", ""))
    for written in reversed(request.headers.get("X-Forwarded-For", "").split(",")):
        if not (address and any(address in network for network in settings.TRUSTED_PROXIES)):
            break
        if not (earlier := _parsed(written.strip())):
            break
        address = earlier
    return str(address or "unknown")


def _parsed(written: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    for bare in (written, written.rpartition(":")[0].strip("[]")):  # Some balancers add the port.
        with suppress(ValueError):
            address = ipaddress.ip_address(bare)
            return getattr(address, "ipv4_mapped", None) or address
    return None


def with_any_host_for_telegram(application: WSGIApplication) -> WSGIApplication:
    """Keeps bots answering behind a proxy that sends its upstream's name as the Host, as nginx does by default.

    The webhook is guarded by its secret and builds no link, so ALLOWED_HOSTS has nothing to protect there.
    """

    def renaming(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"].startswith("/webhooks/telegram/"):
            environ["HTTP_HOST"] = "localhost"
        return application(environ, start_response)

    return renaming


class UnstatedScheme:
    """Assumes HTTPS without X-Forwarded-Proto, so that SecurityMiddleware, next, redirects only reported HTTP.

    A proxy that reports no scheme may still have terminated TLS, and a redirect through it would loop forever.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response, self.public_host = get_response, urlsplit(settings.PUBLIC_URL).netloc

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if _SCHEME not in request.META:
            request.META |= {_SCHEME: "https", "remembot.scheme_is_assumed": True}
        return self.get_response(request)

    def process_view(self, request: HttpRequest, *_: Any) -> None:
        """Drops the assumed HTTPS for any host but the public one: such a request came directly, over HTTP."""
        if "remembot.scheme_is_assumed" in request.META and request.get_host() != self.public_host:
            del request.META[_SCHEME]
