"""Calling an owner's server within a deadline, a size and the workspace's share."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar
from uuid import UUID

import httpx2

from apps.core import network, standby
from apps.core.shares import SharedPlaces, ShareUsedUp
from apps.integrations.outbound import addresses
from apps.integrations.outbound.errors import OutboundError
from apps.integrations.outbound.transport import GuardedTransport

T = TypeVar("T")

USER_AGENT = "Remembot"
SECONDS = 20
LARGEST_ANSWER = 1024 * 1024

_calls = SharedPlaces(256)


def fetch(
    workspace_id: UUID,
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    content: bytes | None = None,
    seconds: float = SECONDS,
    most: int = LARGEST_ANSWER,
    redirects: int = 0,
) -> httpx2.Response:
    """The whole answer, whatever its status. With no `redirects` allowed, a redirect is the answer."""

    async def follow(http: httpx2.AsyncClient) -> httpx2.Response:
        request = http.build_request(method, addresses.parse(url), headers=headers, content=content)
        for _ in range(redirects + 1):
            response = await http.send(request)
            if not (redirects and (following := response.next_request)):
                return response
            if (following.url.scheme, following.url.netloc) != (request.url.scheme, request.url.netloc):
                for name in headers or ():  # They may hold a key, which is for the owner's server alone.
                    following.headers.pop(name, None)
            request = following
        raise OutboundError("server_redirects", sent=True)

    return call(workspace_id, follow, seconds=seconds, most=most)


def call(
    workspace_id: UUID,
    work: Callable[[httpx2.AsyncClient], Awaitable[T]],
    *,
    seconds: float = SECONDS,
    most: int = LARGEST_ANSWER,
) -> T:
    """Runs `work` with a guarded client of its own. Raises OutboundError, or OnStandby in a restored copy."""
    standby.require_live()
    transport = GuardedTransport(workspace_id, most=most)

    async def in_time() -> T:
        http = httpx2.AsyncClient(
            transport=transport, headers={"User-Agent": USER_AGENT}, timeout=None, trust_env=False
        )
        async with asyncio.timeout(seconds), http:
            return await work(http)

    try:
        with _calls.take(workspace_id):
            return network.run(in_time())
    except ShareUsedUp:
        raise OutboundError("outbound_busy") from None
    except TimeoutError:
        raise transport.failure or transport.failed("server_slow") from None
    except (httpx2.InvalidURL, httpx2.RemoteProtocolError):  # A redirect's target cannot be read.
        raise transport.failed("address_invalid") from None
    except Exception:
        if transport.failure:  # A library may have wrapped it in an exception of its own.
            raise transport.failure from None
        raise
