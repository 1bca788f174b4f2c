"""What a reverse proxy says about a request, and when it is believed."""

import ipaddress
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.http import HttpRequest, HttpResponse

_SCHEME = "HTTP_X_FORWARDED_PROTO"


def client_address(request: HttpRequest) -> str:
    """The nearest sender that is not one of TRUSTED_PROXIES. Whatever the header names before it, it wrote itself."""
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
    """Goes before SecurityMiddleware, so that it redirects only what a proxy reports as plain HTTP.

    A proxy that reports no scheme may have ended TLS all the same, and a redirect through it would never end.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response, self.public_host = get_response, urlsplit(settings.PUBLIC_URL).netloc

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if _SCHEME not in request.META:
            request.META |= {_SCHEME: "https", "remembot.scheme_is_assumed": True}
        return self.get_response(request)

    def process_view(self, request: HttpRequest, *_: Any) -> None:
        """Under another name than the public one, the caller came directly. Its forms and links stay plain HTTP."""
        if "remembot.scheme_is_assumed" in request.META and request.get_host() != self.public_host:
            del request.META[_SCHEME]
