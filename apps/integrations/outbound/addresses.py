"""Which addresses an owner's URL may lead to."""

import asyncio
import ipaddress
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from uuid import UUID

import httpx2
from django.conf import settings

from apps.core import network
from apps.core.errors import Refusal
from apps.core.shares import SharedPlaces, ShareUsedUp
from apps.integrations.outbound.errors import OutboundError

IpAddress = ipaddress.IPv4Address | ipaddress.IPv6Address

LONGEST_URL = 2000
LOOKUPS = 256

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")

# The event loop looks up Telegram's and the providers' names on a few threads, which a slow name server would fill.
_threads = ThreadPoolExecutor(LOOKUPS, "lookup")
_lookups = SharedPlaces(LOOKUPS)


def look_up(name: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)]


def is_public(address: IpAddress) -> bool:
    if isinstance(address, ipaddress.IPv6Address):  # Three kinds of them stand for an IPv4 address.
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = translated or address.ipv4_mapped or address.sixtofour or address
    return address.is_global and not address.is_multicast and (address.version == 4 or address in _GLOBAL_UNICAST)


def is_listed(address: IpAddress) -> bool:
    return any(address in allowed for allowed in settings.OUTBOUND_ALLOWED_NETWORKS)


def parse(url: str | httpx2.URL) -> httpx2.URL:
    try:
        parsed = httpx2.URL(url)
        usable = parsed.scheme in ("http", "https") and parsed.host and 0 < (parsed.port or 1) < 65536
    except (httpx2.InvalidURL, UnicodeError):
        usable = False
    if not usable or parsed.port == 0 or b"%" in parsed.raw_host:
        raise OutboundError("address_invalid")
    if parsed.userinfo:
        raise OutboundError("address_password")
    return parsed


async def resolve(workspace_id: UUID, url: httpx2.URL) -> list[IpAddress]:
    """The checked addresses of the URL's host. Connect to these, since a second lookup could give others."""
    try:
        found = [ipaddress.ip_address(url.host)]
    except ValueError:
        found = await _addresses_of(workspace_id, url.raw_host.decode())
    # "localhost" is often both 127.0.0.1 and ::1, of which an operator lists one.
    if listed := [one for one in found if is_listed(one)]:
        return listed
    if not all(map(is_public, found)):
        raise OutboundError("address_private")
    if url.scheme != "https":
        raise OutboundError("address_plain")
    return found


def check_url(workspace_id: UUID, url: str, *, field: str = "url") -> None:
    """Refuses an address as it is saved, so that its owner learns at once. Each call checks it again."""

    async def check() -> None:
        async with asyncio.timeout(network.CONNECT_SECONDS):
            await resolve(workspace_id, parse(url))

    try:
        if len(url) > LONGEST_URL:
            raise OutboundError("address_invalid")
        network.run(check())
    except TimeoutError:
        raise Refusal(OutboundError("address_unknown").explanation, field=field, code="address_unknown") from None
    except OutboundError as error:
        raise Refusal(error.explanation, field=field, code=error.cause) from None


async def _addresses_of(workspace_id: UUID, name: str) -> list[IpAddress]:
    place = ExitStack()
    try:
        place.enter_context(_lookups.take(workspace_id))
        lookup = _threads.submit(look_up, name)
        lookup.add_done_callback(lambda _: place.close())  # A lookup goes on after its caller has timed out.
        return [ipaddress.ip_address(one) for one in dict.fromkeys(await asyncio.wrap_future(lookup))]
    except ShareUsedUp:
        raise OutboundError("outbound_busy") from None
    except (OSError, UnicodeError):
        raise OutboundError("address_unknown") from None
