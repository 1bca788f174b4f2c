import functools
from typing import Any

import urllib3
from botocore.awsrequest import AWSPreparedRequest, AWSResponse
from botocore.config import Config
from botocore.exceptions import HTTPClientError
from botocore.httpsession import get_cert_path
from django.conf import settings
from storages.backends.s3 import S3Storage
from urllib3.contrib.socks import SOCKSProxyManager

from config import outgoing

CONNECT_SECONDS, READ_SECONDS = 5, 30


class Bucket(S3Storage):  # type: ignore[misc]
    """S3 storage with timeouts, and without the optional checksums that services other than Amazon's may reject."""

    def __init__(self, **options: Any) -> None:
        self._proxy = settings.PROXIES.for_url(options.get("endpoint_url") or outgoing.AMAZON_S3)
        super().__init__(**options)

    def get_default_settings(self) -> dict[str, Any]:
        config = Config(
            connect_timeout=CONNECT_SECONDS,
            read_timeout=READ_SECONDS,
            retries={"total_max_attempts": 2},
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
            proxies=dict.fromkeys(("http", "https"), self._proxy) if self._proxy else {},
        )
        return {**super().get_default_settings(), "client_config": config, "max_memory_size": 1024 * 1024}

    @property
    def connection(self) -> Any:
        connection = super().connection
        if outgoing.is_socks(self._proxy):
            connection.meta.client.meta.events.register("before-send.s3", self._send_by_socks, unique_id="socks")
        return connection

    def _send_by_socks(self, request: AWSPreparedRequest, **_: Any) -> AWSResponse:
        """botocore speaks only to HTTP proxies, but lets a handler send a request in its place."""
        try:
            raw = _socks_pool(self._proxy, get_cert_path(self.verify or True)).urlopen(
                request.method,
                request.url,
                body=request.body,
                headers=dict(request.headers),
                retries=False,
                redirect=False,
                preload_content=False,
                decode_content=False,
            )
            response = AWSResponse(request.url, raw.status, raw.headers, raw)
            if not request.stream_output:
                response.content  # noqa: B018 - Reads the body here, where a failure is still retried.
        except urllib3.exceptions.HTTPError as error:
            raise HTTPClientError(error=error) from None
        return response


@functools.cache
def _socks_pool(proxy: str, authorities: str) -> SOCKSProxyManager:
    parts, timeout = outgoing.parts_of(proxy), urllib3.Timeout(connect=CONNECT_SECONDS, read=READ_SECONDS)
    login = parts.username or None, parts.password or None
    return SOCKSProxyManager(outgoing.shown(proxy), *login, timeout=timeout, maxsize=10, ca_certs=authorities)
