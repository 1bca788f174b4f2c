"""The limit on open files, and the way out of this machine."""

import socket
from collections.abc import Iterator, Mapping
from dataclasses import replace
from urllib.parse import urlsplit

from django.conf import settings

from apps.core import network, open_files
from apps.llm.setup import OPENAI_URL
from apps.ops import startup_notes, startup_settings
from apps.ops.doctor.findings import Finding, failure, ok, skipped, warning
from config import outgoing
from config.home import Home

AREA = "Proxy"


def files(home: Home) -> Iterator[Finding]:
    """A running `up` is asked for its own limit, since a service's may differ from a shell's."""
    limit = startup_settings.open_files_of_up(home) or open_files.limit()
    if limit < open_files.NEEDED:
        yield warning("Open files", startup_notes.too_few_files(limit), startup_notes.HOW_TO_ALLOW_FILES)
    else:
        yield ok("Open files", f"A process may have {limit:,}.")


def reach_directly(local_model: Mapping[str, str]) -> None:
    """Exempts the local model of a running `up` from the proxy, as `up` does for its workers."""
    if address := local_model.get("OPENAI_BASE_URL"):
        settings.PROXIES = replace(settings.PROXIES, exempt=(*settings.PROXIES.exempt, urlsplit(address).netloc))


def proxy() -> Iterator[Finding]:
    proxies = settings.PROXIES
    if outgoing.UNUSABLE in (proxies.https, proxies.http):
        yield skipped(AREA, "Not checked, because of a failure above.")
        return
    if not (proxies.https or proxies.http):
        yield skipped(AREA, "None is set, so every call goes direct.")
        return
    if not proxies.https:
        yield warning(AREA, "HTTP_PROXY does not apply to https:// addresses.", "Set HTTPS_PROXY or ALL_PROXY too.")
    ways: dict[str, list[str]] = {}
    for service, url in _services().items():
        ways.setdefault(proxies.for_url(url), []).append(service)
    direct = [*ways.pop("", []), "mail", "Postgres", "Redis"]
    for address, services in ways.items():
        named = f"{outgoing.shown(address)}, for {', '.join(services)},"
        if _listens(address):
            yield ok(AREA, f"{named} takes connections.")
        else:
            yield failure(AREA, f"{named} cannot be reached.", "Start it, or correct HTTPS_PROXY or ALL_PROXY.")
    yield ok(AREA, f"These go direct: {', '.join(direct)}.")


def _services() -> dict[str, str]:
    services = {"Telegram": settings.TELEGRAM_API_URL, "models": settings.OPENAI_BASE_URL or OPENAI_URL}
    others = {"embeddings": "EMBEDDING", "transcription": "TRANSCRIPTION", "web search": "WEB_SEARCH"}
    for service, prefix in others.items():
        if (url := getattr(settings, f"{prefix}_BASE_URL")) != settings.OPENAI_BASE_URL:
            services[service] = url
    if settings.STRIPE_SECRET_KEY:
        services["Stripe"] = settings.STRIPE_API_URL
    if settings.S3:
        services["the bucket"] = settings.S3["endpoint_url"] or outgoing.AMAZON_S3
    return services


def _listens(address: str) -> bool:
    parts = outgoing.parts_of(address)
    try:
        socket.create_connection((parts.host, parts.port), network.CONNECT_SECONDS).close()
    except OSError:
        return False
    return True
