"""One signed request to a webhook's address."""

import base64
import secrets
from dataclasses import dataclass
from datetime import timedelta

import httpx2
import standardwebhooks
from django.utils import timezone
from django.utils.http import parse_http_date_safe

from apps.integrations.models.webhooks import Delivery, Webhook
from apps.integrations.outbound import addresses, client
from apps.integrations.outbound.errors import OutboundError

SECONDS = 15
LONGEST_RETRY_AFTER = 24 * 3600


@dataclass(frozen=True)
class Answer:
    """The answer's body is never read, since it may repeat what was sent."""

    status: int | None = None
    cause: str = ""  # Empty for a success.
    retry_after: timedelta = timedelta()


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def post(webhook: Webhook, delivery: Delivery, body: bytes) -> Answer:
    now, event_id, keys = timezone.now(), str(delivery.id), [webhook.secret]
    if webhook.old_secret_until and now < webhook.old_secret_until:
        keys.append(webhook.old_secret)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": event_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(standardwebhooks.Webhook(key).sign(event_id, now, body) for key in keys),
    }

    async def send(http: httpx2.AsyncClient) -> Answer:
        async with http.stream("POST", addresses.parse(webhook.url), headers=headers, content=body) as response:
            status = response.status_code
            return Answer(status, _cause_of(status), _wait_in(response.headers.get("Retry-After", "")))

    try:
        return client.call(webhook.workspace_id, send, seconds=SECONDS)
    except OutboundError as error:
        return Answer(cause=error.cause)


def _cause_of(status: int) -> str:
    return {2: "", 3: "webhook_redirected"}.get(status // 100, "webhook_refused")


def _wait_in(header: str) -> timedelta:
    """Retry-After holds seconds or a date."""
    is_seconds = header.isascii() and header.isdigit()
    seconds = float(header) if is_seconds else (parse_http_date_safe(header) or 0) - timezone.now().timestamp()
    return timedelta(seconds=min(max(seconds, 0), LONGEST_RETRY_AFTER))
