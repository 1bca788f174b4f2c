"""An httpx transport that connects only to checked addresses, and limits what comes back.

It does not use the process's aiohttp sessions: aiohttp sends a PUT or a DELETE again when a connection breaks, and
through a SOCKS proxy it cannot check a certificate against another name than the address.
"""

import functools
import ssl
from collections.abc import AsyncIterator
from uuid import UUID

import httpx2
from django.conf import settings
from socksio import SOCKSError

from apps.core.network import CONNECT_SECONDS
from apps.integrations.outbound import addresses
from apps.integrations.outbound.errors import OutboundError

MOST_ADDRESSES_TRIED = 3

_DESCRIBE_THE_ENCODED_BODY = (b"content-encoding", b"content-length")
_NOT_CONNECTED = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, SOCKSError)


@functools.cache
def trusted_certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


class GuardedTransport(httpx2.AsyncBaseTransport):
    """Serves one call, with all its requests. `most` is the bytes of all their answers, after decompression."""

    def __init__(self, workspace_id: UUID, *, most: int) -> None:
        self._workspace_id, self.bytes_left = workspace_id, most
        self._pools: dict[tuple[str, str], httpx2.AsyncHTTPTransport] = {}
        self.sent = False
        self.failure: OutboundError | None = None  # A library that reads in tasks of its own may swallow the exception.

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            found = await addresses.resolve(self._workspace_id, addresses.parse(request.url))
        except OutboundError as error:
            raise self.failed(error.cause) from None
        sent_before = self.sent
        # IPv4 goes first, since many servers that have an IPv6 address cannot be reached by it.
        for address in sorted(found, key=lambda one: one.version)[:MOST_ADDRESSES_TRIED]:
            # To a proxy, a private address would mean a machine of the proxy's own network.
            proxy = settings.PROXIES.for_url(str(request.url)) if addresses.is_public(address) else ""
            try:
                self.sent = True
                response = await self._pool(request.url.host, proxy).handle_async_request(_aimed(request, address))
            except _NOT_CONNECTED as error:
                self.sent = sent_before
                cause = "server_certificate" if "CERTIFICATE_VERIFY_FAILED" in str(error) else "server_unreachable"
            except (httpx2.TransportError, OSError):
                raise self.failed("server_broke_off") from None
            else:
                headers = [one for one in response.headers.raw if one[0].lower() not in _DESCRIBE_THE_ENCODED_BODY]
                return httpx2.Response(response.status_code, headers=headers, stream=_Body(response, self))
        raise self.failed(cause)

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    def failed(self, cause: str) -> OutboundError:
        self.failure = OutboundError(cause, sent=self.sent)
        return self.failure

    def _pool(self, host: str, proxy: str) -> httpx2.AsyncHTTPTransport:
        """One for each name, since two names can share an address, and a connection's certificate is for one."""
        if (host, proxy) not in self._pools:
            self._pools[host, proxy] = httpx2.AsyncHTTPTransport(verify=trusted_certificates(), proxy=proxy or None)
        return self._pools[host, proxy]


def _aimed(request: httpx2.Request, address: addresses.IpAddress) -> httpx2.Request:
    """The same request, for a connection to `address`. TLS and the Host header still use the name."""
    url, headers = request.url, request.headers.copy()
    headers.update({"Host": url.netloc.decode(), "Accept-Encoding": "gzip"})
    extensions = {"sni_hostname": url.raw_host.decode(), "timeout": {"connect": CONNECT_SECONDS}}
    aimed = url.copy_with(host=str(address))
    return httpx2.Request(request.method, aimed, headers=headers, stream=request.stream, extensions=extensions)


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, transport: GuardedTransport) -> None:
        self._response, self._transport = response, transport

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._response.aiter_bytes():
                self._transport.bytes_left -= len(chunk)
                if self._transport.bytes_left < 0:
                    raise self._transport.failed("server_too_large")
                yield chunk
        except (httpx2.RequestError, OSError):
            raise self._transport.failed("server_broke_off") from None

    async def aclose(self) -> None:
        await self._response.aclose()
